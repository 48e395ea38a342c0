"""The class of each character, as one byte that the machines can read.

A *class* is the characters that belong to the same sets of a pattern, which so treats them alike.

An ASCII character stays as it is. Any other gets a *stand-in*, a byte from 0xC0 on that names its
class. So a stand-in can take the place of a character's first byte in UTF-8, where the bytes that
continue it (0x80 to 0xBF) and the boundaries between texts (0xFE and 0xFF) speak for themselves.
"""

from collections.abc import Iterable

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices
from minigpt_input.text.automaton.graph import NoTables
from minigpt_input.text.pattern.character_sets import CharacterSet, character_classes
from minigpt_input.text.unicode import BOUNDARY, EARLIER_CUT, code_points

# Two classes hold no character. Those that do come after them.
END_OF_TEXT, CONTINUES, FIRST_CLASS = 0, 1, 2

_FIRST_CONTINUING, _FIRST_STAND_IN = 0x80, 0xC0
MOST_CLASSES = EARLIER_CUT - _FIRST_STAND_IN


class ByteClasses:
    r"""Gives a text its stand-ins. `class_of_byte` then tells the class of every byte.

    >>> from minigpt_input.text.pattern.parser import parse
    >>> classes = ByteClasses([parse(r"\p{L}")])
    >>> classes.by_character("a é€").tobytes()
    b'a \xc1\xc0'
    >>> data = np.frombuffer("a é€".encode() + b"\xff", np.uint8)
    >>> by_byte = classes.by_byte(data, places=np.arange(2, 7))
    >>> classes.class_of_byte[by_byte].tolist()  # letters are class 3
    [3, 2, 3, 1, 2, 1, 1, 0]
    """

    def __init__(self, sets: Iterable[CharacterSet]) -> None:
        # (code points,): the class of each. (classes,): one code point of each.
        class_of, self.examples = character_classes(sets)
        if len(self.examples) > MOST_CLASSES:
            raise NoTables(f"it tells more than {MOST_CLASSES} classes of characters apart")
        classes = np.arange(len(self.examples))
        self.class_of_byte = np.full(256, END_OF_TEXT)
        self.class_of_byte[:_FIRST_CONTINUING] = FIRST_CLASS + class_of[:_FIRST_CONTINUING]
        self.class_of_byte[_FIRST_CONTINUING:_FIRST_STAND_IN] = CONTINUES
        self.class_of_byte[_FIRST_STAND_IN + classes] = FIRST_CLASS + classes

        self._byte_of = class_of + np.uint8(_FIRST_STAND_IN)  # (code points,)
        self._byte_of[:_FIRST_CONTINUING] = np.arange(_FIRST_CONTINUING)
        for byte in (EARLIER_CUT, BOUNDARY):  # as the error handler "surrogateescape" decodes them
            self._byte_of[0xDC00 + byte] = byte

    def by_character(self, text: str) -> Array:
        """(characters,) uint8. `text` must not be empty."""
        classes: Array = self._byte_of.take(code_points(text), mode="wrap")
        return classes

    def by_byte(self, data: Array, places: Indices) -> Array:
        """(bytes,) uint8: UTF-8 with stand-ins. `places` are those of the bytes beyond ASCII."""
        if not len(places):
            return data
        their_bytes, result = data.take(places), data.copy()
        firsts = places.compress(their_bytes >= _FIRST_STAND_IN)
        result[firsts] = self.by_character(their_bytes.tobytes().decode())
        return result
