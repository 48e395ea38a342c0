"""Extracting n-grams and counting them, a whole array at a time.

The counts form a trie with one sorted array per n-gram size. An n-gram's key is
`row of its first n - 1 tokens * vocab_size + last token`, so it fits one integer for any n.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from minigpt_input.arrays.ragged import Array, Indices, run_starts
from minigpt_input.checks import as_array, check_ids, check_integer
from minigpt_input.errors import InputError, Option
from minigpt_input.memory import MemoryBudget

MAX_ORDER = 32
MAX_VOCAB_SIZE = 2**31
MISSING = -1  # the row of an n-gram that was never counted
BLOCK_SIZE = 1 << 18  # tokens or n-grams at a time, so that temporary arrays stay small
BYTES_PER_NGRAM = 32  # its key, count and suffix here, and the two probabilities of a model
_BYTES_PER_TOKEN = 12  # while a level is counted
_BATCHES = 16  # a level is sorted in about this many, so that sorting takes little memory


def ngram_budget() -> MemoryBudget:
    return MemoryBudget("counting n-grams", "use less text, or a lower order")


def blocks(size: int) -> Iterator[slice]:
    """Slices that cover `range(size)`."""
    return (slice(start, min(start + BLOCK_SIZE, size)) for start in range(0, size, BLOCK_SIZE))


def ngrams(tokens: ArrayLike, size: int) -> Array:
    """Every run of `size` neighbouring tokens, one per row. Arrays are not copied.

    >>> ngrams(["to", "be", "or"], 2).tolist()
    [['to', 'be'], ['be', 'or']]
    """
    sequence = as_array(tokens)
    if sequence.ndim != 1:
        raise InputError(f"expected a 1-D sequence of tokens, not shape {sequence.shape}")
    if len(sequence) < check_integer("size", size, 1):
        return np.empty((0, size), sequence.dtype)
    return sliding_window_view(sequence, size)


@dataclass(frozen=True, eq=False)
class Level:
    """The distinct n-grams of one size. Those that share a context are neighbours."""

    keys: Indices  # (n-grams,) rising
    counts: Array  # (n-grams,) how often each occurs
    suffixes: Array  # (n-grams,) row, one level down, of the n-gram less its first token

    def find(self, keys: Indices) -> Indices:
        """The row of each key, or MISSING."""
        order = keys.argsort()  # a binary search for rising keys stays in the cache
        rows = np.empty_like(order)
        rows[order] = self.keys.searchsorted(keys[order])
        return np.where(self.keys.take(rows, mode="clip") == keys, rows, MISSING)


class NGramCounts:
    """How often each n-gram of up to `order` tokens occurs in one sequence of IDs.

    >>> counts = NGramCounts([0, 1, 0, 1, 2], vocab_size=3, order=2)
    >>> counts[0, 1], counts[2, 0], counts.most_common(size=2, limit=2)
    (2, 0, [((0, 1), 2), ((1, 0), 1)])
    """

    def __init__(self, tokens: ArrayLike, vocab_size: int, order: int) -> None:
        self.vocab_size = check_integer("vocab_size", vocab_size, 1, MAX_VOCAB_SIZE)
        self.order = check_integer("order", order, 1, MAX_ORDER)
        ids = check_ids(tokens, self.vocab_size)
        if len(ids) < order:
            raise InputError(
                f"{len(ids)} tokens hold no {order}-gram; give more, or lower ", Option("order")
            )
        self.levels: list[Level] = []  # levels[i] holds the n-grams with i tokens of context
        # Rows and counts are no larger than the number of tokens, so 32 bits nearly always do.
        self._small_type = np.int32 if len(ids) <= np.iinfo(np.int32).max else np.int64
        budget = ngram_budget()
        with budget.explaining_failure():
            self._count_levels(ids, budget)
        self._set_first_ids(ids[:order])

    def _set_first_ids(self, ids: Array) -> None:
        self.first_ids = ids.astype(np.int64)
        # By level: the row of the n-gram that opens the text.
        self.openings = [int(rows[0]) for _, rows in self.walk(ids)]

    def arrays(self) -> dict[str, Array]:
        """What a file has to hold. The rest follows from these."""
        arrays = {"first_ids": self.first_ids}
        for size, level in enumerate(self.levels, 1):
            arrays |= {f"keys.{size}": level.keys, f"counts.{size}": level.counts}
        return arrays

    @classmethod
    def from_arrays(cls, read: Callable[[str], Array], vocab_size: int, order: int) -> Self:
        """The inverse of `arrays`. It refuses what no text could have given."""
        self = cls.__new__(cls)
        self.vocab_size, self.order, self.levels = vocab_size, order, []
        token_count, contexts = int(read("counts.1").sum()), 1
        for size in range(1, order + 1):
            keys, counts = read(f"keys.{size}").astype(np.intp), read(f"counts.{size}")
            _require(keys.ndim == 1 and keys.shape == counts.shape and len(keys) > 0)
            _require(keys[0] >= 0 and keys[-1] < contexts * vocab_size)
            _require((keys[1:] > keys[:-1]).all())
            _require(counts.min() > 0 and counts.sum() == token_count - size + 1)
            self._add_level(keys, counts)
            _require(MISSING not in self.levels[-1].suffixes)
            contexts = len(keys)
        first_ids = check_ids(read("first_ids"), vocab_size)
        _require(len(first_ids) == order)
        self._set_first_ids(first_ids)
        _require(MISSING not in self.openings)
        return self

    def _count_levels(self, ids: Array, budget: MemoryBudget) -> None:
        self._check_memory(len(ids), budget)
        keys, counts = np.unique(ids, return_counts=True)
        self._add_level(keys.astype(np.intp), counts.astype(self._small_type))
        rows = np.zeros(len(ids), self._small_type)  # by position: the n-gram that starts there
        for context_size in range(1, self.order):
            self._check_memory(len(ids), budget)
            contexts, next_ids = rows[:-context_size], ids[context_size:]
            last_ids = ids[context_size - 1 : -1]
            for block in blocks(len(contexts)):  # lengthen each by a token, in place
                contexts[block] = self.levels[-1].find(self._keys(contexts[block], last_ids[block]))
            self._add_level(*self._count_followers(contexts, next_ids))

    def _check_memory(self, token_count: int, budget: MemoryBudget) -> None:
        """Each level to come will have about as many n-grams as the last, or more."""
        sizes = [len(level.keys) for level in self.levels]
        at_least = sum(sizes) + max(sizes, default=0) * (self.order - len(sizes))
        reason = f"the text has {token_count:,} tokens"
        if at_least:
            reason += f" and at least {at_least:,} distinct n-grams"
        budget.check(_BYTES_PER_TOKEN * token_count + BYTES_PER_NGRAM * at_least, reason)

    def _count_followers(self, contexts: Array, next_ids: Array) -> tuple[Indices, Array]:
        """The distinct keys and their counts. Each batch is a range of contexts, so keys rise."""
        frequencies = self.levels[-1].counts  # by context
        batch_size = max(BLOCK_SIZE, len(contexts) // _BATCHES)
        firsts = run_starts(frequencies.cumsum() // batch_size).tolist()
        keys, counts = [], []
        for first, end in pairwise([*firsts, len(frequencies)]):
            in_batch = (contexts >= first) & (contexts < end)
            batch = self._keys(contexts[in_batch], next_ids[in_batch])
            batch.sort()
            starts = run_starts(batch)
            keys.append(batch[starts])
            counts.append(np.diff(starts, append=len(batch)).astype(self._small_type))
        return np.concatenate(keys), np.concatenate(counts)

    def _add_level(self, keys: Indices, counts: Array) -> None:
        """The suffix of `a b c` is `b c`: the suffix of its context `a b`, followed by `c`."""
        suffixes = np.zeros(len(keys), counts.dtype)
        if self.levels:
            below = self.levels[-1]
            for block in blocks(len(keys)):
                contexts, last_ids = np.divmod(keys[block], self.vocab_size)
                suffixes[block] = below.find(self._keys(below.suffixes[contexts], last_ids))
        self.levels.append(Level(keys, counts, suffixes))

    def _keys(self, contexts: Array, last_ids: Array) -> Indices:
        return contexts.astype(np.intp) * self.vocab_size + last_ids.astype(np.intp)

    def walk(self, ids: Array) -> Iterator[tuple[Indices, Indices]]:
        """Level by level, the rows of the context and of the n-gram starting at each position."""
        rows = np.zeros(len(ids) + 1, np.intp)
        for context_size, level in enumerate(self.levels):
            contexts = rows[:-1]
            # A MISSING context makes a negative key, which is MISSING in turn.
            rows = level.find(self._keys(contexts, ids[context_size:]))
            yield contexts, rows

    def __getitem__(self, ngram: Sequence[int]) -> int:
        ids = check_ids(ngram, self.vocab_size)
        last = check_integer("the length of an n-gram", len(ids), 1, self.order) - 1
        _, (row,) = list(self.walk(ids))[last]
        return 0 if row == MISSING else int(self.levels[last].counts[row])

    def most_common(self, size: int, limit: int = 10) -> list[tuple[tuple[int, ...], int]]:
        """The most frequent n-grams of `size` tokens with their counts; ties go by ID."""
        levels = self.levels[: check_integer("size", size, 1, self.order)]
        rows = np.argsort(-levels[-1].counts, kind="stable")[: check_integer("limit", limit, 0)]
        counts = levels[-1].counts[rows].tolist()
        columns: list[list[int]] = []
        for level in reversed(levels):
            rows, last_tokens = np.divmod(level.keys[rows], self.vocab_size)
            columns.insert(0, last_tokens.tolist())
        return list(zip(zip(*columns, strict=True), counts, strict=True))


def _require(holds: bool | np.bool_) -> None:
    if not holds:
        raise InputError("its n-gram counts are damaged; count the text again")
