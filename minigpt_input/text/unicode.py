"""The class of each character, as one byte: all that the named split patterns see in it.

Each ASCII character is a class of its own. Any other gets a stand-in of its kind, so `Él 中½` has
the classes `Al \\x800`. Kinds are those of Unicode 16.0, as in tiktoken, whatever Python knows.
"""

import os
from functools import cache

import numpy as np

from minigpt_input.arrays.ragged import Array, Mask

# Each line holds a code point, and the class that runs from there to the next line's.
# tests/text/make_unicode_table.py writes it.
TABLE_PATH = os.path.join(os.path.dirname(__file__), "unicode_16.txt")
CODE_POINTS = 0x110000

# Stand-ins for what ASCII has no example of.
CASELESS = 0x80  # a letter that is neither upper nor lower case, such as 中
LONG_S = 0x81  # ſ is lower case, and matches the s of 's where case is ignored
MARK = 0x82  # an accent or vowel sign that combines with the character before it
UNASSIGNED = 0x83
BOUNDARY = 0xFF  # never occurs in UTF-8, so it can stand between texts, and after the last
BOUNDARY_CHARACTER = "\udcff"  # a surrogate, so no well-formed text holds it either

_STAND_INS = {
    "upper": ord("A"), "lower": ord("a"), "number": ord("0"), "white": ord("\t"),
    "other": ord("!"), "caseless": CASELESS, "mark": MARK, "unassigned": UNASSIGNED,
}  # fmt: skip


@cache
def class_table() -> Array:
    """The class of every code point, as uint8."""
    with open(TABLE_PATH, encoding="ascii") as file:
        fields = file.read().split()
    run_lengths = np.diff([*map(int, fields[::2]), CODE_POINTS])
    table = np.array([_STAND_INS[name] for name in fields[1::2]], np.uint8).repeat(run_lengths)
    table[:0x80] = np.arange(0x80)
    table[ord("ſ")] = LONG_S
    table[ord(BOUNDARY_CHARACTER)] = BOUNDARY
    return table


def code_points(text: str) -> Array:
    """`text` must not be empty."""
    return np.array([text]).view(np.uint32)


def within(values: Array, low: int, high: int) -> Mask:
    """`low <= values <= high` for uint8. Values below `low` wrap round to large ones."""
    inside: Mask = values - np.uint8(low) <= high - low
    return inside


def continues_character(data: Array) -> Mask:
    """Whether each byte of UTF-8 is one of 0x80 to 0xBF, which as signed bytes are the lowest."""
    continues: Mask = data.view(np.int8) < -0x40
    return continues


def byte_pairs(values: Array) -> Array:
    """Each byte with the next one, as `byte + 256 * next_byte`.

    >>> byte_pairs(np.array([1, 2, 0], np.uint8)).tolist()
    [513, 2]
    """
    return np.ndarray(max(len(values) - 1, 0), "<u2", np.ascontiguousarray(values), strides=(1,))


def classes_of_bytes(data: Array, begins_character: Mask) -> Array:
    """The classes of UTF-8 with boundaries in it. It is quick if few characters are not ASCII."""
    wide = within(data, 0x80, 0xF7).nonzero()[0]
    characters = data.take(wide).tobytes().decode()
    classes = data.copy()
    classes[wide[begins_character.take(wide)]] = class_table().take(code_points(characters))
    return classes[begins_character]


def well_formed(text: str) -> str:
    """`text` with surrogate pairs joined, and U+FFFD for each lone surrogate.

    >>> well_formed("\\ud83d\\ude00\\udc00") == "😀\\ufffd"
    True
    """
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return text
