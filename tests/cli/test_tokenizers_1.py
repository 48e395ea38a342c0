"""Hugging Face's tokenizers 1.x, which has another interface and saves another layout.

The other tests need 0.x, so these run in new processes that find 1.x first.
"""

import json
import os
import subprocess
import sys
from pydoc_data.topics import topics

import pytest

from minigpt_input import BPETokenizer, load_tokenizer
from minigpt_input.errors import FormatError
from tests.support import ROOT, run_command

LIBRARY = ROOT / ".venv" / "tokenizers-1"
TEXT = topics["types"][:20_000] + " naïve 日本語 😀 <|endoftext|> 12345"
THEIRS = """
import tokenizers

described = tokenizers.Tokenizer.from_file("ours.json")
described.save("saved.json")
compiled = described.compile()
limited = tokenizers.Tokenizer.from_file("ours.json")
limited.padding, limited.truncation = tokenizers.Padding(length=50_000), tokenizers.Truncation(5)
"""

pytestmark = pytest.mark.skipif(
    not LIBRARY.exists(), reason="needs tokenizers 1.x; run `make test`"
)


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """The folder and the environment for a process."""
    folder = tmp_path_factory.mktemp("tokenizers_1")
    BPETokenizer.train(TEXT, 600, pattern="cl100k").save(folder / "ours.json")
    (folder / "text.txt").write_text(TEXT, "utf-8", newline="")
    (folder / "theirs.py").write_text(THEIRS)
    path = os.pathsep.join(map(str, (LIBRARY, ROOT)))
    place = {"cwd": folder, "env": os.environ | {"PYTHONPATH": path}}
    subprocess.run([sys.executable, "theirs.py"], check=True, **place)
    return place


@pytest.mark.parametrize("source", ["theirs.py:compiled", "theirs.py:limited", "saved.json"])
def test_its_objects_and_files_give_our_ids(source, place):
    program = f"""
from pathlib import Path
from minigpt_input.tokenizers.adopting import load_any_tokenizer

theirs, text = load_any_tokenizer({source!r}), Path("text.txt").read_text("utf-8")
print([theirs.encode_ordinary(text), theirs.encode(text, allowed_special="all")])
assert not theirs.loses_text
"""
    printed = subprocess.check_output([sys.executable, "-c", program], **place)
    ours = load_tokenizer(place["cwd"] / "ours.json")
    expected = [ours.encode_ordinary(TEXT), ours.encode(TEXT, allowed_special="all")]
    assert json.loads(printed) == expected


def test_its_layout_is_refused_by_name(place):
    with pytest.raises(
        FormatError, match=r"version: only version '1\.0'.*original tokenizer\.json"
    ):
        load_tokenizer(place["cwd"] / "saved.json")


def test_check(place):
    words = ("check", "-t", "theirs.py:described", "--reference", "ours.json", "--max-seconds", 2)
    result = run_command(*words, **place)
    assert result.returncode == 0, result.stdout.decode() + result.stderr.decode()


def test_bench_times_it_as_an_encoder_only(place):
    words = ("bench", "text.txt", "-t", "ours.json", "--repeats", 1, "--vocab-size", 300, "--json")
    report = json.loads(run_command(*words, **place).stdout)
    assert not report["peers"]["tokenizers"].startswith("0.")
    agrees = {
        result["task"]: [side["agrees"] for side in result["sides"] if side["side"] == "tokenizers"]
        for result in report["results"]
    }
    assert (agrees["encode"], agrees["train"]) == ([True], [])
