"""Attention from one sequence to another, as a decoder looks back at its source."""

import numpy as np
from numpy.typing import NDArray

from minigpt_input.nn.arrays import Floats
from minigpt_input.nn.layers import Backward


def cross_attention(
    queries: Floats, keys: Floats, values: Floats, mask: NDArray[np.bool_]
) -> tuple[Floats, Floats, Backward]:
    """For each query, a mean of the values, weighted by how well their keys match it.

    Queries are (batch, targets, dim), keys and values (batch, sources, dim), and the mask
    (batch, sources) is false for padding. The weights, (batch, targets, sources), come back too.

    >>> values, mask = np.array([[[2.0], [4.0], [99.0]]]), np.array([[True, True, False]])
    >>> cross_attention(np.zeros((1, 1, 1)), np.ones((1, 3, 1)), values, mask)[:2]
    (array([[[3.]]]), array([[[0.5, 0.5, 0. ]]]))
    """
    scores = np.where(mask[:, None], queries @ keys.mT, -np.inf)
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)

    def backward(upstream: Floats) -> tuple[Floats, ...]:
        d_weights = upstream @ values.mT
        d_scores = weights * (d_weights - np.vecdot(d_weights, weights)[..., None])
        return d_scores @ keys, d_scores.mT @ queries, weights.mT @ upstream

    return weights @ values, weights, backward
