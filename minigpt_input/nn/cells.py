"""One step of a plain RNN, an LSTM and a GRU, with torch's formulas and order of gates.

A cell gets two products, each (gates, batch, hidden): `from_input`, of this token's vector, and
`from_hidden`, of the last step's output. It returns the new state and its backward pass, which
turns that state's gradient into those of the two products and of the old state.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from minigpt_input.nn.arrays import Floats

State = tuple[Floats, ...]  # each (batch, hidden). The first is the output, "hidden" for short
# The old state's gradient leaves out the way through `from_hidden`, so it may be NO_GRADIENT.
CellBackward = Callable[[State], tuple[Floats, Floats, State]]
NO_GRADIENT = np.zeros((), np.float32)


def rnn_step(from_input: Floats, from_hidden: Floats, state: State) -> tuple[State, CellBackward]:
    """The state is written anew at each step, so a gradient shrinks with each step it goes back.

    >>> (hidden,), _ = rnn_step(np.array([[[0.25]]]), np.array([[[0.75]]]), state=())
    >>> hidden.round(3)  # tanh(1)
    array([[0.762]])
    """
    hidden = np.tanh(from_input[0] + from_hidden[0])

    def backward(d_state: State) -> tuple[Floats, Floats, State]:
        d_sum = (d_state[0] * (1 - hidden * hidden))[None]
        return d_sum, d_sum, (NO_GRADIENT,)

    return (hidden,), backward


def lstm_step(from_input: Floats, from_hidden: Floats, state: State) -> tuple[State, CellBackward]:
    """A memory is only scaled and added to, so its gradient lasts while `keep` is near 1."""
    _, old_memory = state
    sums = from_input + from_hidden
    # torch calls these the input gate, the forget gate, the cell gate and the output gate.
    gates, candidate = sigmoid(sums), np.tanh(sums[2])
    write, keep, show = gates[0], gates[1], gates[3]  # one call for all four is the quickest
    memory = keep * old_memory + write * candidate
    squashed = np.tanh(memory)
    hidden = show * squashed

    def backward(d_state: State) -> tuple[Floats, Floats, State]:
        d_hidden, d_memory = d_state
        d_memory = d_memory + d_hidden * show * (1 - squashed * squashed)
        d_candidate, d_old_memory = d_memory * write, d_memory * keep
        d_sums = 1 - gates  # times the gate itself, this is a sigmoid's slope
        d_sums[0] *= d_candidate * candidate
        d_sums[1] *= d_old_memory * old_memory
        d_sums[2] = d_candidate * (1 - candidate * candidate)
        d_sums[3] *= d_hidden * hidden
        return d_sums, d_sums, (NO_GRADIENT, d_old_memory)

    return (hidden, memory), backward


def gru_step(from_input: Floats, from_hidden: Floats, state: State) -> tuple[State, CellBackward]:
    """The output is its own memory, and one gate chooses between keeping it and replacing it."""
    (old_hidden,) = state
    # torch calls these the reset gate and the update gate.
    recall, keep = sigmoid(from_input[:2] + from_hidden[:2])
    recalled = recall * from_hidden[2]
    candidate = np.tanh(from_input[2] + recalled)
    kept = keep * (old_hidden - candidate)

    def backward(d_state: State) -> tuple[Floats, Floats, State]:
        (d_hidden,) = d_state
        d_unkept = d_hidden * (1 - keep)
        d_candidate = d_unkept * (1 - candidate * candidate)  # of the sum inside the tanh
        d_gates = d_candidate * recalled * (1 - recall), d_unkept * kept
        d_from_input = np.array([*d_gates, d_candidate])
        d_from_hidden = np.array([*d_gates, d_candidate * recall])
        return d_from_input, d_from_hidden, (d_hidden * keep,)

    return (candidate + kept,), backward


def sigmoid(x: Floats) -> Floats:
    """1 / (1 + exp(-x)), by way of tanh, which cannot overflow. Its slope is y * (1 - y).

    >>> sigmoid(np.array([-1000.0, 0.0, 1000.0]))
    array([0. , 0.5, 1. ])
    """
    y = 0.5 * x
    np.tanh(y, out=y)
    y *= 0.5
    y += 0.5
    return y


class Cell(NamedTuple):
    step: Callable[[Floats, Floats, State], tuple[State, CellBackward]]
    n_gates: int
    n_states: int
    only_adds: bool  # the two products, which therefore have the same gradient


CELLS = {
    "rnn": Cell(rnn_step, n_gates=1, n_states=1, only_adds=True),
    "lstm": Cell(lstm_step, n_gates=4, n_states=2, only_adds=True),
    "gru": Cell(gru_step, n_gates=3, n_states=1, only_adds=False),
}
