import json
from pathlib import Path

import pytest

from minigpt_input.cli import main
from tests.support import run_command

SOUNDS = {"cat": "K AE1 T", "bat": "B AE1 T", "tab": "T AE1 B", "back": "B AE1 K"}
FIT = "seq2seq fit sounds.tsv -o run --dim 8 --hidden-size 16 --learning-rate 0.03"


@pytest.fixture(autouse=True)
def sounds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sounds.tsv").write_text("".join(f"{word}\t{said}\n" for word, said in SOUNDS.items()))


def test_it_learns_pairs_translates_and_plots(capsys):
    pytest.importorskip("matplotlib")
    assert main(f"{FIT} --steps 120".split()) == 0
    assert "'cat' -> 'K AE1 T'" in capsys.readouterr().out
    assert main(["seq2seq", "translate", "run", "--beam-size", "3", *SOUNDS, "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {"translations": list(SOUNDS.values())}
    result = run_command("seq2seq", "translate", "run", stdin=b"tab\r\n\r\ncat")
    assert result.stdout.splitlines() == [b"T AE1 B", b"", b"K AE1 T"]
    assert main(["seq2seq", "plot", "run", "back", "-o", "attention.svg"]) == 0
    assert "AE1" in Path("attention.svg").read_text("utf-8")


def test_the_same_command_resumes(capsys):
    reports = []
    for steps in (3, 3, 5):
        assert main(f"{FIT} --steps {steps} --validation 0.25 --batch-size 2 --json".split()) == 0
        reports.append(json.loads(capsys.readouterr().out))
    first, again, longer = reports
    assert (first["pairs"], first["held_out"], first["accuracy"]) == (3, 1, 0)
    assert again == first
    assert longer["losses"][:3] == first["losses"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{FIT} --steps 2 --context fixed", "its --context is attention, not fixed"),
        (f"{FIT} --steps 2 --batch-size 2", "other batches"),
        ("seq2seq fit sounds.tsv -o new --context-size 3", "larger --context-size"),
        ("seq2seq fit sounds.tsv -o new --columns 1 3", "give --columns"),
        ("seq2seq fit sounds.tsv -o sounds.tsv", "sounds.tsv"),
        ("seq2seq translate run cat --beam-size 0", "--beam-size must be"),
        ("seq2seq plot run cat -o run/tokenizer.json", "tokenizer.json"),
        ("generate run", "'encoder-decoder'"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(capsys, line, message):
    assert main(f"{FIT} --steps 1".split()) == 0
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert main(line.split()) == 1
    assert message in capsys.readouterr().err
    assert not Path("new").exists()
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before
