"""A trie of many strings, walked from every place in a text at once."""

import numpy as np

from minigpt_input.arrays.key_table import ABSENT, KeyTable
from minigpt_input.arrays.ragged import Array, Indices, offsets_of
from minigpt_input.text.unicode import BOUNDARY_CHARACTER, CODE_POINTS, code_points

_WINDOW = 1 << 18  # places that are walked together
_NO_STRING = -1


class StringTrie:
    """A *node* stands for a prefix of some string, and node 0 for the empty one.

    A hash table numbers the others. Its key for each is `CODE_POINTS` times the node that is one
    character shorter, plus that character.

    >>> StringTrie(["a", "abc", "b"]).find("abc ab").tolist()
    [[0, 4, 5], [3, 5, 6], [1, 0, 2]]
    """

    def __init__(self, strings: list[str]) -> None:
        lengths = np.fromiter(map(len, strings), np.intp, len(strings))
        characters = code_points("".join(strings) + BOUNDARY_CHARACTER)
        starts = offsets_of(lengths)[:-1]
        self.lengths = lengths
        self.depth = int(lengths.max())
        self.nodes = KeyTable()
        self.is_first = np.zeros(CODE_POINTS, bool)  # whether a string starts with each character
        self.is_first[characters.take(starts)] = True
        self.string_of = np.full(len(characters), _NO_STRING, np.int32)  # by node
        nodes, indices = np.zeros(len(strings), np.intp), np.arange(len(strings))
        for depth in range(self.depth):
            keys = _keys(nodes, characters[depth:].take(starts.take(indices)))
            nodes, _ = self.nodes.find_or_add(keys)
            goes_on = lengths.take(indices) > depth + 1
            self.string_of[nodes[~goes_on]] = indices[~goes_on]
            nodes, indices = nodes[goes_on], indices[goes_on]

    def find(self, text: str) -> Indices:
        """(3, found) The start, end and index of each string: the leftmost, then the longest."""
        found = [np.zeros((3, 0), np.intp)]
        start = 0
        while start < len(text):
            window = text[start : start + _WINDOW + self.depth]
            longest = self._longest_at_each_place(code_points(window + BOUNDARY_CHARACTER))
            starts = (longest != _NO_STRING).nonzero()[0]
            indices = longest.take(starts)
            starts += start
            ends = starts + self.lengths.take(indices)
            found.append(np.stack([starts, ends, indices])[:, _without_overlaps(starts, ends)])
            start = int(found[-1][1].max(initial=start + _WINDOW))
        return np.concatenate(found, axis=1)

    def _longest_at_each_place(self, characters: Array) -> Array:
        """(places,) The index of the longest string that starts there."""
        longest = np.full(min(len(characters) - 1, _WINDOW), _NO_STRING, np.int32)
        starts = self.is_first.take(characters[: len(longest)]).nonzero()[0]
        nodes = np.zeros(len(starts), np.intp)
        for depth in range(self.depth):
            nodes = self.nodes.find(_keys(nodes, characters[depth:].take(starts)))
            alive = (nodes != ABSENT).nonzero()[0]  # all fail at the boundary at the end
            if not len(alive):
                break
            starts, nodes = starts.take(alive), nodes.take(alive)
            strings = self.string_of.take(nodes)
            ending = (strings != _NO_STRING).nonzero()[0]
            longest[starts.take(ending)] = strings.take(ending)
        return longest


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
