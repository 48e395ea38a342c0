"""A recurrent layer: one cell applied along a sequence, and backpropagation through time.

Arrays have time before batch, and gates before both, so that a step works on contiguous memory.
"""

from collections.abc import Callable, Mapping
from functools import reduce
from operator import iadd

import numpy as np

from minigpt_input.nn.arrays import Floats
from minigpt_input.nn.cells import Cell, State
from minigpt_input.nn.sparse import Gradients

# Takes the outputs' gradient, records those of the weights by name, and returns those of the
# inputs and of the first state.
RecurrentBackward = Callable[[Floats, Gradients], tuple[Floats, State]]


def recurrent_shapes(
    name: str, cell: Cell, input_size: int, hidden_size: int
) -> dict[str, tuple[int, ...]]:
    """The weights of one layer. A matrix is (gates, inputs, outputs)."""
    return {
        f"{name}.input.weight": (cell.n_gates, input_size, hidden_size),
        f"{name}.input.bias": (cell.n_gates * hidden_size,),
        f"{name}.hidden.weight": (cell.n_gates, hidden_size, hidden_size),
        f"{name}.hidden.bias": (cell.n_gates * hidden_size,),
    }


def recurrent_layer(
    x: Floats, state: State | None, cell: Cell, weights: Mapping[str, Floats], name: str
) -> tuple[Floats, State, RecurrentBackward]:
    """x (time, batch, inputs) -> outputs (time, batch, hidden), and the state after the last.

    A `state` of None is all zeros. The backward pass can run only once.
    """
    n_steps, batch_size, _ = x.shape
    n_gates, _, hidden_size = weights[f"{name}.hidden.weight"].shape
    input_weight, hidden_weight = weights[f"{name}.input.weight"], weights[f"{name}.hidden.weight"]
    hidden_bias = weights[f"{name}.hidden.bias"].reshape(n_gates, 1, -1).repeat(batch_size, axis=1)
    if state is None:
        state = (np.zeros((batch_size, hidden_size), x.dtype),) * cell.n_states

    # The inputs are known in advance, so one large product serves all the steps.
    from_inputs = x.reshape(n_steps * batch_size, -1) @ input_weight
    from_inputs += weights[f"{name}.input.bias"].reshape(n_gates, 1, hidden_size)
    from_inputs = from_inputs.reshape(n_gates, n_steps, batch_size, hidden_size)
    hiddens = np.empty((n_steps + 1, batch_size, hidden_size), x.dtype)  # the first state's too
    hiddens[0] = state[0]
    trail = []
    for time in range(n_steps):
        from_hidden = hiddens[time] @ hidden_weight  # (gates, batch, hidden)
        from_hidden += hidden_bias
        state, step_backward = cell.step(from_inputs[:, time], from_hidden, state)
        hiddens[time + 1] = state[0]
        trail.append(step_backward)

    def backward(upstream: Floats, gradients: Gradients) -> tuple[Floats, State]:
        d_from_inputs = from_inputs  # its values are not needed again, so its memory is reused
        d_from_hiddens = d_from_inputs if cell.only_adds else np.empty_like(from_inputs)
        transposed = np.ascontiguousarray(hidden_weight.mT)  # once, or every step would pay for it
        d_hidden, *d_others = (np.zeros_like(hiddens[0]),) * cell.n_states
        for time in reversed(range(n_steps)):
            # A step's output went both to the layer above and to the next step.
            d_state = (d_hidden + upstream[time], *d_others)
            d_from_inputs[:, time], d_from_hidden, (d_hidden, *d_others) = trail.pop()(d_state)
            if not cell.only_adds:
                d_from_hiddens[:, time] = d_from_hidden
            d_hidden = d_hidden + (d_from_hidden @ transposed).sum(axis=0)
        # Every step used the same weights, so their gradients are sums over time and batch.
        sides = {"input": (x, d_from_inputs), "hidden": (hiddens[:-1], d_from_hiddens)}
        for side, (vectors, d_products) in sides.items():
            rows = vectors.reshape(n_steps * batch_size, -1)
            d_rows = d_products.reshape(n_gates, len(rows), hidden_size)
            gradients[f"{name}.{side}.weight"] = rows.T @ d_rows
            gradients[f"{name}.{side}.bias"] = (np.ones(len(rows), x.dtype) @ d_rows).ravel()
        by_gate = d_from_inputs.reshape(n_gates, -1, hidden_size)
        # A gate at a time is faster.
        d_x = reduce(iadd, map(np.matmul, by_gate, input_weight.mT, strict=True))
        return d_x.reshape(x.shape), (d_hidden, *d_others)

    return hiddens[1:], state, backward
