"""Three ways to leave some probability for n-grams that the training text lacks.

All end in the same form, that of ARPA files. For a context h and a token w,

    P(w | h) = seen[h w]                      if h w was counted
             = backoff[h] * P(w | shorter h)  otherwise

where the shorter context drops h's first token, and below the empty context lies the uniform
distribution. Add-k goes straight to the uniform one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, run_starts
from minigpt_input.models import ngram_counts
from minigpt_input.models.ngram_counts import NGramCounts

FALLBACK_DISCOUNT = 0.5  # for texts too small to estimate one
GOOD_TURING_LARGEST = 5  # the highest count with a discount of its own
KNESER_NEY_LARGEST = 3


@dataclass(frozen=True, eq=False)
class Estimates:
    """The probabilities that go with one level of counts."""

    seen: Array  # (n-grams,) P(last token | context)
    backoff: Array  # (contexts + 1,) the last entry is 1, and is what the row MISSING reads

    @classmethod
    def blank(cls, counts: NGramCounts, context_size: int) -> Self:
        """A context that nothing follows keeps its back-off weight of 1."""
        contexts = len(counts.levels[context_size - 1].keys) if context_size else 1
        return cls(np.empty(len(counts.levels[context_size].keys)), np.ones(contexts + 1))


def add_k(counts: NGramCounts, k: float) -> Iterator[Estimates]:
    """Count every possible n-gram k more times than it occurred."""
    for context_size, level in enumerate(counts.levels):
        estimates = Estimates.blank(counts, context_size)
        for block, contexts in _by_context(level.keys, counts.vocab_size):
            totals = contexts.sum(level.counts[block]) + k * counts.vocab_size
            estimates.seen[block] = (level.counts[block] + k) / contexts.spread(totals)
            estimates.backoff[contexts.rows] = k * counts.vocab_size / totals
        yield estimates


def good_turing(counts: NGramCounts) -> Iterator[Estimates]:
    """Lower each count to its Good-Turing estimate; unseen tokens share what that frees.

    They share it in proportion to their probability after the shorter context (Katz back-off).
    """
    shorter = np.array([1 / counts.vocab_size])
    for context_size, level in enumerate(counts.levels):
        estimates = Estimates.blank(counts, context_size)
        by_count = discounts(level.counts, GOOD_TURING_LARGEST, scale=1.0)
        for block, contexts in _by_context(level.keys, counts.vocab_size):
            has_unseen = contexts.sizes < counts.vocab_size
            taken = by_count.take(level.counts[block], mode="clip") * contexts.spread(has_unseen)
            estimates.seen[block], freed = contexts.discount(level.counts[block], taken)
            unseen_mass = np.where(has_unseen, 1 - contexts.sum(shorter[level.suffixes[block]]), 1)
            estimates.backoff[contexts.rows] = freed / unseen_mass
        yield estimates
        shorter = estimates.seen


def kneser_ney(counts: NGramCounts) -> Iterator[Estimates]:
    """Discount each count; all tokens share what that frees (interpolation).

    Below the top level an n-gram counts once for each distinct token before it. So "Francisco",
    which is frequent but only follows "San", is a poor guess after an unfamiliar context. There
    are separate discounts for counts of 1, 2 and more, as Chen and Goodman advise.
    """
    shorter = np.array([1 / counts.vocab_size])
    for context_size, level in enumerate(counts.levels):
        estimates = Estimates.blank(counts, context_size)
        is_top = context_size == counts.order - 1
        weights = level.counts if is_top else _distinct_tokens_before(counts, context_size)
        once, twice = np.count_nonzero(weights == 1), np.count_nonzero(weights == 2)
        by_weight = discounts(weights, KNESER_NEY_LARGEST, once / max(int(once + 2 * twice), 1))
        for block, contexts in _by_context(level.keys, counts.vocab_size):
            taken = by_weight.take(weights[block], mode="clip")
            kept, freed = contexts.discount(weights[block], taken)
            estimates.seen[block] = kept + contexts.spread(freed) * shorter[level.suffixes[block]]
            estimates.backoff[contexts.rows] = freed
        yield estimates
        shorter = estimates.seen


def _distinct_tokens_before(counts: NGramCounts, context_size: int) -> Array:
    """For each n-gram of a level: how many n-grams, one level up, have it as their suffix."""
    suffixes = counts.levels[context_size + 1].suffixes
    found = np.bincount(suffixes, minlength=len(counts.levels[context_size].keys))
    found[counts.openings[context_size]] += 1  # the start of the text stands in for a token
    return found


def discounts(counts: Array, largest: int, scale: float) -> Array:
    """What to take from each count r up to `largest`: `r - scale * (r + 1) * N[r + 1] / N[r]`.

    N[r] is the number of n-grams seen r times; with scale 1 this is Turing's formula. A count
    above `largest`, or one whose estimate falls outside (0, r), takes the discount of r - 1.

    >>> discounts(np.array([1, 1, 1, 1, 1, 2, 9]), largest=2, scale=1.0)[1:]
    array([0.6, 0.6])
    """
    seen_times = [np.count_nonzero(counts == count) for count in range(largest + 2)]
    by_count = np.full(largest + 1, FALLBACK_DISCOUNT)
    for count in range(1, largest + 1):
        kept = scale * (count + 1) * seen_times[count + 1] / max(int(seen_times[count]), 1)
        if seen_times[count] and 0 < kept < count:
            by_count[count:] = count - kept
    return by_count


@dataclass(frozen=True, eq=False)
class _Contexts:
    """Neighbouring n-grams of one level, grouped by all but their last token."""

    rows: Indices  # (contexts,) each as a row of the level below
    starts: Indices  # (contexts,) its first n-gram
    sizes: Indices  # (contexts,) how many n-grams it has

    def sum(self, by_ngram: Array) -> Array:
        return np.add.reduceat(by_ngram, self.starts, dtype=np.float64)

    def spread(self, by_context: Array) -> Array:
        """Each context's value, for each of its n-grams."""
        return by_context.repeat(self.sizes)

    def discount(self, counts: Array, taken: Array) -> tuple[Array, Array]:
        """The probability that each n-gram keeps, and that which each context gives up."""
        totals = self.sum(counts)
        return (counts - taken) / self.spread(totals), self.sum(taken) / totals


def _by_context(keys: Indices, vocab_size: int) -> Iterator[tuple[slice, _Contexts]]:
    """A level's n-grams in blocks, each of which starts at a context's first n-gram."""
    first_contexts = np.unique(keys[:: ngram_counts.BLOCK_SIZE] // vocab_size)
    firsts = keys.searchsorted(first_contexts * vocab_size).tolist()
    for first, end in pairwise([*firsts, len(keys)]):
        rows = keys[first:end] // vocab_size
        starts = run_starts(rows)
        yield slice(first, end), _Contexts(rows[starts], starts, np.diff(starts, append=len(rows)))
