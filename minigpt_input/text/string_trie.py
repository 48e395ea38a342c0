"""A trie of many strings, walked from every place in a text at once."""

import numpy as np

from minigpt_input.arrays.key_table import ABSENT, KeyTable
from minigpt_input.arrays.ragged import Array, Indices, offsets_of
from minigpt_input.text.unicode import BOUNDARY_CHARACTER, CODE_POINTS, code_points

_WINDOW = 1 << 18  # places that are walked together


class StringTrie:
    """A *node* stands for a prefix of some string, and node 0 for the empty one.

    A hash table numbers the others. Its key for each is `CODE_POINTS` times the node that is one
    character shorter, plus that character.

    >>> StringTrie(["a", "abc", "b"]).bounds("abc ab")
    [0, 3, 4, 5, 5, 6]
    """

    def __init__(self, strings: list[str]) -> None:
        lengths = np.fromiter(map(len, strings), np.intp, len(strings))
        characters = code_points("".join(strings) + BOUNDARY_CHARACTER)
        starts = offsets_of(lengths)[:-1]
        self.depth = int(lengths.max())
        self.nodes = KeyTable()
        self.is_first = np.zeros(CODE_POINTS, bool)  # whether a string starts with each character
        self.is_first[characters.take(starts)] = True
        self.is_string = np.zeros(len(characters), bool)  # by node
        nodes = np.zeros(len(starts), np.intp)
        for depth in range(self.depth):
            nodes, _ = self.nodes.find_or_add(_keys(nodes, characters.take(starts + depth)))
            goes_on = lengths > depth + 1
            self.is_string[nodes[~goes_on]] = True
            starts, lengths, nodes = starts[goes_on], lengths[goes_on], nodes[goes_on]

    def bounds(self, text: str) -> list[int]:
        """The start and the end of each string found: the leftmost, and of those the longest."""
        bounds: list[int] = []
        start = 0
        while start < len(text):
            window = text[start : start + _WINDOW + self.depth]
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
        starts = self.is_first.take(characters[: len(lengths)]).nonzero()[0]
        nodes = np.zeros(len(starts), np.intp)
        for depth in range(self.depth):
            nodes = self.nodes.find(_keys(nodes, characters[depth:].take(starts)))
            alive = (nodes != ABSENT).nonzero()[0]  # no string holds the boundary at the end
            if not len(alive):
                break
            starts, nodes = starts.take(alive), nodes.take(alive)
            lengths[starts[self.is_string.take(nodes)]] = depth + 1
        return lengths


def _keys(nodes: Indices, characters: Array) -> Array:
    return (nodes.astype(np.int64) * CODE_POINTS + characters).view(np.uint64)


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
