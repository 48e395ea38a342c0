"""One table of vectors: looking rows up, and the gradient of that."""

from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from minigpt_input.checks import as_array, check_integer, check_number, foreign_keywords
from minigpt_input.errors import InputError, Option, WrongTypeError
from minigpt_input.nn.arrays import (
    GPT2_STD,
    Floats,
    check_float_type,
    check_indices,
    check_upstream,
    random_weights,
)
from minigpt_input.nn.sparse import RowSparse, sum_by_row
from minigpt_input.nn.torch_generator import TorchGenerator

Generator = np.random.Generator | TorchGenerator
_WRITE_RANDOM = "for a new table, write Embedding.random(n_rows, dim, seed=0)"


class Embedding:
    """A table of vectors. Looking up a row equals multiplying a one-hot vector by the table.

    A NumPy `weight` is shared, and a torch tensor or a list is copied. The row `padding_idx` gets
    no gradient.

    >>> table = Embedding(np.array([[0.0, 0.5], [1.0, 1.5], [2.0, 2.5]]))
    >>> table([2, 0])
    array([[2. , 2.5],
           [0. , 0.5]])
    >>> np.asarray(table.backward([2, 2, 2], np.ones((3, 2))))
    array([[0., 0.],
           [0., 0.],
           [3., 3.]])
    """

    @foreign_keywords(num_embeddings=_WRITE_RANDOM, embedding_dim=_WRITE_RANDOM)
    def __init__(self, weight: ArrayLike, padding_idx: int | None = None) -> None:
        if isinstance(weight, Integral):  # torch's layer takes the two sizes
            sizes = f"{weight}, {padding_idx or 'dim'}"
            raise WrongTypeError(
                f"Embedding takes a table, not its sizes; write Embedding.random({sizes}, seed=0), "
                "or with seed=nn.TorchGenerator(123) for the values of torch.manual_seed(123)"
            )
        self.weight = _check_table(weight)  # (rows, dim)
        if padding_idx is not None:
            padding_idx = check_integer("padding_idx", padding_idx, 0, len(self.weight) - 1)
        self.padding_idx = padding_idx

    @classmethod
    def random(
        cls,
        n_rows: int,
        dim: int,
        *,
        seed: int | Generator,
        std: float | None = None,
        padding_idx: int | None = None,
        dtype: DTypeLike = np.float32,
    ) -> Self:
        """A table of normal values. Tables that are given one generator continue its stream.

        The standard deviation `std` is by default GPT-2's 0.02, but with a `TorchGenerator` it is
        1, as in `torch.nn.Embedding`. The row `padding_idx` starts at zero.

        >>> print(Embedding.random(6, 3, seed=TorchGenerator(123))(3).round(4))
        [-0.4015  0.9666 -1.1481]
        """
        shape = check_integer("n_rows", n_rows, 1), check_integer("dim", dim, 1)
        dtype, generator = check_float_type(dtype), generator_of(seed)
        if isinstance(generator, TorchGenerator):
            scale = check_number("std", 1.0 if std is None else std)
            weight = generator.standard_normal(shape)
            weight *= scale
        else:
            scale = check_number("std", GPT2_STD if std is None else std)
            weight = random_weights(generator, shape, np.float32, scale)
        table = cls(weight.astype(dtype, copy=False), padding_idx)
        if padding_idx is not None:
            table.weight[padding_idx] = 0
        return table

    def __repr__(self) -> str:
        n_rows, dim = self.weight.shape
        return f"<Embedding: {n_rows:,} rows of {dim:,} {self.weight.dtype} values, in .weight>"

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


def generator_of(seed: int | Generator) -> Generator:
    """NumPy's generator for an integer. A generator comes back as it is."""
    if isinstance(seed, Generator):
        return seed
    if hasattr(seed, "initial_seed"):  # what torch.manual_seed returns
        raise WrongTypeError(
            Option("seed"),
            f" cannot be torch's own generator; pass nn.TorchGenerator({seed.initial_seed()})",
        )
    return np.random.default_rng(check_integer("seed", seed, 0))


def _check_table(weight: ArrayLike) -> Floats:
    if hasattr(weight, "weight"):
        raise WrongTypeError("expected a table, not a layer; pass the layer's .weight")
    try:
        # Training our table must not change a torch model behind its back, hence the copy.
        table = weight if isinstance(weight, np.ndarray) else as_array(weight).copy()
    except ValueError as error:
        raise InputError("the rows of a table must be equally long") from error
    if table.ndim != 2:
        raise InputError(f"a table has the shape (rows, dim), not {table.shape}; {_WRITE_RANDOM}")
    if table.dtype not in (np.float32, np.float64):
        raise InputError(
            f"a table must be float32 or float64, not {table.dtype}; "
            "pass np.asarray(table, np.float32)"
        )
    return table
