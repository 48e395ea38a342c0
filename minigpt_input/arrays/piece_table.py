"""Gives each distinct piece of text an index, for many pieces at once.

A piece becomes a 64-bit key that no other piece has, and a `KeyTable` does the rest.

- Nine in ten English pieces have at most 8 bytes. Their key is those bytes, read as one integer.
- A longer piece first gets a serial number, and its key is that number behind a tag.

Keys are filled up with the byte 0xFF, and tagged with 0xFE or 0xFD. UTF-8 holds none of these.
"""

from itertools import count, repeat
from typing import Self

import numpy as np

from minigpt_input.arrays.key_table import ABSENT, KeyTable
from minigpt_input.arrays.ragged import Array, Indices, Mask, Ragged, with_room

HIGHEST_BYTE = 0xF4  # in UTF-8
KEY_BYTES = 8
ROW_BYTES = 32  # a piece up to this long is compared as a row of four integers
PADDING = b"\xff" * ROW_BYTES  # must follow the data, so that a row can be read at any piece

_ROW_TAG, _DICT_TAG = 0xFE, 0xFD
_HASH_FACTORS = np.array(
    [0xA0761D6478BD642F, 0xE7037ED1A0B428DB, 0x8EBC6AF09C88C6E3, 0x589965CC75374CC3], np.uint64
)
# By a piece's length: (ROW_BYTES + 1, 4) integers whose bytes are 0xFF from its end onwards.
_IS_PAST_END = np.arange(ROW_BYTES) >= np.arange(ROW_BYTES + 1)[:, None]
_FILLERS = (0xFF * _IS_PAST_END).astype(np.uint8).view("<u8")


def padded(values: Array) -> Array:
    return np.concatenate([values, np.frombuffer(PADDING, np.uint8)])


class Pieces:
    """Pieces read as integers, which needs no table.

    Piece i is `data[starts[i] : starts[i] + lengths[i]]`, and `data` ends in PADDING.
    """

    def __init__(self, data: Array, starts: Indices, lengths: Indices) -> None:
        self.data, self.starts, self.lengths = data, starts, lengths
        self.keys = short_keys(data, starts, lengths)  # a table replaces those of the long pieces
        self.long = (lengths > KEY_BYTES).nonzero()[0]

        # By long piece.
        starts, lengths = starts.take(self.long), lengths.take(self.long)
        row_at_every_byte = np.ndarray(
            len(data) - ROW_BYTES + 1, f"V{ROW_BYTES}", data, strides=(1,)
        )
        self.rows = row_at_every_byte[starts].view("<u8").reshape(-1, 4)
        self.rows |= _FILLERS.take(lengths, axis=0, mode="clip")
        self.exceeds_row = lengths > ROW_BYTES
        self.hashes = self.rows @ _HASH_FACTORS
        self.hashes *= ~self.exceeds_row  # so that all of those take up one entry

    @classmethod
    def between(cls, data: Array, offsets: Indices) -> Self:
        return cls(data, offsets[:-1], offsets[1:] - offsets[:-1])

    def copy_of(self, chosen: Indices) -> Ragged:
        starts = self.starts.take(chosen)
        return Ragged.from_slices(self.data, starts, starts + self.lengths.take(chosen))


class PieceTable:
    """Pieces get indices from 1 upwards, in order of first occurrence.

    >>> data = padded(np.frombuffer(b"to be or to", np.uint8))
    >>> indices, new = PieceTable().add(data, np.array([0, 3, 6, 9]), np.array([2, 2, 2, 2]))
    >>> indices, new.tobytes()
    (array([1, 2, 3, 1]), [b'to', b'be', b'or'])
    """

    def __init__(self, expected: int = 0) -> None:
        self.table = KeyTable(expected)
        self.by_row = _SerialsByRow(expected // 2)
        self.by_dict = _SerialsByDict()

    def __len__(self) -> int:
        return self.table.size

    def find(self, data: Array, starts: Indices, lengths: Indices) -> Indices:
        """The index of each piece, or ABSENT. It changes nothing, so threads may share it."""
        return self.table.find(self._keys(Pieces(data, starts, lengths), add=False))

    def add(self, data: Array, starts: Indices, lengths: Indices) -> tuple[Indices, Ragged]:
        """Like `find`, but absent pieces are added, and returned too."""
        return self.add_pieces(Pieces(data, starts, lengths))

    def add_pieces(self, pieces: Pieces) -> tuple[Indices, Ragged]:
        indices, new = self.table.find_or_add(self._keys(pieces, add=True))
        return indices, pieces.copy_of(new)

    def _keys(self, pieces: Pieces, add: bool) -> Array:
        if len(pieces.long):
            serials, is_unsure = self.by_row.serials(pieces, add)
            pieces.keys[pieces.long] = serials << 8 | _ROW_TAG
            if len(unsure := pieces.long[is_unsure]):
                serials = self.by_dict.serials(pieces.copy_of(unsure).tobytes(), add)
                pieces.keys[unsure] = serials << 8 | _DICT_TAG
        return pieces.keys


def short_keys(data: Array, starts: Indices, lengths: Indices) -> Array:
    """The first 8 bytes of each piece as a uint64, the first byte lowest, filled up with 0xFF.

    >>> data = padded(np.frombuffer(b"ABC", np.uint8))
    >>> [hex(key) for key in short_keys(data, np.array([0, 2]), np.array([2, 1]))]
    ['0xffffffffffff4241', '0xffffffffffffff43']
    """
    keys = eight_bytes_at(data, starts)
    keys |= _FILLERS[:, 0].take(lengths, mode="clip")
    return keys


def eight_bytes_at(data: Array, starts: Indices) -> Array:
    """NumPy gathers quickly only at multiples of eight, so two such integers are shifted together.

    >>> eight_bytes_at(np.frombuffer(b"the quick brown fox.", np.uint8), np.array([4])).tobytes()
    b'quick br'
    """
    aligned = data[: len(data) // 8 * 8].view("<u8")
    places, bits = starts >> 3, (starts << 3 & 63).view(np.uint64)
    low, high = aligned.take(places), aligned[1:].take(places)
    low >>= bits
    high <<= 64 - bits
    low |= high
    return low


class _SerialsByRow:
    """Serial numbers for pieces of up to ROW_BYTES: found by a hash, and then compared."""

    def __init__(self, expected: int) -> None:
        self.hashes = KeyTable(expected)
        self.rows = np.zeros((1, 4), np.uint64)  # by serial number: the first piece with that hash

    def serials(self, pieces: Pieces, add: bool) -> tuple[Indices, Mask]:
        """By long piece: its number, and whether that is no use, for its length or a collision."""
        if add:
            serials, new = self.hashes.find_or_add(pieces.hashes)
            self.rows = with_room(self.rows, self.hashes.size + 1)
            self.rows[serials.take(new)] = pieces.rows.take(new, axis=0)
        else:
            serials = self.hashes.find(pieces.hashes)
        # Four booleans make one uint32, which is quicker to test than `any` along a row.
        differs = (self.rows.take(serials, axis=0) != pieces.rows).view(np.uint32)[:, 0] != 0
        return serials, pieces.exceeds_row | (differs & (serials != ABSENT))


class _SerialsByDict:
    """Serial numbers for any pieces, at the speed of Python."""

    def __init__(self) -> None:
        self.known: dict[bytes, int] = {}
        self.unused = count(ABSENT + 1)

    def serials(self, pieces: list[bytes], add: bool) -> Indices:
        if add:
            serials = map(self.known.setdefault, pieces, self.unused)
        else:
            serials = map(self.known.get, pieces, repeat(ABSENT))
        return np.fromiter(serials, np.intp, len(pieces))
