"""The best pairs in order: by count, and then by the tie rule.

There are far too many pairs to sort in every round. So only a *shortlist* is sorted, which holds
every pair that reaches a *bar*. A pair that exists can only lose occurrences, so one that is below
the bar stays there, and can be forgotten until the shortlist runs out and the bar is lowered.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, Mask
from minigpt_input.bpe.train.pair_index import PairIndex
from minigpt_input.bpe.train.ties import TieKeys

SHORTLIST_SIZE = 1024  # a longer one is slower to sort, and a shorter one runs out more often
_BAR_STEP = 2 / 3  # what the bar is multiplied by, until enough pairs reach it


class Shortlist(NamedTuple):
    pairs: Indices
    counts: Array  # (pairs,)
    keys: Array  # (pairs,) of the tie rule

    def select(self, chosen: Array) -> Shortlist:
        return Shortlist(self.pairs[chosen], self.counts[chosen], self.keys[chosen])

    def followed_by(self, other: Shortlist) -> Shortlist:
        return Shortlist(*(np.concatenate(both) for both in zip(self, other, strict=True)))


@dataclass(frozen=True)
class Bar:
    """The worst count and, for that count, the worst tie key that the shortlist takes.

    >>> counts, keys = np.array([6, 5, 5, 4]), np.array([90, 20, 21, 0])
    >>> Bar(count=5, key=20).is_reached(counts, keys)
    array([ True,  True, False, False])
    """

    count: int
    key: Any = None  # None takes every key

    def is_reached(self, counts: Array, keys: Array) -> Mask:
        if self.key is None:
            return counts >= self.count
        wins_tie: Mask = (counts == self.count) & (keys <= self.key)
        return (counts > self.count) | wins_tie


class Ranking:
    """The pairs of an index that occur at least `min_frequency` times."""

    def __init__(self, index: PairIndex, ties: TieKeys, min_frequency: int) -> None:
        self._index, self._ties, self._min_frequency = index, ties, min_frequency
        self.bar = Bar(int(index.counts.max()) + 1)  # nothing reaches it, so `best` will lower it
        self.shortlist = self._looked_up(np.zeros(0, np.intp))

    def offer(self, new_pairs: Indices) -> None:
        """Tell the ranking about the pairs that a merge has made."""
        frequent = new_pairs[self._index.counts.take(new_pairs) >= self.bar.count]
        if len(frequent):
            self.shortlist = self.shortlist.followed_by(self._looked_up(frequent))

    def best(self) -> Indices:
        """Some of the best pairs, the very best first. Empty if none is frequent enough."""
        self._drop_fallen_pairs()
        if not len(self.shortlist.pairs):
            self._refill()
        self._sort()
        return self.shortlist.pairs

    def _looked_up(self, pairs: Indices) -> Shortlist:
        return Shortlist(pairs, self._index.counts.take(pairs), self._ties.of(pairs))

    def _drop_fallen_pairs(self) -> None:
        """Bring the counts up to date, and keep the pairs that still reach the bar."""
        pairs, old_counts, keys = self.shortlist
        counts = self._index.counts.take(pairs)
        if self._ties.rule == "first_seen":  # a pair that lost occurrences may have lost its first
            changed = (counts != old_counts) & (counts >= self.bar.count)
            keys[changed] = self._ties.of(pairs[changed])
        self.shortlist = Shortlist(pairs, counts, keys).select(self.bar.is_reached(counts, keys))

    def _sort(self) -> None:
        """Best first. If the list has grown too long, cut it and raise the bar to its new end."""
        order = np.lexsort((self.shortlist.keys, -self.shortlist.counts))  # the last one decides
        self.shortlist = self.shortlist.select(order[:SHORTLIST_SIZE])
        if len(order) > SHORTLIST_SIZE:
            self.bar = Bar(self.shortlist.counts[-1], self.shortlist.keys[-1])

    def _refill(self) -> None:
        """Look through all pairs, and lower the bar until about a shortlist's worth reach it."""
        all_counts = self._index.counts[: self._index.next_pair]
        count = self._count_that_enough_reach(all_counts)
        pairs = (all_counts >= count).nonzero()[0]

        # That may let in far too many. Raise the bar again, first by count and then by key,
        # since rare pairs tie by the thousand.
        if len(pairs) > SHORTLIST_SIZE:
            count = -nth_smallest(-all_counts.take(pairs), SHORTLIST_SIZE)  # so, the nth largest
            pairs = pairs[all_counts.take(pairs) >= count]
        found = self._looked_up(pairs)
        tied_keys = found.keys[found.counts == count]
        key = nth_smallest(tied_keys, SHORTLIST_SIZE) if len(tied_keys) > SHORTLIST_SIZE else None
        self.bar = Bar(count, key)
        self.shortlist = found.select(self.bar.is_reached(found.counts, found.keys))

    def _count_that_enough_reach(self, all_counts: Array) -> int:
        """Step down from the bar's count, but not below `min_frequency`."""
        count = self.bar.count
        while count > self._min_frequency:
            if np.count_nonzero(all_counts >= count) >= SHORTLIST_SIZE:
                return count
            count = int(count * _BAR_STEP)
        return self._min_frequency


def nth_smallest(values: Array, n: int) -> Any:
    """Counting from 1, and without sorting.

    >>> int(nth_smallest(np.array([50, 10, 40, 20]), 2))
    20
    """
    return np.partition(values, n - 1)[n - 1]
