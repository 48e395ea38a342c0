"""What the tests and benchmarks ask of gensim, which has no build for a Python after 3.13.

So it lives in an environment of its own, which `make gensim` creates. `ask(function, ...)` runs one
of the functions below there, with this file as the script. Only plain values and arrays travel.
"""

import functools
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

PYTHON = Path(__file__).resolve().parents[1] / ".venv-gensim" / "bin" / "python"
MISSING = "needs gensim in an environment of its own; run `make gensim`"


def ask(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    question = pickle.dumps((function.__name__, arguments, options))
    # -I keeps this folder, and our environment's PYTHONPATH, out of its imports.
    command = [PYTHON, "-I", __file__]
    answer = subprocess.run(command, input=question, stdout=subprocess.PIPE, check=True).stdout
    return pickle.loads(answer)


@functools.cache
def data_path(name: str) -> Path:
    """One of the vector files and test sets that come with gensim."""
    return Path(ask(_data_path, name))


def _data_path(name: str) -> str:
    from gensim.test.utils import datapath

    return datapath(name)


def read_vectors(path: Path, *, copy_to: Path | None = None, **options: bool) -> tuple:
    """The words and vectors in a file. gensim can also write them again, in the same format."""
    from gensim.models import KeyedVectors

    loaded = KeyedVectors.load_word2vec_format(path, **options)
    if copy_to:
        binary, no_header = options.get("binary", False), options.get("no_header", False)
        loaded.save_word2vec_format(copy_to, binary=binary, write_header=not no_header)
    return loaded.index_to_key, loaded.vectors


def query_vectors(words: list[str], table: Any, *calls: tuple) -> list[Any]:
    """The result of each call, given as a method of `KeyedVectors` and its arguments."""
    from gensim.models import KeyedVectors

    vectors = KeyedVectors(table.shape[1])
    vectors.add_vectors(words, table)
    return [_plain(getattr(vectors, method)(*arguments)) for method, *arguments in calls]


def _plain(result: Any) -> Any:
    """Without SciPy's kinds of tuple, which the asking side need not have."""
    return tuple(map(_plain, result)) if isinstance(result, tuple) else result


def sampling_tables(sentences: list[list[str]], **options: float) -> tuple:
    """The words, each one's chance of being kept (of 2**32), and the running total for noise."""
    from gensim.models import Word2Vec

    model = Word2Vec(**options)
    model.build_vocab(sentences)
    return model.wv.index_to_key, model.wv.expandos["sample_int"], model.cum_table


def train(sentences: list[list[str]], **options: int) -> tuple:
    """The words, their vectors, and the seconds that training alone took."""
    from gensim.models import Word2Vec

    started = time.perf_counter()
    trained = Word2Vec(sentences, **options).wv
    return trained.index_to_key, trained.vectors, time.perf_counter() - started


if __name__ == "__main__":
    name, arguments, options = pickle.load(sys.stdin.buffer)
    pickle.dump(globals()[name](*arguments, **options), sys.stdout.buffer)
