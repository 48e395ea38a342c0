"""A hash table that looks up whole arrays of 64-bit keys at once."""

from itertools import repeat

import numpy as np

from minigpt_input.ragged import Array, Indices, with_room

ABSENT = 0  # the number of every key that is not in the table

# Odd, and close to 2**64 divided by the golden ratio, which scatters similar keys well.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def _slots_of(keys: Array, bits: int) -> Indices:
    products = keys * _MULTIPLIER
    products >>= np.uint64(64 - bits)
    slots: Indices = products.view(np.intp)
    return slots


class KeyTable:
    """Numbers uint64 keys from 1 upwards, in the order in which they are added.

    A key has one slot, and there is no probing, which would take a pass for each step. The table
    is kept so empty that few keys find their slot taken. Those go to a dict. They are the later
    ones, and in text the later keys are the rarer.

    >>> table = KeyTable()
    >>> table.add(np.array([70, 30], np.uint64))
    >>> table.find(np.array([30, 5, 70], np.uint64))
    array([2, 0, 1])
    """

    def __init__(self) -> None:
        self.size = 1  # the next number
        self.keys = np.zeros(1, np.uint64)  # by number
        self._make_slots(10)

    def _make_slots(self, bits: int) -> None:
        self.bits = bits
        self.numbers = np.zeros(1 << bits, np.int32)  # by slot
        self.crowded = np.zeros(1 << bits, np.bool_)  # by slot: some key in `overflow` wanted it
        self.overflow: dict[int, int] = {}

    def find(self, keys: Array) -> Indices:
        """The number of each key."""
        slots = _slots_of(keys, self.bits)
        numbers = self.numbers.take(slots).astype(np.intp)
        others = (self.keys.take(numbers) != keys).nonzero()[0]
        numbers[others] = ABSENT
        others = others[self.crowded.take(slots.take(others))]
        if len(others):
            found = map(self.overflow.get, keys.take(others).tolist(), repeat(ABSENT))
            numbers[others] = np.fromiter(found, np.intp, len(others))
        return numbers

    def add(self, keys: Array) -> None:
        """Append keys that are new and distinct."""
        first, self.size = self.size, self.size + len(keys)
        self.keys = with_room(self.keys, self.size)
        self.keys[first : self.size] = keys
        if 4 * self.size > len(self.numbers):
            self._make_slots((8 * self.size).bit_length())
            first = 1
        # Backwards, so that the first key to want a slot writes last.
        numbers = np.arange(first, self.size, dtype=np.int32)[::-1]
        keys = self.keys[first : self.size][::-1]
        slots = _slots_of(keys, self.bits)
        owners = self.numbers.take(slots)
        self.numbers[slots] = np.where(owners == ABSENT, numbers, owners)
        losers = (self.numbers.take(slots) != numbers).nonzero()[0]
        self.crowded[slots[losers]] = True
        self.overflow.update(zip(keys[losers].tolist(), numbers[losers].tolist(), strict=True))


def first_occurrences(keys: Array) -> Indices:
    """For each uint64 key, the index at which that key first occurs.

    >>> first_occurrences(np.array([7, 3, 7, 7, 3], np.uint64))
    array([0, 1, 0, 0, 1])
    """
    bits = (4 * len(keys) + 1).bit_length()
    slots = _slots_of(keys, bits)
    earliest = np.full(1 << bits, len(keys), np.int32)
    np.minimum.at(earliest, slots, np.arange(len(keys), dtype=np.int32))
    firsts = earliest.take(slots).astype(np.intp)
    # Sorting is slower, so it is kept for the few keys that share a slot with an earlier one.
    others = (keys.take(firsts) != keys).nonzero()[0]
    if len(others):
        _, first, which = np.unique(keys[others], return_index=True, return_inverse=True)
        firsts[others] = others[first[which]]
    return firsts
