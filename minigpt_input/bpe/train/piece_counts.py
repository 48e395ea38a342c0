"""The first stage of training: how often each distinct piece occurs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from minigpt_input.arrays.piece_table import PieceTable, padded
from minigpt_input.arrays.ragged import Array, Indices, Ragged, with_room
from minigpt_input.text.pretokenizer import Pretokenizer
from minigpt_input.text.rules import SplitRules
from minigpt_input.text.unicode import EDGE


@dataclass(frozen=True, eq=False)
class PieceCounts:
    pieces: Ragged  # bytes, in order of first occurrence
    counts: Array  # (pieces,) int64

    def __len__(self) -> int:
        return len(self.counts)

    @classmethod
    def combine(cls, parts: Iterable[Self]) -> "PieceCounts":
        """The counts of a corpus, from those of its parts in order."""
        tally = _Tally()
        for part in parts:
            tally.add(padded(part.pieces.values), part.pieces.offsets, part.counts)
        return tally.result()


def count_pieces(texts: Iterable[str], rules: SplitRules) -> PieceCounts:
    """Added tokens part the text and are not counted. Memory follows the distinct pieces.

    >>> from minigpt_input.text.pretokenizer import training_rules
    >>> counted = count_pieces(["a b b<s>a"], training_rules("gpt2", ["<s>"]))
    >>> counted.pieces.tobytes(), counted.counts
    ([b'a', b' b'], array([2, 2]))
    """
    pretokenizer = Pretokenizer(rules)
    tally = _Tally()
    for block in pretokenizer.blocks(texts, pretokenizer.policy("all")):
        tally.add(block.data, block.offsets, 1)
    return tally.result()


class _Tally:
    def __init__(self) -> None:
        self.table = PieceTable(expected=40_000)
        self.table.add(padded(np.array([EDGE], np.uint8)), np.array([0]), np.array([1]))
        self.first_number = len(self.table) + 1  # the edge is no piece of text
        self.pieces = [Ragged.from_bytes([])]
        self.counts = np.zeros(self.first_number, np.int64)  # by number

    def add(self, data: Array, offsets: Indices, counts: Array | int) -> None:
        numbers, new = self.table.add(data, offsets[:-1], np.diff(offsets))
        if len(new):
            self.pieces.append(new)
            self.counts = with_room(self.counts, len(self.table) + 1)
        np.add.at(self.counts, numbers, counts)

    def result(self) -> PieceCounts:
        counts = self.counts[self.first_number : len(self.table) + 1].copy()
        return PieceCounts(Ragged.concatenate(self.pieces), counts)
