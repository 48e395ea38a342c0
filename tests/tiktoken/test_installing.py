import subprocess
import sys

import pytest

from tests.support import published_tokenizer

PROGRAM = """
import sys
sys.modules["tiktoken"] = None  # as if it were not installed
import minigpt_input.tiktoken as ours
ours.install()

import tiktoken.model
from tiktoken.load import load_tiktoken_bpe
assert tiktoken is ours and tiktoken.model is sys.modules["minigpt_input.tiktoken.model"]

from langchain_text_splitters import TokenTextSplitter
print(TokenTextSplitter(chunk_size=2, chunk_overlap=0).split_text("one two three"))
"""


def test_langchain_runs_on_ours():
    pytest.importorskip("langchain_text_splitters")
    published_tokenizer("gpt2")
    result = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert result.stdout == "['one two', ' three']\n", result.stderr


def test_it_warns_if_it_comes_too_late():
    pytest.importorskip("tiktoken")
    program = "import tiktoken, minigpt_input as mi; mi.tiktoken.install()"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "imported already" in result.stderr and result.returncode == 0
