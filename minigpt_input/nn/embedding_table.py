"""One table of vectors: looking rows up, and the gradient of that."""

import numpy as np
from numpy.typing import ArrayLike

from minigpt_input.checks import check_integer
from minigpt_input.errors import InputError
from minigpt_input.nn.arrays import Floats, check_float_type, check_indices, check_upstream
from minigpt_input.nn.sparse import RowSparse, sum_by_row


class Embedding:
    """A table of vectors. Looking up a row equals multiplying a one-hot vector by the table.

    The row `padding_idx` gets no gradient.

    >>> table = Embedding(np.array([[0.0, 0.5], [1.0, 1.5], [2.0, 2.5]]))
    >>> table([2, 0])
    array([[2. , 2.5],
           [0. , 0.5]])
    >>> np.asarray(table.backward([2, 2, 2], np.ones((3, 2))))
    array([[0., 0.],
           [0., 0.],
           [3., 3.]])
    """

    def __init__(self, weight: Floats, padding_idx: int | None = None) -> None:
        if weight.ndim != 2:
            raise InputError(f"a table has the shape (rows, dim), not {weight.shape}")
        check_float_type(weight.dtype)
        if padding_idx is not None:
            padding_idx = check_integer("padding_idx", padding_idx, 0, len(weight) - 1)
        self.weight = weight  # (rows, dim)
        self.padding_idx = padding_idx

    def __call__(self, ids: ArrayLike) -> Floats:
        """IDs (...) -> vectors (..., dim)."""
        return self.weight.take(check_indices("token ID", ids, len(self.weight)), axis=0)

    def backward(self, ids: ArrayLike, upstream: ArrayLike) -> RowSparse:
        """The table's gradient: each row sums the upstream vectors of the places that used it."""
        n_rows, dim = self.weight.shape
        indices = check_indices("token ID", ids, n_rows)
        vectors = check_upstream(upstream, (*indices.shape, dim)).reshape(-1, dim)
        gradient = sum_by_row(indices.ravel(), vectors, n_rows)
        rows, values = gradient.rows, gradient.values
        if self.padding_idx is not None:
            kept = rows != self.padding_idx
            rows, values = rows[kept], values[kept]
        return RowSparse(rows, values.astype(self.weight.dtype, copy=False), n_rows)

    def grow(self, n_rows: int) -> None:
        """Add rows for new tokens, in a new `weight` array.

        They start as the mean of the old rows. Under a tied head a new token then scores the
        mean logit, so it cannot take over a trained model's predictions.
        """
        added = check_integer("the new size", n_rows, len(self.weight)) - len(self.weight)
        mean = self.weight.mean(axis=0, dtype=np.float64).astype(self.weight.dtype)
        self.weight = np.concatenate([self.weight, np.tile(mean, (added, 1))])
