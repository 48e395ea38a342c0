"""Gradients of tables, stored as the few rows that a batch touched."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from minigpt_input.arrays.ragged import Indices, run_starts
from minigpt_input.errors import InputError
from minigpt_input.nn.arrays import Floats

_COMMON = 32  # a row that occurs this often is worth a NumPy call of its own
_CACHED_VALUES = 3 << 15  # so many sums, and as many values to add, stay in the cache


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

    def __mul__(self, factor: float) -> RowSparse:
        return RowSparse(self.rows, self.values * float(factor), self.n_rows)

    __rmul__ = __mul__

    def __add__(self, other: Gradient) -> Gradient:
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
    `np.add.at`, which is slow. In a text most IDs are rare and a few are common, so rare rows are
    summed side by side, and common ones one at a time.

    >>> gradient = sum_by_row(np.array([2, 0, 2]), np.array([[1.0], [5.0], [3.0]]), n_rows=4)
    >>> gradient.rows, np.asarray(gradient).ravel()
    (array([0, 2]), array([5., 0., 4., 0.]))
    """
    order = _stable_order(rows, n_rows)
    starts = run_starts(rows[order])
    counts = np.diff(starts, append=len(rows))  # (touched,) how often each distinct row occurs
    by_count = _stable_order(counts, len(rows) + 1)
    starts, counts = starts[by_count], counts[by_count]

    dtype, dim = np.result_type(values, np.float32), math.prod(values.shape[1:])
    # Contiguous, or else each `take` would copy all of them.
    vectors = np.ascontiguousarray(values, dtype).reshape(len(rows), dim)
    sums = np.empty((len(starts), dim), dtype)

    n_rare = int(counts.searchsorted(_COMMON))
    rows_at_once = max(1, _CACHED_VALUES // max(1, dim))
    for first in range(0, n_rare, rows_at_once):
        block = slice(first, min(first + rows_at_once, n_rare))
        _sum_in_rounds(vectors, order, starts[block], counts[block], out=sums[block])

    ones = np.ones(counts.max(initial=0), dtype)  # a product with ones is quicker than `np.sum`
    common = zip(starts[n_rare:].tolist(), counts[n_rare:].tolist(), sums[n_rare:], strict=True)
    for start, count, total in common:
        np.dot(ones[:count], vectors.take(order[start : start + count], axis=0), out=total)
    return RowSparse(rows[order[starts]], sums.reshape(len(starts), *values.shape[1:]), n_rows)


def _sum_in_rounds(
    vectors: Floats, order: Indices, starts: Indices, counts: Indices, out: Floats
) -> None:
    """Give every row its first vector, then add the second where there is one, and so on.

    Row i sums the `counts[i]` vectors that `order` lists from `starts[i]`. The counts ascend, so
    the rows that still take part in a round are the last ones.
    """
    vectors.take(order[starts], axis=0, out=out, mode="clip")  # the default mode copies twice
    for done in range(1, counts[-1]):
        first = counts.searchsorted(done, "right")
        out[first:] += vectors.take(order[starts[first:] + done], axis=0)


def _stable_order(keys: Indices, limit: int) -> Indices:
    # NumPy has a radix sort for keys of up to 16 bits.
    return np.argsort(keys.astype(np.min_scalar_type(limit - 1)), kind="stable")
