"""Many sequences of different lengths, held as one flat array and their offsets."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

_LONG_ROW = 50  # values; longer rows are quicker to copy as slices than to gather one by one


def offsets_of(lengths: Array) -> Indices:
    """Where each row starts, and where the last one ends.

    >>> offsets_of(np.array([2, 0, 3]))
    array([0, 2, 2, 5])
    """
    offsets = np.empty(len(lengths) + 1, np.intp)
    offsets[0] = 0
    lengths.cumsum(out=offsets[1:])
    return offsets


def ranges(starts: Array, lengths: Array) -> Indices:
    """`range(start, start + length)` for each start and length, joined.

    >>> ranges(np.array([10, 50]), np.array([2, 3]))
    array([10, 11, 50, 51, 52])
    """
    return _ranges(starts, starts + lengths, offsets_of(lengths))


def _ranges(starts: Array, ends: Array, offsets: Indices) -> Indices:
    """A running sum of steps: 1 within a range, and a jump from each range to the next.

    For 10, 11, 50, 51, 52 the steps are 10, 1, 39, 1, 1.
    """
    if (starts == ends).any():  # an empty range has no place for its jump
        kept = starts != ends
        starts, ends, offsets = starts[kept], ends[kept], offsets[np.append(kept, True)]
    jumps = starts[1:] - ends[:-1]
    jumps += 1
    steps = np.ones(offsets[-1], np.intp)
    steps[:1], steps[offsets[1:-1]] = starts[:1], jumps
    return steps.cumsum()  # not in place, since NumPy would then keep other threads waiting


def run_starts(sorted_keys: Array) -> Indices:
    """Index of the first element of each run of equal keys.

    >>> run_starts(np.array([3, 3, 7, 9, 9]))
    array([0, 2, 3])
    """
    is_first = np.ones(len(sorted_keys), np.bool_)
    np.not_equal(sorted_keys[1:], sorted_keys[:-1], out=is_first[1:])
    return is_first.nonzero()[0]


def place_in_chain(goes_on: Mask) -> Indices:
    """How far each element is along its chain, given which go on from the one before.

    >>> place_in_chain(np.array([False, True, True, False, True]))
    array([0, 1, 2, 0, 1])
    """
    indices = np.arange(len(goes_on))
    chain_starts = np.maximum.accumulate(np.where(goes_on, 0, indices))
    places: Indices = indices - chain_starts
    return places


@dataclass(frozen=True, eq=False)
class Ragged:
    """Row i is `values[offsets[i]:offsets[i + 1]]`.

    >>> Ragged.from_lengths(np.array([5, 6, 7]), np.array([2, 0, 1])).tolist()
    [[5, 6], [], [7]]
    """

    values: Array  # (total length,)
    offsets: Indices  # (rows + 1,) rising from 0 to len(values)

    @classmethod
    def from_lengths(cls, values: Array, lengths: Array) -> Self:
        return cls(values, offsets_of(lengths))

    @classmethod
    def from_bytes(cls, rows: Sequence[bytes]) -> Self:
        lengths = np.fromiter(map(len, rows), np.intp, len(rows))
        return cls.from_lengths(np.frombuffer(b"".join(rows), np.uint8), lengths)

    @classmethod
    def from_lists(cls, rows: Sequence[Sequence[int]], dtype: DTypeLike) -> Self:
        lengths = np.fromiter(map(len, rows), np.intp, len(rows))
        return cls.from_lengths(np.fromiter(chain.from_iterable(rows), dtype), lengths)

    @classmethod
    def from_slices(cls, values: Array, starts: Indices, ends: Indices) -> Self:
        """Row i is a copy of `values[starts[i]:ends[i]]`."""
        offsets = offsets_of(ends - starts)
        if offsets[-1] > _LONG_ROW * len(starts):
            slices = map(slice, starts.tolist(), ends.tolist(), strict=True)
            return cls(np.concatenate([*map(values.__getitem__, slices)]), offsets)
        return cls(values.take(_ranges(starts, ends, offsets)), offsets)

    @classmethod
    def concatenate(cls, groups: Sequence[Ragged]) -> Self:
        """The rows of all `groups`, in order."""
        if len(groups) == 1:
            return cls(groups[0].values, groups[0].offsets)
        values = np.concatenate([group.values for group in groups])
        return cls.from_lengths(values, np.concatenate([group.lengths for group in groups]))

    @property
    def lengths(self) -> Indices:
        return self.offsets[1:] - self.offsets[:-1]

    def holds(self, is_marked: Mask) -> Mask:
        """For each row, whether any of its values is marked. It is quick if few are."""
        holds = np.zeros(len(self), np.bool_)
        rows = self.offsets.searchsorted(is_marked.nonzero()[0], side="right") - 1
        holds[rows] = True
        return holds

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> Array:
        row = range(len(self))[row]  # which counts from the end, or raises, as a list would
        return self.values[self.offsets[row] : self.offsets[row + 1]]

    def take(self, rows: Array) -> Ragged:
        """The chosen rows, in the order given."""
        return Ragged.from_slices(self.values, self.offsets.take(rows), self.offsets[1:].take(rows))

    def joined(self, choices: Ragged) -> Ragged:
        """For each row of `choices`, the rows that it lists, as one.

        >>> Ragged.from_bytes([b"a", b"bc"]).joined(Ragged.from_lists([[1, 0], [1]], int)).tobytes()
        [b'bca', b'bc']
        """
        taken = self.take(choices.values.astype(np.intp))
        return Ragged(taken.values, taken.offsets.take(choices.offsets))

    def placed(self, rows: Indices) -> Ragged:
        """The inverse of `take`, where `rows` names each row once: row i moves to `rows[i]`.

        >>> Ragged.from_bytes([b"a", b"bc", b"d"]).placed(np.array([2, 0, 1])).tobytes()
        [b'bc', b'd', b'a']
        """
        order = np.empty_like(rows)
        order[rows] = np.arange(len(rows))
        return self.take(order)

    def groups(self, size: int) -> Iterator[Ragged]:
        """Consecutive rows with about `size` values, to keep the arrays made from them small.

        >>> [group.tobytes() for group in Ragged.from_bytes([b"a", b"bcd", b"e"]).groups(3)]
        [[b'a', b'bcd'], [b'e']]
        """
        bounds = self.offsets.searchsorted(np.arange(0, len(self.values), size)).tolist()
        for first, end in pairwise(sorted({0, *bounds, len(self)})):
            offsets = self.offsets[first : end + 1]
            yield Ragged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def tolist(self) -> list[list[Any]]:
        flat = self.values.tolist()
        return [flat[start:end] for start, end in pairwise(self.offsets.tolist())]

    def tobytes(self) -> list[bytes]:
        """The rows of a uint8 array, as byte strings."""
        flat = self.values.tobytes()
        return [flat[start:end] for start, end in pairwise(self.offsets.tolist())]


RowFunction = Callable[[Ragged], Ragged]  # gives one row for each row that it gets


def either(rows: Ragged, chosen: Mask, for_chosen: RowFunction, for_others: RowFunction) -> Ragged:
    """One function for the chosen rows and another for the rest, with the results in order.

    >>> rows, chosen = Ragged.from_lists([[1], [2, 3], [4]], int), np.array([False, True, False])
    >>> either(rows, chosen, lambda rows: Ragged(-rows.values, rows.offsets), lambda r: r).tolist()
    [[1], [-2, -3], [4]]
    """
    firsts, others = chosen.nonzero()[0], (~chosen).nonzero()[0]
    if not len(firsts):
        return for_others(rows)
    if not len(others):
        return for_chosen(rows)
    results = Ragged.concatenate([for_chosen(rows.take(firsts)), for_others(rows.take(others))])
    return results.placed(np.concatenate([firsts, others]))


def with_room(array: Array, rows: int) -> Array:
    """`array`, or a copy with zeros appended if it has fewer than `rows` rows.

    The copy is twice as long as needed, so that appending costs constant time on average.
    """
    if rows <= len(array):
        return array
    larger = np.zeros((2 * rows, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def grouped[Item](
    items: Iterable[Item], size: Callable[[Item], int], limit: int
) -> Iterator[list[Item]]:
    """Neighbours together, each group ending as soon as it reaches `limit`.

    >>> list(grouped(["a", "bc", "defg", "h"], len, 3))
    [['a', 'bc'], ['defg'], ['h']]
    """
    items = iter(items)
    while group := [*up_to(items, size, limit)]:
        yield group


def up_to[Item](items: Iterator[Item], size: Callable[[Item], int], limit: int) -> Iterator[Item]:
    """The next items, through the one that reaches `limit`."""
    for item in items:
        yield item
        limit -= size(item) or 1  # so that empty items cannot pile up
        if limit <= 0:
            return
