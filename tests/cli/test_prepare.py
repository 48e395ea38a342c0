import json

import numpy as np
import pytest

import minigpt_input as mi
from minigpt_input.cli import main
from tests.support import run_command


@pytest.fixture
def bytes_only(tmp_path):
    mi.BPETokenizer.train("", 257).save(tmp_path / "bytes.json")
    return tmp_path / "bytes.json"


def test_from_standard_input_to_nanogpt(bytes_only, tmp_path):
    lines = b'{"body": "ab"}\n{"body": "cd"}\n'
    words = ["prepare", "--field", "body", "-t", bytes_only, "-o", tmp_path / "tokens"]
    summary = json.loads(run_command(*words, "--json", stdin=lines).stdout)
    assert summary["splits"] == {"train": {"documents": 2, "tokens": 6, "shards": 1}}
    assert b"MB/s" in run_command(*words, stdin=lines).stdout
    listed = run_command("export", tmp_path / "tokens", "--format", "nanogpt", "-o", tmp_path)
    assert b"train.bin" in listed.stdout
    assert np.fromfile(tmp_path / "train.bin", "<u2").tolist() == [97, 98, 256, 99, 100, 256]


def test_reading_options_and_the_tail(bytes_only, tmp_path):
    (tmp_path / "a.json").write_bytes("abcé".encode("cp1252"))
    run_command(
        "prepare", tmp_path / "a.json", "-t", bytes_only, "-o", tmp_path / "tokens",
        "--input-format", "text", "--encoding", "cp1252", "--separator", "",
        "--no-end-of-text", "--validation", 0.25, "--split-by", "tail", "--shard-size", 2,
    )  # fmt: skip
    assert list(mi.open_tokens(tmp_path / "tokens")) == list(b"abc")
    assert list(mi.open_tokens(tmp_path / "tokens", split="val")) == list("é".encode())


def test_errors_are_one_line(bytes_only, tmp_path):
    words = ["prepare", "-t", bytes_only, "-o", tmp_path / "tokens"]
    for more, message in [
        (["--field", "text"], b"standard input:2: not valid JSON"),
        (["--validation", 0.5, "--split-by", "tail"], b"not a pipe"),
        ([tmp_path / "missing.txt"], b"missing.txt: No such file"),
    ]:
        result = run_command(*words, *more, stdin=b"\nnot JSON")
        assert result.returncode == 1 and result.stderr.count(b"\n") == 1
        assert message in result.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("prepare a.txt -t bytes.json --split-by tail -o new", "needs a share"),
        ("ngram tokens -t bytes.json", "such as prepared tokens"),
        ("export tokens --format nanogpt --shard-size 2 -o new", "leave out --shard-size"),
        ("export tokens --format nanogpt -o a.txt", "is a file"),
    ],
)
def test_a_mistake_is_named(bytes_only, tmp_path, monkeypatch, capsys, line, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("abcdefgh")
    mi.prepare("a.txt", mi.load_tokenizer(bytes_only), "tokens")
    assert main(line.split()) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "new").exists()
