"""A tree run by a backtracking engine: the plain way to split a text."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import Any

from minigpt_input.errors import InputError
from minigpt_input.text.pattern.character_sets import (
    ANYTHING,
    CharacterSet,
    between,
    character_classes,
    one_of,
    union,
)
from minigpt_input.text.pattern.printer import PYTHON, Printer
from minigpt_input.text.pattern.tree import (
    BackReference,
    Tree,
    can_be_empty,
    sets_of,
    sure_starts,
    walk,
)

_ASCII = between("\0", "\x7f")
# The alphabets up to Cyrillic, common punctuation, the euro and emoji.
_COMMON = union(
    between(*ends) for ends in ("\0\u052f", "\u2010\u205e", "€€", "\U0001f300\U0001faff")
)


class StandIns(dict[int, int]):
    """For `str.translate`: the first character that a pattern cannot tell from the given one.

    >>> "Hello".translate(StandIns([between("a", "z"), between("A", "Z")]))
    'Aaaaa'
    """

    def __init__(self, sets: Iterable[CharacterSet]) -> None:
        self._starts, classes = character_classes(sets)
        first_of: dict[int, int] = {}
        self._firsts = list(map(first_of.setdefault, classes, self._starts))
        self.alphabet = one_of(map(chr, first_of.values()))

    def __missing__(self, code_point: int) -> int:
        self[code_point] = first = self._firsts[bisect_right(self._starts, code_point) - 1]
        return first


class TreeSplitter:
    r"""Cuts a text into a pattern's matches.

    The engine's own `\p{L}` would follow its version of Unicode, and a list of all letters would
    be slow to compile. So the sets list only ASCII for ASCII text, and otherwise only common
    characters. A text with rarer ones is searched with a stand-in for each of its characters.

    >>> from minigpt_input.text.pattern.parser import parse
    >>> TreeSplitter(parse(r"\p{Han}+"), keep_gaps=True).split("in 東京 now")
    ['in ', '東京', ' now']
    """

    def __init__(self, tree: Tree, keep_gaps: bool) -> None:
        self.tree, self.keep_gaps = tree, keep_gaps
        self._for_ascii: re.Pattern[str] = self._compile(_ASCII)
        # If so, the matches are the pieces, and nothing needs checking.
        self._always_matches = (
            sure_starts(tree) == ANYTHING and not can_be_empty(tree) and not self._for_ascii.groups
        )
        self._for_others: tuple[re.Pattern[str], re.Pattern[str], StandIns] | None = None

    def split(self, text: str) -> list[str]:
        if text.isascii():
            if self._always_matches:  # the usual case, where every call counts
                return self._for_ascii.findall(text)
            return matches_of(self._for_ascii, text, text, self.keep_gaps)
        self._for_others = self._for_others or self._compile_for_others()
        pattern, unlisted, stand_ins = self._for_others
        searched = text.translate(stand_ins) if unlisted.search(text) else text
        if not self._always_matches:
            return matches_of(pattern, searched, text, self.keep_gaps)
        matches = pattern.findall(searched)
        return matches if searched is text else _cut_like(matches, text)

    def _compile_for_others(self) -> tuple[re.Pattern[str], re.Pattern[str], StandIns]:
        stand_ins = StandIns(sets_of(self.tree))
        # A back-reference tells all characters apart, so none can stand in for another.
        refers_back = any(isinstance(node, BackReference) for node in walk(self.tree))
        listed = ANYTHING if refers_back else _COMMON | stand_ins.alphabet
        unlisted = re.compile(Printer(PYTHON).write(~listed))
        return self._compile(listed), unlisted, stand_ins

    def _compile(self, alphabet: CharacterSet) -> Any:
        written = Printer(PYTHON, alphabet).write(self.tree)
        if self.keep_gaps:
            # After an empty match Python tries other choices, but Hugging Face moves on.
            written = f"(?>{written})"
        try:
            return re.compile(written)
        except re.error:  # `re` is quicker, but needs a look-behind's length to be fixed
            import regex  # slow to import, so only here

            return regex.compile(written)


def matches_of(pattern: re.Pattern[str], searched: str, text: str, keep_gaps: bool) -> list[str]:
    """`text` cut where `pattern` matches in `searched`, which is as long."""
    if not pattern.groups:
        matches = pattern.findall(searched)
        if len("".join(matches)) == len(text) and "" not in matches:
            return matches if searched is text else _cut_like(matches, text)
    places = [match.span() for match in pattern.finditer(searched)]
    pieces = list(pairwise(sorted({0, len(text)}.union(*places))))
    if not keep_gaps and (gaps := set(pieces).difference(places)):
        start, end = min(gaps)
        raise InputError(
            f"the split pattern skips {text[start:end][:20]!r} in "
            f"{text[max(0, start - 20) : start + 20]!r}, which would be lost; make it match "
            r"every character, for example by ending it with |[\s\S]"
        )
    return [text[start:end] for start, end in pieces]


def _cut_like(pieces: list[str], text: str) -> list[str]:
    return [text[start:end] for start, end in pairwise(accumulate(map(len, pieces), initial=0))]
