"""Gradients of tables, stored as the few rows that a batch touched."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from minigpt_input.arrays.ragged import Indices, run_starts
from minigpt_input.errors import InputError
from minigpt_input.nn.arrays import Floats

_GATHERED_BYTES = 512 << 10  # fits the second-level cache of most processors


@dataclass(frozen=True, eq=False)
class RowSparse:
    """An array of `n_rows` rows that is zero outside `rows`. `np.asarray` makes it dense."""

    rows: Indices  # (touched,) distinct, in no particular order
    values: Floats  # (touched, ...)
    n_rows: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.n_rows, *self.values.shape[1:])

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Floats:
        if copy is False:
            raise InputError("a RowSparse cannot become dense without a copy")
        dense = np.zeros(self.shape, self.dtype if dtype is None else dtype)
        dense[self.rows] = self.values
        return dense

    def __mul__(self, factor: float) -> "RowSparse":
        return RowSparse(self.rows, self.values * float(factor), self.n_rows)

    __rmul__ = __mul__

    def __add__(self, other: "Gradient") -> "Gradient":
        """The sum, which is sparse if both sides are."""
        if other.shape != self.shape:
            raise InputError(f"cannot add gradients of shapes {self.shape} and {other.shape}")
        if isinstance(other, RowSparse):
            rows = np.concatenate([self.rows, other.rows])
            return sum_by_row(rows, np.concatenate([self.values, other.values]), self.n_rows)
        total = other.copy()
        total[self.rows] += self.values
        return total


Gradient = Floats | RowSparse
Gradients = dict[str, Gradient]  # by the name of the parameter


def sum_by_row(rows: Indices, values: Floats, n_rows: int) -> RowSparse:
    """Add each `values[i]` into row `rows[i]` of a table of zeros, in at least float32.

    `rows` is one-dimensional, and within range(n_rows). Up to rounding the result is that of
    `np.add.at`, but rows that occur equally often are summed together, as (count, rows, dim)
    blocks. A batch of n IDs has fewer than sqrt(2n) different counts, so the loop is short.

    >>> gradient = sum_by_row(np.array([2, 0, 2]), np.array([[1.0], [5.0], [3.0]]), n_rows=4)
    >>> gradient.rows, np.asarray(gradient).ravel()
    (array([0, 2]), array([5., 0., 4., 0.]))
    """
    order = _stable_order(rows, n_rows)
    starts = run_starts(rows[order])
    counts = np.diff(starts, append=len(rows))  # (touched,) how often each distinct row occurs
    by_count = _stable_order(counts, len(rows) + 1)
    starts, counts = starts[by_count], counts[by_count]

    values = np.ascontiguousarray(values)  # or else each `take` would copy all of them
    sums = np.empty((len(starts), *values.shape[1:]), np.result_type(values, np.float32))
    for first, stop in pairwise([*run_starts(counts).tolist(), len(counts)]):
        occurrences = order[np.arange(counts[first])[:, None] + starts[first:stop]]  # (count, rows)
        _sum_occurrences(values, occurrences, out=sums[first:stop])
    return RowSparse(rows[order[starts]], sums, n_rows)


def _sum_occurrences(values: Floats, occurrences: Indices, out: Floats) -> None:
    """`out[row]` becomes the sum of `values[occurrences[:, row]]`."""
    count, n_rows = occurrences.shape
    if count == 1 and values.dtype == out.dtype:
        # Most rows occur once, and need no sum. In its default mode, `take` would copy twice.
        values.take(occurrences[0], axis=0, out=out, mode="clip")
        return
    # Gather only as many vectors at a time as are still in the cache when they are summed.
    at_once = max(1, _GATHERED_BYTES // max(1, out[0].nbytes))
    rows_at_once = max(1, at_once // count)
    for first in range(0, n_rows, rows_at_once):
        rows = slice(first, first + rows_at_once)
        total = out[rows].reshape(-1)  # a view
        _sum_of(values, occurrences[:at_once, rows], total)
        for start in range(at_once, count, at_once):  # only for the commonest rows
            total += _sum_of(
                values, occurrences[start : start + at_once, rows], np.empty_like(total)
            )


def _sum_of(values: Floats, occurrences: Indices, out: Floats) -> Floats:
    """A product with ones is a sum, and quicker than `np.sum`."""
    gathered = values.take(occurrences, axis=0).reshape(len(occurrences), -1)
    return np.dot(np.ones(len(occurrences), out.dtype), gathered, out=out)


def _stable_order(keys: Indices, limit: int) -> Indices:
    # NumPy has a radix sort for keys of up to 16 bits.
    return np.argsort(keys.astype(np.min_scalar_type(limit - 1)), kind="stable")
