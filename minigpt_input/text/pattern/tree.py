r"""What a pattern means, with its spelling and its flags gone.

Sets have taken in case folding. A possessive repeat is an atomic group round a greedy one, and
anchors are look-arounds: `$` is `(?![\s\S])`. Patterns with equal trees match alike.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from minigpt_input.text.pattern.character_sets import ANYTHING, CharacterSet
from minigpt_input.text.values import Value


@dataclass(eq=False, repr=False)
class Concatenation(Value):
    """Matches its children one after another. With none, it matches the empty string."""

    children: tuple[Tree, ...]


@dataclass(eq=False, repr=False)
class Alternatives(Value):
    """Matches the first child that lets the rest of the pattern match."""

    children: tuple[Tree, ...]


@dataclass(eq=False, repr=False)
class Repeat(Value):
    body: Tree
    least: int
    most: int | None  # None if there is no limit
    lazy: bool = False  # tries the fewest rounds first, and not the most


@dataclass(eq=False, repr=False)
class Atomic(Value):
    """Keeps the first way in which `body` matches, even if the rest of the pattern then fails."""

    body: Tree


@dataclass(eq=False, repr=False)
class LookAround(Value):
    """Takes no text, but tests whether `body` starts here, or ends here if `behind`."""

    body: Tree
    behind: bool = False
    negated: bool = False


@dataclass(eq=False, repr=False)
class Capture(Value):
    """A numbered group. Only patterns with back-references have any in their trees."""

    body: Tree


@dataclass(eq=False, repr=False)
class BackReference(Value):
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
