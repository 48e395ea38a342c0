"""Offsets, loading, added tokens and normalizers, beside Hugging Face's tokenizers on one core.

python -m benchmarks.text_steps

Each figure is the best of a few runs in CPU time, cold, with the tables built. Loading is the
median of new processes, without the import of the package.
"""

import compileall
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import unicodedata
from pathlib import Path
from statistics import median

os.environ["TOKENIZERS_PARALLELISM"] = "false"

import tokenizers
from tokenizers.normalizers import NFC, NFKC, Lowercase, Sequence

import minigpt_input as mi
from benchmarks.corpora import corpus_text, share_vocabularies

SIZE = 500_000  # characters
RUNS = 3
LOADS = 21  # a new process varies far more than a run does
LINE = "It was late, and <start_of_turn> nobody had written\nanything down."
STARTS = [  # ours and theirs: the import, and the work
    ("from minigpt_input import load_tokenizer as load", "encode(line, allowed_special='all')"),
    ("import tokenizers; load = tokenizers.Tokenizer.from_file", "encode(line).ids"),
]
TIMED_START = """
import json, sys, time
{}
path, line = sys.argv[1:]
started = time.process_time()
ids = (tokenizer := load(path)).{}
print(json.dumps(dict(seconds=time.process_time() - started, ids=ids)))
"""


def seconds(prepare, work):
    times = []
    for _ in range(RUNS):
        prepared = prepare()
        started = time.process_time()
        work(prepared)
        times.append(time.process_time() - started)
    return min(times)


def report(row, ours, theirs):
    print(f"{row:62} {ours * 1e3:8.1f} ms {theirs * 1e3:8.1f} ms {theirs / ours:6.2f}x", flush=True)


class Pair:
    """An encoding with a normalizer and added tokens, as a file that both libraries load."""

    def __init__(self, folder, normalizer=None, special=(), ordinary=(), encoding="gpt2"):
        self.path = str(Path(folder, "changed.json"))
        mi.load_tokenizer(encoding).save(self.path)
        theirs = tokenizers.Tokenizer.from_file(self.path)
        if normalizer:
            theirs.normalizer = normalizer
        theirs.add_special_tokens(list(special))
        theirs.add_tokens(list(ordinary))
        theirs.save(self.path)

    def ours(self):
        return mi.load_tokenizer(self.path).build_tables()

    def theirs(self):
        return tokenizers.Tokenizer.from_file(self.path)

    def compare(self, row, text):
        def encode(ours):
            return ours.encode(text, allowed_special="all", num_threads=1)

        def encode_theirs(theirs):
            return theirs.encode_batch_fast([text])[0].ids

        assert encode(self.ours()) == encode_theirs(self.theirs())
        report(row, seconds(self.ours, encode), seconds(self.theirs, encode_theirs))

    def compare_offsets(self, row, text):
        def locate(ours):
            return ours.encode_with_offsets(text, allowed_special="all")

        def locate_theirs(theirs):
            encoding = theirs.encode(text)
            return encoding.ids, encoding.offsets

        ids, offsets = locate(self.ours())
        assert (ids, [*map(tuple, offsets.tolist())]) == locate_theirs(self.theirs())
        report(f"Offsets, {row}", seconds(self.ours, locate), seconds(self.theirs, locate_theirs))

    def compare_start(self, row):
        """In new processes, since tokenizers loads far more slowly after it has freed a model."""
        rounds = [[first_line(side, self.path) for side in STARTS] for _ in range(LOADS)]
        assert all(ours["ids"] == theirs["ids"] for ours, theirs in rounds)
        by_side = zip(*rounds, strict=True)
        report(row, *(median(run["seconds"] for run in runs) for runs in by_side))


def first_line(side, path):
    command = [sys.executable, "-c", TIMED_START.format(*side), path, LINE]
    return json.loads(subprocess.check_output(command))


def offsets(folder):
    plain = Pair(folder)
    for name in ("prose", "code", "cjk"):
        plain.compare_offsets(name, corpus_text(name)[:SIZE])
    folding = Pair(folder, Sequence([NFKC(), Lowercase()]))
    folding.compare_offsets("NFKC and lower case", corpus_text("multilingual")[:SIZE])
    spaces = Pair(folder, NFC(), ordinary=[" " * length for length in range(2, 25)])
    spaces.compare_offsets("code, NFC and added runs of spaces", corpus_text("code")[:SIZE])


def loading(folder):
    for encoding in ("gpt2", "cl100k_base", "o200k_base"):
        Pair(folder, encoding=encoding).compare_start(f"Loading {encoding} and encoding a line")


def added_tokens(folder):
    choices = random.Random(0).choices
    codes = [f"<|audio_{number}|>" for number in range(65_000)]
    pair = Pair(folder, special=codes)
    pair.compare("65,000 special tokens, and no other text", "".join(choices(codes, k=SIZE // 15)))
    pair.compare_start("  loading them and encoding a line")

    words = sorted({"".join(choices("etaoinshrdlucmfwyp", k=7)) for _ in range(20_000)})
    prose = corpus_text("prose")[: SIZE // 2].split(" ")
    mixed = " ".join(map(" ".join, zip(prose, choices(words, k=len(prose)), strict=True)))
    Pair(folder, NFC(), ordinary=words).compare("20,000 added words, every other word", mixed)

    cjk = corpus_text("cjk")[:SIZE]
    starts = choices(range(len(cjk)), k=60_000)
    phrases = {cjk[start : start + 2 + start % 4] for start in starts}
    phrases = sorted(each for each in phrases if min(each) > "\u3000")[:20_000]
    Pair(folder, ordinary=phrases).compare(
        f"{len(phrases):,} added Chinese and Japanese words", cjk
    )

    runs = [character * length for character in "\n\t " for length in range(2, 32)]
    like_gemma = Pair(
        folder, None, ["<start_of_turn>"], [*runs, *map("<unused{}>".format, range(6000))]
    )
    like_gemma.compare("6,000 added tokens like Gemma's, code", corpus_text("code")[:SIZE])
    like_gemma.compare_start("  loading them and encoding a line")


def korean(folder):
    """Words of random syllables, drawn so that some are far commoner than others."""
    choices = random.Random(0).choices
    syllables = choices([*map(chr, range(0xAC00, 0xD7A4))], k=1500)
    words = ["".join(choices(syllables, k=length)) for length in choices(range(1, 5), k=20_000)]
    composed = " ".join(choices(words, [1 / rank for rank in range(1, 20_001)], k=SIZE // 2))
    decomposed = unicodedata.normalize("NFD", composed)
    pair = Pair(folder, NFC())
    pair.compare("NFC, decomposed Korean", decomposed)
    times = (
        seconds(pair.ours, lambda ours, text=text: ours.encode(text, num_threads=1))
        for text in (decomposed, composed)
    )
    report("  beside ourselves on composed Korean", *times)


def main():
    share_vocabularies()
    compileall.compile_dir(mi.__path__[0], quiet=2)  # as pip does; or a start might compile anew
    print(f"{'':62} {'ours':>11} {'theirs':>11}")
    with tempfile.TemporaryDirectory() as folder:
        for rows in (offsets, loading, added_tokens, korean):
            rows(folder)


if __name__ == "__main__":
    main()
