"""Gives each distinct piece of text an index, for many pieces at once.

A piece becomes a 64-bit key that no other piece has, and a `KeyTable` does the rest.

- Nine in ten English pieces have at most 8 bytes. Their key is those bytes, read as one integer.
- A longer piece first gets a *serial*: a count that tells it from the other long pieces. Up to 32
  bytes, a hash finds the serial, and the bytes are then compared. Longer pieces, and those whose
  hash belongs to another, get theirs from a dict.

    piece              key, the lowest byte first
    " the"             20 74 68 65 FF FF FF FF
    " international"   FE 01 00 00 00 00 00 00     serial 1, by hash
    "-" * 80           FD 01 00 00 00 00 00 00     serial 1, by dict

UTF-8 holds none of the bytes FD, FE and FF, so keys of different kinds are never equal.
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
# Any large odd numbers would do, since a collision costs only time.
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

        # The rest goes by long piece. Its *row* is its first 32 bytes, filled up with 0xFF.
        starts, lengths = starts.take(self.long), lengths.take(self.long)
        # A view, not a copy, whose item i is data[i : i + 32].
        row_at_every_byte = np.ndarray(
            len(data) - ROW_BYTES + 1, f"V{ROW_BYTES}", data, strides=(1,)
        )
        self.rows = row_at_every_byte[starts].view("<u8").reshape(-1, 4)
        self.rows |= _FILLERS.take(lengths, axis=0, mode="clip")
        self.exceeds_row = lengths > ROW_BYTES
        self.hashes = self.rows @ _HASH_FACTORS
        self.hashes *= ~self.exceeds_row  # those go to the dict, so they share the hash 0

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
        """Fill in the keys of the long pieces. Unless `add`, a new one's serial is ABSENT."""
        if len(pieces.long):
            serials, needs_dict = self.by_row.serials(pieces, add)
            pieces.keys[pieces.long] = (serials << 8) | _ROW_TAG
            if len(others := pieces.long[needs_dict]):
                serials = self.by_dict.serials(pieces.copy_of(others).tobytes(), add)
                pieces.keys[others] = (serials << 8) | _DICT_TAG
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
    places = starts >> 3  # starts // 8
    skipped_bits = ((starts & 7) << 3).view(np.uint64)  # starts % 8 * 8
    low, high = aligned.take(places), aligned[1:].take(places)
    low >>= skipped_bits
    high <<= 64 - skipped_bits
    low |= high
    return low


class _SerialsByRow:
    """Serials for pieces of up to ROW_BYTES: found by a hash, and then compared."""

    def __init__(self, expected: int) -> None:
        self.hashes = KeyTable(expected)
        self.rows = np.zeros((1, 4), np.uint64)  # by serial: the first piece with that hash

    def serials(self, pieces: Pieces, add: bool) -> tuple[Indices, Mask]:
        """By long piece: its serial, and whether that is no use, as it is too long or collides."""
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
    """Serials for any pieces, at the speed of Python."""

    def __init__(self) -> None:
        self.known: dict[bytes, int] = {}
        self.unused = count(ABSENT + 1)

    def serials(self, pieces: list[bytes], add: bool) -> Indices:
        if add:  # a known piece uses up a serial too, but they only have to differ
            serials = map(self.known.setdefault, pieces, self.unused)
        else:
            serials = map(self.known.get, pieces, repeat(ABSENT))
        return np.fromiter(serials, np.intp, len(pieces))
