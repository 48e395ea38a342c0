"""Sets of code points, held as sorted ranges, so that no work grows with the size of Unicode."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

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

    def holds(self, code_points: NDArray[np.integer]) -> NDArray[np.bool_]:
        """A code point is inside a range if an odd count of bounds lies at or below it."""
        inside: NDArray[np.bool_] = np.searchsorted(self.bounds, code_points, "right") % 2 == 1
        return inside

    def __contains__(self, code_point: int) -> bool:
        return bisect_right(self.bounds, code_point) % 2 == 1

    def ranges(self) -> Iterator[tuple[int, int]]:
        """Each (start, stop), where `stop` is not a member."""
        return zip(self.bounds[::2], self.bounds[1::2], strict=True)

    def __invert__(self) -> "CharacterSet":
        bounds = self.bounds[1:] if self.bounds[:1] == (0,) else (0, *self.bounds)
        return CharacterSet(bounds[:-1] if bounds[-1:] == (_END,) else (*bounds, _END))

    def __and__(self, other: "CharacterSet") -> "CharacterSet":
        few, many = (self, other) if len(self.bounds) < len(other.bounds) else (other, self)
        bounds: list[int] = []
        for start, stop in few.ranges():
            if start in many:
                bounds.append(start)
            bounds += many.bounds[bisect_right(many.bounds, start) : bisect_left(many.bounds, stop)]
            if stop - 1 in many:
                bounds.append(stop)
        return CharacterSet(tuple(bounds))

    def __or__(self, other: "CharacterSet") -> "CharacterSet":
        return ~(~self & ~other)

    def __sub__(self, other: "CharacterSet") -> "CharacterSet":
        return self & ~other

    def __xor__(self, other: "CharacterSet") -> "CharacterSet":
        return (self - other) | (other - self)


NOTHING = CharacterSet(())
ANYTHING = ~NOTHING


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


def character_classes(sets: Iterable[CharacterSet]) -> tuple[list[int], list[int]]:
    """Sorts all of Unicode into classes: characters of one class belong to the same sets.

    Returns where each run of one class starts, and its class. Classes are counted from 0, in the
    order of their first characters.

    >>> character_classes([between("a", "z"), one_of("e")])
    ([0, 97, 101, 102, 123], [0, 1, 2, 1, 0])
    """
    # Bit i stands for set i, and flips at each of its bounds.
    flips = defaultdict(int, {0: 0})
    for index, members in enumerate(set(sets)):
        bit = 1 << index
        for bound in members.bounds:
            flips[bound] |= bit
    starts = sorted(flips.keys() - {_END})
    class_of: dict[int, int] = {}
    classes, membership = [], 0
    for start in starts:
        membership ^= flips[start]
        classes.append(class_of.setdefault(membership, len(class_of)))
    return starts, classes
