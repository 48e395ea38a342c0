"""Text as arrays: of code points, or of UTF-8 with boundaries between the texts."""

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, Mask

CODE_POINTS = 0x110000

# These two bytes never occur in UTF-8.
BOUNDARY = 0xFF  # stands between texts, and after the last
EARLIER_CUT = 0xFE  # ends a text too, but only while a later step cuts the pieces of an earlier one
BOUNDARY_CHARACTER = "\udcff"  # a surrogate, so no well-formed text holds it either

_FEW_BEYOND_ASCII = 0.1  # as a share of the bytes; up to here it pays to pick them out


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


def few_beyond_ascii(data: Array) -> Indices | None:
    """The places of all bytes of the characters that have several, or None if there are many."""
    is_beyond = within(data, 0x80, EARLIER_CUT - 1)
    count = np.count_nonzero(is_beyond)
    if count > _FEW_BEYOND_ASCII * len(data):
        return None
    return is_beyond.nonzero()[0] if count else np.empty(0, np.intp)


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
