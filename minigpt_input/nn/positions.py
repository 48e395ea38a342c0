"""Position schemes that have no weights: sinusoids, RoPE and ALiBi."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from minigpt_input.checks import check_integer
from minigpt_input.errors import InputError
from minigpt_input.nn.arrays import Floats

WAVELENGTH_BASE = 10_000.0


def _angles(positions: ArrayLike, dim: int) -> Floats:
    """(..., ceil(dim / 2)) in float64: each pair of columns turns at its own speed."""
    return np.multiply.outer(positions, WAVELENGTH_BASE ** (-np.arange(0, dim, 2) / dim))


def sinusoidal_table(context_size: int, dim: int, dtype: DTypeLike = np.float32) -> Floats:
    """The Transformer paper's table, (context_size, dim): sines in even columns, cosines in odd.

    >>> sinusoidal_table(2, 4).round(2)
    array([[0.  , 1.  , 0.  , 1.  ],
           [0.84, 0.54, 0.01, 1.  ]], dtype=float32)
    """
    shape = check_integer("context_size", context_size, 1), check_integer("dim", dim, 1)
    angles = _angles(np.arange(context_size), dim)
    table = np.empty(shape, dtype)
    table[:, 0::2] = np.sin(angles)
    table[:, 1::2] = np.cos(angles[:, : dim // 2])
    return table


def rope(x: Floats, positions: ArrayLike) -> Floats:
    """Rotate columns (0, 1), (2, 3)... of `x` (..., time, dim) by angles that grow with position.

    The dot product of two rotated vectors depends on their distance, not on where they are.
    A rotation's transpose is its inverse, so the backward pass is `rope(upstream, -positions)`.

    >>> rope(np.array([[1.0, 0.0], [1.0, 0.0]]), positions=[0, 1]).round(2)
    array([[1.  , 0.  ],
           [0.54, 0.84]])
    """
    if x.shape[-1] % 2:
        raise InputError(f"RoPE rotates pairs of columns, so it needs an even width: {x.shape}")
    # Read each pair as a complex number: to rotate it is to multiply it.
    complex_type = np.result_type(x, np.complex64)
    pairs = np.ascontiguousarray(x, np.finfo(complex_type).dtype).view(complex_type)
    rotated: Floats = pairs * np.exp(1j * _angles(positions, x.shape[-1])).astype(complex_type)
    return rotated.view(np.finfo(complex_type).dtype)


def alibi_slopes(n_heads: int) -> Floats:
    """How much each head's attention score falls for each token of distance.

    Heads beyond the largest power of two take slopes that lie between those of the others.

    >>> 1 / alibi_slopes(6)
    array([  4.,  16.,  64., 256.,   2.,   8.])
    """
    power = 1 << (check_integer("n_heads", n_heads, 1).bit_length() - 1)
    steps = np.concatenate([np.arange(power) + 1.0, np.arange(n_heads - power) + 0.5])
    return np.exp2(-8 * steps / power)


def alibi_bias(n_heads: int, query_positions: ArrayLike, key_positions: ArrayLike) -> Floats:
    """What ALiBi adds to attention scores: (..., heads, queries, keys)."""
    distances = np.expand_dims(query_positions, -1) - np.expand_dims(key_positions, -2)
    bias: Floats = -alibi_slopes(n_heads)[:, None, None] * np.abs(distances)[..., None, :, :]
    return bias
