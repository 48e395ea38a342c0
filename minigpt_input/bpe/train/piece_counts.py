"""The first stage of training: how often each distinct piece occurs."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np

from minigpt_input.arrays.piece_table import Pieces, PieceTable, padded
from minigpt_input.arrays.ragged import Array, Indices, Ragged, with_room
from minigpt_input.text.blocks import END_OF_DOCUMENT, TextGroup, blocks_of, group_texts
from minigpt_input.text.pretokenizer import Pretokenizer
from minigpt_input.text.read_blocks import BLOCKS_AHEAD, ReadBlock, read_blocks
from minigpt_input.text.rules import SplitRules
from minigpt_input.text.unicode import BOUNDARY
from minigpt_input.threads import Workers

_EXPECTED_PIECES = 40_000  # in a few megabytes of text; starting at this size saves regrowing
_BLOCKS_ALONE = 4  # a shorter corpus is not worth starting a thread


@dataclass(frozen=True, eq=False)
class PieceCounts:
    pieces: Ragged  # bytes, in order of first occurrence
    counts: Array  # (pieces,) int64


def count_pieces(
    texts: Iterable[str], rules: SplitRules, weights: Array | None = None, threads: int = 1
) -> PieceCounts:
    """Text i counts `weights[i]` times, or once. Added tokens cut the text and are not counted.

    >>> from minigpt_input.text.pretokenizer import training_rules
    >>> counted = count_pieces(["a b b<s>a"], training_rules("gpt2", ["<s>"]))
    >>> counted.pieces.tobytes(), counted.counts
    ([b'a', b' b'], array([2, 2]))
    """
    pretokenizer = Pretokenizer(rules)
    policy, tally = pretokenizer.policy("all"), Tally()

    def split(group: TextGroup) -> Iterable[ReadBlock]:
        return read_blocks(blocks_of(group, pretokenizer, policy))

    with Workers(threads - 1) as workers:  # they split the next blocks while this one is counted
        groups = group_texts(texts, pretokenizer, policy)
        for block in chain.from_iterable(workers.map(split, groups, BLOCKS_AHEAD, _BLOCKS_ALONE)):
            if weights is None:
                tally.add(block.pieces, 1)
            else:
                tally.add(block.pieces, weights.take(_document_of_each_piece(block)))
                # Drop the documents that have ended, so that the next block counts from 0 again.
                weights = weights[np.count_nonzero(block.boundaries == END_OF_DOCUMENT) :]
    return tally.result()


def _document_of_each_piece(block: ReadBlock) -> Indices:
    """(pieces,): how many of the block's documents end before each."""
    is_boundary = block.pieces.data.take(block.pieces.starts) == BOUNDARY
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

    def add(self, pieces: Pieces, counts: Array | int) -> None:
        indices, new = self._table.add_pieces(pieces)
        if len(new):
            self._pieces.append(pieces.copy_of(new))
            self.size += len(self._pieces[-1].values)
            self._counts = with_room(self._counts, len(self._table) + 1)
        np.add.at(self._counts, indices, counts)

    def add_counts(self, counted: PieceCounts) -> None:
        self.add(
            Pieces.between(padded(counted.pieces.values), counted.pieces.offsets), counted.counts
        )

    def result(self) -> PieceCounts:
        counts = self._counts[self._first_index : len(self._table) + 1].copy()
        return PieceCounts(Ragged.concatenate(self._pieces), counts)
