r"""A tree as a pattern again, with no flags and in words that every engine reads alike.

>>> from minigpt_input.text.pattern.parser import parse
>>> print(Printer(ONIGURUMA).write(parse(r"(?i)k{1,3}+$")))
(?>[Kk\x{212a}]{1,3})\z
"""

import sys
from collections.abc import Callable
from typing import NamedTuple

from minigpt_input.text.pattern.character_sets import SURROGATES, CharacterSet
from minigpt_input.text.pattern.tree import (
    TEXT_END,
    TEXT_START,
    Alternatives,
    Atomic,
    BackReference,
    Capture,
    Concatenation,
    LookAround,
    Repeat,
    Tree,
    children_of,
)


class Dialect(NamedTuple):
    """The few things that have no spelling in common."""

    code_point: Callable[[int], str]
    text_end: str
    nothing: str  # a set with no members


def _short_or_long_escape(code: int) -> str:
    return rf"\u{code:04x}" if code <= 0xFFFF else rf"\U{code:08x}"


TIKTOKEN = Dialect(_short_or_long_escape, "$", r"[^\s\S]")
ONIGURUMA = Dialect(lambda code: rf"\x{{{code:x}}}", r"\z", r"[^\s\S]")
PYTHON = Dialect(_short_or_long_escape, r"\Z", "(?:(?!))")  # for `re` and `regex`

_CONTROLS = {"\t": r"\t", "\n": r"\n", "\r": r"\r"}
_CHARACTERS = ~SURROGATES
_SYMBOLS = {(0, 1): "?", (0, None): "*", (1, None): "+"}


class Printer:
    """`alphabet` holds every character that the text can: sets need list no others.

    `spellings` gives the words for some nodes, such as `\\p{L}` in place of its 677 ranges.
    """

    def __init__(
        self,
        dialect: Dialect,
        alphabet: CharacterSet = _CHARACTERS,
        spellings: dict[Tree, str] | None = None,
    ) -> None:
        self.dialect = dialect
        self.alphabet = alphabet
        self.spellings = {TEXT_START: r"\A", TEXT_END: dialect.text_end} | (spellings or {})

    def write(self, node: Tree) -> str:
        match node:
            case CharacterSet() | LookAround() if node in self.spellings:
                return self.spellings[node]
            case CharacterSet():
                return self.spellings.setdefault(node, self._set(node))
            case Concatenation(children):
                return "".join(
                    f"(?:{self.write(child)})"
                    if isinstance(child, Alternatives)
                    else self.write(child)
                    for child in children
                )
            case Alternatives(children):
                return "|".join(map(self.write, children))
            case Repeat(body, least, most, lazy):
                return self._repeatable(body) + _count(least, most) + "?" * lazy
            case Atomic(Repeat(CharacterSet(), least, most, False) as repeat) if (
                least,
                most,
            ) in _SYMBOLS:
                return self.write(repeat) + "+"
            case Atomic(body):
                return f"(?>{self.write(body)})"
            case LookAround(body, behind, negated):
                return f"(?{'<' * behind}{'!' if negated else '='}{self.write(body)})"
            case Capture(body):
                return f"({self.write(body)})"
            case BackReference(group):
                return rf"(?:\{group})"  # in a group, since a digit may follow

    def _repeatable(self, body: Tree) -> str:
        if has_bare_look_around(body):
            body = Alternatives(
                tuple(Atomic(c) if isinstance(c, LookAround) else c for c in children_of(body))
            )
        written = self.write(body)
        return written if isinstance(body, CharacterSet | Capture) else f"(?:{written})"

    def _set(self, members: CharacterSet) -> str:
        ranges = list((members & self.alphabet).ranges())
        others = list((self.alphabet - members).ranges())
        if not ranges:
            return self.dialect.nothing
        if not others:
            return r"[\s\S]"
        if len(ranges) == 1 and ranges[0][1] - ranges[0][0] == 1:
            return self._character(ranges[0][0], special=r"\.^$|?*+()[]{}")
        if sys.maxunicode in members:  # spelled so, the set is short, and quick to compile
            return f"[^{''.join(self._range(*bounds) for bounds in others)}]"
        return f"[{''.join(self._range(*bounds) for bounds in ranges)}]"

    def _range(self, start: int, stop: int) -> str:
        ends = dict.fromkeys((start, stop - 1))
        return "-".join(self._character(code, special=r"\[]^-&~|") for code in ends)

    def _character(self, code: int, special: str) -> str:
        character = chr(code)
        if not " " <= character <= "~":
            return _CONTROLS.get(character) or self.dialect.code_point(code)
        return "\\" + character if character in special else character


def has_bare_look_around(body: Tree) -> bool:
    """Oniguruma will not repeat `(?:a|$)`, unless the anchor is in a group of its own."""
    return isinstance(body, Alternatives) and any(
        isinstance(choice, LookAround) for choice in body.children
    )


def _count(least: int, most: int | None) -> str:
    if least == most:
        return f"{{{least}}}"
    return _SYMBOLS.get((least, most)) or f"{{{least},{'' if most is None else most}}}"
