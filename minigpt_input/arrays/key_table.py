"""A hash table that looks up whole arrays of 64-bit keys at once."""

from itertools import repeat

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, with_room

ABSENT = 0  # the number of every key that is not in the table

SPARSENESS = 6  # slots for each key, at the least, when the table has just grown
# Odd, and close to 2**64 divided by the golden ratio, which scatters similar keys well.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def _hashed(keys: Array, bits: int) -> tuple[Indices, Array]:
    """The top `bits` of each key's hash, and the rest moved up into their place.

    Multiplying by an odd number loses nothing, so the two together stand for the whole key.
    """
    rests = keys * _MULTIPLIER
    slots: Indices = (rests >> 64 - bits).view(np.intp)
    rests <<= bits
    return slots, rests


class KeyTable:
    """Numbers uint64 keys from 1 upwards, in the order in which they are added.

    A slot is one word: the rest of its key's hash, a flag and the key's number. So one gather
    both compares the whole key and fetches its number. There is no probing, which would take a
    pass for each step. Instead the table is kept so empty that few keys find their slot taken.
    Those go to a dict, and flag the slot. They are the later keys, and so in text the rarer.

    >>> table = KeyTable()
    >>> table.add(np.array([70, 30], np.uint64))
    >>> table.find(np.array([30, 5, 70], np.uint64))
    array([2, 0, 1])
    """

    def __init__(self, expected: int = 0) -> None:
        self.size = 1  # the next number
        self.keys = np.zeros(1, np.uint64)  # by number
        self._make_slots(expected)

    def _make_slots(self, keys: int) -> None:
        self.bits = max(10, (SPARSENESS * keys).bit_length())
        self.slots = np.zeros(1 << self.bits, np.uint64)
        self.crowded = 1 << self.bits - 1  # the flag; numbers stay below it
        self.overflow: dict[int, int] = {}

    def find(self, keys: Array) -> Indices:
        """The number of each key."""
        slots, found = _hashed(keys, self.bits)
        found ^= self.slots.take(slots)  # for the key that owns the slot, the hash cancels out
        owns_slot = found < 2 * self.crowded
        found &= 2 * self.crowded - 1
        others = ((found >= self.crowded) > owns_slot).nonzero()[0]
        found &= self.crowded - 1
        found *= owns_slot
        numbers: Indices = found.view(np.intp)
        if len(others):
            in_dict = map(self.overflow.get, keys.take(others).tolist(), repeat(ABSENT))
            numbers[others] = np.fromiter(in_dict, np.intp, len(others))
        return numbers

    def add(self, keys: Array) -> None:
        """Append keys that are new and distinct."""
        first, self.size = self.size, self.size + len(keys)
        self.keys = with_room(self.keys, self.size)
        self.keys[first : self.size] = keys
        if 4 * self.size > len(self.slots):
            self._make_slots(self.size)
            first = 1
        keys, numbers = self.keys[first : self.size], np.arange(first, self.size, dtype=np.uint64)
        slots, entries = _hashed(keys, self.bits)
        entries |= numbers
        free = self.slots.take(slots) == 0 if first > 1 else slice(None)  # new slots need no look
        # Backwards, so that the first key to want a slot writes last.
        self.slots[slots[free][::-1]] = entries[free][::-1]
        losers = (self.slots.take(slots) != entries).nonzero()[0]
        self.slots[slots[losers]] |= self.crowded
        self.overflow.update(zip(keys[losers].tolist(), numbers[losers].tolist(), strict=True))


def first_occurrences(keys: Array) -> Indices:
    """For each uint64 key, the index at which that key first occurs.

    >>> first_occurrences(np.array([7, 3, 7, 7, 3], np.uint64))
    array([0, 1, 0, 0, 1])
    """
    bits = (4 * len(keys) + 1).bit_length()
    slots, _ = _hashed(keys, bits)
    earliest = np.full(1 << bits, len(keys), np.int32)
    np.minimum.at(earliest, slots, np.arange(len(keys), dtype=np.int32))
    firsts = earliest.take(slots).astype(np.intp)
    # Sorting is slower, so it is kept for the few keys that share a slot with an earlier one.
    others = (keys.take(firsts) != keys).nonzero()[0]
    if len(others):
        _, first, which = np.unique(keys[others], return_index=True, return_inverse=True)
        firsts[others] = others[first[which]]
    return firsts
