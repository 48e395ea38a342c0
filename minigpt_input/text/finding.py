"""Finding any of some strings in a text: the leftmost, and of those the longest.

A regular expression is quickest for a few. But it tries its alternatives one by one, and takes
seconds to compile for the tens of thousands that some models add. So many strings are looked up in
a set instead, or in a trie with whole arrays if the text is long.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING

from minigpt_input.text.unicode import BOUNDARY_CHARACTER

if TYPE_CHECKING:
    from minigpt_input.text.string_trie import StringTrie

FEW_STRINGS = 400  # up to here, a regular expression compiles in some milliseconds
LONG_TEXT = 3000  # characters; from here on, the trie is quicker than the set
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
        place = next(self._set.places(text, start), None)
        return place and _STRETCH.match(text, *place)

    def may_be_in(self, text: str) -> bool:
        """False only if the text holds none. Unlike `search`, it never loops in Python."""
        if not self.strings or self.common_prefix not in text:
            return False
        return bool((self._pattern if self._are_few else self._opening).search(text))

    def build_tables(self, for_long_text: bool = True) -> None:
        """Do now what a text would need first."""
        if not self._are_few:
            _ = self._set
            if for_long_text:
                _ = self._trie

    def split(self, text: str) -> list[str]:
        """What precedes the first string found, that string, what follows it, and so on."""
        if not self.strings or self.common_prefix not in text:
            return [text]
        if self._are_few:
            return self._pattern.split(text)
        if not self._needs_trie(text):
            places: Iterable[Sequence[int]] = self._set.places(text)
        elif not self._opening.search(text):
            places = ()
        else:
            places = zip(*self._trie.find(text)[:2].tolist(), strict=True)
        stretches: list[str] = []
        taken = 0
        for start, end in places:
            stretches += text[taken:start], text[start:end]
            taken = end
        stretches.append(text[taken:])
        return stretches

    def _needs_trie(self, text: str) -> bool:
        return not self._are_few and len(text) >= LONG_TEXT

    @cached_property
    def _opening(self) -> re.Pattern[str]:
        return _opening_pattern(self.strings, self.common_prefix)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        # Grouped by the character after the common prefix, most strings are passed over at once.
        endings: dict[str, list[str]] = {}
        size = len(self.common_prefix) + 1
        for string in sorted(self.strings, key=len, reverse=True):
            endings.setdefault(re.escape(string[:size]), []).append(re.escape(string[size:]))
        groups = [f"{head}(?:{'|'.join(group)})" for head, group in endings.items()]
        return re.compile(f"({'|'.join(groups)})")

    @cached_property
    def _set(self) -> "_StringSet":
        return _StringSet(self.strings, self._opening)

    @cached_property
    def _trie(self) -> "StringTrie":
        from minigpt_input.text.string_trie import StringTrie  # few programs need it

        return StringTrie(self.strings)


class _StringSet:
    """Looks up what stands at each opening, with each length that a string there could have."""

    def __init__(self, strings: list[str], opening: re.Pattern[str]) -> None:
        self.strings, self.opening = set(strings), opening
        self.shortest = min(map(len, strings))
        self.lengths_by_head: dict[str, list[int]] = {}  # the longest first
        for string in sorted(strings, key=len, reverse=True):
            lengths = self.lengths_by_head.setdefault(string[: self.shortest], [])
            if len(string) not in lengths:
                lengths.append(len(string))

    def places(self, text: str, taken: int = 0) -> Iterator[tuple[int, int]]:
        """The start and the end of each string from index `taken` on."""
        strings, shortest, lengths_by_head = self.strings, self.shortest, self.lengths_by_head
        for start in map(re.Match.start, self.opening.finditer(text, taken)):
            if start >= taken and (head := text[start : start + shortest]) in lengths_by_head:
                for length in lengths_by_head[head]:
                    if (string := text[start : start + length]) in strings:
                        taken = start + len(string)
                        yield start, taken
                        break


def _opening_pattern(strings: list[str], common_prefix: str) -> re.Pattern[str]:
    """Matches the first character of each string, and few others. It looks ahead a little.

    >>> _opening_pattern(["<a>", "<b>", "!"], "").pattern
    '[!<](?:(?=[ab])|(?<=[!]))'
    """
    if len(common_prefix) > 1:
        first, rest = map(re.escape, (common_prefix[0], common_prefix[1:]))
        return re.compile(f"{first}(?={rest})")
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
