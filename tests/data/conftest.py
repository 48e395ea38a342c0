import json
import random

import pytest

from minigpt_input.data import job, prepare


@pytest.fixture(scope="session")
def documents():
    """About 150 kB, with short, empty and long documents."""
    generator = random.Random(0)
    words = ["the", "cat's", "on", "a", "mat.", "\n\n", "naïve", "漢字，", "2024", " ", "\r\n"]
    lengths = [generator.randrange(60) for _ in range(500)]
    lengths[3], lengths[250] = 0, 15_000
    return [" ".join(generator.choices(words, k=length)) for length in lengths]


@pytest.fixture(scope="session")
def tokenizer(documents):
    from minigpt_input import BPETokenizer

    return BPETokenizer.train(documents, 290)


@pytest.fixture
def corpus(tmp_path, documents, monkeypatch):
    """A folder that holds `documents` as plain text and JSON Lines, read in small tasks."""
    monkeypatch.setattr(job, "TASK_BYTES", 4000)
    folder = tmp_path / "corpus"
    folder.mkdir()
    lines = (json.dumps({"text": text}) + "\n" for text in documents[:200])
    (folder / "a.jsonl").write_bytes("".join(lines).encode())
    (folder / "b.txt").write_bytes("<|endoftext|>".join(documents[200:]).encode())
    return folder


@pytest.fixture
def expected(documents, tokenizer):
    """The IDs of each document in `corpus`. Plain text has no empty documents."""
    kept = documents[:200] + [text for text in documents[200:] if text]
    return [[*tokenizer.encode(text), tokenizer.eot_token] for text in kept]


@pytest.fixture
def contents():
    return lambda folder: {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def folder(corpus, tokenizer, tmp_path):
    prepare(corpus, tokenizer, tmp_path / "tokens", validation=0.1, shard_size=9000)
    return tmp_path / "tokens"
