"""Gives each distinct piece of text a number, for many pieces at once.

A piece becomes a 64-bit key in one of three ways:

- Up to 8 bytes: the bytes themselves, filled up with 0xFF.
- Up to 32 bytes: a hash. The bytes are stored too and compared, so a collision is noticed.
- Longer, or after a collision: a serial number from a dict.

The first byte of a key tells the three apart, since UTF-8 uses no byte above 0xF4.
"""

from itertools import count

import numpy as np

from minigpt_input.arrays.key_table import ABSENT, KeyTable, first_occurrences
from minigpt_input.arrays.ragged import Array, Indices, Ragged, with_room

WORD, ROW = 8, 32  # bytes
PADDING = b"\xff" * ROW  # must follow the data, so that a whole row can be read at any piece
HIGHEST_BYTE = 0xF4

_HASHED, _SERIAL = np.uint64(0xFE), np.uint64(0xFD)
_HASH_FACTORS = np.array(
    [0xA0761D6478BD642F, 0xE7037ED1A0B428DB, 0x8EBC6AF09C88C6E3, 0x589965CC75374CC3], np.uint64
)
# By length: (ROW + 1, 4) words that are 0xFF from the end of a piece onwards.
_ROW_FILLERS = (0xFF * (np.arange(ROW) >= np.arange(ROW + 1)[:, None])).astype(np.uint8).view("<u8")
# For a piece that is too long for a word, the filler spoils the key, so that it matches nothing.
_WORD_FILLERS = np.append(_ROW_FILLERS[: WORD + 1, 0], np.uint64(0x00FFFFFFFFFFFFFF))
_SLICE = 1 << 17  # pieces at a time: later slices find what earlier ones added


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

    def __init__(self, expected: int = 0) -> None:
        self.table = KeyTable(expected)
        self.rows = np.zeros((1, ROW // WORD), np.uint64)  # by number: its first bytes
        self.serials: dict[bytes, int] = {}
        self._next_serial = count()

    def __len__(self) -> int:
        return self.table.size - 1

    def find(self, data: Array, starts: Indices, lengths: Indices) -> Indices:
        """The number of each piece of the padded `data`, or ABSENT. `starts` must not fall."""
        numbers = self._find_short(data, starts, lengths)
        long = (lengths > WORD).nonzero()[0]
        numbers[long], _ = self._look_up(data, starts.take(long), lengths.take(long), add=False)
        return numbers

    def add(self, data: Array, starts: Indices, lengths: Indices) -> tuple[Indices, Ragged]:
        """Like `find`, but absent pieces are added, and returned too."""
        numbers = np.empty(len(starts), np.intp)
        firsts = [numbers[:0]]
        for first in range(0, len(starts), _SLICE):
            part = slice(first, first + _SLICE)
            numbers[part] = self._find_short(data, starts[part], lengths[part])
            rest = (numbers[part] == ABSENT).nonzero()[0] + first
            numbers[rest], new = self._look_up(
                data, starts.take(rest), lengths.take(rest), add=True
            )
            firsts.append(rest.take(new))
        new = np.concatenate(firsts)
        starts = starts.take(new)
        return numbers, Ragged.from_slices(data, starts, starts + lengths.take(new))

    def _find_short(self, data: Array, starts: Indices, lengths: Indices) -> Indices:
        """The quick pass, which settles nine in ten pieces of English."""
        if not len(starts):
            return starts
        # `take` first copies all of a strided view, which still beats indexing it.
        keys = _at_every_byte(data, "<u8")[starts[0] : starts[-1] + 1].take(starts - starts[0])
        keys |= _WORD_FILLERS.take(lengths, mode="clip")
        return self.table.find(keys)

    def _look_up(
        self, data: Array, starts: Indices, lengths: Indices, *, add: bool
    ) -> tuple[Indices, Indices]:
        """The numbers of pieces of any length, and where each added piece first occurs."""
        rows = _at_every_byte(data, f"V{ROW}")[starts].view("<u8").reshape(-1, ROW // WORD)
        rows |= _ROW_FILLERS.take(lengths, axis=0, mode="clip")
        hashes = (rows @ _HASH_FACTORS) & ~np.uint64(0xFF) | _HASHED
        keys = np.where(lengths > WORD, hashes, rows[:, 0])
        unhashable = (lengths > ROW).nonzero()[0]
        while True:
            if len(unhashable):
                keys[unhashable] = self._serial_keys(data, starts[unhashable], lengths[unhashable])
            numbers = self.table.find(keys)
            new = self._number_absent(keys, numbers) if add else numbers[:0]
            # The keys are not in the table yet, so after a collision this pass leaves no trace.
            self.rows = with_room(self.rows, self.table.size + len(new))
            self.rows[self.table.size : self.table.size + len(new)] = rows.take(new, axis=0)
            # Four true bytes make one uint32, which is quicker to test than a row of four.
            is_same = (self.rows.take(numbers, axis=0) == rows).view(np.uint32)[:, 0] == 0x01010101
            if not len(unhashable := (~is_same & (numbers != ABSENT)).nonzero()[0]):
                break
        if len(new):
            self.table.add(keys.take(new))
        return numbers, new

    def _serial_keys(self, data: Array, starts: Indices, lengths: Indices) -> Array:
        text = data[starts[0] : starts[-1] + lengths.max()].tobytes()
        starts = starts - starts[0]
        pieces = map(text.__getitem__, map(slice, starts.tolist(), (starts + lengths).tolist()))
        serials = map(self.serials.setdefault, pieces, self._next_serial)
        return np.fromiter(serials, np.uint64, len(starts)) << 8 | _SERIAL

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
