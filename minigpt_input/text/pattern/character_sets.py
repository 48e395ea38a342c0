"""Sets of code points, held as sorted ranges, so that no work grows with the size of Unicode."""

import operator
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from minigpt_input.arrays.ragged import Array, Mask

_END = 0x110000  # one past the last code point


@dataclass(frozen=True)
class CharacterSet:
    """Matches one character. Two sets with the same members are equal, however they were spelled.

    >>> consonants = between("a", "f") - one_of("ae")
    >>> consonants.bounds  # b up to e, and f up to g
    (98, 101, 102, 103)
    >>> consonants.holds(np.array([97, 98, 99]))
    array([False,  True,  True])
    """

    bounds: tuple[int, ...]  # rising: where a range starts, where it stops, where the next starts

    def holds(self, code_points: Array) -> Mask:
        """A code point is inside a range if an odd count of bounds lies at or below it."""
        inside: Mask = np.searchsorted(self.bounds, code_points, "right") % 2 == 1
        return inside

    def __contains__(self, code_point: int) -> bool:
        return bisect_right(self.bounds, code_point) % 2 == 1

    def ranges(self) -> Iterator[tuple[int, int]]:
        """Each (start, stop), where `stop` is not a member."""
        return zip(self.bounds[::2], self.bounds[1::2], strict=True)

    def __invert__(self) -> CharacterSet:
        bounds = self.bounds[1:] if self.bounds[:1] == (0,) else (0, *self.bounds)
        return CharacterSet(bounds[:-1] if bounds[-1:] == (_END,) else (*bounds, _END))

    def __and__(self, other: CharacterSet) -> CharacterSet:
        few, many = (self, other) if len(self.bounds) < len(other.bounds) else (other, self)
        bounds: list[int] = []
        for start, stop in few.ranges():
            if start in many:
                bounds.append(start)
            bounds += many.bounds[bisect_right(many.bounds, start) : bisect_left(many.bounds, stop)]
            if stop - 1 in many:
                bounds.append(stop)
        return CharacterSet(tuple(bounds))

    def __or__(self, other: CharacterSet) -> CharacterSet:
        return ~(~self & ~other)

    def __sub__(self, other: CharacterSet) -> CharacterSet:
        return self & ~other

    def __xor__(self, other: CharacterSet) -> CharacterSet:
        return (self - other) | (other - self)


NOTHING = CharacterSet(())
ANYTHING = ~NOTHING
SURROGATES = CharacterSet((0xD800, 0xE000))  # code points, but not characters


def between(first: str, last: str) -> CharacterSet:
    return CharacterSet((ord(first), ord(last) + 1))


def one_of(characters: Iterable[str]) -> CharacterSet:
    return union(between(character, character) for character in characters)


def union(sets: Iterable[CharacterSet]) -> CharacterSet:
    bounds: list[int] = []
    for start, stop in sorted(chain.from_iterable(members.ranges() for members in sets)):
        if not bounds or start > bounds[-1]:
            bounds += start, stop
        elif stop > bounds[-1]:
            bounds[-1] = stop
    return CharacterSet(tuple(bounds))


class CharacterClasses(NamedTuple):
    """Characters of one class belong to the same sets, so a pattern cannot tell them apart."""

    class_of: Array  # (code points,) of the smallest type that fits
    firsts: Array  # (classes,) uint32: the lowest code point of each, in rising order


def character_classes(sets: Iterable[CharacterSet]) -> CharacterClasses:
    """
    >>> class_of, firsts = character_classes([between("a", "z"), one_of("e")])
    >>> class_of[[ord(character) for character in "bed!"]].tolist(), firsts.tolist()
    ([1, 2, 1, 0], [0, 97, 101])
    """
    # In a membership, bit i stands for set i. It flips at each of that set's bounds.
    flips = defaultdict(int, {0: 0})
    for index, members in enumerate(set(sets)):
        bit = 1 << index
        for bound in members.bounds:
            flips[bound] |= bit
    starts = sorted(flips.keys() - {_END})
    first_with: dict[int, int] = {}  # by membership
    memberships = accumulate(map(flips.__getitem__, starts), operator.xor)
    first_like_start = list(map(first_with.setdefault, memberships, starts, strict=True))
    firsts = np.array(list(first_with.values()), np.uint32)
    classes = firsts.searchsorted(first_like_start).astype(np.min_scalar_type(len(firsts)))
    return CharacterClasses(classes.repeat(np.diff([*starts, _END])), firsts)
