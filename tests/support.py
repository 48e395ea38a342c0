"""Test data, and a way to run the command."""

import functools
import lzma
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED_DATA = ROOT.parent / "shared" / "data"
CORPORA = ("prose", "code", "multilingual", "cjk")


def shared_path(name):
    """A path in the shared test data. The test skips if it is missing."""
    path = SHARED_DATA / name
    if not path.exists():
        pytest.skip(f"needs ../shared/data/{name}")
    return path


@functools.cache
def corpus_text(name):
    return lzma.decompress(shared_path(f"corpora/{name}.txt.xz").read_bytes()).decode()


def documents_of(text, size=65536):
    return [text[start : start + size] for start in range(0, len(text), size)]


def run_command(*words, stdin=b"", **options):
    """Run minigpt-input in a new process, and check that it printed no traceback."""
    command = [sys.executable, "-m", "minigpt_input", *map(str, words)]
    result = subprocess.run(command, input=stdin, capture_output=True, **options)
    assert b"Traceback" not in result.stderr, result.stderr.decode()
    return result
