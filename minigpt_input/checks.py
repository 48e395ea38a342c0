"""One check each for the arguments that many functions take."""

import array
import functools
import math
import operator
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.errors import InputError, Option, UnknownTokenError, WrongTypeError

# The work that threads cannot share soon sets the pace, so more of them than this gain nothing.
MOST_THREADS = 4


def check_integer(name: str, value: object, minimum: int, maximum: int | None = None) -> int:
    """Return `value` as an int, or raise an error that names the argument and its range."""
    error: type[InputError] = WrongTypeError
    if isinstance(value, Integral) and not isinstance(value, bool):
        if minimum <= int(value) and (maximum is None or int(value) <= maximum):
            return int(value)
        error = InputError
    allowed = f"of at least {minimum:,}" if maximum is None else f"from {minimum:,} to {maximum:,}"
    raise error(Option(name), f" must be an integer {allowed}, not {value!r}")


def check_number(name: str, value: object, below: float = math.inf) -> float:
    """`value` as a float with 0 <= value < below."""
    error: type[InputError] = WrongTypeError
    if isinstance(value, Real) and not isinstance(value, bool):
        if 0 <= float(value) < below:
            return float(value)
        error = InputError
    limit = "finite" if below == math.inf else f"below {below}"
    raise error(Option(name), f" must be a number that is at least 0 and {limit}, not {value!r}")


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """`value`, if it is one of `choices`."""
    if isinstance(value, str) and value in choices:
        return value
    raise InputError(Option(name), f" must be one of {', '.join(choices)}, not {value!r}")


def foreign_keywords[**Arguments, Result](
    **remedies: str,
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Make a function say what to write in place of keywords that people know from elsewhere.

    >>> foreign_keywords(digits="pass ndigits")(round)(0.5, digits=2)
    Traceback (most recent call last):
    minigpt_input.errors.WrongTypeError: there is no argument digits here; pass ndigits
    """

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @functools.wraps(function)
        def checked(*args: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            for name in keywords:
                if name in remedies:
                    raise WrongTypeError(f"there is no argument {name} here; {remedies[name]}")
            return function(*args, **keywords)

        return checked

    return decorate


def check_text(text: object) -> str:
    """`text`, if it is a string."""
    if isinstance(text, str):
        return text
    remedy = "to read files, pass Corpus(paths)" if isinstance(text, os.PathLike) else "convert it"
    if isinstance(text, bytes):
        remedy = "decode it"
    raise WrongTypeError(f"a text must be a str, not {type(text).__name__}; {remedy}")


def usable_threads(num_threads: int | None) -> int:
    """How many threads to use, the caller's among them. None asks for all that can gain."""
    wanted = MOST_THREADS if num_threads is None else check_integer("num_threads", num_threads, 1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(wanted, MOST_THREADS, cores or 1)


def check_texts(texts: object) -> Iterable[str]:
    """Several texts. One string is refused, since each character would pass for a text.

    A list or a tuple is checked now and comes back as it is. Anything else is checked as it is
    read, so that it may be larger than memory.

    >>> check_texts("low")
    Traceback (most recent call last):
    minigpt_input.errors.WrongTypeError: expected several texts, not one str; pass [text]
    """
    if isinstance(texts, str | bytes):
        raise WrongTypeError(f"expected several texts, not one {type(texts).__name__}; pass [text]")
    if not isinstance(texts, list | tuple):
        return map(check_text, _iterate(texts, "a list of texts"))
    if not set(map(type, texts)) <= {str}:  # several times quicker than a call for each text
        map_batch(check_text, texts)
    return texts


def map_batch[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], first_index: int = 0
) -> list[Result]:
    """A plain loop over a batch, whose errors say which item was wrong.

    >>> map_batch(check_id, [7, 0.5])  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    minigpt_input.errors.WrongTypeError: at index 1 of the batch: a token ID must ...
    """
    results: list[Result] = []
    try:
        for item in items:
            results.append(function(item))
    except InputError as error:
        error.args = (f"at index {first_index + len(results)} of the batch: ", *error.args)
        raise
    return results


def check_id(token_id: Any) -> int:
    """One token ID as an int. It may be NumPy's or torch's integer, but no float and no bool."""
    if not isinstance(token_id, bool | np.bool_):
        with suppress(TypeError):
            return operator.index(token_id)
    raise WrongTypeError(f"a token ID must be an integer, not {token_id!r:.60}")


def as_array(values: Any) -> Array:
    """`np.asarray`, also for a torch tensor that is on a GPU, tracks gradients or is bfloat16."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if values.is_floating_point() and values.element_size() < np.float32().itemsize:
            values = values.float()
    return np.asarray(values)


def check_ids(ids: Any, n_vocab: int | None = None) -> Array:
    """One sequence of token IDs as a 1-D array of integers, with no copy if it is one already.

    `ids` is a list, an iterator, an array, or a torch tensor on any device. With `n_vocab`, every
    ID must be at least 0 and below that.

    >>> check_ids([97, 98], n_vocab=256).tolist()
    [97, 98]
    """
    if isinstance(ids, str | bytes | os.PathLike | Mapping | set | frozenset):
        raise WrongTypeError(
            f"token IDs must be a sequence of integers, not {type(ids).__name__}; "
            "encode a text first, or open a file with open_tokens"
        )
    if hasattr(ids, "__array__"):
        ids = as_array(ids)
    if isinstance(ids, int) or getattr(ids, "shape", None) == ():
        raise WrongTypeError(f"expected a list of token IDs, not one ID; write [{ids}]")
    if not isinstance(ids, np.ndarray) or ids.dtype == object:
        ids = _array_of_integers(ids if isinstance(ids, list) else [*_iterate(ids, "token IDs")])
    if ids.ndim != 1 or (ids.size and ids.dtype.kind not in "iu"):
        raise WrongTypeError(
            f"token IDs must be one flat (1-D) sequence of integers, not {ids.dtype} of shape "
            f"{ids.shape}" + "; pass one row at a time" * (ids.ndim > 1)
        )
    if not ids.size:
        return ids if ids.dtype.kind in "iu" else np.empty(0, np.uint32)
    if n_vocab is not None and (ids.min() < 0 or ids.max() >= n_vocab):
        position = ((ids < 0) | (ids >= n_vocab)).argmax()
        raise UnknownTokenError(
            f"the token ID {ids[position]} at position {position:,} is outside the vocabulary, "
            f"0 to {n_vocab - 1:,}; use the tokenizer that made the IDs, and its n_vocab"
        )
    return ids  # type: ignore[no-any-return]


def _array_of_integers(values: list[Any]) -> Array:
    """Unlike `np.array`, this never turns a mix of integers and other things into one type."""
    try:
        try:
            ids: Array = np.frombuffer(array.array("I", values), np.uint32)  # the quickest to fill
        except OverflowError:
            ids = np.frombuffer(array.array("q", values), np.int64)
    except OverflowError:
        wrong = next(value for value in values if not 0 <= value < 1 << 63)
        raise UnknownTokenError(f"the token ID {wrong} is in no vocabulary") from None
    except TypeError as error:
        raise WrongTypeError(
            f"token IDs must be one flat (1-D) sequence of integers: {error}"
        ) from None
    # Python takes True and False for 1 and 0, so only those places can hide one.
    suspects = map(values.__getitem__, (ids <= 1).nonzero()[0].tolist())
    if bool in map(type, suspects):
        raise WrongTypeError("token IDs must be integers, not True or False")
    return ids


def _iterate(values: Any, expected: str) -> Iterator[Any]:
    try:
        return iter(values)  # type: ignore[no-any-return]
    except TypeError:
        raise WrongTypeError(f"expected {expected}, not {type(values).__name__}") from None
