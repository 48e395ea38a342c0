import json

import pytest

from minigpt_input import BPETokenizer
from tests.support import run_command

MINE = """
from functools import partial
import minigpt_input as mi

right = mi.load_tokenizer("right.json")
train = partial(mi.BPETokenizer.train, tie_break="largest_bytes")

def short(text):
    print("encoding")
    return right.encode_ordinary(text)[:20]
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    BPETokenizer.train("low lower lowest", 260).save("right.json")
    (tmp_path / "checked.py").write_text(MINE)


def test_a_pass_of_both_says_what_was_covered():
    words = "check -t checked.py:right --reference right.json --trainer checked.py:train"
    result = run_command(*words.split(), "--max-seconds", 1, "--max-examples", 5)
    assert result.returncode == 0
    assert b"checks: round trip, determinism, reference" in result.stdout
    assert b"'largest_bytes'" in result.stdout


def test_a_failure_comes_with_a_test_that_runs_by_itself(tmp_path, monkeypatch):
    result = run_command("check", "-t", "checked.py:short", "--reference", "right.json", "--json")
    assert result.returncode == 1
    (failure,) = json.loads(result.stdout)["tokenizer"]["failures"]
    assert len(failure["text"].encode()) == 21
    monkeypatch.syspath_prepend(tmp_path)
    exec(failure["test"], names := {})
    with pytest.raises(AssertionError, match="reference fails"):
        names["test_reference"]()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", b"--tokenizer"),
        ("-t checked.py:absent", b"has no 'absent'"),
        ("-t right.json --threads 0", b"--threads"),
        ("--trainer train", b"file.py:name"),
    ],
)
def test_bad_input_is_named(words, message):
    result = run_command("check", *words.split())
    assert (result.returncode, message in result.stderr) == (1, True)
