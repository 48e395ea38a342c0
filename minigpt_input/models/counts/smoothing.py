"""Three ways to leave some probability for n-grams that the training text lacks.

All end in the same form, that of ARPA files. For a context h and a token w,

    P(w | h) = seen[h w]                      if h w was counted
             = backoff[h] * P(w | shorter h)  otherwise

where the shorter context drops h's first token, and below the empty context lies the uniform
distribution. Add-k goes straight to the uniform one.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices
from minigpt_input.models.ngram_counts import NGramCounts

FALLBACK_DISCOUNT = 0.5  # for texts too small to estimate one


@dataclass(frozen=True, eq=False)
class Estimates:
    """The probabilities that go with one level of counts."""

    seen: Array  # (n-grams,) P(last token | context)
    backoff: Array  # (contexts + 1,) the last entry is 1, and is what the row MISSING reads


def add_k(counts: NGramCounts, k: float) -> Iterator[Estimates]:
    """Count every possible n-gram k more times than it occurred."""
    for level, contexts in zip(counts.levels, _contexts(counts), strict=True):
        totals = contexts.sum(level.counts) + k * counts.vocab_size
        yield Estimates((level.counts + k) / totals[contexts.rows], k * counts.vocab_size / totals)


def good_turing(counts: NGramCounts) -> Iterator[Estimates]:
    """Lower each count to its Good-Turing estimate; unseen tokens share what that frees.

    They share it in proportion to their probability after the shorter context (Katz back-off).
    """
    shorter = np.array([1 / counts.vocab_size])
    for level, contexts in zip(counts.levels, _contexts(counts), strict=True):
        has_unseen = contexts.sum(np.ones_like(level.counts)) < counts.vocab_size
        taken = discounts(level.counts, largest=5, scale=1.0) * has_unseen[contexts.rows]
        seen, freed = contexts.discount(level.counts, taken)
        unseen_mass = np.where(has_unseen, 1 - contexts.sum(shorter[level.suffixes]), 1)
        yield Estimates(seen, freed / unseen_mass)
        shorter = seen


def kneser_ney(counts: NGramCounts) -> Iterator[Estimates]:
    """Discount each count; all tokens share what that frees (interpolation).

    Below the top level an n-gram counts once for each distinct token before it. So "Francisco",
    which is frequent but only follows "San", is a poor guess after an unfamiliar context. There
    are separate discounts for counts of 1, 2 and more, as Chen and Goodman advise.
    """
    shorter = np.array([1 / counts.vocab_size])
    for size, (level, contexts) in enumerate(zip(counts.levels, _contexts(counts), strict=True), 1):
        weights = level.counts
        if size < counts.order:
            weights = np.bincount(counts.levels[size].suffixes, minlength=len(level.keys))
            weights[level.opening] += 1  # the start of the text stands in for a token
        once, twice = int((weights == 1).sum()), int((weights == 2).sum())
        taken = discounts(weights, largest=3, scale=once / max(once + 2 * twice, 1))
        seen, freed = contexts.discount(weights, taken)
        seen += freed[contexts.rows] * shorter[level.suffixes]
        yield Estimates(seen, freed)
        shorter = seen


def discounts(counts: Indices, largest: int, scale: float) -> Array:
    """What to take from each count r: `r - scale * (r + 1) * N[r + 1] / N[r]`.

    N[r] is the number of n-grams seen r times; with scale 1 this is Turing's formula. A count
    above `largest`, or one whose estimate falls outside (0, r), takes the discount of r - 1.

    >>> discounts(np.array([1, 1, 1, 1, 1, 2, 9]), largest=1, scale=1.0)[-3:]
    array([0.6, 0.6, 0.6])
    """
    seen_times = np.bincount(counts.clip(max=largest + 2), minlength=largest + 2)
    by_count = np.full(largest + 1, FALLBACK_DISCOUNT)
    for count in range(1, largest + 1):
        kept = scale * (count + 1) * seen_times[count + 1] / max(seen_times[count], 1)
        if seen_times[count] and 0 < kept < count:
            by_count[count:] = count - kept
    return by_count.take(counts, mode="clip")


@dataclass(frozen=True, eq=False)
class _Contexts:
    """The n-grams of one level, grouped by all but their last token."""

    rows: Indices  # (n-grams,) the context of each, as a row of the level below
    count: int  # with one more, which nothing follows, for MISSING

    def sum(self, values: Array) -> Array:
        return np.bincount(self.rows, values, self.count)

    def discount(self, counts: Indices, taken: Array) -> tuple[Array, Array]:
        """The probability that each n-gram keeps, and that which each context gives up."""
        totals = self.sum(counts)
        freed = np.divide(self.sum(taken), totals, out=np.ones(self.count), where=totals > 0)
        return (counts - taken) / totals[self.rows], freed


def _contexts(counts: NGramCounts) -> Iterator[_Contexts]:
    context_count = 1
    for level in counts.levels:
        yield _Contexts(level.keys // counts.vocab_size, context_count + 1)
        context_count = len(level.keys)
