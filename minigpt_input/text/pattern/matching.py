"""A tree run by a backtracking engine: the plain way to split a text."""

import codecs
import re
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from minigpt_input.errors import InputError
from minigpt_input.text.pattern.character_sets import (
    ANYTHING,
    CharacterClasses,
    CharacterSet,
    between,
    character_classes,
    one_of,
    union,
)
from minigpt_input.text.pattern.printer import PYTHON, Printer
from minigpt_input.text.pattern.tree import BackReference, Tree, prefers_empty, sets_of, walk
from minigpt_input.text.unicode import code_points

_ASCII = between("\0", "\x7f")
# The alphabets up to Cyrillic, common punctuation, the euro and emoji.
_COMMON = union(
    between(*ends) for ends in ("\0\u052f", "\u2010\u205e", "€€", "\U0001f300\U0001faff")
)


class _BeyondAscii(NamedTuple):
    pattern: re.Pattern[str]
    unlisted: re.Pattern[str]  # finds a character that the sets of `pattern` do not cover
    classes: CharacterClasses


class TreeSplitter:
    r"""Cuts a text into a pattern's matches.

    The engine's own `\p{L}` would follow its version of Unicode, and a list of all letters would
    be slow to compile. So the sets list only ASCII for ASCII text, and otherwise only common
    characters. A text with rarer ones is searched with a stand-in for each of its characters.

    >>> from minigpt_input.text.pattern.parser import parse
    >>> TreeSplitter(parse(r"\p{Han}+"), keep_gaps=True).split("in 東京 now")
    ['in ', '東京', ' now']
    """

    def __init__(self, tree: Tree, keep_gaps: bool, always_matches: bool = False) -> None:
        """`always_matches` vouches that no text is skipped, which then needs no checking."""
        self.tree, self.keep_gaps, self.always_matches = tree, keep_gaps, always_matches
        self._for_ascii: re.Pattern[str] = self._compile(_ASCII)
        self._beyond_ascii: _BeyondAscii | None = None

    def split(self, text: str) -> list[str]:
        if self.always_matches and text.isascii():  # the usual case, where every call counts
            return self._for_ascii.findall(text)
        pattern, searched = self.searchable(text)
        if not self.always_matches:
            return matches_of(pattern, searched, text, self.keep_gaps)
        matches = pattern.findall(searched)
        return matches if searched is text else _cut_like(matches, text)

    def searchable(self, text: str) -> tuple[re.Pattern[str], str]:
        """A compiled pattern, and a text that it matches at the places where `text` matches."""
        if text.isascii():
            return self._for_ascii, text
        self._beyond_ascii = self._beyond_ascii or self._compile_beyond_ascii()
        pattern, unlisted, classes = self._beyond_ascii
        return pattern, _stand_ins(text, classes) if unlisted.search(text) else text

    def _compile_beyond_ascii(self) -> _BeyondAscii:
        classes = character_classes(sets_of(self.tree))
        # A back-reference tells all characters apart, so none can stand in for another.
        refers_back = any(isinstance(node, BackReference) for node in walk(self.tree))
        listed = ANYTHING if refers_back else _COMMON | one_of(map(chr, classes.firsts))
        unlisted = re.compile(Printer(PYTHON).write(~listed))
        return _BeyondAscii(self._compile(listed), unlisted, classes)

    def _compile(self, alphabet: CharacterSet) -> Any:
        written = Printer(PYTHON, alphabet).write(self.tree)
        if self.keep_gaps and prefers_empty(self.tree):
            # After an empty match Python tries other choices, but Hugging Face moves on.
            written = f"(?>{written})"
        try:
            return re.compile(written)
        except re.error:  # `re` is quicker, but needs a look-behind's length to be fixed
            import regex  # slow to import, so only here

            return regex.compile(written)


def _stand_ins(text: str, classes: CharacterClasses) -> str:
    """Each character replaced by the first of its class.

    >>> _stand_ins("Hello", character_classes([between("a", "z"), between("A", "Z")]))
    'Aaaaa'
    """
    stand_ins = classes.firsts.take(classes.class_of.take(code_points(text)))
    return codecs.utf_32_le_decode(stand_ins.data, "surrogatepass")[0]  # spares a codec look-up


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
