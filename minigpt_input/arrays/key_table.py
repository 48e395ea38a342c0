"""A hash table that looks up whole arrays of 64-bit keys at once."""

from itertools import repeat

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, with_room

ABSENT = 0  # the index of every key that is not in the table

_SLOTS_PER_KEY = 4  # at the least; the table doubles to keep it so
_FEWEST_SLOT_BITS = 10
# Odd, and close to 2**64 divided by the golden ratio, which scatters similar keys well.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def hash_slots(keys: Array, slot_bits: int) -> Indices:
    """A slot below `2**slot_bits` for each uint64 key: the top bits of its hash."""
    slots: Indices = ((keys * _MULTIPLIER) >> (64 - slot_bits)).view(np.intp)
    return slots


class KeyTable:
    """Gives uint64 keys an index, from 1 upwards, in the order in which they are added.

    A key's hash is the key times an odd number, which loses nothing. The top bits of the hash
    choose a slot, and the other bits are the *check*. A slot holds one key, as one 64-bit *entry*:

        | check | crowded (1 bit) | index |

    Slot and check together are the whole hash, so one gather both compares the key and fetches its
    index. The last two fields have as many bits as choose a slot, and an empty slot is 0.

    A key that finds its slot taken goes to a dict, and marks the slot as crowded. The table is so
    empty that few do.

    >>> table = KeyTable()
    >>> table.add(np.array([70, 30], np.uint64))
    >>> table.find(np.array([30, 5, 70], np.uint64))
    array([2, 0, 1])
    """

    def __init__(self, expected: int = 0) -> None:
        self.size = 0
        self.keys = np.zeros(0, np.uint64)  # in order, with room to grow
        self._clear_slots(expected)

    def find(self, keys: Array) -> Indices:
        """The index of each key, or ABSENT."""
        entries = self._compared_entries(keys)
        holds_key = entries < self.lowest_check_bit
        is_crowded = (entries & self.crowded_bit) != 0
        indices = self._indices_in(entries)
        indices *= holds_key  # ABSENT where it does not

        if len(in_doubt := (is_crowded & ~holds_key).nonzero()[0]):
            in_dict = map(self.overflow.get, keys.take(in_doubt).tolist(), repeat(ABSENT))
            indices[in_doubt] = np.fromiter(in_dict, np.intp, len(in_doubt))
        return indices

    def find_or_add(self, keys: Array) -> tuple[Indices, Indices]:
        """The index of each key, and where in `keys` each new one first occurs.

        >>> KeyTable().find_or_add(np.array([70, 70, 30, 70], np.uint64))
        (array([1, 1, 2, 1]), array([0, 2]))
        """
        indices, new = self.indices_if_added(keys)
        self.add(keys.take(new))
        return indices, new

    def indices_if_added(self, keys: Array) -> tuple[Indices, Indices]:
        """What `find_or_add` would give. The table stays as it is."""
        # In text nearly every key is in its slot, so only the few others get the whole search.
        entries = self._compared_entries(keys)
        missed = ((entries >= self.lowest_check_bit) | (entries == 0)).nonzero()[0]
        indices = self._indices_in(entries)
        indices[missed] = found = self.find(keys.take(missed))

        # All of these are places in `keys`. A new key may stand at several, and its first counts.
        absent: Indices = missed.compress(found == ABSENT)
        if not len(absent):
            return indices, absent
        firsts = absent.take(first_occurrences(keys.take(absent)))
        new = absent.compress(firsts == absent)
        indices[new] = np.arange(self.size + 1, self.size + 1 + len(new))
        indices[absent] = indices.take(firsts)
        return indices, new

    def add(self, keys: Array) -> None:
        """Append keys that are new and distinct."""
        old_size, self.size = self.size, self.size + len(keys)
        self.keys = with_room(self.keys, self.size)
        self.keys[old_size : self.size] = keys
        if len(self.slots) >= _SLOTS_PER_KEY * self.size:
            self._place(keys, first_index=old_size + 1)
        else:
            self._clear_slots(self.size)
            self._place(self.keys[: self.size], first_index=1)

    def _clear_slots(self, expected: int) -> None:
        self.slot_bits = max(_FEWEST_SLOT_BITS, (_SLOTS_PER_KEY * expected).bit_length())
        self.slots = np.zeros(1 << self.slot_bits, np.uint64)
        self.lowest_check_bit = 1 << self.slot_bits
        self.crowded_bit = self.lowest_check_bit >> 1
        self.overflow: dict[int, int] = {}

    def _slots_and_checks(self, keys: Array) -> tuple[Indices, Array]:
        hashes = keys * _MULTIPLIER
        slots: Indices = (hashes >> (64 - self.slot_bits)).view(np.intp)
        hashes <<= self.slot_bits
        return slots, hashes

    def _compared_entries(self, keys: Array) -> Array:
        """The entry in each key's slot, XOR the key's check. Equal checks cancel out to 0."""
        slots, compared = self._slots_and_checks(keys)
        compared ^= self.slots.take(slots, mode="wrap")  # no slot wraps; this mode is the quickest
        return compared

    def _indices_in(self, entries: Array) -> Indices:
        """This overwrites `entries`, to save making another array."""
        entries &= self.crowded_bit - 1
        return entries.view(np.intp)

    def _place(self, keys: Array, first_index: int) -> None:
        indices = np.arange(first_index, first_index + len(keys), dtype=np.uint64)
        slots, entries = self._slots_and_checks(keys)
        entries |= indices
        # Of keys that want the same free slot, any may get it: reading back tells which did. As a
        # rule the last write wins, so going backwards favours the earlier and commoner key.
        free = (self.slots.take(slots) == 0).nonzero()[0][::-1]
        self.slots[slots.take(free)] = entries.take(free)
        left_out = (self.slots.take(slots) != entries).nonzero()[0]
        self.slots[slots[left_out]] |= self.crowded_bit
        self.overflow.update(zip(keys[left_out].tolist(), indices[left_out].tolist(), strict=True))


def first_occurrences(keys: Array) -> Indices:
    """For each uint64 key, the position at which that key first occurs.

    >>> first_occurrences(np.array([7, 3, 7, 7, 3], np.uint64))
    array([0, 1, 0, 0, 1])
    """
    # Each slot of a scratch table gets the first position that wants it, which is as a rule
    # that of the same key. The others go through a dict.
    slot_bits = (_SLOTS_PER_KEY * len(keys) + 1).bit_length()
    slots, positions = hash_slots(keys, slot_bits), np.arange(len(keys), dtype=np.int32)
    first_in_slot = np.empty(1 << slot_bits, np.int32)
    first_in_slot[slots] = len(keys)
    np.minimum.at(first_in_slot, slots, positions)
    firsts = first_in_slot.take(slots).astype(np.intp)
    others = (keys.take(firsts) != keys).nonzero()[0]
    first_of: dict[int, int] = {}
    firsts[others] = [
        *map(first_of.setdefault, keys.take(others).tolist(), others.tolist(), strict=True)
    ]
    return firsts
