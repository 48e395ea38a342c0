"""Finding any of some strings in a text: the leftmost, and of those the longest.

A regular expression is quickest for a few. But it tries its alternatives one by one, and takes
seconds to compile for the tens of thousands that some models add. So many strings are looked up in
a sorted list instead, or in a trie with whole arrays if the text is long.
"""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable
from itertools import pairwise, takewhile

from minigpt_input.lazy import lazy_property
from minigpt_input.text.string_trie import StringTrie
from minigpt_input.text.unicode import BOUNDARY_CHARACTER

FEW_STRINGS = 400  # up to here, a regular expression compiles in some milliseconds
LONG_TEXT = 20_000  # characters; from here on, the trie is quicker than the sorted list
_STRETCH = re.compile(".*", re.DOTALL)  # makes a match of whatever stretch it is given


def _common_prefix(strings: Collection[str]) -> str:
    """What all strings start with. The first and the last in sorted order differ soonest.

    >>> _common_prefix(["<|pad|>", "<|end|>", "<|eos|>"])
    '<|'
    """
    prefix, last = min(strings), max(strings)
    agreeing = takewhile(lambda pair: pair[0] == pair[1], zip(prefix, last, strict=False))
    return "".join(character for character, _ in agreeing)


class Finder:
    """Makes its tables when a text first needs them.

    >>> Finder(["<a>", "<a>b", "b"]).split("x<a>b<a>")
    ['x', '<a>b', '', '<a>', '']
    """

    def __init__(self, strings: Iterable[str]) -> None:
        self.strings = list(strings)
        # Most text holds none, and a search for this shows that several times sooner than `re`.
        self.common_prefix = _common_prefix(self.strings) if self.strings else BOUNDARY_CHARACTER
        self._are_few = len(self.strings) <= FEW_STRINGS or "" in self.strings

    def search(self, text: str, start: int = 0) -> re.Match[str] | None:
        if not self.strings or (start := text.find(self.common_prefix, start)) < 0:
            return None
        if self._are_few:
            return self._pattern.search(text, start)
        if not self._opening.search(text, start):
            return None
        place = self._sorted.first_place(text, start)
        return place and _STRETCH.match(text, *place)

    def may_be_in(self, text: str) -> bool:
        """False only if the text holds none. Unlike `search`, it never loops in Python."""
        if not self.strings or self.common_prefix not in text:
            return False
        return bool((self._pattern if self._are_few else self._opening).search(text))

    def build_tables(self) -> None:
        """Do now what a long text would need first."""
        if not self._are_few:
            _ = self._opening, self._trie

    def split(self, text: str) -> list[str]:
        """What precedes the first string found, that string, what follows it, and so on."""
        if not self.strings or self.common_prefix not in text:
            return [text]
        if self._are_few:
            return self._pattern.split(text)
        if len(text) < LONG_TEXT:
            return self._sorted.split(text)
        if not self._opening.search(text):
            return [text]
        bounds = [0, *self._trie.bounds(text), len(text)]
        return [text[start:end] for start, end in pairwise(bounds)]

    @lazy_property
    def _opening(self) -> re.Pattern[str]:
        return _opening_pattern(self.strings, self.common_prefix)

    @lazy_property
    def _pattern(self) -> re.Pattern[str]:
        # Grouped by the character after the common prefix, most strings are passed over at once.
        endings: dict[str, list[str]] = {}
        size = len(self.common_prefix) + 1
        for string in sorted(self.strings, key=len, reverse=True):
            endings.setdefault(re.escape(string[:size]), []).append(re.escape(string[size:]))
        groups = [f"{head}(?:{'|'.join(group)})" for head, group in endings.items()]
        return re.compile(f"({'|'.join(groups)})")

    @lazy_property
    def _sorted(self) -> "_SortedStrings":
        return _SortedStrings(self.strings, self._opening)

    @lazy_property
    def _trie(self) -> StringTrie:
        return StringTrie(self.strings)


class _SortedStrings:
    """In sorted order, what a text starts with comes before it, and longer strings come nearer."""

    def __init__(self, strings: list[str], opening: re.Pattern[str]) -> None:
        self.strings = ["", *sorted(strings)]  # every text starts with the first
        self.longest = max(map(len, strings))
        self.opening = opening
        self._shorter: dict[str, str] = {}  # the longest other string that each starts with

    def longest_prefix(self, text: str) -> str:
        """
        >>> _SortedStrings(["a", "ab", "abc", "b"], re.compile("[ab]")).longest_prefix("abd")
        'ab'
        """
        string = self.strings[bisect_right(self.strings, text) - 1]
        while not text.startswith(string):  # then the answer is a prefix of this neighbour too
            if (shorter := self._shorter.get(string)) is None:
                shorter = self._shorter[string] = self._longest_listed(string[:-1])
            string = shorter
        return string

    def _longest_listed(self, prefix: str) -> str:
        while (string := self.strings[bisect_right(self.strings, prefix) - 1]) != prefix:
            prefix = _common_prefix([prefix, string])
        return prefix

    def first_place(self, text: str, start: int) -> tuple[int, int] | None:
        while opening := self.opening.search(text, start):
            start = opening.start()
            if string := self.longest_prefix(text[start : start + self.longest]):
                return start, start + len(string)
            start += 1
        return None

    def split(self, text: str) -> list[str]:
        stretches: list[str] = []
        taken = 0
        while place := self.first_place(text, taken):
            start, end = place
            stretches += text[taken:start], text[start:end]
            taken = end
        return [*stretches, text[taken:]]


def _opening_pattern(strings: list[str], common_prefix: str) -> re.Pattern[str]:
    """Matches wherever a string starts, and in few other places. It goes by two characters.

    >>> _opening_pattern(["<a>", "<b>", "!"], "").pattern
    '[!<](?:(?=[ab])|(?<=[!]))'
    """
    if len(common_prefix) > 1:
        return re.compile(re.escape(common_prefix))
    heads = {string[:2] for string in strings}
    firsts = _any_of(head[0] for head in heads)
    seconds = _any_of(head[1] for head in heads if len(head) == 2)
    whole = _any_of(head for head in heads if len(head) == 1)
    return re.compile(f"{firsts}(?:(?={seconds})|(?<={whole}))")


def _any_of(characters: Iterable[str]) -> str:
    listed = {*characters} or {BOUNDARY_CHARACTER}
    basic = "".join(sorted(character for character in listed if character <= "\uffff"))
    # `re` would go through characters beyond the first 65,536 one by one, so they are one range.
    higher = listed.difference(basic)
    return f"[{re.escape(basic)}{f'{min(higher)}-{max(higher)}' if higher else ''}]"
