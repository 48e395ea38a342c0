"""Dense layers, as pure functions.

Each returns its output and its backward pass. That function takes the gradient of the output,
`upstream`, and returns a tuple with the gradient of each array argument, in order. It holds on to
what the forward pass computed, so leave the arguments unchanged until it has run.
"""

import math
from collections.abc import Callable

import numpy as np

from minigpt_input.nn.arrays import Floats, row_blocks

Backward = Callable[[Floats], tuple[Floats, ...]]

NORM_EPSILON = 1e-5
GELU_LINEAR = math.sqrt(2 / math.pi)
GELU_CUBIC = 0.044715 * GELU_LINEAR


def linear(x: Floats, weight: Floats, bias: Floats) -> tuple[Floats, Backward]:
    """x (..., inputs) @ weight (inputs, outputs) + bias (outputs,).

    >>> y, backward = linear(np.array([[1.0, 2.0]]), np.array([[3.0], [4.0]]), np.array([0.5]))
    >>> d_x, d_weight, d_bias = backward(np.ones((1, 1)))
    >>> y, d_x
    (array([[11.5]]), array([[3., 4.]]))
    """
    y = _rows(x) @ weight  # one large product is faster than one for each sequence
    y += bias

    def backward(upstream: Floats) -> tuple[Floats, ...]:
        d_y = _rows(upstream)
        return (d_y @ weight.T).reshape(x.shape), _rows(x).T @ d_y, _sum_of_rows(d_y)

    return y.reshape(*x.shape[:-1], len(bias)), backward


def tied_head(x: Floats, table: Floats) -> tuple[Floats, Backward]:
    """Logits (..., vocab): the dot product of x (..., dim) with each row of the token table.

    The table is then used twice, so add this gradient to the one from the lookup.
    """

    def backward(upstream: Floats) -> tuple[Floats, ...]:
        d_logits = _rows(upstream)
        return (d_logits @ table).reshape(x.shape), d_logits.T @ _rows(x)

    return (_rows(x) @ table.T).reshape(*x.shape[:-1], len(table)), backward


def layer_norm(x: Floats, weight: Floats, bias: Floats) -> tuple[Floats, Backward]:
    """Give each vector of x (..., dim) mean 0 and variance 1, then scale and shift it.

    >>> layer_norm(np.array([1.0, 5.0]), weight=np.ones(2), bias=np.zeros(2))[0].round(3)
    array([-1.,  1.])
    """
    ones = np.ones_like(weight)
    unit = x - _mean_product(x, ones)
    inverse_deviation = 1 / np.sqrt(_mean_product(unit, unit) + NORM_EPSILON)  # (..., 1)
    unit *= inverse_deviation
    y = unit * weight
    y += bias

    def backward(upstream: Floats) -> tuple[Floats, ...]:
        # Shifting or stretching a vector changes nothing, so take those two directions out.
        d_x = upstream * weight
        d_x -= unit * _mean_product(d_x, unit)
        d_x -= _mean_product(upstream, weight)
        d_x *= inverse_deviation
        return d_x, _sum_of_rows(_rows(upstream * unit)), _sum_of_rows(_rows(upstream))

    return y, backward


def tanh(x: Floats) -> tuple[Floats, Backward]:
    """Squash each value to between -1 and 1."""
    y = np.tanh(x)
    return y, lambda upstream: (upstream * (1 - y * y),)


def gelu(x: Floats) -> tuple[Floats, Backward]:
    """GPT-2's smooth ReLU: x * gate, where gate = (1 + tanh(a * x + b * x**3)) / 2.

    >>> gelu(np.array([-3.0, 0.0, 1.0, 3.0]))[0].round(3)
    array([-0.004,  0.   ,  0.841,  2.996])
    """
    inputs = x.ravel()
    gates, outputs = np.empty_like(inputs), np.empty_like(inputs)
    for block in row_blocks(inputs):
        gates[block] = _gelu_gate(inputs[block])
        np.multiply(inputs[block], gates[block], out=outputs[block])

    def backward(upstream: Floats) -> tuple[Floats, ...]:
        d_outputs, d_inputs = upstream.ravel(), np.empty_like(inputs)
        for block in row_blocks(inputs):
            slope = _gelu_slope(inputs[block], gates[block])
            np.multiply(d_outputs[block], slope, out=d_inputs[block])
        return (d_inputs.reshape(x.shape),)

    return outputs.reshape(x.shape), backward


def _gelu_gate(x: Floats) -> Floats:
    result: Floats = 0.5 + 0.5 * np.tanh(x * (GELU_LINEAR + GELU_CUBIC * x * x))
    return result


def _gelu_slope(x: Floats, gate: Floats) -> Floats:
    # (1 - tanh**2) / 2 is 2 * gate * (1 - gate), so tanh is not needed again.
    return gate + gate * (1 - gate) * x * (2 * GELU_LINEAR + 6 * GELU_CUBIC * x * x)


def _rows(x: Floats) -> Floats:
    return x.reshape(-1, x.shape[-1])


def _sum_of_rows(rows: Floats) -> Floats:
    # As a product with ones, a sum runs in BLAS, several times faster than `sum`.
    sums: Floats = np.ones(len(rows), rows.dtype) @ rows
    return sums


def _mean_product(a: Floats, b: Floats) -> Floats:
    """The mean of a * b over the last axis, as (..., 1)."""
    means: Floats = np.vecdot(a, b)[..., None] / a.shape[-1]
    return means
