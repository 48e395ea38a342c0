"""Gives each distinct piece of text a number, for many pieces at once.

A piece becomes a 64-bit key in one of three ways:

- Up to 8 bytes: the bytes themselves, filled up with 0xFF.
- Up to 32 bytes: a hash. The bytes are stored too and compared, so a collision is noticed.
- Longer, or after a collision: a serial number from a dict.

The first byte of a key tells the three apart, since UTF-8 uses no byte above 0xF4.
"""

from itertools import count

import numpy as np

from minigpt_input.ragged import Array, Indices, Ragged, ranges, with_room
from minigpt_input.text.key_table import ABSENT, KeyTable, first_occurrences

WORD, ROW = 8, 32  # bytes
PADDING = b"\xff" * ROW  # must follow the data, so that a whole row can be read at any piece
HIGHEST_BYTE = 0xF4

_HASHED, _SERIAL = np.uint64(0xFE), np.uint64(0xFD)
_HASH_FACTORS = np.array(
    [0xA0761D6478BD642F, 0xE7037ED1A0B428DB, 0x8EBC6AF09C88C6E3, 0x589965CC75374CC3], np.uint64
)
# By length: (ROW + 1, 4) words that are 0xFF from the end of a piece onwards.
_ROW_FILLERS = (0xFF * (np.arange(ROW) >= np.arange(ROW + 1)[:, None])).astype(np.uint8).view("<u8")
_WORD_FILLERS = _ROW_FILLERS[: WORD + 1, 0].copy()


def padded(values: Array) -> Array:
    return np.concatenate([values, np.frombuffer(PADDING, np.uint8)])


def _at_every_byte(data: Array, dtype: str) -> Array:
    """A view whose element i is the several bytes that start at `data[i]`."""
    return np.ndarray(len(data) - ROW + 1, dtype, data, strides=(1,))


class PieceTable:
    """Numbers pieces from 1 upwards, in order of first occurrence.

    >>> data = padded(np.frombuffer(b"to be or to", np.uint8))
    >>> numbers, new = PieceTable().add(data, np.array([0, 3, 6, 9]), np.array([2, 2, 2, 2]))
    >>> numbers, new.tobytes()
    (array([1, 2, 3, 1]), [b'to', b'be', b'or'])
    """

    def __init__(self) -> None:
        self.table = KeyTable()
        self.rows = np.zeros((1, ROW // WORD), np.uint64)  # by number, for hashed pieces
        self.serials: dict[bytes, int] = {}
        self._next_serial = count()

    def __len__(self) -> int:
        return self.table.size - 1

    def find(self, data: Array, starts: Indices, lengths: Indices) -> Indices:
        """The number of each piece of the padded `data`, or ABSENT."""
        keys, hashed, rows = self._keys(data, starts, lengths)
        numbers = self.table.find(keys)
        found = numbers.take(hashed).nonzero()[0]
        differs = self.rows.take(numbers[hashed[found]], axis=0) != rows.take(found, axis=0)
        if differs.any():
            collided = hashed[found[differs.any(axis=1)]]
            self._use_serials(keys, collided, data, starts, lengths)
            numbers[collided] = self.table.find(keys[collided])
        return numbers

    def add(self, data: Array, starts: Indices, lengths: Indices) -> tuple[Indices, Ragged]:
        """The number of each piece of the padded `data`, and the pieces that were new."""
        keys, hashed, rows = self._keys(data, starts, lengths)
        while True:
            numbers = self.table.find(keys)
            new = self._number_absent(keys, numbers)
            # Nothing is in the table yet, so after a collision this pass leaves no trace.
            self.rows = with_room(self.rows, self.table.size + len(new))
            new_hashed = new[keys[new] & np.uint64(0xFF) == _HASHED]
            self.rows[numbers[new_hashed]] = rows.take(hashed.searchsorted(new_hashed), axis=0)
            differs = self.rows.take(numbers.take(hashed), axis=0) != rows
            if not differs.any():
                break
            collided = differs.any(axis=1)
            self._use_serials(keys, hashed[collided], data, starts, lengths)
            hashed, rows = hashed[~collided], rows[~collided]
        if len(new):
            self.table.add(keys[new])
        new_bytes = data.take(ranges(starts[new], lengths[new]))
        return numbers, Ragged.from_lengths(new_bytes, lengths[new])

    def _keys(self, data: Array, starts: Indices, lengths: Indices) -> tuple[Array, Indices, Array]:
        """A key for each piece, which pieces are hashed, and their (hashed, 4) words."""
        keys = _at_every_byte(data, "<u8").take(starts)
        keys |= _WORD_FILLERS.take(lengths, mode="clip")
        hashed = (lengths > WORD).nonzero()[0]
        is_long = lengths.take(hashed) > ROW
        if is_long.any():
            self._use_serials(keys, hashed[is_long], data, starts, lengths)
            hashed = hashed[~is_long]
        rows = _at_every_byte(data, f"V{ROW}")[starts.take(hashed)].view("<u8").reshape(-1, 4)
        rows |= _ROW_FILLERS.take(lengths.take(hashed), axis=0)
        keys[hashed] = (rows @ _HASH_FACTORS) & ~np.uint64(0xFF) | _HASHED
        return keys, hashed, rows

    def _use_serials(
        self, keys: Array, which: Indices, data: Array, starts: Indices, lengths: Indices
    ) -> None:
        text = data.tobytes()
        spans = map(slice, starts[which].tolist(), (starts[which] + lengths[which]).tolist())
        serials = map(self.serials.setdefault, map(text.__getitem__, spans), self._next_serial)
        keys[which] = np.fromiter(serials, np.uint64, len(which)) << np.uint64(8) | _SERIAL

    def _number_absent(self, keys: Array, numbers: Indices) -> Indices:
        """Fill in the numbers that absent keys will get, and return where each first occurs."""
        absent: Indices = (numbers == ABSENT).nonzero()[0]
        if not len(absent):
            return absent
        firsts = absent.take(first_occurrences(keys.take(absent)))
        new: Indices = absent[firsts == absent]
        numbers[new] = np.arange(self.table.size, self.table.size + len(new))
        numbers[absent] = numbers.take(firsts)
        return new
