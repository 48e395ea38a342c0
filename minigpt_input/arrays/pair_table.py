"""A fixed table from pairs of integers to integers, asked about whole arrays of pairs at once."""

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices

BITS = 23  # of a value, and of either number of a pair
NO_VALUE = (1 << BITS) - 1  # higher than every value

_SLOTS_PER_PAIR = 1.1  # at the least, in each half; below 1, the pairs would not fit
_FEWEST_SLOT_BITS = 10
_MOST_ROUNDS = 200  # real vocabularies need about 30
_MOST_ATTEMPTS = 12
_SCATTERING = 0x9E3779B97F4A7C15  # an odd number, whose powers are the multipliers
_NOBODY = -1


class PairTable:
    """Cuckoo hashing: each pair has one slot in either half of the table, and lives in one of them.

    So two gathers answer every question, and no pair needs a search of its own.

    As in a `KeyTable`, a hash loses nothing: its top bits choose the slot, and the rest are the
    *check*. A slot holds `check | value`. XOR with the check of the pair that is asked for leaves
    just the value if it is the same pair, and otherwise a number above NO_VALUE.

    >>> table = PairTable(left=np.array([5, 6]), right=np.array([7, 7]), values=np.array([10, 20]))
    >>> table.get(np.array([6, 7, 5]), np.array([7, 5, -1])).tolist() == [20, NO_VALUE, NO_VALUE]
    True
    """

    def __init__(self, left: Array, right: Array, values: Array) -> None:
        """No pair may come twice. All numbers are from 0 to below NO_VALUE."""
        keys = _keys(left, right)
        fewest_bits = max(_FEWEST_SLOT_BITS, int(_SLOTS_PER_PAIR * len(keys)).bit_length())
        # Under unlucky multipliers the pairs do not fit. Then take others, and now and then room.
        for attempt in range(_MOST_ATTEMPTS):
            self.slot_bits = fewest_bits + attempt // 3
            self.multipliers = [_multiplier(2 * attempt + half) for half in (1, 2)]
            hashes = [keys * multiplier for multiplier in self.multipliers]
            if (owners := _settle([*map(self._slots, hashes)], 1 << self.slot_bits)) is not None:
                break
        else:
            raise ValueError("the pairs of a PairTable must all differ")
        # _NOBODY takes the last entry, which makes an empty slot say NO_VALUE to anybody.
        values, empty = values.astype(np.uint64), np.uint64(NO_VALUE)
        self.halves = [
            np.append((hashes[half] << self.slot_bits) | values, empty).take(owners[half])
            for half in (0, 1)
        ]

    def get(self, left: Array, right: Array) -> Array:
        """(pairs,) int32: the value of each, or NO_VALUE. That is also so for a pair with a -1."""
        keys = _keys(left, right)
        lowest: Array = np.minimum(self._compared(keys, half=0), self._compared(keys, half=1))
        return np.minimum(lowest, NO_VALUE, out=lowest).astype(np.int32)

    def _compared(self, keys: Array, half: int) -> Array:
        hashes = keys * self.multipliers[half]
        entries: Array = self.halves[half].take(self._slots(hashes), mode="wrap")  # the quickest
        hashes <<= self.slot_bits
        entries ^= hashes
        return entries

    def _slots(self, hashes: Array) -> Indices:
        slots: Indices = (hashes >> (64 - self.slot_bits)).view(np.intp)
        return slots


def _keys(left: Array, right: Array) -> Array:
    """Both numbers side by side, in the low 46 bits of a uint64."""
    keys: Array = left.astype(np.int64)
    keys <<= BITS
    keys |= right
    return keys.view(np.uint64)


def _multiplier(power: int) -> np.uint64:
    """An odd number, shifted so that a hash has only the top 46 bits. That leaves a value room."""
    return np.uint64(pow(_SCATTERING, power, 1 << 2 * BITS) << (64 - 2 * BITS))


def _settle(slots: list[Indices], size: int) -> Array | None:
    """(2, size): the pair that lives in each slot, or None if they do not all find one.

    Homeless pairs move into their slots in one half. Those that lived there are homeless then, as
    are those that lost a slot to another newcomer, and all of these try the other half.

    >>> _settle([np.array([0, 0]), np.array([1, 1])], size=2)
    array([[ 1, -1],
           [-1,  0]], dtype=int32)
    """
    owners = np.full((2, size), _NOBODY, np.int32)
    homeless = np.arange(len(slots[0]))
    for half in [0, 1] * (_MOST_ROUNDS // 2):
        wanted = slots[half].take(homeless)
        former_owners = owners[half].take(wanted)
        owners[half][wanted] = homeless
        has_won = owners[half].take(wanted) == homeless
        homeless = np.where(has_won, former_owners, homeless)
        if not len(homeless := homeless.compress(homeless != _NOBODY)):
            return owners
    return None
