"""Fragments: tokens that hold only some of a character's bytes. Every view brackets them."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from minigpt_input.bpe.textbook import Pair
from minigpt_input.display import visible


class Group(NamedTuple):
    """As few neighbouring tokens as make whole characters."""

    places: range
    text: bytes

    @property
    def needs_bracket(self) -> bool:
        return len(self.places) > 1

    @property
    def label(self) -> str:
        """The characters, each spelled by itself, or "…" if some of their bytes are missing."""
        return "…" if is_fragment(self.text) else "".join(map(_spelling, self.text.decode()))


def _spelling(character: str) -> str:
    is_mark = unicodedata.category(character).startswith("M")
    return visible(f"◌{character}" if is_mark else character)  # a mark needs something to sit on


def _continues_character(byte: int) -> bool:
    return byte & 0xC0 == 0x80  # UTF-8's 10xxxxxx


def is_fragment(token: bytes) -> bool:
    return token.decode(errors="ignore").encode() != token


def character_groups(tokens: Sequence[bytes]) -> list[Group]:
    r"""
    >>> [(group.places, group.label) for group in character_groups([b"a", b"\xe7\x8c", b"\xab"])]
    [(range(0, 1), 'a'), (range(1, 3), '猫')]
    """
    starts = [
        place
        for place, token in enumerate(tokens)
        if not (place and token and _continues_character(token[0]))
    ]
    return [
        Group(range(start, end), b"".join(tokens[start:end]))
        for start, end in pairwise([*starts, len(tokens)])
    ]


def in_lines(
    groups: Iterable[Group], room: int, size_of: Callable[[Group], int]
) -> Iterator[list[Group]]:
    """Lines that end at a line feed or when `room` is used up, but never within a character."""
    line: list[Group] = []
    used = 0
    for group in groups:
        size = size_of(group)
        if line and (used + size > room or line[-1].text.endswith(b"\n")):
            yield line
            line, used = [], 0
        line.append(group)
        used += size
    if line:
        yield line


def places_of(line: Sequence[Group]) -> range:
    return range(line[0].places.start, line[-1].places.stop)


def example_of(pair: Pair, text: bytes) -> str | None:
    r"""If a pair holds a fragment, the characters around its first occurrence in `text`.

    >>> example_of((b"\x8c", b"\xab"), "吾輩は猫".encode())
    '猫'
    """
    if not any(map(is_fragment, pair)):
        return None
    token = b"".join(pair)
    start = text.index(token)
    end = start + len(token)
    while _continues_character(text[start]):
        start -= 1
    while end < len(text) and _continues_character(text[end]):
        end += 1
    return Group(range(1), text[start:end]).label
