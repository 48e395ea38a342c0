"""Gives each distinct piece of text an index, for many pieces at once.

A piece becomes a 64-bit key that no other piece has, and a `KeyTable` does the rest.

- Nine in ten English pieces have at most 8 bytes. Their key is those bytes, read as one integer.
- Up to 32 bytes, the key is a hash. The piece is then compared with the one that first had it.
- Longer pieces, and those whose hash belongs to another, get a *serial* from a dict: a count that
  tells them apart.

    piece              key, the lowest byte first
    " the"             20 74 68 65 FF FF FF FF
    " international"   FE, and seven bytes of the hash
    "-" * 80           FD 01 00 00 00 00 00 00     serial 1

UTF-8 holds none of the bytes FD, FE and FF, so keys of different kinds are never equal.
"""

from collections.abc import Iterator
from itertools import count, repeat
from typing import Self

import numpy as np

from minigpt_input.arrays.key_table import ABSENT, KeyTable
from minigpt_input.arrays.ragged import Array, Indices, Ragged, with_room

HIGHEST_BYTE = 0xF4  # in UTF-8
KEY_BYTES = 8
ROW_BYTES = 32  # a piece up to this long is compared as a row of four integers
PADDING = b"\xff" * ROW_BYTES  # must follow the data, so that a row can be read at any piece

_HASH_TAG, _SERIAL_TAG = 0xFE, 0xFD
_ALL_BUT_TAG = ~np.uint64(0xFF)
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

    Piece i is `data[starts[i] : ends[i]]`, and `data` ends in PADDING.
    """

    def __init__(self, data: Array, starts: Indices, ends: Indices) -> None:
        self.data, self.starts, self.ends = data, starts, ends
        lengths = ends - starts
        self.keys = short_keys(data, starts, lengths)
        long = (lengths > KEY_BYTES).nonzero()[0]
        fits_row = lengths.take(long) <= ROW_BYTES
        self.too_long = long.compress(~fits_row)  # only a table can give these their keys
        self.hashed = long.compress(fits_row) if len(self.too_long) else long

        # (hashed pieces, 4). A piece's *row* is its bytes, filled up to 32 with 0xFF.
        # This is a view, not a copy, whose item i is data[i : i + 32].
        row_at_every_byte = np.ndarray(
            len(data) - ROW_BYTES + 1, f"V{ROW_BYTES}", data, strides=(1,)
        )
        self.rows = row_at_every_byte[starts.take(self.hashed)].view("<u8").reshape(-1, 4)
        self.rows |= _FILLERS.take(lengths.take(self.hashed), axis=0)
        self.keys[self.hashed] = ((self.rows @ _HASH_FACTORS) & _ALL_BUT_TAG) | _HASH_TAG

    @classmethod
    def between(cls, data: Array, offsets: Indices) -> Self:
        return cls(data, offsets[:-1], offsets[1:])

    def copy_of(self, chosen: Indices) -> Ragged:
        return Ragged.from_slices(self.data, self.starts.take(chosen), self.ends.take(chosen))


class PieceTable:
    """Pieces get indices from 1 upwards, in order of first occurrence.

    >>> data = padded(np.frombuffer(b"to be or to", np.uint8))
    >>> PieceTable().add(data, np.array([0, 3, 6, 9]), np.array([2, 2, 2, 2]))
    (array([1, 2, 3, 1]), array([0, 1, 2]))
    """

    def __init__(self, expected: int = 0) -> None:
        self.table = KeyTable(expected)
        self.rows = np.zeros((expected + 1, 4), np.uint64)  # by index, for the hashed pieces
        self.serials: dict[bytes, int] = {}
        self._unused_serials = count(ABSENT + 1)

    def __len__(self) -> int:
        return self.table.size

    def find(self, data: Array, starts: Indices, lengths: Indices) -> Indices:
        """The index of each piece, or ABSENT. It changes nothing, so threads may share it."""
        pieces = Pieces(data, starts, starts + lengths)
        indices = self.table.find(pieces.keys)
        strangers = self._strangers(pieces, indices)
        in_dict = np.append(pieces.too_long, strangers.compress(indices.take(strangers) != ABSENT))
        if len(in_dict):
            serials = map(self.serials.get, pieces.copy_of(in_dict).tobytes(), repeat(ABSENT))
            indices[in_dict] = self.table.find(_serial_keys(serials))
        return indices

    def add(self, data: Array, starts: Indices, lengths: Indices) -> tuple[Indices, Indices]:
        """Like `find`, but absent pieces are added. Also gives where each of those first occurs."""
        return self.add_pieces(Pieces(data, starts, starts + lengths))

    def add_pieces(self, pieces: Pieces) -> tuple[Indices, Indices]:
        self._give_serials(pieces, pieces.too_long)
        indices, new = self._try_keys(pieces)
        if len(strangers := self._strangers(pieces, indices)):  # hashes seldom collide
            self._give_serials(pieces, strangers)
            indices, new = self._try_keys(pieces)
        self.table.add(pieces.keys.take(new))
        return indices, new

    def _try_keys(self, pieces: Pieces) -> tuple[Indices, Indices]:
        """The indices, and the places of the new pieces, whose rows are stored meanwhile."""
        indices, new = self.table.indices_if_added(pieces.keys)
        if len(new):
            is_new = np.zeros(len(indices), np.bool_)
            is_new[new] = True
            new_rows = is_new.take(pieces.hashed).nonzero()[0]
            self.rows = with_room(self.rows, len(self) + len(new) + 1)
            self.rows[indices.take(pieces.hashed.take(new_rows))] = pieces.rows.take(new_rows, 0)
        return indices, new

    def _strangers(self, pieces: Pieces, indices: Indices) -> Indices:
        """The places of the hashed pieces that differ from the piece whose index they got."""
        stored = self.rows.take(indices.take(pieces.hashed), axis=0)
        # Four booleans make one uint32, which is quicker to test than `any` along a row.
        return pieces.hashed.compress((stored != pieces.rows).view(np.uint32)[:, 0] != 0)

    def _give_serials(self, pieces: Pieces, chosen: Indices) -> None:
        if len(chosen):  # a known piece uses up a serial too, but they only have to differ
            texts = pieces.copy_of(chosen).tobytes()
            serials = map(self.serials.setdefault, texts, self._unused_serials, strict=False)
            pieces.keys[chosen] = _serial_keys(serials)


def _serial_keys(serials: Iterator[int]) -> Array:
    return (np.fromiter(serials, np.uint64) << 8) | _SERIAL_TAG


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
    low: Array = aligned.take(places, mode="wrap")
    high = aligned[1:].take(places, mode="wrap")
    # Each new array would push others out of the processor's cache, so `places` is used again.
    bits = np.bitwise_and(starts, 7, out=places).view(np.uint64)  # starts % 8
    bits <<= 3
    low >>= bits
    high <<= np.subtract(64, bits, out=bits)
    low |= high
    return low
