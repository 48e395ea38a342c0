"""A seeded shuffle that is computed where it is needed, and never stored."""

from math import isqrt

import numpy as np

from minigpt_input.arrays.ragged import Indices

_ROUNDS = 6
_LARGEST_STORED = 4096  # a grid this small has too few rows to mix well


class Permutation:
    """The numbers below `size` in a random order, in memory that grows with its square root.

    The numbers lie on a square grid. A round rotates each row by its own random amount and
    transposes the grid (a Feistel network). Both steps can be undone, so no two numbers collide.

    >>> Permutation(5, seed=0, epoch=0)[np.arange(5)]
    array([3, 2, 1, 0, 4])
    >>> Permutation(10**9, seed=0, epoch=0)[np.array([0, 1])]
    array([267205865, 112622732])
    """

    def __init__(self, size: int, seed: int, epoch: int) -> None:
        # NumPy keeps only the raw stream the same across releases, and saved states rely on it.
        random_words = np.random.PCG64([seed, epoch]).random_raw
        self._size = size
        self._side = isqrt(size - 1) + 1
        if size <= _LARGEST_STORED:
            self._order = random_words(size).argsort(kind="stable")
        else:
            self._rotations = (random_words((_ROUNDS, self._side)) % self._side).astype(np.intp)

    def __getitem__(self, positions: Indices) -> Indices:
        if self._size <= _LARGEST_STORED:
            return self._order[positions]
        numbers = self._move(positions)
        # The grid has a few spare cells. Whatever lands on one moves on until it is back in range.
        while len(outside := np.flatnonzero(numbers >= self._size)):
            numbers[outside] = self._move(numbers[outside])
        return numbers

    def _move(self, numbers: Indices) -> Indices:
        rows, columns = np.divmod(numbers, self._side)
        for rotations in self._rotations:
            rows, columns = (columns + rotations.take(rows)) % self._side, rows
        moved: Indices = rows * self._side + columns
        return moved
