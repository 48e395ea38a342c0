"""The encoder leaves the program around it alone: its threads, its forks and its memory."""

import gc
import os
import random
import subprocess
import sys
import threading
import tracemalloc
from pydoc_data.topics import topics

import pytest

from minigpt_input import BPETokenizer

TEXT = "\n".join(topics.values())


@pytest.fixture(scope="module")
def vocabulary():
    return BPETokenizer.train(TEXT, 1000).vocabulary


@pytest.mark.parametrize("shared", [False, True], ids=["two tokenizers", "one tokenizer"])
def test_a_thread_in_the_middle_of_encoding_holds_nobody_up(vocabulary, shared, monkeypatch):
    first = BPETokenizer.from_vocabulary(vocabulary)
    second = first if shared else BPETokenizer.from_vocabulary(vocabulary)
    results = []

    encoder = first._routes.array_encoder
    encode_new = encoder._encode_new

    def interrupted(pieces):  # the cache is borrowed and half updated at this moment
        monkeypatch.undo()
        other = threading.Thread(target=lambda: results.append(second.encode(TEXT)), daemon=True)
        other.start()
        other.join(60)
        assert gc.isenabled()
        return encode_new(pieces)

    monkeypatch.setattr(encoder, "_encode_new", interrupted)
    assert [first.encode(TEXT)] == results


FORKING = """
import os, signal, threading
from dataclasses import replace
from pydoc_data.topics import topics
from minigpt_input import BPETokenizer

text = "\\n".join(topics.values())[:20_000] + "文件" * 3000
trained = BPETokenizer.train(text, 1000)
expected = trained.encode(text)

def first_long_encode():
    return BPETokenizer.from_vocabulary(replace(trained.vocabulary)).encode(text)

def for_ever():
    while True:
        first_long_encode()

for _ in range(3):
    threading.Thread(target=for_ever, daemon=True).start()
for _ in range(40):
    if (child := os.fork()) == 0:
        signal.alarm(30)
        os._exit(first_long_encode() != expected)
    assert os.waitpid(child, 0)[1] == 0
os._exit(0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
def test_a_child_forked_beside_encoding_threads_can_encode():
    result = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(("alphabet", "pattern"), [("ACGT", "gpt2"), ("0123456789", "cl100k")])
def test_a_text_with_no_safe_cut_takes_under_15_bytes_for_each(alphabet, pattern):
    unit = "".join(random.Random(0).choices(alphabet, k=100_003))
    tokenizer = BPETokenizer.train(unit[:5000], 300, pattern=pattern).build_tables()
    text = unit * 60
    tracemalloc.start()
    count = tokenizer.count_tokens(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(text) / 4 < count < len(text)
    assert peak < 15 * len(text)
