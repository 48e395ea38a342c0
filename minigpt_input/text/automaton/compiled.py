"""A compiled pattern at work: UTF-8 in, and the offsets of its pieces out."""

from functools import cached_property, lru_cache, reduce
from typing import NamedTuple

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, Mask
from minigpt_input.errors import InputError
from minigpt_input.text.automaton.byte_classes import ByteClasses
from minigpt_input.text.automaton.composing import composed
from minigpt_input.text.automaton.graph import Graph, NoTables
from minigpt_input.text.automaton.neighbours import Neighbours, study_neighbours
from minigpt_input.text.automaton.strides import MOST_CELLS, Strides, can_double
from minigpt_input.text.automaton.two_passes import IN_GAP, STARTS, compile_tables
from minigpt_input.text.pattern.parser import parse
from minigpt_input.text.pattern.tree import can_be_empty, prefers_empty, sets_of
from minigpt_input.text.unicode import BOUNDARY_CHARACTER, continues_character, few_beyond_ascii


class Found(NamedTuple):
    """Each boundary is a piece too."""

    starts: Indices  # (pieces,)
    is_gap: Mask | None  # (pieces,), or None if the pattern matches everywhere


class Automaton:
    r"""Raises `NoTables`, with the reason, for a pattern that it cannot run.

    >>> text = "né 12345".encode() + b"\xff"
    >>> Automaton(r"\p{L}+|\d{1,3}").find(np.frombuffer(text, np.uint8))
    Found(starts=array([0, 3, 4, 7, 9]), is_gap=array([False,  True, False, False, False]))
    """

    def __init__(self, *patterns: str) -> None:
        """Each later pattern cuts the pieces of the one before, and then no gaps are told apart."""
        trees = [*map(parse, patterns)]
        if any(map(prefers_empty, trees)):
            raise NoTables("it can match no text where it could match some")
        self.can_be_empty = any(map(can_be_empty, trees))
        graphs = [*map(Graph, trees)]
        self.classes = ByteClasses(members for tree in trees for members in sets_of(tree))
        self.tables = reduce(composed, (compile_tables(graph, self.classes) for graph in graphs))
        if not can_double(self.tables):
            raise NoTables(f"it needs a table of more than {MOST_CELLS:,} cells")
        self.leaves_gaps = bool((self.tables.forward.output & IN_GAP).any())

    @cached_property
    def strides(self) -> Strides:
        return Strides(self.tables)

    @cached_property
    def neighbours(self) -> Neighbours:
        return study_neighbours(self.tables)

    def symbols_of(self, text: str) -> Array:
        """(characters,): what the backward machine reads, one character at a time."""
        return self.tables.symbol_of.take(self.classes.by_character(text))

    def find(self, data: Array, texts: list[str] | None = None) -> Found:
        """`data` ends with a boundary. `texts`, if they are at hand, spare decoding it."""
        if (places := few_beyond_ascii(data)) is None:
            return self._find_by_characters(data, texts)
        return self.find_in_classes(self.classes.by_byte(data, places))

    def _find_by_characters(self, data: Array, texts: list[str] | None) -> Found:
        """For text with much beyond ASCII, where there are far fewer characters than bytes."""
        first_bytes = (~continues_character(data)).nonzero()[0]  # (characters,)
        if texts:  # a boundary after each, and one more for the byte of padding
            text = BOUNDARY_CHARACTER.join([*texts, BOUNDARY_CHARACTER])
        else:
            text = data.tobytes().decode(errors="surrogateescape")
        classes = self.classes.by_character(text)[: len(first_bytes)]
        starts, is_gap = self.find_in_classes(classes)
        return Found(first_bytes.take(starts, mode="wrap"), is_gap)

    def find_in_classes(self, classes: Array) -> Found:
        """`classes` are as `ByteClasses` makes them, and the starts are indices into them."""
        labels = self.strides.labels(classes)
        if not self.leaves_gaps:  # then each label is 0 or 1 already
            return Found(labels.view(np.bool_).nonzero()[0], None)
        starts = (labels & STARTS).view(np.bool_).nonzero()[0]
        return Found(starts, labels.take(starts) >= IN_GAP)


@lru_cache(maxsize=16)
def automaton_for(*patterns: str) -> Automaton | None:
    """None if the pattern has to stay on the plain splitter."""
    try:
        return Automaton(*patterns)
    except NoTables, InputError:  # a stored tokenizer may hold what the parser now refuses
        return None
