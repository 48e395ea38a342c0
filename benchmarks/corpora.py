"""The text that the benchmarks read."""

import lzma
from pathlib import Path

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
CORPORA = ("prose", "code", "multilingual", "cjk")


def corpus_text(name: str) -> str:
    return lzma.decompress((DATA / "corpora" / f"{name}.txt.xz").read_bytes()).decode()
