"""Normalising a long text with whole arrays: each distinct cluster is normalised only once.

A *cluster* is a character with the accents or other characters that may combine with it. Most
clusters are one character that stays as it is, and cost one look-up in a table.
"""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from minigpt_input.arrays.key_table import KeyTable
from minigpt_input.arrays.ragged import Array, Indices, Ragged
from minigpt_input.text.unicode import CODE_POINTS, code_points

# What is known of a character.
_STAYS, _CHANGES, _COMBINES, _NOT_MET = range(4)
_BITS = 21  # of a code point
_KEY_CHARACTERS = 3  # that fit in one key of 64 bits


class Clusters(NamedTuple):
    """The clusters of a text that may change."""

    starts: Indices  # (clusters,)
    ends: Indices  # (clusters,)
    distinct: list[str]
    indices: Array  # (clusters,) into `distinct`

    def splice(self, values: Array, rows: Ragged) -> Array:
        """`values`, one for each character, with each cluster's giving way to its row."""
        starts, ends = np.empty((2, 2 * len(self.starts) + 1), np.intp)
        starts[0], starts[2::2] = 0, self.ends  # even slices are kept
        ends[:-1:2], ends[-1] = self.starts, len(values)
        row_offsets = rows.offsets + len(values)
        starts[1::2], ends[1::2] = (
            row_offsets.take(self.indices),
            row_offsets[1:].take(self.indices),
        )
        return Ragged.from_slices(np.concatenate([values, rows.values]), starts, ends).values


class ClusterRewriter:
    """Does to a whole text what `rewrite` does, which must treat each cluster by itself.

    >>> ClusterRewriter(str.upper, starts_cluster=lambda character: True).apply("Maß 1")
    'MASS 1'
    """

    def __init__(
        self, rewrite: Callable[[str], str], starts_cluster: Callable[[str], bool]
    ) -> None:
        self.rewrite = lru_cache(maxsize=1 << 15)(rewrite)
        self.starts_cluster = starts_cluster

    def apply(self, text: str) -> str:
        characters = code_points(text)
        clusters = self.clusters(text, characters)
        rewritten = [*map(self.rewrite, clusters.distinct)]
        if rewritten == clusters.distinct:
            return text
        lengths = np.fromiter(map(len, rewritten), np.intp)
        rows = Ragged.from_lengths(code_points("".join(rewritten)), lengths)
        return str(clusters.splice(characters, rows).data, "utf-32-le", "surrogatepass")

    def clusters(self, text: str, characters: Array) -> Clusters:
        kinds = self._kinds_of(characters)
        goes_on = np.append(kinds[1:] == _COMBINES, False)  # the next is in the same cluster
        is_start = goes_on | (kinds != _STAYS)
        is_last = is_start & ~goes_on
        is_start[1:] &= ~goes_on[:-1]
        starts, ends = is_start.nonzero()[0], is_last.nonzero()[0] + 1
        if not len(starts):
            return Clusters(starts, ends, [], starts)
        indices, examples = KeyTable().find_or_add(_keys(characters, starts, ends - starts))
        places = zip(starts.take(examples).tolist(), ends.take(examples).tolist(), strict=True)
        return Clusters(starts, ends, [text[start:end] for start, end in places], indices - 1)

    def _kinds_of(self, characters: Array) -> Array:
        table = self._kinds  # once, since two threads that come first may each make one
        kinds: Array = table.take(characters)
        if kinds.max() < _NOT_MET:
            return kinds
        for code_point in np.bincount(characters[kinds == _NOT_MET]).nonzero()[0].tolist():
            character = chr(code_point)
            kind = _STAYS if self.rewrite.__wrapped__(character) == character else _CHANGES
            table[code_point] = kind if self.starts_cluster(character) else _COMBINES
        return table.take(characters)

    @cached_property
    def _kinds(self) -> Array:
        return np.full(CODE_POINTS, _NOT_MET, np.uint8)


def _keys(characters: Array, starts: Indices, lengths: Indices) -> Array:
    """Equal keys mean equal clusters. One that is too long for a key gets a key of its own."""
    keys = characters.take(starts).astype(np.int64) + 1
    for place in range(1, min(int(lengths.max()), _KEY_CHARACTERS)):
        following = characters.take(starts + place, mode="clip") * (lengths > place)
        keys |= following.astype(np.int64) << place * _BITS
    too_long = (lengths > _KEY_CHARACTERS).nonzero()[0]
    keys[too_long] = (too_long + 1) << _BITS  # no other key has its lowest bits clear
    return keys.view(np.uint64)
