"""Causal multi-head attention, with RoPE, ALiBi and a cache for generation."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from minigpt_input.checks import check_integer
from minigpt_input.errors import InputError
from minigpt_input.nn.arrays import Floats
from minigpt_input.nn.layers import Backward
from minigpt_input.nn.positions import (
    WAVELENGTH_BASE,
    alibi_bias,
    align_positions,
    check_scheme,
    rope,
)

# Queries go in groups of this many. A group skips the keys after it, which halves the work.
QUERY_GROUP = 128


class KeyValueCache:
    """One layer's keys and values so far, so that a new token costs one row of attention."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.length = 0
        self._stored: Floats | None = None  # (2, ..., heads, capacity, head_dim)

    def extend(self, keys: Floats, values: Floats) -> tuple[Floats, Floats]:
        """Append (..., heads, time, head_dim), and return everything stored."""
        start, stop = self.length, self.length + keys.shape[-2]
        if stop > self.capacity:
            raise InputError(f"{stop} tokens do not fit a cache made for {self.capacity}")
        if self._stored is None:
            shape = (2, *keys.shape[:-2], self.capacity, keys.shape[-1])
            self._stored = np.empty(shape, keys.dtype)
        self._stored[..., start:stop, :] = keys, values
        self.length = stop
        return self._stored[0, ..., :stop, :], self._stored[1, ..., :stop, :]


def causal_attention(
    packed: Floats,
    n_heads: int,
    positions: str = "none",
    *,
    position_ids: ArrayLike | None = None,
    cache: KeyValueCache | None = None,
    base: float = WAVELENGTH_BASE,
) -> tuple[Floats, Backward]:
    """Give each token a weighted mean of the values of itself and the tokens before it.

    `packed` (..., time, 3 * dim) holds queries, keys and values side by side, and the output is
    (..., time, dim). `positions` "rope" and "alibi" act here, on `position_ids` if given; the
    other schemes belong to the embedding. `base` is RoPE's. With a `cache`, the tokens follow those
    already in it, and there is no backward pass.

    >>> packed = np.array([[0.0, 0.0, 2.0], [0.0, 0.0, 4.0]])  # equal scores, values 2 and 4
    >>> causal_attention(packed, n_heads=1)[0]
    array([[2.],
           [3.]])
    """
    *batch, time, width = packed.shape
    check_scheme(positions)
    if width % (3 * check_integer("n_heads", n_heads, 1)):
        raise InputError(f"a width of {width} is not 3 * {n_heads} heads * a whole head size")
    if cache and position_ids is not None:
        raise InputError("a cache numbers the positions itself; leave position_ids out")
    past = cache.length if cache else 0
    if position_ids is None:
        position_ids = np.arange(past + time)
    # As floats, since the backward pass negates them, and unsigned integers would wrap.
    key_positions = align_positions(position_ids, (*batch, past + time)).astype(np.float64)
    query_positions = key_positions[..., past:]
    rotate = partial(rope, base=base)

    queries, keys, values = _unpack(packed, n_heads)  # each (..., heads, time, head_dim)
    if positions == "rope":
        queries, keys = rotate(queries, query_positions), rotate(keys, query_positions)
    if cache:
        keys, values = cache.extend(keys, values)
    scale = 1 / math.sqrt(queries.shape[-1])
    queries = queries * scale

    output = np.empty((*batch, time, width // 3), packed.dtype)
    groups = []
    for start in range(0, time, QUERY_GROUP):
        group, seen = slice(start, start + QUERY_GROUP), slice(past + start + QUERY_GROUP)
        bias = None
        if positions == "alibi":
            bias = alibi_bias(n_heads, query_positions[..., group], key_positions[..., seen])
        _heads(output, n_heads)[..., group, :], group_backward = _attend(
            queries[..., group, :], keys[..., seen, :], values[..., seen, :], bias
        )
        groups.append((group, seen, group_backward))

    def backward(upstream: Floats) -> tuple[Floats, ...]:
        if cache:
            raise InputError("attention over a cache has no backward pass; run it without one")
        d_packed = np.empty(packed.shape, packed.dtype)
        d_queries, d_keys, d_values = _unpack(d_packed, n_heads)
        d_output = _heads(upstream, n_heads)
        # The last group sees every key, so it sets their gradients and the others add to them.
        *earlier, (group, _, group_backward) = groups
        d_queries[..., group, :], d_keys[:], d_values[:] = group_backward(d_output[..., group, :])
        for group, seen, group_backward in earlier:
            d_queries[..., group, :], *more = group_backward(d_output[..., group, :])
            d_keys[..., seen, :] += more[0]
            d_values[..., seen, :] += more[1]
        d_queries *= scale
        if positions == "rope":
            d_queries[:] = rotate(d_queries, -query_positions)
            d_keys[:] = rotate(d_keys, -query_positions)
        return (d_packed,)

    return output, backward


def _attend(
    queries: Floats, keys: Floats, values: Floats, bias: Floats | None
) -> tuple[Floats, Callable[[Floats], tuple[Floats, Floats, Floats]]]:
    """softmax(queries @ keys.T + bias) @ values, where the queries are those of the last keys."""
    n_queries = queries.shape[-2]
    weights = queries @ keys.mT  # (..., heads, queries, keys)
    if bias is not None:
        weights += bias
    future = ~np.tri(n_queries, dtype=bool)
    np.copyto(weights[..., -n_queries:], -np.inf, where=future)
    weights -= weights.max(axis=-1, keepdims=True)
    np.exp(weights, out=weights)
    weights /= (weights @ np.ones(keys.shape[-2], weights.dtype))[..., None]

    def backward(upstream: Floats) -> tuple[Floats, Floats, Floats]:
        # The softmax: raising one score takes weight from all the others.
        d_scores = upstream @ values.mT
        d_scores -= np.vecdot(d_scores, weights)[..., None]
        d_scores *= weights
        return d_scores @ keys, d_scores.mT @ queries, weights.mT @ upstream

    return weights @ values, backward


def _heads(x: Floats, n_heads: int) -> Floats:
    """A view of (..., time, heads * head_dim) as (..., heads, time, head_dim)."""
    return x.reshape(*x.shape[:-1], n_heads, x.shape[-1] // n_heads).swapaxes(-2, -3)


def _unpack(packed: Floats, n_heads: int) -> list[Floats]:
    """Views of the queries, the keys and the values."""
    heads = _heads(packed, 3 * n_heads)
    return [heads[..., third * n_heads : (third + 1) * n_heads, :, :] for third in range(3)]
