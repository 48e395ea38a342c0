import json
import re

import pytest

import minigpt_input as mi
from minigpt_input.cli import main
from minigpt_input.text.patterns import PATTERNS
from tests.support import run_command

TEXT = "the theme of the thesis, 1234<|endoftext|>"


@pytest.fixture
def trained(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    tokenizer = mi.BPETokenizer.train(TEXT, vocab_size=260)
    tokenizer.save("t.json")
    return tokenizer


def test_a_vocabulary_goes_through_every_format(trained, capsys):
    assert main(["convert", "t.json", "--format", "gpt2", "-o", "pair"]) == 0
    assert main(["convert", "pair", "-o", "t.tiktoken"]) == 0
    assert "pattern: gpt2\n  special tokens: <|endoftext|>=259\n" in capsys.readouterr().out
    options = ["--pattern", "gpt2", "--special-token", "<|endoftext|>=259"]
    assert main(["convert", "t.tiktoken", *options, "-o", "back.json"]) == 0
    back = mi.load_tokenizer("back.json")
    assert back.merges == trained.merges
    assert back.encode(TEXT, allowed_special="all") == trained.encode(TEXT, allowed_special="all")


def test_json_gives_what_a_rank_file_leaves_out(trained, capsys):
    main(["convert", "t.json", "-o", "t.tiktoken", "--json"])
    assert json.loads(capsys.readouterr().out) == {
        "format": "tiktoken",
        "files": ["t.tiktoken"],
        "n_vocab": 260,
        "not_for_hugging_face": [],
        "pattern": PATTERNS["gpt2"],
        "special_tokens": {"<|endoftext|>": 259},
    }


def test_it_says_when_hugging_face_cannot_load_the_result(trained, capsys):
    trained.save("t.tiktoken")
    pattern = r"(?<=a(?=b))bc|[\s\S]"  # Oniguruma allows no look-ahead in a look-behind
    assert main(["convert", "t.tiktoken", "--pattern", pattern, "-o", "out.json"]) == 0
    assert re.search("Hugging Face will not load it: .*look-", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("words", "status", "problem"),
    [
        (["t.tiktoken"], 1, b"--pattern"),
        (["t.tiktoken", "--pattern", "cl100k", "--format", "gpt2"], 1, b"IDs would change"),
        (["t.tiktoken", "--special-token", "<s>"], 2, b"TEXT=ID"),
        (["words.json"], 1, b"word-level"),
        (["missing.json"], 1, b"no such file"),
    ],
)
def test_bad_input_writes_nothing(trained, tmp_path, words, status, problem):
    trained.save("t.tiktoken")
    mi.WordTokenizer.train(TEXT).save("words.json")
    result = run_command("convert", *words, "-o", "out", cwd=tmp_path)
    assert (result.returncode, problem in result.stderr) == (status, True), result.stderr
    assert not (tmp_path / "out").exists()


def test_the_source_is_never_overwritten(trained):
    assert main(["convert", "t.json", "--format", "tiktoken", "-o", "t.json"]) == 1
    assert mi.load_tokenizer("t.json").fingerprint == trained.fingerprint


@pytest.mark.parametrize(
    "words",
    [
        ["pair", "-o", "pair/vocab.json"],
        ["pair/vocab.json", "-o", "pair/merges.txt"],
        ["pair", "--format", "gpt2", "-o", "pair"],
        ["model/tokenizer.json", "-o", "model"],
    ],
)
def test_a_source_within_a_folder_is_never_overwritten(trained, capsys, words):
    trained.save("pair", format="gpt2")
    trained.save("model/")
    assert main(["convert", *words]) == 1
    assert "is an input too" in capsys.readouterr().err
    assert mi.load_tokenizer(words[0]).merges == trained.merges


def test_a_folder_can_gain_another_format(trained):
    trained.save("pair", format="gpt2")
    assert main(["convert", "pair", "-o", "pair"]) == 0
    assert mi.load_tokenizer("pair/tokenizer.json").merges == trained.merges


@pytest.mark.parametrize("output", ["-", ""])
def test_the_output_needs_a_name(trained, tmp_path, capsys, output):
    assert main(["convert", "t.json", "-o", output]) == 1
    assert "needs the name of a file" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["t.json"]


def test_a_refusal_names_the_special_token_that_a_pair_cannot_mark(trained, capsys):
    mi.BPETokenizer.train(TEXT, vocab_size=260, special_tokens=["zq"]).save("odd.json")
    assert main(["convert", "odd.json", "--format", "gpt2", "-o", "pair"]) == 1
    assert "whether 'zq' is a special token" in capsys.readouterr().err
