"""Shortcut: all of a file's merges are looked up in its vocabulary at once, as arrays of UTF-8.

One by one, each merge makes three strings and misses the processor's cache three times.
"""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minigpt_input.arrays.key_table import ABSENT
from minigpt_input.arrays.piece_table import PieceTable, padded
from minigpt_input.arrays.ragged import Array, Indices

_END = "\0"  # after each string


def look_up_merges(merges: list[Any], ids: dict[str, int]) -> NDArray[np.int32] | None:
    """(merges, 3) left, right and joined ID. None if anything is wrong, or merely unusual.

    >>> look_up_merges(["a b", "ab a"], {"a": 0, "b": 1, "aba": 7, "ab": 5}).tolist()
    [[0, 1, 5], [5, 0, 7]]
    """
    halves, entries = _halves(merges), _utf8(ids)
    starts, lengths = _between(entries == ord(_END))
    if halves is None or len(starts) != len(ids):
        return None
    table = PieceTable(len(ids))
    table.add(padded(entries), starts, lengths)  # it counts them from 1, in this order

    data, is_separator = halves
    starts, lengths = _between(is_separator)  # (2 * merges,) left, right, left, right, ...
    found_halves = table.find(padded(data), starts, lengths).reshape(-1, 2)
    # Without the separators, each left half runs on into its right one.
    joined_lengths = lengths[0::2] + lengths[1::2]
    joined_starts = joined_lengths.cumsum() - joined_lengths
    found_joined = table.find(padded(data[~is_separator]), joined_starts, joined_lengths)
    found = np.column_stack([found_halves, found_joined])
    if not lengths.all() or (found == ABSENT).any():
        return None
    rows: NDArray[np.int32] = np.fromiter(ids.values(), np.int32, len(ids)).take(found - 1)
    return rows


def _halves(merges: list[Any]) -> tuple[Array, Array] | None:
    """The merges as UTF-8 with a separator after each half, and which bytes those are."""
    kinds = set(map(type, merges))
    if kinds == {str}:  # "a b"
        data, middle = _utf8(merges), " "
    elif kinds == {list} and set(map(len, merges)) == {2}:  # ["a", "b"]
        try:
            data, middle = _utf8(chain.from_iterable(merges)), _END
        except TypeError:
            return None
    else:
        return None
    is_separator = (data == ord(middle)) | (data == ord(_END))
    is_regular = data[is_separator].tobytes() == (middle + _END).encode() * len(merges)
    return (data, is_separator) if is_regular else None


def _utf8(strings: Iterable[str]) -> Array:
    return np.frombuffer((_END.join(strings) + _END).encode(errors="surrogatepass"), np.uint8)


def _between(is_separator: Array) -> tuple[Indices, Indices]:
    """The start and the length of the stretch before each separator."""
    ends = is_separator.nonzero()[0]
    starts = np.concatenate([[0], ends[:-1] + 1])
    return starts, ends - starts
