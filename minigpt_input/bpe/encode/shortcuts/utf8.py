"""What the shortcuts need to know about bytes of UTF-8."""

import numpy as np

from minigpt_input.arrays.ragged import Array

# By first byte: the length of a character. It is 0 for the bytes that continue one.
CHARACTER_LENGTHS = np.repeat(np.array([1, 0, 2, 3, 4], np.uint8), [0x80, 0x40, 0x20, 0x10, 0x10])
# Text is worth a shortcut for other scripts if this share of its bytes is not ASCII.
WIDE_SHARE = 0.2


def is_mostly_ascii(values: Array) -> bool:
    return np.count_nonzero(values >= 0x80) < WIDE_SHARE * len(values)


def byte_pairs(values: Array) -> Array:
    """Each byte with the next one, as `byte + 256 * next_byte`.

    >>> byte_pairs(np.array([1, 2, 0], np.uint8)).tolist()
    [513, 2]
    """
    return np.ndarray(max(len(values) - 1, 0), "<u2", np.ascontiguousarray(values), strides=(1,))
