"""Speed beside sentencepiece, on one core, with Mistral's tokenizer.model.v1 or another model.

python -m benchmarks.sentencepiece_bpe [--model FILE] [TEXT_FILE ...]

Every run loads both tokenizers anew, so ours has met no piece yet. Loading is a row of its own.
Figures are processor time, the best of a few runs, and count only if the results are equal.
"""

import argparse
import time
from importlib.resources import files
from pathlib import Path

from sentencepiece import SentencePieceProcessor

import minigpt_input as mi
from benchmarks.corpora import CORPORA, corpus_text
from minigpt_input.cli.output import print_table

DOCUMENT = 4000  # characters; sentencepiece slows down on much longer texts
MOST_CHARACTERS = 10_000_000
MOST_LINES = 20_000


def timed(function, *arguments):
    started = time.process_time()
    result = function(*arguments)
    return time.process_time() - started, result


def load_ours(model):
    return mi.load_tokenizer(model).build_tables()


def cases(text, model):
    """Each case's name, its bytes of text, our function and sentencepiece's."""
    size = len(text.encode())
    documents = [text[start : start + DOCUMENT] for start in range(0, len(text), DOCUMENT)]
    lines = text.splitlines(keepends=True)[:MOST_LINES]
    ids = SentencePieceProcessor(model).encode(documents)
    yield (
        "one text",
        size,
        lambda ours: ours.encode(text, disallowed_special=(), num_threads=1),
        lambda peer: peer.encode(text),
    )
    yield (
        "a batch",
        size,
        lambda ours: ours.encode_ordinary_batch(documents, num_threads=1),
        lambda peer: peer.encode(documents, num_threads=1),
    )
    yield (
        "a call for each line",
        len("".join(lines).encode()),
        lambda ours: [*map(ours.encode_ordinary, lines)],
        lambda peer: [*map(peer.encode, lines)],
    )
    yield (
        "decode",
        size,
        lambda ours: [*map(ours.decode, ids)],
        lambda peer: [*map(peer.decode, ids)],
    )


def best_times(model, with_ours, with_peer, runs):
    times = []
    for _ in range(runs):
        ours, result = timed(with_ours, load_ours(model))
        theirs, expected = timed(with_peer, SentencePieceProcessor(model))
        if result != expected:
            raise SystemExit("the results differ from sentencepiece's")
        times.append((ours, theirs))
    return map(min, zip(*times, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("texts", nargs="*", type=Path, help="default: the four corpora")
    parser.add_argument("--model", help="a SentencePiece model of type BPE")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    model = arguments.model or str(files("mistral_common") / "data" / "tokenizer.model.v1")
    texts = {path.name: path.read_text("utf-8") for path in arguments.texts}

    rows = []
    for name, text in (texts or {name: corpus_text(name) for name in CORPORA}).items():
        for case, size, with_ours, with_peer in cases(text[:MOST_CHARACTERS], model):
            ours, theirs = best_times(model, with_ours, with_peer, arguments.runs)
            speeds = (f"{size / seconds / 1e6:.1f}" for seconds in (ours, theirs))
            rows.append([name, case, *speeds, f"{theirs / ours:.1f}x"])
    print_table(["text", "case", "our MB/s", "sentencepiece", "ratio"], rows)
    ours, theirs = (timed(load, model)[0] for load in (load_ours, SentencePieceProcessor))
    print(f"Loading takes {1000 * ours:.0f} ms, and sentencepiece {1000 * theirs:.0f} ms")


if __name__ == "__main__":
    main()
