"""A pattern's tree as a graph with two kinds of node: take a character, or branch.

A node is *live* at a place in the text if a match can finish from it there. Backtracking ends up
at the first live choice, so whoever knows which nodes are live never has to go back. Alternatives,
repeats, look-aheads and atomic groups then all ask one question: is that node live here?
"""

from typing import NamedTuple

from minigpt_input.text.pattern.character_sets import CharacterSet
from minigpt_input.text.pattern.tree import (
    Alternatives,
    Atomic,
    Concatenation,
    LookAround,
    Repeat,
    Tree,
    can_be_empty,
)

MOST_NODES = 400

# Nodes are known by their index in a list. These two end a match, and have no place in it.
ACCEPT, FAIL = -1, -2


class NoTables(Exception):
    """Says why a pattern has to stay on the plain splitter."""


class Take(NamedTuple):
    characters: CharacterSet
    then: int


class Branch(NamedTuple):
    """Goes to `yes` if `test` is live, and otherwise to `no`. It takes no character."""

    test: int
    yes: int
    no: int


class Graph:
    """The nodes of a pattern, and the index of the one at which a match starts.

    >>> from minigpt_input.text.pattern.parser import parse
    >>> graph = Graph(parse("a+"))
    >>> graph.start, graph.nodes[graph.start]
    (1, Take(characters=CharacterSet(bounds=(97, 98)), then=0))
    >>> graph.nodes[0]  # another round if that can lead to a match, or else accept
    Branch(test=1, yes=1, no=-1)
    """

    def __init__(self, tree: Tree) -> None:
        self.nodes: list[Take | Branch] = []
        self.start = self._build(tree, then=ACCEPT)

    def _build(self, tree: Tree, then: int) -> int:
        """The node that matches `tree` and goes on to `then`. So graphs grow from their ends."""
        match tree:
            case CharacterSet():
                return self._add(Take(tree, then))
            case Concatenation(children):
                for child in reversed(children):
                    then = self._build(child, then)
                return then
            case Alternatives(children):
                node = self._build(children[-1], then)
                for child in reversed(children[:-1]):
                    node = self._add(_first_live(self._build(child, then), node))
                return node
            case Repeat():
                return self._repeat(tree, then)
            case LookAround(body, behind=False, negated=negated):
                test = self._build(body, ACCEPT)
                return self._add(Branch(test, FAIL, then) if negated else Branch(test, then, FAIL))
            case Atomic(body):
                return self._atomic(body, then)
        raise NoTables("it looks behind, or refers back to a group")

    def _repeat(self, repeat: Repeat, then: int) -> int:
        """`x{2,4}` is `xx(?:xx?)?`. `x{2,}` is `xx+`, where `x+` leads back to its own start."""
        if can_be_empty(repeat.body) and repeat.most != 1:
            raise NoTables("it repeats something that can be empty")

        def round_or_leave(another_round: int) -> Branch:
            if repeat.lazy:
                return _first_live(then, another_round)
            return _first_live(another_round, then)

        # From the end: first the rounds that may be left out, and then the required ones.
        node, required = then, repeat.least
        if repeat.most is None:
            node = self._reserve()
            body = self._build(repeat.body, then=node)
            self.nodes[node] = round_or_leave(body)
            if required:  # entering the loop at its body serves as one of them
                node, required = body, required - 1
        else:
            for _ in range(repeat.most - repeat.least):
                node = self._add(round_or_leave(self._build(repeat.body, node)))
        for _ in range(required):
            node = self._build(repeat.body, node)
        return node

    def _atomic(self, body: Tree, then: int) -> int:
        """Build `body` as if the pattern ended with it, and then a copy that goes on to `then`.

        The copy's branches still test the originals. So it goes the way that `body` alone would,
        whether or not the rest of the pattern can follow.
        """
        first = len(self.nodes)
        start = self._build(body, ACCEPT)
        originals = self.nodes[first:]

        def copy_of(node: int) -> int:
            return {ACCEPT: then, FAIL: FAIL}.get(node, node + len(originals))

        for node in originals:
            if isinstance(node, Take):
                self._add(Take(node.characters, copy_of(node.then)))
            else:
                self._add(Branch(node.test, copy_of(node.yes), copy_of(node.no)))
        return copy_of(start)

    def _reserve(self) -> int:
        """An index for a node that is filled in later, since a loop has to lead back to it."""
        return self._add(Branch(FAIL, FAIL, FAIL))

    def _add(self, node: Take | Branch) -> int:
        if len(self.nodes) == MOST_NODES:
            raise NoTables(f"it needs more than {MOST_NODES} nodes")
        self.nodes.append(node)
        return len(self.nodes) - 1


def _first_live(first: int, second: int) -> Branch:
    return Branch(test=first, yes=first, no=second)
