"""Extracting n-grams and counting them, a whole array at a time.

The counts form a trie with one sorted array per n-gram size. An n-gram's key is
`row of its first n - 1 tokens * vocab_size + last token`, so it fits one integer for any n.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from minigpt_input.arrays.ragged import Array, Indices
from minigpt_input.checks import check_integer
from minigpt_input.errors import InputError

MAX_ORDER = 32
MAX_VOCAB_SIZE = 2**31
MISSING = -1  # the row of an n-gram that was never counted


def token_ids(tokens: ArrayLike, vocab_size: int) -> Indices:
    """One sequence of IDs as an array, each checked to lie in the vocabulary."""
    ids = np.asarray(tokens)
    if ids.ndim != 1 or (ids.size and ids.dtype.kind not in "iu"):
        raise InputError(
            f"expected a 1-D sequence of token IDs, not shape {ids.shape} of {ids.dtype}; "
            "encode the text with a tokenizer first"
        )
    outside = (ids < 0) | (ids >= vocab_size)
    if outside.any():
        position = outside.argmax()
        raise InputError(
            f"token ID {ids[position]} at position {position:,} is outside 0 to "
            f"{vocab_size - 1:,}; set vocab_size to the tokenizer's n_vocab"
        )
    return ids.astype(np.intp, copy=False)


def ngrams(tokens: ArrayLike, size: int) -> Array:
    """Every run of `size` neighbouring tokens, one per row. Arrays are not copied.

    >>> ngrams(["to", "be", "or"], 2).tolist()
    [['to', 'be'], ['be', 'or']]
    """
    sequence = np.asarray(tokens)
    if sequence.ndim != 1:
        raise InputError(f"expected a 1-D sequence of tokens, not shape {sequence.shape}")
    if len(sequence) < check_integer("size", size, 1):
        return np.empty((0, size), sequence.dtype)
    return sliding_window_view(sequence, size)


@dataclass(frozen=True, eq=False)
class Level:
    """The distinct n-grams of one size. Those that share a context are neighbours."""

    keys: Indices  # (n-grams,) rising
    counts: Indices  # (n-grams,) how often each occurs
    suffixes: Indices  # (n-grams,) row, one level down, of the n-gram less its first token
    opening: int  # row of the n-gram that opens the text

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
        ids = token_ids(tokens, vocab_size)
        if len(ids) < order:
            raise InputError(f"{len(ids)} tokens hold no {order}-gram; give more, or lower order")
        self.levels: list[Level] = []  # levels[i] holds the n-grams with i tokens of context
        shorter = np.zeros(len(ids) + 1, np.intp)  # row of the shorter n-gram at each position
        for context_size in range(order):
            keys = shorter[:-1] * vocab_size + ids[context_size:]
            keys, rows, counts = np.unique(keys, return_inverse=True, return_counts=True)
            suffixes = np.empty_like(keys)
            suffixes[rows] = shorter[1:]
            self.levels.append(Level(keys, counts, suffixes, opening=rows[0]))
            shorter = rows

    def walk(self, ids: Indices) -> Iterator[tuple[Indices, Indices]]:
        """Level by level, the rows of the context and of the n-gram starting at each position."""
        rows = np.zeros(len(ids) + 1, np.intp)
        for context_size, level in enumerate(self.levels):
            contexts = rows[:-1]
            # A MISSING context makes a negative key, which is MISSING in turn.
            rows = level.find(contexts * self.vocab_size + ids[context_size:])
            yield contexts, rows

    def __getitem__(self, ngram: Sequence[int]) -> int:
        ids = token_ids(ngram, self.vocab_size)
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
