"""The chance in BPE-dropout (Provilkov, Emelianenko and Voita, 2020).

Before every merge, each pair of a piece is dropped with some probability, and the best of the
others merges. When all are dropped at once, the piece is finished. Both merge loops ask here.
"""

import math
import sys
from functools import cached_property
from random import Random

import numpy as np

from minigpt_input.arrays.ragged import Array


class Dropout:
    """One stream of decisions. With no `seed`, it is a new one every time."""

    def __init__(self, probability: float, seed: int | None) -> None:
        self.probability = probability
        self._random = Random(seed)  # for single draws, which NumPy makes slowly
        self._spared = self._pairs_until_a_drop()  # how many more pairs are kept before one drops

    def drops(self) -> bool:
        """Whether to drop one pair."""
        if self._spared:
            self._spared -= 1
            return False
        self._spared = self._pairs_until_a_drop()
        return True

    def spares(self, pairs: int) -> bool:
        """Whether the next so many pairs are all kept. If not, `drops` has yet to go through them.

        >>> Dropout(0, seed=0).spares(5), Dropout(1, seed=0).spares(5)
        (True, False)
        """
        if pairs > self._spared:
            return False
        self._spared -= pairs
        return True

    def _pairs_until_a_drop(self) -> int:
        """One draw from the geometric distribution takes the place of a coin toss for each pair."""
        if self.probability in (0, 1):
            return 0 if self.probability else sys.maxsize
        pairs = math.log1p(-self._random.random()) / math.log1p(-self.probability)
        return int(min(pairs, sys.maxsize))

    def best_survivors(self, scores: Array, no_pair: int) -> Array:
        """The lowest score of each column that is not dropped; `scores` is (height, width).

        A column with no survivor is filled with `no_pair`, so that it gets no second chance.

        >>> scores = np.array([[5, 2], [3, 9], [9, 9]])
        >>> Dropout(0, seed=0).best_survivors(scores, no_pair=9)
        array([3, 2])
        >>> Dropout(1, seed=0).best_survivors(scores, no_pair=9), scores.min()
        (array([9, 9]), np.int64(9))
        """
        best: Array = scores.min(axis=0)
        # Most columns keep their best pair, and then it does not matter what befalls the others.
        unlucky = ((best < no_pair) & self._drops_each(best.shape)).nonzero()[0]
        rest = scores.take(unlucky, axis=1)  # (height, unlucky)
        # In these, the best pair has been dropped. Each other pair now takes its chance.
        rest[(rest == best[unlucky]) | self._drops_each(rest.shape)] = no_pair
        best[unlucky] = rest.min(axis=0)
        finished = unlucky[best[unlucky] >= no_pair]
        scores[:, finished] = no_pair
        return best

    def _drops_each(self, shape: tuple[int, ...]) -> Array:
        return self._generator.random(shape, np.float32) < self.probability

    @cached_property
    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(self._random.getrandbits(128))
