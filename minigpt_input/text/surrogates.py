"""Places in a text that spells some characters as two surrogates, which `well_formed` joins."""

import re

import numpy as np

from minigpt_input.arrays.ragged import Indices

SURROGATE_PAIR = re.compile(r"[\ud800-\udbff][\udc00-\udfff]")


def places_before_joining(places: Indices, text: str) -> Indices:
    r"""Places in `well_formed(text)`, as places in `text`.

    >>> places_before_joining(np.arange(4), "a\ud83d\ude00b").tolist()
    [0, 1, 3, 4]
    """
    pairs = np.array([pair.start() for pair in SURROGATE_PAIR.finditer(text)], np.intp)
    joined = pairs - np.arange(len(pairs))  # where each has come to lie
    return places + joined.searchsorted(places)
