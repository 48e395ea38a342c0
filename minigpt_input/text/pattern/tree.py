r"""What a pattern means, with its spelling and its flags gone.

Sets have taken in case folding. A possessive repeat is an atomic group round a greedy one, and
anchors are look-arounds: `$` is `(?![\s\S])`. Patterns with equal trees match alike.
"""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce

from minigpt_input.text.pattern.character_sets import ANYTHING, NOTHING, CharacterSet


@dataclass(frozen=True)
class Concatenation:
    """Matches its children one after another. With none, it matches the empty string."""

    children: tuple["Tree", ...]


@dataclass(frozen=True)
class Alternatives:
    """Matches the first child that lets the rest of the pattern match."""

    children: tuple["Tree", ...]


@dataclass(frozen=True)
class Repeat:
    body: "Tree"
    least: int
    most: int | None  # None if there is no limit
    lazy: bool = False  # tries the fewest rounds first, and not the most


@dataclass(frozen=True)
class Atomic:
    """Keeps the first way in which `body` matches, even if the rest of the pattern then fails."""

    body: "Tree"


@dataclass(frozen=True)
class LookAround:
    """Takes no text, but tests whether `body` starts here, or ends here if `behind`."""

    body: "Tree"
    behind: bool = False
    negated: bool = False


@dataclass(frozen=True)
class Capture:
    """A numbered group. Only patterns with back-references have any in their trees."""

    body: "Tree"


@dataclass(frozen=True)
class BackReference:
    group: int  # counted from 1, in the order in which the captures open


Tree = (
    CharacterSet
    | Concatenation
    | Alternatives
    | Repeat
    | Atomic
    | LookAround
    | Capture
    | BackReference
)

TEXT_START = LookAround(ANYTHING, behind=True, negated=True)
TEXT_END = LookAround(ANYTHING, negated=True)


def concatenation(*nodes: Tree) -> Tree:
    """`nodes` in a row, in the one form that lets trees be compared."""
    row = tuple(_flattened(nodes, Concatenation))
    return row[0] if len(row) == 1 else Concatenation(row)


def alternatives(*nodes: Tree) -> Tree:
    choices = tuple(_flattened(nodes, Alternatives))
    return choices[0] if len(choices) == 1 else Alternatives(choices)


def _flattened(nodes: Iterable[Tree], kind: type[Concatenation | Alternatives]) -> Iterator[Tree]:
    for node in nodes:
        yield from children_of(node) if isinstance(node, kind) else [node]


def children_of(node: Tree) -> tuple[Tree, ...]:
    if isinstance(node, Concatenation | Alternatives):
        return node.children
    return () if isinstance(node, CharacterSet | BackReference) else (node.body,)


def walk(tree: Tree) -> Iterator[Tree]:
    """Every node, each before its children."""
    yield tree
    for child in children_of(tree):
        yield from walk(child)


def sets_of(tree: Tree) -> list[CharacterSet]:
    return [node for node in walk(tree) if isinstance(node, CharacterSet)]


def can_be_empty(node: Tree) -> bool:
    """Whether `node` may match without taking a character."""
    match node:
        case CharacterSet():
            return False
        case LookAround() | BackReference() | Repeat(least=0):
            return True
        case Alternatives(children):
            return any(map(can_be_empty, children))
    return all(map(can_be_empty, children_of(node)))


def sure_starts(node: Tree) -> CharacterSet:
    """Characters at which `node` is sure to match, whatever is round them. It may miss some."""
    match node:
        case CharacterSet():
            return node
        case Repeat(least=0):
            return ANYTHING
        case Repeat(body, least=1) | Atomic(body) | Capture(body):
            return sure_starts(body)
        case Alternatives(children):
            return reduce(operator.or_, map(sure_starts, children))
        case Concatenation(children):
            return _sure_starts_of_row(children)
    return NOTHING


def _sure_starts_of_row(row: tuple[Tree, ...]) -> CharacterSet:
    """Knows only rows such as ` ?a+b*`, in which one node is needed and the rest are optional."""
    needed = [index for index, node in enumerate(row) if not _is_optional(node)]
    if len(needed) != 1:
        return NOTHING
    # A possessive node before it would take its character away.
    possessive = [node for node in row[: needed[0]] if isinstance(node, Atomic)]
    return reduce(
        operator.sub, sets_of(Concatenation(tuple(possessive))), sure_starts(row[needed[0]])
    )


def _is_optional(node: Tree) -> bool:
    repeat = node.body if isinstance(node, Atomic) else node
    return isinstance(repeat, Repeat) and repeat.least == 0


def prefers_empty(node: Tree) -> bool:
    """Whether `node` may match no text where a later choice would take some, as `a*|b` does.

    Engines differ in what they do next, both in a loop and between two matches.
    """
    if not can_be_empty(node):
        return False
    match node:
        case LookAround() | Atomic():  # these match in one way only
            return False
        case Repeat(lazy=True):
            return True
        case Alternatives(children) if any(map(_can_be_empty_before_text, children[:-1])):
            return True
    return any(map(prefers_empty, children_of(node)))


def _can_be_empty_before_text(node: Tree) -> bool:
    last = node.children[-1:] if isinstance(node, Concatenation) else (node,)
    return can_be_empty(node) and last != (TEXT_END,)
