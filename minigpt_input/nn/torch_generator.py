"""The normal values that torch draws on a CPU after `torch.manual_seed`, without torch."""

import math

import numpy as np
from numpy.typing import NDArray

from minigpt_input.checks import check_integer
from minigpt_input.nn.arrays import Floats, check_size, row_blocks

_BLOCK = 16  # torch turns this many uniform values into normal ones at a time


class TorchGenerator:
    """A stream of random values, equal to torch's up to float32 rounding.

    Each draw goes on where the last one stopped, as successive layers do in torch.

    >>> print(TorchGenerator(123).standard_normal((6, 3))[0].round(4))
    [ 0.3374 -0.1778 -0.169 ]
    """

    def __init__(self, seed: int) -> None:
        seed = check_integer("seed", seed, 0, 2**64 - 1)
        # NumPy's old generator is the same Mersenne Twister, seeded in the same way.
        self._twister = np.random.RandomState(seed % 2**32)
        self._spare: float | None = None  # the unused half of a pair

    def standard_normal(self, shape: tuple[int, ...]) -> Floats:
        """What `torch.randn(shape)` gives, in float32."""
        values = np.empty(math.prod(check_size(shape)), np.float32)
        if len(values) < _BLOCK:
            values[:] = [self._one_normal() for _ in values]
            return values.reshape(shape)
        left_over = len(values) % _BLOCK
        blocks = values[: len(values) - left_over].reshape(-1, _BLOCK)
        for rows in row_blocks(blocks):
            self._fill(blocks[rows])
        if left_over:
            # torch draws for these places too. Then it overwrites the end with one more block.
            self._words(left_over)
            self._fill(values[None, -_BLOCK:])
        return values.reshape(shape)

    def _fill(self, blocks: Floats) -> None:
        """Each row of `blocks` is eight pairs: the first of each pair, then the second of each."""
        uniform = _fraction(self._words(blocks.size), np.float32).reshape(len(blocks), 2, -1)
        for_radius, for_angle = uniform.swapaxes(0, 1)  # each (blocks, 8)
        np.concatenate(_box_muller(for_radius, for_angle), axis=1, out=blocks)

    def _one_normal(self) -> float:
        """Small arrays are filled in float64, and a pair's second value waits for the next one."""
        if self._spare is not None:
            value, self._spare = self._spare, None
            return value
        high, low = self._words(4).astype(np.uint64).reshape(2, 2).T
        for_angle, for_radius = _fraction(high << 32 | low, np.float64)
        value, self._spare = map(float, _box_muller(for_radius, for_angle))
        return value

    def _words(self, count: int) -> NDArray[np.uint32]:
        return self._twister.randint(2**32, size=count, dtype=np.uint32)


def _fraction(words: NDArray[np.integer], dtype: type[np.floating]) -> Floats:
    """Uniform values in [0, 1), from as many of each word's low bits as the float can hold."""
    steps = 2 ** (np.finfo(dtype).nmant + 1)
    fractions: Floats = (words & (steps - 1)).astype(dtype) / steps
    return fractions


def _box_muller(for_radius: Floats, for_angle: Floats) -> tuple[Floats, Floats]:
    """Two uniform values pick a point in the plane, whose coordinates are two normal values."""
    radius = np.sqrt(-2 * np.log(1 - for_radius))
    angle = 2 * math.pi * for_angle
    return radius * np.cos(angle), radius * np.sin(angle)
