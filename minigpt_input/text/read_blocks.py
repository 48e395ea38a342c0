"""Blocks made ready for a `PieceTable`. Other threads can do this, since it needs no table."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from minigpt_input.arrays.piece_table import Pieces
from minigpt_input.arrays.ragged import Indices
from minigpt_input.text.blocks import Block

BLOCKS_AHEAD = 4  # that other threads get ready


class ReadBlock(NamedTuple):
    """A block whose pieces have been read as integers: their keys, rows and hashes."""

    pieces: Pieces
    boundaries: Indices


def read_blocks(blocks: Iterator[Block]) -> Iterable[ReadBlock]:
    """The first is read now. Only a giant text has more, and those wait, to save memory."""
    read = (
        ReadBlock(Pieces.between(block.data, block.offsets), block.boundaries) for block in blocks
    )
    return chain([next(read)], read)
