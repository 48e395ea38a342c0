r"""Split patterns between tiktoken's regex engine and Oniguruma, which Hugging Face uses.

The two read most patterns alike. This module rewrites the parts that they read differently, and
refuses those that it cannot rewrite.

>>> print(to_oniguruma(r"\p{N}{1,3}+|\s++$"))
(?>\p{N}{1,3})|\s++\z
>>> print(from_oniguruma(r"\p{N}{1,3}+|\s++$"))
(?:\p{N}{1,3})+|\s++(?![^\n])
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

from minigpt_input.errors import InputError
from minigpt_input.text.patterns import PATTERNS

MAX_PATTERN_LENGTH = 100_000  # characters; real patterns have under 1,000
MAX_PATTERN_NESTING = 50

_ESCAPE = r"\\[pPxuU]\{[^{}]*\}|\\[pP]\w|\\x\w\w|\\u\w{4}|\\U\w{8}|\\."
_PART = re.compile(rf"{_ESCAPE}|\(\?(?:<?[=!]|P?<\w+>|[a-z-]*[:)]|.)|\[\^?\]?|.", re.DOTALL)
_PART_OF_SET = re.compile(rf"{_ESCAPE}|\[:\^?\w+:\]|\[\^?\]?|--|~~|.", re.DOTALL)
_REPEAT = re.compile(r"(?:[?*+]|\{(?:\d+,?\d*|,\d+)\})[?+]*")
_SAME_IN_BOTH = re.compile(r"[^\\]|\\[dDsSrntfvAz]|\\[^\w<>]|\\[pP]\{\^?[\w -]+\}|\\_", re.DOTALL)
_CODE_POINT = re.compile(r"\\[xuU]\{?([0-9A-Fa-f]{1,8})\}?")
_GROUP = re.compile(r"\((?:\?(?:<?[=!]|>|-?i?:))?")
# Ignoring case, only Oniguruma lets "ss" match "ß", and only tiktoken lets \p{Lu} match "a".
_FOLDS_DIFFERENTLY = re.compile(r"(?i)(?<!\\)(?:s[st]|f[fil])|ß|\\p\{?(?:L[ult]|Upper|Lower)")
_WORD = r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}"


@dataclass(frozen=True)
class _Direction:
    """What the parts of a pattern in one dialect become in the other."""

    outside_sets: dict[str, str]
    inside_sets: dict[str, str]
    code_point: Callable[[int], str]
    counted_repeat: Callable[[str, str, str], str]  # (atom, "{1,3}", "+" or "?" or "")


def _word_classes(word: str) -> dict[str, str]:
    is_word = f"[{word}]"
    edge = f"(?<={is_word})(?!{is_word})|(?<!{is_word})(?={is_word})"
    return {r"\w": is_word, r"\W": f"[^{word}]", r"\b": f"(?:{edge})", r"\B": f"(?!{edge})"}


def _repeat_for_oniguruma(atom: str, count: str, mode: str) -> str:
    if mode == "+":
        return f"(?>{atom}{count})"
    return atom + count + (mode if "," in count else "")


def _repeat_for_tiktoken(atom: str, count: str, mode: str) -> str:
    """Oniguruma reads `{1,3}+` and `{3}?` as a repeat of a repeat."""
    if mode == "+" or (mode and "," not in count):
        return f"(?:{atom}{count}){mode}"
    return atom + count + mode


_TO_ONIGURUMA = _Direction(
    {"^": r"\A", "$": r"\z", **_word_classes(_WORD + r"\x{200c}\x{200d}")},
    {r"\w": _WORD + r"\x{200c}\x{200d}", r"\W": rf"[^{_WORD}\x{{200c}}\x{{200d}}]"},
    lambda code: rf"\x{{{code:x}}}",
    _repeat_for_oniguruma,
)
_FROM_ONIGURUMA = _Direction(
    {"^": r"(?<![^\n])", "$": r"(?![^\n])", r"\z": "$", **_word_classes(_WORD + "²³¹¼½¾")},
    {r"\w": _WORD, r"\W": f"[^{_WORD}]"},
    lambda code: rf"\u{code:04x}" if code <= 0xFFFF else rf"\U{code:08x}",
    _repeat_for_tiktoken,
)


def to_oniguruma(pattern: str) -> str:
    return _Translator(pattern, _TO_ONIGURUMA).translate()


def from_oniguruma(pattern: str) -> str:
    # A named pattern must come back letter for letter, or it would lose its fast splitter.
    named = {to_oniguruma(known): known for known in PATTERNS.values()}
    return named.get(pattern) or _Translator(pattern, _FROM_ONIGURUMA).translate()


def literal_pattern(text: str) -> str:
    """A pattern that matches `text` alone, in either dialect."""
    return re.sub(r"[\\.^$|?*+()\[\]{}]", r"\\\g<0>", text)


class _Translator:
    """Reads a pattern from left to right, with one call for each group and each set."""

    def __init__(self, pattern: str, direction: _Direction) -> None:
        if len(pattern) > MAX_PATTERN_LENGTH:
            raise InputError(f"the pattern has over {MAX_PATTERN_LENGTH:,} characters")
        self.pattern, self.direction, self.position = pattern, direction, 0

    def translate(self) -> str:
        return self._group_body(depth=0)

    def _take(self, kind: re.Pattern[str]) -> str:
        match = kind.match(self.pattern, self.position)
        self.position = match.end() if match else self.position
        return match[0] if match else ""

    def _group_body(self, depth: int, ignores_case: bool = False) -> str:
        start, parts = self.position, []
        if self.pattern.startswith("(?i)", start):  # anywhere else, its reach differs
            parts, ignores_case, self.position = ["(?i)"], True, start + len("(?i)")
        while (part := self._take(_PART)) not in ("", ")"):
            parts.append(self._repeated(self._atom(part, depth)))
        if (part == ")") != (depth > 0):
            raise InputError("the pattern's parentheses do not pair up")
        if ignores_case and (
            found := _FOLDS_DIFFERENTLY.search(self.pattern, start, self.position)
        ):
            _refuse(f"(?i:{found[0]}")
        return "".join(parts)

    def _atom(self, part: str, depth: int) -> str:
        if part.startswith("["):
            return self._set(part, depth + 1)
        if part.startswith("("):
            opening = "(" if part.endswith(">") and "<" in part else part  # a name changes nothing
            if not _GROUP.fullmatch(opening):
                _refuse(part)
            _check_depth(depth + 1)
            return f"{opening}{self._group_body(depth + 1, opening == '(?i:')})"
        return self.direction.outside_sets.get(part) or self._character(part)

    def _set(self, opening: str, depth: int) -> str:
        _check_depth(depth)
        parts = [opening]
        while (part := self._take(_PART_OF_SET)) != "]":
            if not part:
                raise InputError("the pattern's square brackets do not pair up")
            if part.startswith("[") and not part.startswith("[:"):
                parts.append(self._set(part, depth + 1))
            else:
                parts.append(self.direction.inside_sets.get(part) or self._character(part))
        return "".join(parts) + "]"

    def _character(self, part: str) -> str:
        if _SAME_IN_BOTH.fullmatch(part):
            return part
        if part[:2] in (r"\p", r"\P") and len(part) == 3 and self.direction is _TO_ONIGURUMA:
            return f"{part[:2]}{{{part[2]}}}"
        if code := _CODE_POINT.fullmatch(part):
            return self.direction.code_point(int(code[1], 16))
        return _refuse(part)

    def _repeated(self, atom: str) -> str:
        repeat = self._take(_REPEAT)
        count, brace, mode = repeat.partition("}")
        if len(mode if brace else repeat[1:]) > 1:
            _refuse(repeat)
        return self.direction.counted_repeat(atom, count + brace, mode) if brace else atom + repeat


def _check_depth(depth: int) -> None:
    if depth > MAX_PATTERN_NESTING:
        raise InputError(f"the pattern is nested over {MAX_PATTERN_NESTING} levels deep")


def _refuse(part: str) -> NoReturn:
    raise InputError(
        f"the pattern holds {part[:40]}, which Hugging Face's regex engine and tiktoken's do not "
        "read alike; spell it another way"
    )
