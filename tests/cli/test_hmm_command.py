import json
from pathlib import Path

import pytest

import minigpt_input as mi
from minigpt_input.cli import main

TEXT = "the cat sat on the mat. " * 40


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text(TEXT)
    Path("tagged.txt").write_text("we_PRON fish_VERB ._.\na_DET fish_NOUN ._.\n" * 10)
    mi.BPETokenizer.train(TEXT, 262).save("t.json")


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        assert main(["hmm", *line.split()]) == status
        return capsys.readouterr()[status]

    return run


def test_a_saved_model_scores_and_samples_as_the_new_one_did(run):
    both = "-t t.json -n 9 --prompt the --json"
    new = json.loads(run(f"text a.txt --test a.txt --states 8 -o m.safetensors {both}"))
    assert json.loads(run(f"text a.txt --model m.safetensors {both}")) == new
    ids = mi.load_tokenizer("t.json").encode(TEXT)
    model = mi.HiddenMarkovModel(262, 8).fit([ids], context_size=256)
    assert new["bits_per_byte"] == pytest.approx(model.bits_per_byte(ids, len(TEXT)))
    assert "bits per byte" in run("text a.txt -t t.json")


def test_tagging_keeps_the_lines(run):
    assert "100.00% right of 6 words" in run("fit-tagger tagged.txt -o tagger")
    Path("b.txt").write_bytes(b"\xef\xbb\xbfwe fish.\r\n\r\na fish")
    assert run("tag tagger b.txt") == "we_PRON fish_VERB ._.\n\na_DET fish_NOUN\n"
    first = run("tag tagger b.txt --words --json").splitlines()[0]
    assert json.loads(first)["words"] == ["we", "fish."]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("text a.txt -t t.json --states 0", "--states must be"),
        ("text a.txt -t t.json --model m --states 4", "leave --states out"),
        ("fit-tagger tagged.txt --column 3", "leave out --column"),
        ("fit-tagger tagged.txt --validation 1", "--validation must be"),
        ("fit-tagger missing.txt", "missing.txt"),
        ("tag a.txt a.txt", "not safetensors"),
    ],
)
def test_bad_input_is_explained(line, message, run):
    assert message in run(line, status=1)
