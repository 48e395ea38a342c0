"""Run the whole pipeline in a few seconds, and show every stage.

With no file, it uses the English text that ships with Python, so it needs no network.

examples:
  minigpt-input demo
  minigpt-input demo story.txt --vocab-size 500
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from itertools import chain
from pydoc_data.topics import topics
from typing import Any

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.checks import check_integer
from minigpt_input.cli.corpus_options import add_corpus_options, corpus_from
from minigpt_input.cli.output import add_json_option, print_json
from minigpt_input.corpus import Documents
from minigpt_input.data import DataLoader
from minigpt_input.display import isolated, visible
from minigpt_input.errors import InputError, StoppedEarlyWarning
from minigpt_input.models.gpt import MiniGPT
from minigpt_input.nn import InputEmbedding
from minigpt_input.testing.gradients import check_gradients
from minigpt_input.text.cuts import Cutter
from minigpt_input.text.pretokenizer import training_rules
from minigpt_input.tokenizers.bpe import BPETokenizer

MAX_CHARACTERS = 4_000_000  # the rest of a larger input is left out, to stay within seconds
SENTENCE = "The function returns a list of tokens."
CONTEXT_SIZE, BATCH_SIZE, DIM = 32, 8, 64

Stage = tuple[str, dict[str, Any], list[str]]  # a title, the facts, and lines that show them


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_options(parser, default="the documentation that ships with Python")
    parser.add_argument("--vocab-size", type=int, default=1000, help="default: %(default)s")
    parser.add_argument("--steps", type=int, default=300, help="of training (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    check_integer("steps", arguments.steps, 1)
    check_integer("seed", arguments.seed, 0)
    report: dict[str, Any] = {}
    for number, (title, facts, lines) in enumerate(_stages(arguments), 1):
        report |= facts
        if not arguments.json:
            print(f"{number}. {title}", *lines, sep="\n   ", end="\n\n", flush=True)
    if arguments.json:
        print_json(report)


def _stages(arguments: argparse.Namespace) -> Iterator[Stage]:
    documents = _read(arguments)
    started = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=StoppedEarlyWarning):
        tokenizer = BPETokenizer.train(Documents(documents), arguments.vocab_size)
    seconds = time.perf_counter() - started
    ids = tokenizer.encode_ragged(documents, allowed_special="all").values
    if len(ids) <= CONTEXT_SIZE:
        raise InputError(
            f"the text makes {len(ids)} tokens, and the demo needs more than {CONTEXT_SIZE}; "
            "give a longer text, or no file at all"
        )
    yield _training(tokenizer, sum(map(len, documents)), seconds)
    yield _encoding(tokenizer, ids)

    batch_size = min(BATCH_SIZE, (len(ids) - 1) // CONTEXT_SIZE)
    loader = DataLoader(ids, context_size=CONTEXT_SIZE, batch_size=batch_size, seed=arguments.seed)
    x, y = next(iter(loader))
    yield _batch(x, y, len(loader))
    yield from _embedding(tokenizer.n_vocab, x, arguments.seed)
    yield _learning(tokenizer, loader, arguments.steps, arguments.seed)


def _read(arguments: argparse.Namespace) -> list[str]:
    if not arguments.files:
        return list(topics.values())
    safe_cut = Cutter(training_rules("gpt2", [])).safe_cut
    documents, room = [], MAX_CHARACTERS
    tasks = corpus_from(arguments).tasks(room, safe_cut)
    for text in chain.from_iterable(task.texts() for task in tasks):
        documents.append(text[:room])
        if (room := room - len(text)) <= 0:
            break
    return documents


def _shown(token: bytes) -> str:
    return isolated(visible(token))


def _training(tokenizer: BPETokenizer, characters: int, seconds: float) -> Stage:
    record = tokenizer.vocabulary.training
    assert record
    merges = [[_shown(left), _shown(right)] for left, right in tokenizer.merges[:5]]
    the_first = "the first " if characters == MAX_CHARACTERS else ""
    why_fewer = "" if record.stop_reason == "vocab_size" else " No further pair occurs twice."
    lines = [
        f"{tokenizer.n_vocab:,} tokens from {the_first}{characters:,} characters, "
        f"in {seconds:.2f} s.{why_fewer}",
        "The first merges (␣ is a space):",
    ]
    for index, (left, right) in enumerate(merges):
        lines.append(
            f"  {left} + {right} -> ID {256 + index}, seen {record.merge_counts[index]:,} times"
        )
    facts = {"characters": characters, "n_vocab": tokenizer.n_vocab, "first_merges": merges}
    return "Train a tokenizer: merge the most frequent pair, again and again", facts, lines


def _encoding(tokenizer: BPETokenizer, all_ids: Array) -> Stage:
    ids = tokenizer.encode(SENTENCE)
    tokens = [_shown(token) for token in tokenizer.decode_tokens_bytes(ids)]
    widths = [
        max(len(token), len(str(token_id))) for token, token_id in zip(tokens, ids, strict=True)
    ]
    lines = [
        repr(SENTENCE),
        " ".join(map(str.ljust, tokens, widths, strict=True)).rstrip(),
        " ".join(map(str.ljust, map(str, ids), widths, strict=True)).rstrip(),
        f"The whole text makes {len(all_ids):,} tokens.",
    ]
    return "Encode", {"sentence": SENTENCE, "sentence_ids": ids, "tokens": len(all_ids)}, lines


def _batch(x: Array, y: Array, batches: int) -> Stage:
    lines = [
        f"{batches:,} batches of shape {x.shape}. The targets y are the inputs x, one token on:",
        f"x[0] = {' '.join(map(str, x[0, :10]))} ...",
        f"y[0] = {' '.join(map(str, y[0, :10]))} ...",
    ]
    return "Slide a window over the IDs", {"batches": batches, "batch_shape": x.shape}, lines


def _embedding(n_vocab: int, x: Array, seed: int) -> Iterator[Stage]:
    embedding = InputEmbedding(n_vocab, DIM, CONTEXT_SIZE, seed=seed, dtype=np.float64)
    shape = embedding(x).shape
    line = f"IDs {x.shape} -> vectors {shape}: each token's row plus its position's row."
    yield "Embed", {"embedding_shape": shape}, [line]

    errors = check_gradients(
        lambda: embedding(x),
        lambda upstream: embedding.backward(x, upstream),
        embedding.parameters(),
    )
    lines = [f"The batch touches {len(np.unique(x))} of the token table's {n_vocab:,} rows."]
    lines += [f"{name}: passed, largest error {error:.0e}" for name, error in errors.items()]
    yield "Gradient check: backward against finite differences", {"gradient_errors": errors}, lines


def _learning(tokenizer: BPETokenizer, loader: DataLoader, steps: int, seed: int) -> Stage:
    model = MiniGPT(tokenizer.n_vocab, DIM, CONTEXT_SIZE, n_layers=2, seed=seed)
    losses = model.fit(loader, steps, learning_rate=3e-3).losses
    first, last = float(losses[0]), float(np.mean(losses[-10:]))
    lines = [f"Loss {first:.2f} -> {last:.2f} in {steps} steps of predicting the next token."]
    return "Train a small GPT on top", {"first_loss": first, "last_loss": last}, lines
