"""Array types, and the checks that layers make on their arguments."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from minigpt_input.arrays.ragged import Indices
from minigpt_input.checks import as_array
from minigpt_input.errors import InputError, Option, UnknownTokenError, WrongTypeError

Floats = NDArray[np.floating[Any]]

# A formula makes a dozen passes over its arrays. Blocks of this many values stay in the cache.
BLOCK_SIZE = 1 << 15
MAX_VALUES = 1 << 40  # in one array
GPT2_STD = 0.02  # the standard deviation of its first weights


def row_blocks(array: Floats) -> list[slice]:
    """Slices of the first axis that hold about BLOCK_SIZE values each."""
    n_rows = max(1, BLOCK_SIZE * len(array) // max(1, array.size))
    return [slice(start, start + n_rows) for start in range(0, len(array), n_rows)]


def check_indices(name: str, values: ArrayLike, limit: int) -> Indices:
    """`values` as an array of integers in range(limit). NumPy would read -1 as the last row.

    >>> check_indices("token ID", [3, -1], 10)
    Traceback (most recent call last):
    minigpt_input.errors.UnknownTokenError: token ID -1 at index (1,) is outside the range 0 to 9
    """
    indices = check_integers(name, values)
    if indices.size and (indices.min() < 0 or indices.max() >= limit):
        place = tuple(np.argwhere((indices < 0) | (indices >= limit))[0].tolist())
        raise UnknownTokenError(
            f"{name} {indices[place]} at index {place} is outside the range 0 to {limit - 1}"
        )
    return indices.astype(np.intp, copy=False)


def check_integers(name: str, values: ArrayLike) -> NDArray[np.integer[Any]]:
    try:
        array = as_array(values)
    except ValueError as error:
        raise InputError(f"rows of {name}s must be equally long; pad the short ones") from error
    if array.size == 0:
        return array.astype(np.intp)  # NumPy takes an empty list for floats
    if array.dtype.kind in "US":
        raise WrongTypeError(f"{name}s must be integers, not text; use a tokenizer's encode first")
    if array.dtype.kind not in "iu":
        raise WrongTypeError(f"{name}s must be integers, not {array.dtype}")
    return array


def check_upstream(upstream: ArrayLike, shape: tuple[int, ...]) -> Floats:
    """The gradient of the loss with respect to an output of the given shape."""
    array = as_array(upstream)
    if array.shape != shape or array.dtype.kind not in "fiu":
        raise InputError(
            f"the upstream gradient must be numbers in the output's shape {shape}, "
            f"not {array.dtype} in shape {array.shape}"
        )
    return array


def check_float_type(dtype: DTypeLike) -> np.dtype[Any]:
    if dtype not in (np.float32, np.float64, "float32", "float64", float):
        raise InputError(Option("dtype"), f" must be NumPy's float32 or float64, not {dtype!r}")
    return np.dtype(dtype)


def check_size(shape: tuple[int, ...]) -> tuple[int, ...]:
    """`shape`, unless no machine could hold such an array."""
    if math.prod(shape) > MAX_VALUES:
        raise InputError(f"an array of shape {shape} is too large; use smaller sizes")
    return shape


def random_weights(
    generator: np.random.Generator,
    shape: tuple[int, ...],
    dtype: DTypeLike,
    scale: float = GPT2_STD,
) -> Floats:
    """Normal values with GPT-2's standard deviation. A seed gives the same ones in any dtype."""
    weights = generator.standard_normal(check_size(shape), dtype=np.float32)
    weights *= scale
    return weights.astype(dtype, copy=False)
