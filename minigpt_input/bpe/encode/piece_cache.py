"""The IDs of the pieces met so far, so that each distinct piece is merged only once."""

import numpy as np

from minigpt_input.arrays.piece_table import Pieces, PieceTable, padded
from minigpt_input.arrays.ragged import Array, Indices, Ragged, RowFunction, with_room
from minigpt_input.text.unicode import BOUNDARY

BOUNDARY_ID = -1  # what the boundary between two texts is encoded as

# A cache that has taken in more than this is dropped, which bounds its memory.
MAX_PIECES = 1 << 19
MAX_BYTES = 1 << 23
_EXPECTED_PIECES = 70_000  # in ten megabytes of text; starting at this size saves regrowing


class PieceCache:
    """Only one thread may use a cache at a time, and none after an exception.

    >>> cache = PieceCache()
    >>> data = padded(np.frombuffer(b"abcab", np.uint8))
    >>> cache.look_up(Pieces.between(data, np.array([0, 2, 3, 5])))
    array([2, 3, 2])
    >>> cache.ids_by_index(encode=lambda pieces: pieces).take(np.array([2, 3, 2])).tolist()
    [[97, 98], [99], [97, 98]]
    """

    def __init__(self) -> None:
        # No piece has index 0, and the boundary has index 1.
        self.table = PieceTable(_EXPECTED_PIECES)
        self.table.add(padded(np.array([BOUNDARY], np.uint8)), np.array([0]), np.array([1]))
        # Piece n has the IDs ids[offsets[n] : offsets[n + 1]]. Both arrays have room to grow.
        self.ids: Array = np.array([BOUNDARY_ID], np.int32)
        self.offsets = np.array([0, 0, 1])
        self.waiting: list[Ragged] = []  # new pieces, which have an index but no IDs yet
        self.bytes_waiting = 0
        self.bytes_taken = 0  # of the pieces that have their IDs

    @property
    def is_full(self) -> bool:
        return len(self.table) > MAX_PIECES or self.bytes_taken > MAX_BYTES

    def look_up(self, pieces: Pieces) -> Indices:
        """The index of each piece. New ones wait, since merging gains from having many at once."""
        indices, new = self.table.add_pieces(pieces)
        if len(new):
            self.waiting.append(pieces.copy_of(new))
            self.bytes_waiting += len(self.waiting[-1].values)
        return indices

    def ids_by_index(self, encode: RowFunction) -> Ragged:
        """The IDs of all pieces so far. Later use of the cache leaves these rows as they are."""
        if self.waiting:
            self._append(encode(Ragged.concatenate(self.waiting)))
            self.bytes_taken += self.bytes_waiting
            self.waiting, self.bytes_waiting = [], 0
        return Ragged(self.ids, self.offsets)

    def _append(self, rows: Ragged) -> None:
        """Store the IDs of the waiting pieces, which have the last indices of the table."""
        end_row = len(self.table) + 1
        first_row = end_row - len(rows)
        start = int(self.offsets[first_row])
        self.ids = with_room(self.ids, start + len(rows.values))
        self.ids[start : start + len(rows.values)] = rows.values
        self.offsets = with_room(self.offsets, end_row + 1)
        self.offsets[first_row : end_row + 1] = start + rows.offsets
