"""Check anybody's backward pass against finite differences."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from minigpt_input.checks import as_array, check_integer, check_number
from minigpt_input.errors import InputError, MiniGPTError
from minigpt_input.nn.arrays import Floats

STEP = 1e-6


class GradientMismatchError(MiniGPTError, AssertionError):
    """A backward pass that disagrees with its forward pass."""


def check_gradients(
    forward: Callable[[], ArrayLike],
    backward: Callable[[Floats], Mapping[str, ArrayLike]],
    parameters: Mapping[str, Floats],
    *,
    tolerance: float = 1e-5,
    samples: int = 32,
    seed: int = 0,
) -> dict[str, float]:
    """Return each parameter's largest relative error, or raise GradientMismatchError.

    `forward()` computes an array or a number from the float64 arrays in `parameters`, which are
    nudged in place and put back. To check an input's gradient, list the input there too.
    `backward(upstream)` gives, by name, the gradients of `(forward() * upstream).sum()`.
    `upstream` is random, since ones would hide a gradient that lands in the wrong place.

    Each parameter is tried at up to `samples` entries, then along one random direction through
    all of its entries, which finds a fault that the samples missed.

    >>> x = np.array([1.0, 2.0])
    >>> check_gradients(lambda: x**3, lambda upstream: {"x": 3 * x**2 * upstream}, {"x": x})
    ... # doctest: +ELLIPSIS
    {'x': ...e-1...}
    """
    _check_parameters(parameters)
    if not check_number("tolerance", tolerance):
        raise InputError("tolerance must be above 0: finite differences are never exact")
    samples = check_integer("samples", samples, 1)
    generator = np.random.default_rng(check_integer("seed", seed, 0))
    output = np.array(forward())
    if not np.array_equal(output, forward()):
        raise InputError("forward() must give the same output each time, and no NaN; fix its seed")
    upstream = generator.standard_normal(output.shape)
    claimed = backward(upstream.copy())
    # Rounding alone moves a finite difference this far, so smaller gaps prove nothing.
    rounding = 100 * np.finfo(float).eps / STEP * max(float(np.linalg.norm(output)), 1e-30)

    errors = {}
    for name, weight in parameters.items():
        gradient = _dense_gradient(claimed, name, weight.shape)
        places, slopes = [], []
        for place, index, direction in _probes(gradient, samples, generator):
            measured = np.sum(_slope(forward, weight, index, direction) * upstream)
            places.append(place)
            slopes.append((np.sum(gradient[index] * direction), measured))
        scale = max(rounding / tolerance, np.abs(slopes).max())
        gaps = np.abs(np.diff(slopes)).ravel() / scale
        errors[name] = float(gaps.max())
        if not errors[name] <= tolerance:
            first = int(np.argmin(gaps <= tolerance))
            raise GradientMismatchError(
                f"the gradient of {name!r} is wrong {places[first]}: backward gives "
                f"{slopes[first][0]:.8g}, and finite differences give {slopes[first][1]:.8g}"
            )
    return errors


def _check_parameters(parameters: Mapping[str, Floats]) -> None:
    if not parameters:
        raise InputError("there are no parameters to check")
    for name, weight in parameters.items():
        if not (isinstance(weight, np.ndarray) and weight.dtype == np.float64 and weight.size):
            raise InputError(
                f"{name!r} must be a float64 array that holds values; in float32, rounding "
                "drowns finite differences"
            )


def _dense_gradient(claimed: Mapping[str, ArrayLike], name: str, shape: tuple[int, ...]) -> Floats:
    if name not in claimed:
        raise GradientMismatchError(f"backward gives no gradient for {name!r}")
    gradient = as_array(claimed[name]).astype(np.float64)
    if gradient.shape != shape:
        raise GradientMismatchError(
            f"the gradient of {name!r} has shape {gradient.shape}, not {shape}"
        )
    return gradient


def _probes(
    gradient: Floats, samples: int, generator: np.random.Generator
) -> Iterator[tuple[str, tuple[int, ...], Floats]]:
    """Nudges to try: a description, the index of what moves, and how it moves."""
    entries = generator.choice(gradient.size, min(samples, gradient.size), replace=False)
    nonzero = np.flatnonzero(gradient)
    if gradient.size > samples and len(nonzero):
        # Most of a table's gradient is zero, so spend half the samples where it is not.
        entries[::2] = generator.choice(nonzero, len(entries[::2]))
    for entry in np.unique(entries):
        index = tuple(map(int, np.unravel_index(entry, gradient.shape)))
        yield f"at index {index}", index, np.ones(())
    direction = generator.standard_normal(gradient.shape)
    yield "along a random direction", (), direction / np.linalg.norm(direction)


def _slope(
    forward: Callable[[], ArrayLike], weight: Floats, index: tuple[int, ...], direction: Floats
) -> Floats:
    """How fast the output changes as `weight[index]` moves along `direction`."""
    original = weight[index].copy()
    try:
        weight[index] = original + STEP * direction
        above: Floats = np.array(forward())
        weight[index] = original - STEP * direction
        below: Floats = np.array(forward())
    finally:
        weight[index] = original
    return (above - below) / (2 * STEP)
