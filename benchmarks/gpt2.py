"""Compare MiniGPT's logits, greedy text and speed with transformers', on the published GPT-2s.

    python -m benchmarks.gpt2

Times are processor seconds of one call. OMP_NUM_THREADS sets the cores of both sides.
"""

from time import process_time

import numpy as np
import torch
from transformers import GPT2LMHeadModel

from benchmarks.corpora import data_path
from minigpt_input import MiniGPT, load_tokenizer

MODELS = ("distilbert/distilgpt2", "openai-community/gpt2")
PROMPT_SIZE, NEW_TOKENS = 16, 50


def timed(function, *arguments, **keywords):
    start = process_time()
    return function(*arguments, **keywords), process_time() - start


@torch.no_grad()
def compare(name: str) -> None:
    model, peer = MiniGPT.from_pretrained(name), GPT2LMHeadModel.from_pretrained(name)
    text = data_path("the-verdict.txt").read_text(encoding="utf-8")
    ids = load_tokenizer(name).encode(text)[: model.context_size]

    logits, ours = timed(model, ids)
    output, theirs = timed(peer, torch.tensor([ids]))
    gaps = np.abs(logits - output.logits[0].numpy()).max(axis=1)  # (positions,)
    print(f"{name}\n  {len(ids):,} tokens: {ours:.1f} s, transformers {theirs:.1f} s")
    print(f"  gap: median {np.median(gaps):.1e}, largest {gaps.max():.1e}")
    print(f"  positions with a gap above 1e-3: {np.count_nonzero(gaps > 1e-3)}")

    prompt = ids[:PROMPT_SIZE]
    new_ids, ours = timed(model.generate, prompt, NEW_TOKENS, temperature=0)
    expected, theirs = timed(peer.generate, torch.tensor([prompt]), max_new_tokens=NEW_TOKENS)
    assert prompt + new_ids == expected[0].tolist()
    print(f"  the same {NEW_TOKENS} greedy tokens: {ours:.1f} s, transformers {theirs:.1f} s")

    exact = peer.double()(torch.tensor([ids])).logits[0].numpy()
    errors = [np.abs(side - exact).max() for side in (logits, output.logits[0].numpy())]
    print(f"  largest gap to float64: {errors[0]:.1e}, transformers {errors[1]:.1e}")


if __name__ == "__main__":
    for model_name in MODELS:
        compare(model_name)
