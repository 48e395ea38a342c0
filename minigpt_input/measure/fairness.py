"""Figures of how evenly a tokenizer serves languages, and how evenly it uses its IDs."""

import math
from collections.abc import Sequence

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.text.unicode import continues_character

RENYI_ORDER = 2.5  # which predicted translation quality best for Zouhar and others (2023)


def gini(costs: Sequence[float]) -> float:
    """The mean difference between two costs, over twice the mean cost. It is 0 if all are equal.

    >>> gini([5, 5]), gini([1, 3])
    (0.0, 0.25)
    """
    rising, count = np.sort(costs), len(costs)
    # A cost is the larger one in a pair with each before it, and the smaller with each after it.
    before = np.arange(count)
    differences = (rising * (before - before[::-1])).sum()
    return float(differences / (count * rising.sum()))


def renyi_efficiency(counts: Array, n_vocab: int) -> float | None:
    """The Rényi entropy of the tokens' frequencies, as a share of the most that `n_vocab` allows.

    >>> round(renyi_efficiency(np.array([7, 7, 0, 0]), n_vocab=4), 6)
    0.5
    """
    used = counts[counts > 0]
    if not len(used) or n_vocab < 2:
        return None
    entropy = math.log(((used / used.sum()) ** RENYI_ORDER).sum()) / (1 - RENYI_ORDER)
    return abs(entropy) / math.log(n_vocab)  # abs only keeps 0 from being printed as -0


class CutCharacters:
    """Counts the characters whose bytes lie in more than one token."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        tokens = vocabulary.token_bytes
        ids = tokens.lengths.nonzero()[0]
        continues = continues_character(tokens.values)
        # By ID. An added token is whole text.
        self.starts_inside = np.zeros(vocabulary.size, np.bool_)
        self.starts_inside[ids] = continues[tokens.offsets[ids]]
        self.holds_a_start = np.ones(vocabulary.size, np.bool_)
        self.holds_a_start[ids] = tokens.holds(~continues)[ids]

    def count(self, ids: Array) -> int:
        """A character in three tokens has two cuts. Only the first follows its first byte."""
        before_cuts = ids[:-1][self.starts_inside.take(ids[1:])]
        return int(self.holds_a_start.take(before_cuts).sum())
