"""The encoder of an encoder-decoder: two GRUs, which read the source from either end."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from minigpt_input.nn.arrays import Floats
from minigpt_input.nn.cells import CELLS
from minigpt_input.nn.recurrence import recurrent_layer
from minigpt_input.nn.sparse import Gradients

GRU = CELLS["gru"]
DIRECTIONS = ("encoder.forward", "encoder.reverse")


def encode_source(
    x: Floats, mask: NDArray[np.bool_], weights: Mapping[str, Floats]
) -> tuple[Floats, Floats, Callable[[Floats, Floats, Gradients], Floats]]:
    """x (batch, time, dim) -> a memory (batch, time, hidden) and a summary (batch, hidden).

    The memory has both directions' outputs at each token, and the summary their last outputs.
    Either direction meets the padding only after the text, so padding changes neither.
    """
    rows, times = np.arange(len(x)), np.arange(x.shape[1])[:, None]
    last = mask.sum(axis=1) - 1  # (batch,)
    # For each direction, the place that it reads at each step: (time, batch).
    orders = np.broadcast_to(times, mask.T.shape), np.where(mask.T, last - times, times)
    memories, summaries, trail = [], [], []
    for name, order in zip(DIRECTIONS, orders, strict=True):
        outputs, _, layer_backward = recurrent_layer(x[rows, order], None, GRU, weights, name)
        memories.append(outputs[order.T, rows[:, None]])  # either order is its own inverse
        summaries.append(outputs[last, rows])
        trail.append(layer_backward)

    def backward(d_memory: Floats, d_summary: Floats, gradients: Gradients) -> Floats:
        d_x = np.zeros_like(x)
        d_memories, d_summaries = np.split(d_memory, 2, axis=-1), np.split(d_summary, 2, axis=-1)
        for direction, order in enumerate(orders):
            d_outputs = d_memories[direction][rows, order]
            d_outputs[last, rows] += d_summaries[direction]
            d_x += trail[direction](d_outputs, gradients)[0][order.T, rows[:, None]]
        return d_x

    return np.concatenate(memories, axis=-1), np.concatenate(summaries, axis=-1), backward
