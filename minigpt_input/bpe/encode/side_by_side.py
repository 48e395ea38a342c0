"""The merge loop for many pieces at once.

Each piece is a column of a matrix, with one cell for each byte. A round finds the best pair of
every column with one `min`, and merges it. A column so goes through the same merges, in the same
order, as in the textbook, for any merge table. As there, a *word* is a piece as its tokens so far.

    the     low          the     low          the     low
     t       l            t       lo           the     low
     h       o     ->     he      .      ->    .       .
     e       w            .       w            .       .
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, Mask, Ragged, either
from minigpt_input.bpe.encode.merge_one import merge_one_by_one
from minigpt_input.bpe.encode.merge_table import (
    MAX_PIECE_BYTES,
    NEVER,
    NO_TOKEN,
    MergeTable,
    merge_table,
)
from minigpt_input.bpe.vocabulary import Vocabulary

if TYPE_CHECKING:
    from minigpt_input.bpe.encode.dropout import Dropout

# A cell's *score* is its pair's priority, and in the lowest bits its row. So the lowest score of a
# column is the best pair, the leftmost of equals, and also tells where that pair is.
# Priority 5 in row 2 has the score 5 * 256 + 2.
ROW_BITS = (MAX_PIECE_BYTES - 1).bit_length()
ROW_MASK = (1 << ROW_BITS) - 1
NO_PAIR = NEVER << ROW_BITS

_MOST_CELLS = 1 << 17  # in a matrix, so that it stays in the processor's cache
_FEWEST_CELLS = 1 << 16  # below this, the fixed cost of a round outweighs that of empty cells
_SIMILAR_LENGTH = 0.7  # of the longest word in a matrix


def merge_pieces(
    pieces: Ragged, vocabulary: Vocabulary, dropout: "Dropout | None" = None
) -> Ragged:
    """From rows of bytes to rows of IDs. The whole-piece rule is left to the caller."""
    table = merge_table(vocabulary)
    return either(
        pieces,
        fits_a_column(pieces, table),
        lambda fitting: merge_words(table.first_ids(fitting), table, dropout=dropout),
        lambda others: merge_one_by_one(others, vocabulary, dropout),
    )


def fits_a_column(pieces: Ragged, table: MergeTable) -> Mask:
    """A piece must not be too long, and all that it starts from must have an ID."""
    fits = pieces.lengths <= MAX_PIECE_BYTES
    if not table.has_every_byte:
        words = table.first_ids(pieces)
        fits &= ~words.holds(words.values == NO_TOKEN)
    return fits


def merge_words(
    words: Ragged, table: MergeTable, fewest_tokens: int = 1, dropout: "Dropout | None" = None
) -> Ragged:
    """Merge each row of IDs until no pair is left, or only `fewest_tokens`.

    Encoding leaves that at 1. With 2, a token's own bytes show which pair it is made from.
    """
    if not len(words):
        return words
    by_length = words.lengths.astype(np.uint16).argsort(kind="stable")
    merged = []
    for group in _similar_lengths(words.lengths.take(by_length)):
        matrix = Matrix(words, by_length[group], table)
        while matrix.merge_best_pairs(fewest_tokens, dropout):
            pass
        merged.append(matrix.words())
    shortest_first = Ragged.concatenate(merged[::-1])
    return shortest_first.placed(by_length)


def _similar_lengths(sorted_lengths: Indices) -> Iterator[slice]:
    """Groups of words that each make a matrix with few empty cells, the longest words first.

    >>> list(_similar_lengths(np.repeat([3, 100], [5000, 1000])))
    [slice(5000, 6000, None), slice(0, 5000, None)]
    """
    end = len(sorted_lengths)
    while end:
        height = int(sorted_lengths[end - 1]) + 1
        similar = end - int(sorted_lengths.searchsorted(_SIMILAR_LENGTH * height))
        width = max(similar, _FEWEST_CELLS // height)  # shorter words fill up a small matrix
        width = min(width, _MOST_CELLS // height, end)
        yield slice(end - width, end)
        end -= width


class Matrix:
    """Words as columns. A merge empties a cell, and links skip such cells, so nothing has to move.

    Cells are numbered row by row, so the cell below cell c is c + width.
    """

    def __init__(self, words: Ragged, chosen: Indices, table: MergeTable) -> None:
        """Column i is the word `chosen[i]`."""
        self.table = table
        starts = words.offsets.take(chosen)  # (width,)
        self.lengths = words.offsets[1:].take(chosen) - starts  # before any merge
        self.rounds = 0
        # An empty last row ends every column. As row -1, it also stands before the first row.
        self.height, self.width = int(self.lengths.max()) + 1, len(chosen)
        rows = np.arange(self.height, dtype=np.int32)[:, None]

        # (height, width). Each column first runs on past its word, and those cells are emptied.
        ids = words.values.take(starts + rows, mode="clip")
        is_empty = (rows >= self.lengths.astype(np.int32)).view(np.int8)
        ids |= is_empty * NO_TOKEN  # which is -1 and has every bit set; `np.where` is slower
        priorities = np.full_like(ids, NEVER)
        priorities[:-2] = table.first_priorities(ids[:-2], ids[1:-1])

        # (cells,) each: the token, the score of the pair that starts there, and the two links.
        self.ids, self.scores = ids.ravel(), ((priorities << ROW_BITS) | rows).ravel()
        self.following = np.arange(self.width, self.width + len(self.ids))
        self.preceding = self.following - 2 * self.width

    def merge_best_pairs(self, fewest_tokens: int = 1, dropout: "Dropout | None" = None) -> bool:
        """One round. Returns whether any column had a pair to merge."""
        scores = self.scores.reshape(self.height, self.width)
        # (width,) the best score of each column
        best = dropout.best_survivors(scores, NO_PAIR) if dropout else scores.min(axis=0)
        # A column that still has a pair has lost one token in every round so far.
        can_merge = (best < NO_PAIR) & (self.lengths > fewest_tokens + self.rounds)
        if not len(columns := can_merge.nonzero()[0]):
            return False
        self.rounds += 1
        winners = best.take(columns)  # (columns that merge,) as is all that follows

        # Four tokens in a row: before, left, right, after. The left cell gets the joined token.
        left = (winners & ROW_MASK) * self.width + columns
        right = self.following.take(left)
        before, after = self.preceding.take(left), self.following.take(right)
        if by_pair := self.table.joined_by_pair:
            joined = by_pair.get(self.ids.take(left), self.ids.take(right))
        else:
            joined = self.table.joined_at(winners >> ROW_BITS)
        self.ids[left] = joined
        self.ids[right], self.scores[right] = NO_TOKEN, NO_PAIR
        self.following[left], self.preceding[after] = after, left

        # Two pairs are new: the one that ends in the joined token, and the one that starts with it.
        self._score_pairs(
            np.concatenate([before, left]), np.concatenate([joined, self.ids.take(after)])
        )
        return True

    def _score_pairs(self, cells: Indices, next_ids: Array) -> None:
        priorities = self.table.priority(self.ids.take(cells), next_ids)
        rows = self.scores.take(cells) & ROW_MASK
        self.scores[cells] = (priorities << ROW_BITS) | rows

    def words(self) -> Ragged:
        """The tokens of each column, without the empty cells."""
        ids = self.ids.reshape(self.height, self.width)
        by_column = ids.T.ravel()
        lengths = (ids != NO_TOKEN).sum(axis=0, dtype=np.uint16)
        return Ragged.from_lengths(by_column.compress(by_column != NO_TOKEN), lengths)
