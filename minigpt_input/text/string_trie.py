"""A trie of many strings, walked from every place in a text at once."""

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, Mask, offsets_of
from minigpt_input.text.unicode import BOUNDARY_CHARACTER, CODE_POINTS, code_points

_WINDOW = 1 << 18  # places that are walked together


class StringTrie:
    """A *node* stands for a prefix of some string. Those of one length make a *level*.

    A level lists a key for each of its nodes, in rising order: `CODE_POINTS` times the parent's
    index in the level above, plus the last character. A binary search so finds a node's child.

    >>> StringTrie(["a", "abc", "b"]).bounds("abc ab")
    [0, 3, 4, 5, 5, 6]
    """

    def __init__(self, sorted_strings: list[str]) -> None:
        lengths = np.fromiter(map(len, sorted_strings), np.intp, len(sorted_strings))
        characters = code_points("".join(sorted_strings) + BOUNDARY_CHARACTER)
        places, ends = offsets_of(lengths)[:-1], lengths.cumsum()
        self.levels: list[tuple[Array, Mask]] = []  # the keys, and whether a string ends at each
        nodes = np.zeros(len(places), np.int64)
        while (goes_on := places < ends).any():
            places, ends = places[goes_on], ends[goes_on]
            keys = nodes[goes_on] * CODE_POINTS + characters.take(places)  # rising, as strings do
            is_new = np.diff(keys, prepend=-1) > 0
            nodes, places = is_new.cumsum() - 1, places + 1
            is_string = np.zeros(nodes[-1] + 1, bool)
            is_string[nodes[places == ends]] = True
            self.levels.append((keys[is_new], is_string))
        self._is_first = np.zeros(CODE_POINTS, bool)
        self._is_first[self.levels[0][0]] = True

    def bounds(self, text: str) -> list[int]:
        """The start and the end of each string found: the leftmost, and of those the longest."""
        bounds: list[int] = []
        start = 0
        while start < len(text):
            window = text[start : start + _WINDOW + len(self.levels)]
            lengths = self._longest_at_each_place(code_points(window + BOUNDARY_CHARACTER))
            starts = lengths.nonzero()[0]
            ends = starts + lengths.take(starts)
            kept = _without_overlaps(starts, ends)
            bounds += (np.stack([starts, ends], axis=1)[kept] + start).ravel().tolist()
            start = max([start + _WINDOW, *bounds[-1:]])
        return bounds

    def _longest_at_each_place(self, characters: Array) -> Array:
        """(places,) The length of the longest string that starts there, or 0."""
        lengths = np.zeros(min(len(characters) - 1, _WINDOW), np.int32)
        starts = self._is_first.take(characters[: len(lengths)]).nonzero()[0]
        nodes = np.zeros(len(starts), np.intp)
        for depth, (keys, is_string) in enumerate(self.levels):
            wanted = nodes * CODE_POINTS + characters[depth:].take(starts, mode="clip")
            nodes = keys.searchsorted(wanted)
            alive = (keys.take(nodes, mode="clip") == wanted).nonzero()[0]
            if not len(alive):
                break
            starts, nodes = starts.take(alive), nodes.take(alive)
            lengths[starts[is_string.take(nodes)]] = depth + 1
        return lengths


def _without_overlaps(starts: Indices, ends: Indices) -> list[int] | slice:
    """Which stretches are taken from left to right, if each must start after the last has ended.

    >>> _without_overlaps(np.array([0, 1, 3]), np.array([3, 4, 5]))
    [0, 2]
    """
    if (starts[1:] >= ends[:-1]).all():
        return slice(None)
    following = starts.searchsorted(ends).tolist()
    kept, index = [], 0
    while index < len(following):
        kept.append(index)
        index = following[index]
    return kept
