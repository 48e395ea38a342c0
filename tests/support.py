"""Test data, and a way to run the command."""

import functools
import random
import re
import subprocess
import sys
from pydoc_data.topics import topics

import pytest

from benchmarks import corpora
from benchmarks.corpora import CORPORA as CORPORA
from benchmarks.corpora import ROOT as ROOT
from minigpt_input import load_tokenizer
from minigpt_input.errors import DownloadError

# For made-up text: the first and last code point of each script, and what follows a word.
SCRIPTS = {
    "multilingual": ["az", "àö", "αω", "ая", "את", "بغ", "कौ", "กู"],
    "cjk": ["一俿", "ぁん", "ァン"],
}
AFTER_A_WORD = {"multilingual": [" "] * 12 + [", ", ".\n"], "cjk": [""] * 4 + ["、", "。\n"]}


@functools.cache
def _download_problem(fetch, name):
    """Each download is tried once, so that with no network the tests do not wait again."""
    try:
        fetch(name)
    except DownloadError as error:
        return str(error)
    return None


def _fetched_or_skip(fetch, name):
    if problem := _download_problem(fetch, name):
        pytest.skip(f"needs {name}, and has neither a copy nor a network: {problem}")
    return fetch(name)


@functools.cache
def shared_path(name):
    """A file of public data; see `benchmarks.corpora.data_path` for the names."""
    return _fetched_or_skip(corpora.data_path, name)


def published_tokenizer(name):
    """One of OpenAI's encodings, newly loaded."""
    return _fetched_or_skip(load_tokenizer, name)


@functools.cache
def corpus_text(name):
    """Much text of one kind. It differs between machines, so compare with a reference on it."""
    try:
        return corpora.corpus_text(name)
    except DownloadError:
        return pythons_own_prose() if name == "prose" else made_up_text(name)


def pythons_own_prose():
    """The reference manual, and the comments of the standard library."""
    return "\n".join([*topics.values(), *re.findall("# (.*)", corpus_text("code"))])


def made_up_text(name, words=400_000):
    """Random words in real scripts, a few of them common and most rare, as in a language."""
    generator = random.Random(0)
    lexicon = []
    for _ in range(20_000):
        first, last = map(ord, generator.choice(SCRIPTS[name]))
        letters = generator.choices(range(first, last + 1), k=generator.randint(1, 6))
        lexicon.append("".join(map(chr, letters)) + generator.choice(AFTER_A_WORD[name]))
    weights = [1 / rank for rank in range(1, len(lexicon) + 1)]
    return "".join(generator.choices(lexicon, weights, k=words))


def documents_of(text, size=65536):
    return [text[start : start + size] for start in range(0, len(text), size)]


def run_command(*words, stdin=b"", **options):
    """Run minigpt-input in a new process, and check that it printed no traceback."""
    command = [sys.executable, "-m", "minigpt_input", *map(str, words)]
    result = subprocess.run(command, input=stdin, capture_output=True, **options)
    assert b"Traceback" not in result.stderr, result.stderr.decode()
    return result
