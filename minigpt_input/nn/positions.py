"""Where each token stands, and the schemes without weights that say so: sinusoids, RoPE, ALiBi."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from minigpt_input.checks import check_integer, check_number
from minigpt_input.errors import InputError, Option
from minigpt_input.nn.arrays import Floats, check_size

POSITION_SCHEMES = ("learned", "sinusoidal", "rope", "alibi", "none")
WAVELENGTH_BASE = 10_000.0


def check_scheme(positions: str) -> str:
    if positions not in POSITION_SCHEMES:
        raise InputError(
            Option("positions"), f" must be one of {POSITION_SCHEMES}, not {positions!r}"
        )
    return positions


def check_positions(
    ids_shape: tuple[int, ...],
    position_ids_shape: tuple[int, ...] | None,
    offset: int,
    context_size: int,
) -> None:
    """Raise an error unless the embedding's keywords give each token ID exactly one position.

    It reads shapes alone, so the torch module follows the same rules.
    """
    if not ids_shape:
        raise InputError("token IDs need a time axis: pass [id], not a single number")
    time, offset = ids_shape[-1], check_integer("offset", offset, 0)
    if position_ids_shape is None:
        if offset + time > context_size:
            raise InputError(
                f"{time} tokens at offset {offset} do not fit a context of {context_size}; "
                "cut the sequence, or build the model with a larger ",
                Option("context_size"),
            )
    elif offset:
        raise InputError("pass offset or position_ids, not both")
    elif position_ids_shape not in ((time,), (1, time), ids_shape):
        raise InputError(
            f"position_ids must have shape {(time,)} or {ids_shape}: {position_ids_shape}"
        )


def align_positions(positions: ArrayLike, shape: tuple[int, ...]) -> NDArray[Any]:
    """`positions` with the axes that it needs to broadcast against `shape`, (batch, ..., time).

    NumPy adds missing axes in front, which would lay (batch, time) over (heads, time). Here they
    go before the time axis, so the batch stays the batch.

    >>> align_positions(np.zeros((2, 5)), (2, 2, 5)).shape
    (2, 1, 5)
    """
    array = np.atleast_1d(positions)
    *batch, time = array.shape
    padded = (*batch, *[1] * (len(shape) - array.ndim), time)
    if (
        array.dtype.kind not in "iuf"
        or len(padded) != len(shape)
        or time != shape[-1]
        or any(size not in (1, wanted) for size, wanted in zip(padded, shape, strict=True))
    ):
        raise InputError(
            f"vectors in shape {shape} need numbers as positions, one for each time step, as "
            f"(time,) or (batch, time); these are {array.dtype} in shape {array.shape}"
        )
    return array.reshape(padded)


def _angles(positions: ArrayLike, dim: int, base: float) -> Floats:
    """(..., ceil(dim / 2)) in float64: each pair of columns turns at its own speed."""
    if not check_number("base", base):
        raise InputError(Option("base"), " must be above 0; 10,000 is usual")
    speeds = float(base) ** (-np.arange(0, dim, 2) / dim)
    angles: Floats = np.asarray(positions)[..., None] * speeds
    return angles


def sinusoidal_table(
    context_size: int, dim: int, dtype: DTypeLike = np.float32, *, base: float = WAVELENGTH_BASE
) -> Floats:
    """The Transformer paper's table, (context_size, dim): sines in even columns, cosines in odd.

    >>> sinusoidal_table(2, 4).round(2)
    array([[0.  , 1.  , 0.  , 1.  ],
           [0.84, 0.54, 0.01, 1.  ]], dtype=float32)
    """
    shape = check_integer("context_size", context_size, 1), check_integer("dim", dim, 1)
    table = np.empty(check_size(shape), dtype)
    angles = _angles(np.arange(context_size), dim, base)
    table[:, 0::2] = np.sin(angles)
    table[:, 1::2] = np.cos(angles[:, : dim // 2])
    return table


def rope(x: Floats, positions: ArrayLike, *, base: float = WAVELENGTH_BASE) -> Floats:
    """Rotate columns (0, 1), (2, 3)... of `x` (..., time, dim) by angles that grow with position.

    `positions` is (time,), or (batch, time) for an `x` of (batch, ..., time, dim). The first pair
    turns by one radian for each position, and the last by about 1 / `base`.

    The dot product of two rotated vectors depends on their distance, not on where they are.
    A rotation's transpose is its inverse, so the backward pass is `rope(upstream, -positions)`.

    >>> rope(np.array([[1.0, 0.0], [1.0, 0.0]]), positions=[0, 1]).round(2)
    array([[1.  , 0.  ],
           [0.54, 0.84]])
    """
    if x.ndim < 2 or x.shape[-1] % 2:
        raise InputError(
            f"RoPE rotates pairs of columns, so it needs (..., time, an even width): {x.shape}"
        )
    angles = _angles(align_positions(positions, x.shape[:-1]), x.shape[-1], base)
    # Read each pair as a complex number: to rotate it is to multiply it.
    complex_type = np.result_type(x, np.complex64)
    pairs = np.ascontiguousarray(x, np.finfo(complex_type).dtype).view(complex_type)
    rotated: Floats = pairs * np.exp(1j * angles).astype(complex_type)
    return rotated.view(np.finfo(complex_type).dtype)


def alibi_slopes(n_heads: int) -> Floats:
    """How much each head's attention score falls for each token of distance.

    Heads beyond the largest power of two take slopes that lie between those of the others.

    >>> 1 / alibi_slopes(6)
    array([  4.,  16.,  64., 256.,   2.,   8.])
    """
    power = 1 << (check_integer("n_heads", n_heads, 1).bit_length() - 1)
    steps = np.concatenate([np.arange(power) + 1.0, np.arange(n_heads - power) + 0.5])
    result: Floats = np.exp2(-8 * steps / power)
    return result


def alibi_bias(n_heads: int, query_positions: ArrayLike, key_positions: ArrayLike) -> Floats:
    """What ALiBi adds to attention scores: (..., heads, queries, keys)."""
    queries, keys = np.expand_dims(query_positions, -1), np.expand_dims(key_positions, -2)
    distances = np.subtract(queries, keys, dtype=np.float64)  # unsigned positions would wrap
    bias: Floats = -alibi_slopes(n_heads)[:, None, None] * np.abs(distances)[..., None, :, :]
    return bias
