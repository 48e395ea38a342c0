"""Where a pattern matches, for the steps and normalizers that tell matches from gaps."""

from collections.abc import Callable
from functools import lru_cache

from minigpt_input.text.pattern.character_sets import NOTHING, SURROGATES, CharacterSet, union
from minigpt_input.text.pattern.matching import TreeSplitter
from minigpt_input.text.pattern.parser import parse
from minigpt_input.text.pattern.tree import (
    Alternatives,
    Atomic,
    Capture,
    Concatenation,
    Repeat,
    Tree,
    can_be_empty,
    sets_of,
    walk,
)

Places = list[tuple[int, int]]  # each start and end


@lru_cache(maxsize=64)
def match_finder(pattern: str) -> Callable[[str], Places]:
    """Finds matches as Hugging Face does: none in an empty text, no empty one where another ends.

    >>> match_finder("a*")("baab")
    [(0, 0), (1, 3), (4, 4)]
    """
    splitter = TreeSplitter(parse(pattern), keep_gaps=True)

    def find(text: str) -> Places:
        compiled, searched = splitter.searchable(text)
        places: Places = []
        for match in compiled.finditer(searched) if text else ():
            if not places or match.end() > places[-1][1]:
                places.append(match.span())
        return places

    return find


def leaves_no_gaps(pattern: str) -> bool:
    r"""Whether a match is sure to start at any character. If in doubt, the answer is no.

    >>> leaves_no_gaps(r" ?\S+|\s+"), leaves_no_gaps(r" ?\S+|\s\s")
    (True, False)
    """
    tree = parse(pattern)
    if can_be_empty(tree) or any(isinstance(node, Capture) for node in walk(tree)):
        return False
    return ~_sure_starts(tree) - SURROGATES == NOTHING


def _sure_starts(node: Tree) -> CharacterSet:
    """Characters at which `node` matches, whatever stands round them."""
    match node:
        case CharacterSet():
            return node
        case Alternatives(children):
            return union(map(_sure_starts, children))
        case Atomic(body) | Repeat(body, least=1):
            return _sure_starts(body)
        case Concatenation(children):
            needed = [child for child in children if not _is_optional(child)]
            if len(needed) == 1:
                before = children[: children.index(needed[0])]
                # A possessive repeat does not give back a character that it took.
                taken = [sets_of(child) for child in before if isinstance(child, Atomic)]
                return _sure_starts(needed[0]) - union(map(union, taken))
    return NOTHING


def _is_optional(node: Tree) -> bool:
    repeat = node.body if isinstance(node, Atomic) else node
    return isinstance(repeat, Repeat) and repeat.least == 0
