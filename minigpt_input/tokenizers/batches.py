"""A plain loop over a batch, whose errors say which item was wrong."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from minigpt_input.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_batch(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """
    >>> from minigpt_input.checks import check_id
    >>> map_batch(check_id, [7, 0.5])  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    minigpt_input.errors.WrongTypeError: at index 1 of the batch: a token ID must ...
    """
    results: list[Result] = []
    try:
        for item in items:
            results.append(function(item))
    except InputError as error:
        error.args = (f"at index {len(results)} of the batch: ", *error.args)
        raise
    return results
