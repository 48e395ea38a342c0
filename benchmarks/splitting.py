"""Encoding under other models' split patterns, beside tiktoken and tokenizers.

    python -m benchmarks.splitting
    python -m benchmarks.splitting news.txt manuals.txt --rows "nanochat|DeepSeek"

Each side takes one text in documents of 64,000 characters, on one core. Ours has its tables built
and its cache empty. The figure is the best CPU time of some rounds, taken in turns. The exit status
is 1 if a peer's IDs differ from ours.
"""

import argparse
import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import tiktoken
import tokenizers

from benchmarks.corpora import CORPORA, corpus_text, share_vocabularies
from benchmarks.split_patterns import DEEPSEEK, ONE_STEP
from minigpt_input import BPETokenizer, load_tokenizer
from minigpt_input.errors import MiniGPTError

DOCUMENT_SIZE = 64_000
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
# The patterns are tried with the ranks of the encoding that is nearest to them.
RANKS = {"gpt2": "gpt2", "o200k": "o200k_base", "tekken": "o200k_base", "kimi": "o200k_base"}

Encode = Callable[[list[str]], list]  # gives the IDs of each document


class Sides(NamedTuple):
    ours: BPETokenizer
    peer: str
    encode_theirs: Encode


def beside_tiktoken(name: str) -> Sides:
    ranks = tiktoken.get_encoding(RANKS.get(name, "cl100k_base"))._mergeable_ranks
    # With no special token at all, tiktoken runs 1.7 times more slowly, which would flatter us.
    special = {"<|in no corpus|>": max(ranks.values()) + 1}
    arguments = {"pat_str": ONE_STEP[name], "mergeable_ranks": ranks, "special_tokens": special}
    encode = partial(tiktoken.Encoding(name, **arguments).encode_to_numpy, disallowed_special=())
    return Sides(BPETokenizer(name, **arguments), "tiktoken", lambda texts: [*map(encode, texts)])


def beside_tokenizers(ours: BPETokenizer, theirs: tokenizers.Tokenizer) -> Sides:
    def encode(texts: list[str]) -> list:
        encode_batch = partial(theirs.encode_batch_fast, add_special_tokens=False)
        return [encode_batch([text])[0].ids for text in texts]

    return Sides(ours, "tokenizers", encode)


def deepseek_steps() -> Sides:
    """DeepSeek V3's pre-tokenizer, with cl100k's merges."""
    steps = [
        {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}
        for pattern in DEEPSEEK
    ]
    with TemporaryDirectory() as folder:
        path = Path(folder) / "tokenizer.json"
        load_tokenizer("cl100k_base").save(path)
        content = json.loads(path.read_bytes())
        content["pre_tokenizer"]["pretokenizers"][:-1] = steps  # the last is ByteLevel
        path.write_text(json.dumps(content))
        return beside_tokenizers(load_tokenizer(path), tokenizers.Tokenizer.from_file(str(path)))


def smollm2() -> Sides:
    ours = load_tokenizer(SMOLLM2)  # which says what to install, if the import below would fail
    from huggingface_hub import hf_hub_download

    path = hf_hub_download(SMOLLM2, "tokenizer.json")
    return beside_tokenizers(ours, tokenizers.Tokenizer.from_file(path))


def cases() -> Iterator[tuple[str, Callable[[], Sides]]]:
    for name in ONE_STEP:
        if name != "gpt2-original":  # which compiles to the same tables as gpt2
            yield name, partial(beside_tiktoken, name)
    yield "DeepSeek's steps", deepseek_steps
    yield "SmolLM2", smollm2


def timed(encode: Callable[[list[str]], object], documents: list[str]) -> float:
    start = time.process_time()
    encode(documents)
    return time.process_time() - start


def cold_encoder(tokenizer: BPETokenizer) -> Callable[[list[str]], object]:
    fresh = BPETokenizer.from_vocabulary(tokenizer.vocabulary)
    fresh.build_tables()
    return partial(fresh.encode_ragged, allowed_special="all", num_threads=1)


def best_times(sides: Sides, documents: list[str], rounds: int) -> tuple[float, float]:
    ours, theirs = cold_encoder(sides.ours)(documents), sides.encode_theirs(documents)
    if not all(np.array_equal(ours[row], ids) for row, ids in enumerate(theirs)):
        sys.exit(f"our IDs differ from those of {sides.peer}")
    times = [
        (timed(cold_encoder(sides.ours), documents), timed(sides.encode_theirs, documents))
        for _ in range(rounds)
    ]
    return min(ours for ours, _ in times), min(theirs for _, theirs in times)


def print_rows(name: str, sides: Sides, texts: dict[str, str], rounds: int) -> None:
    for text_name, text in texts.items():
        starts = range(0, len(text), DOCUMENT_SIZE)
        documents = [text[start : start + DOCUMENT_SIZE] for start in starts]
        ours, theirs = best_times(sides, documents, rounds)
        figures = f"{ours * 1000:,.0f} ms | {theirs * 1000:,.0f} ms | {theirs / ours:.1f}x"
        print(f"| {name} | {text_name} | {sides.peer} | {figures} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("files", nargs="*", type=Path, help="UTF-8 text (default: four corpora)")
    parser.add_argument("--rows", default="", help="a regular expression for the patterns' names")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    share_vocabularies()
    texts = {path.name: path.read_bytes().decode() for path in options.files}
    texts = texts or {name: corpus_text(name) for name in CORPORA}

    print("| Pattern | Text | Peer | Ours | Peer's | Ratio |\n|---|---|---|---:|---:|---:|")
    for name, make_sides in cases():
        if re.search(options.rows, name):
            try:
                print_rows(name, make_sides(), texts, options.repeats)
            except MiniGPTError as error:  # no hub in reach, or a byte that the vocabulary lacks
                print(f"{name} is left out: {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
