"""The first stage of training: how often each distinct piece occurs."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from minigpt_input.arrays.piece_table import PieceTable, padded
from minigpt_input.arrays.ragged import Array, Indices, Ragged, with_room
from minigpt_input.text.blocks import END_OF_DOCUMENT, Block, split_into_blocks
from minigpt_input.text.pretokenizer import Pretokenizer
from minigpt_input.text.rules import SplitRules
from minigpt_input.text.unicode import BOUNDARY

_EXPECTED_PIECES = 40_000  # in a few megabytes of text; starting at this size saves regrowing


@dataclass(frozen=True, eq=False)
class PieceCounts:
    pieces: Ragged  # bytes, in order of first occurrence
    counts: Array  # (pieces,) int64


def count_pieces(
    texts: Iterable[str], rules: SplitRules, weights: Array | None = None
) -> PieceCounts:
    """Text i counts `weights[i]` times, or once. Added tokens cut the text and are not counted.

    >>> from minigpt_input.text.pretokenizer import training_rules
    >>> counted = count_pieces(["a b b<s>a"], training_rules("gpt2", ["<s>"]))
    >>> counted.pieces.tobytes(), counted.counts
    ([b'a', b' b'], array([2, 2]))
    """
    pretokenizer = Pretokenizer(rules)
    tally = Tally()
    for block in split_into_blocks(texts, pretokenizer, pretokenizer.policy("all")):
        if weights is None:
            tally.add(block.data, block.offsets, 1)
        else:
            tally.add(block.data, block.offsets, weights.take(_document_of_each_piece(block)))
            weights = weights[np.count_nonzero(block.boundaries == END_OF_DOCUMENT) :]
    return tally.result()


def _document_of_each_piece(block: Block) -> Indices:
    """(pieces,): how many of the block's documents end before each."""
    is_boundary = block.data.take(block.offsets[:-1]) == BOUNDARY
    ends_document = np.zeros(len(is_boundary), np.intp)
    ends_document[is_boundary] = block.boundaries == END_OF_DOCUMENT
    ended_before: Indices = ends_document.cumsum() - ends_document
    return ended_before


class Tally:
    """A Counter of pieces that takes many at once. Memory follows the distinct pieces."""

    def __init__(self) -> None:
        self.size = 0  # bytes in the distinct pieces
        self._table = PieceTable(expected=_EXPECTED_PIECES)
        # Blocks have a boundary between their texts. It goes in first, and the result skips it.
        self._table.add(padded(np.array([BOUNDARY], np.uint8)), np.array([0]), np.array([1]))
        self._first_index = len(self._table) + 1
        self._pieces = [Ragged.from_bytes([])]
        self._counts = np.zeros(self._first_index, np.int64)  # by index in the table

    def add(self, data: Array, offsets: Indices, counts: Array | int) -> None:
        """Count the pieces that `offsets` cut from the padded `data`."""
        indices, new = self._table.add(data, offsets[:-1], np.diff(offsets))
        if len(new):
            self._pieces.append(new)
            self.size += len(new.values)
            self._counts = with_room(self._counts, len(self._table) + 1)
        np.add.at(self._counts, indices, counts)

    def add_counts(self, counted: PieceCounts) -> None:
        self.add(padded(counted.pieces.values), counted.pieces.offsets, counted.counts)

    def result(self) -> PieceCounts:
        counts = self._counts[self._first_index : len(self._table) + 1].copy()
        return PieceCounts(Ragged.concatenate(self._pieces), counts)
