"""What stands between a backward pass and an optimiser step."""

import math
from collections.abc import Mapping

import numpy as np

from minigpt_input.checks import check_integer, check_number
from minigpt_input.errors import InputError
from minigpt_input.nn.arrays import row_blocks
from minigpt_input.nn.sparse import Gradient, RowSparse


def accumulate(
    total: dict[str, Gradient], gradients: Mapping[str, Gradient], weight: float = 1.0
) -> None:
    """Add `weight * gradients` to `total`, which may start empty. Sparse sums stay sparse.

    >>> total = {}
    >>> for value in (2.0, 4.0):
    ...     accumulate(total, {"bias": np.array([value])}, weight=1 / 2)
    >>> total
    {'bias': array([3.])}
    """
    for name, gradient in gradients.items():
        weighted = gradient * float(weight)
        if name not in total:
            total[name] = weighted
        elif weighted.shape != total[name].shape:
            raise InputError(f"{name!r} had shape {total[name].shape}, and now {weighted.shape}")
        elif isinstance(weighted, RowSparse):
            total[name] = weighted + total[name]
        else:
            total[name] = total[name] + weighted


def clip_gradients(gradients: Mapping[str, Gradient], max_norm: float) -> float:
    """Scale gradients in place to a joint norm of at most `max_norm`. Return the norm before.

    >>> gradients = {"a": np.array([3.0]), "b": np.array([4.0])}
    >>> clip_gradients(gradients, max_norm=1.0), gradients["b"].round(3)
    (5.0, array([0.8]))
    """
    max_norm = check_number("max_norm", max_norm)
    arrays = [each.values if isinstance(each, RowSparse) else each for each in gradients.values()]
    # Short sums in float32, added up in float64, stay accurate for a table of any size.
    flat = (array.ravel() for array in arrays)
    blocks = (values[block] for values in flat for block in row_blocks(values))
    norm = math.sqrt(sum(float(block @ block) for block in blocks))
    factor = max_norm / (norm + 1e-6)  # torch's guard against a norm of zero
    if factor < 1 and math.isfinite(norm):
        for array in arrays:
            np.multiply(array, factor, out=array)
    return norm


def warmup_cosine(
    step: int, total_steps: int, peak: float, *, warmup_steps: int = 0, floor: float = 0.0
) -> float:
    """The learning rate at `step`, from 0: a straight rise to `peak`, then a cosine to `floor`.

    >>> [warmup_cosine(step, 4, peak=1.0, warmup_steps=2) for step in range(5)]
    [0.5, 1.0, 1.0, 0.5, 0.0]
    """
    check_integer("warmup_steps", warmup_steps, 0, check_integer("total_steps", total_steps, 1))
    peak, floor = check_number("peak", peak), check_number("floor", floor)
    if check_integer("step", step, 0) < warmup_steps:
        return peak * (step + 1) / warmup_steps
    if step >= total_steps:
        return floor
    done = (step - warmup_steps) / (total_steps - warmup_steps)
    return floor + (peak - floor) * (1 + math.cos(math.pi * done)) / 2
