"""The loss of next-token prediction."""

import math

import numpy as np
from numpy.typing import ArrayLike

from minigpt_input.checks import as_array
from minigpt_input.errors import InputError
from minigpt_input.nn.arrays import Floats, check_indices, check_integers, row_blocks

IGNORE_INDEX = -100  # as in torch


def count_targets(targets: ArrayLike) -> int:
    """How many targets `cross_entropy` takes the mean over."""
    return int(np.count_nonzero(np.asarray(targets) != IGNORE_INDEX))


def bits_per_byte(loss: float, bytes_per_token: float) -> float:
    """A loss in nats per token, in a unit that does not depend on the tokenizer.

    >>> bits_per_byte(math.log(256), bytes_per_token=4)
    2.0
    """
    return loss / math.log(2) / bytes_per_token


def cross_entropy(
    logits: ArrayLike, targets: ArrayLike, ignore_index: int = IGNORE_INDEX
) -> tuple[float, Floats]:
    """The mean of -log softmax(logits)[target] in nats, and its gradient.

    `logits` is (..., vocab) and `targets` (...). Targets equal to `ignore_index` count for
    nothing. If all are ignored, the loss and the gradient are zero.

    >>> loss, d_logits = cross_entropy([[1000.0, 1000.0], [3.0, 4.0]], [1, -100])
    >>> round(loss, 3), d_logits
    (0.693, array([[ 0.5, -0.5],
           [ 0. ,  0. ]]))
    """
    scores, labels = as_array(logits), check_integers("target", targets)
    if not scores.ndim or labels.shape != scores.shape[:-1]:
        raise InputError(
            f"logits of shape {scores.shape} need one target for each vector, "
            f"not targets of shape {labels.shape}"
        )
    counted = labels != ignore_index
    indices = check_indices("target", np.where(counted, labels, 0), scores.shape[-1]).ravel()
    rows = scores.reshape(-1, scores.shape[-1])
    gradient = np.empty(rows.shape, np.result_type(scores, np.float32))
    shares = (counted.ravel() / max(1, counted.sum())).astype(gradient.dtype)  # (rows,)
    losses = np.empty(len(rows))

    for block in row_blocks(rows):
        work = gradient[block]
        target = np.arange(len(work)), indices[block]
        # With the largest logit at zero, exp cannot overflow and the sum cannot be zero.
        np.subtract(rows[block], rows[block].max(axis=1, keepdims=True), out=work, dtype=work.dtype)
        target_logits = work[target]
        totals = np.exp(work, out=work).sum(axis=1)
        losses[block] = np.log(totals) - target_logits
        # The gradient is softmax - one_hot, times the row's share of the mean.
        work *= (shares[block] / totals)[:, None]
        work[target] -= shares[block]
    loss = float(losses[counted.ravel()].mean()) if counted.any() else 0.0
    return loss, gradient.reshape(scores.shape)
