"""Each split step as a plain function from a text to its pieces."""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from itertools import accumulate, pairwise

import numpy as np

from minigpt_input.errors import InputError
from minigpt_input.text.masks import MASK_RULES
from minigpt_input.text.rules import Digits, PrefixSpace, Split, Step
from minigpt_input.text.unicode import (
    CASELESS,
    LONG_S,
    MARK,
    UNASSIGNED,
    code_points,
    shape_of_text,
    shape_table,
)

Splitter = Callable[[str], list[str]]

# The stand-ins that make up each class of the named patterns.
_CLASSES = {
    r"\p{L}": b"A-Za-z%c%c" % (LONG_S, CASELESS), r"\p{Lu}": b"A-Z", r"\p{Lt}": b"A-Z",
    r"\p{Ll}": b"a-z%c" % LONG_S, r"\p{Lo}": b"%c" % CASELESS, r"\p{Lm}": b"%c" % CASELESS,
    r"\p{M}": b"%c" % MARK, r"\p{N}": b"0-9", r"\s": b"\t-\r ",
}  # fmt: skip
# Classes that list all of Unicode would be slow to compile. These list the alphabets up to
# Cyrillic. Common signs and emoji are in no class, so only other text needs its shape taken.
_LISTED = 0x530
_NEEDS_SHAPE = re.compile(r"[^\0-\u052f\u2010-\u2027\u2030-\u205e\u20ac\U0001f300-\U0001faff]")
_ESCAPE = r"\\p\{\w+\}|\\."
_SET_OR_ESCAPE = rf"\[\^?\]?(?:\\.|[^\]])*\]|{_ESCAPE}"

# Hugging Face's Digits step knows these numbers of Unicode 17 as well.
_NEWER_NUMBERS = "[\U00011de0-\U00011de9\U00016ff4-\U00016ff6]"


@lru_cache(maxsize=64)
def splitter_for(step: Step) -> Splitter:
    match step:
        case Split(pattern) if pattern in MASK_RULES:
            return _named_splitter(pattern)
        case Split(pattern, keep_gaps):
            return _CustomPattern(pattern, keep_gaps)
        case Digits(individual):
            return partial(_split_digits, re.compile("[^0-9]+|[0-9]" + "+" * (not individual)))
        case PrefixSpace():
            return lambda text: [text if text.startswith(" ") else " " + text] if text else []


def _named_splitter(pattern: str) -> Splitter:
    split_ascii = _standard_re(pattern, 0x80).findall

    def split(text: str) -> list[str]:
        if text.isascii():
            return split_ascii(text)
        find_all = _standard_re(pattern, _LISTED).findall
        if not _NEEDS_SHAPE.search(text):
            return find_all(text)
        return _cut_like(find_all(shape_of_text(text)), text)

    return split


@cache
def _standard_re(pattern: str, limit: int) -> re.Pattern[str]:
    r"""A named pattern for the standard `re`, which is quick but knows no `\p`.

    Its classes list the code points below `limit`.

    >>> _standard_re(r" ?\p{N}+", 0xB4).pattern
    ' ?[0-9²-³]+'
    """
    shapes = shape_table()[:limit].tobytes()

    def members(escape: re.Match[str]) -> str:
        if escape[0] not in _CLASSES:
            return escape[0]
        runs = re.finditer(b"[%b]+" % _CLASSES[escape[0]], shapes)
        return "".join(f"{chr(run.start())}-{chr(run.end() - 1)}" for run in runs)

    def rewrite(part: re.Match[str]) -> str:
        listed = re.sub(_ESCAPE, members, part[0])
        return f"[{listed}]" if part[0] in _CLASSES else listed

    return re.compile(re.sub(_SET_OR_ESCAPE, rewrite, pattern.replace(r"\S", r"[^\s]")))


def _split_digits(runs: re.Pattern[str], text: str) -> list[str]:
    return _cut_like(runs.findall(shape_of_text(re.sub(_NEWER_NUMBERS, "0", text))), text)


def _cut_like(parts: Iterable[str], text: str) -> list[str]:
    return [text[start:end] for start, end in pairwise(accumulate(map(len, parts), initial=0))]


class _CustomPattern:
    """Any other pattern, run by the `regex` package."""

    def __init__(self, pattern: str, keep_gaps: bool) -> None:
        import regex  # slow to import, and the named patterns do without

        self.keep_gaps = keep_gaps
        self.uses_classes = bool(re.search(r"\\[pPwWdDbB]", pattern))
        try:
            # Version 1 has nested sets and `&&`. Like tiktoken, it should not fold ß to ss.
            self.pattern = regex.compile("(?V1-f)" + _for_regex_package(pattern))
        except (regex.error, RecursionError) as error:
            raise InputError(
                f"the split pattern is not a valid regular expression: {error}"
            ) from None

    def __call__(self, text: str) -> list[str]:
        searched = _as_of_unicode_16(text) if self.uses_classes else text
        if not self.pattern.groups:
            matches = self.pattern.findall(searched)
            if all(matches) and sum(map(len, matches)) == len(text):
                return matches if searched is text else _cut_like(matches, text)
        spans = [match.span() for match in self.pattern.finditer(searched)]
        cuts = sorted({0, len(text), *(cut for span in spans for cut in span)})
        if not self.keep_gaps and (gaps := set(pairwise(cuts)).difference(spans)):
            start, end = min(gaps)
            raise InputError(
                f"the split pattern skips {text[start:end][:20]!r} in "
                f"{text[max(0, start - 20) : start + 20]!r}, which would be lost; make it match "
                r"every character, for example by ending it with |[\s\S]"
            )
        return [text[start:end] for start, end in pairwise(cuts)]


def _for_regex_package(pattern: str) -> str:
    r"""Respell what tiktoken and the `regex` package read differently.

    >>> print(_for_regex_package(r"[$||]\x{e9}$"))
    [$\|\|]\U000000e9\Z
    """
    is_multiline = bool(re.search(r"\(\?[a-z]*m", pattern))
    pattern = re.sub(r"\[:(\^?)([a-z]+):\]", r"[\1[[:\2:]]&&\\p{ASCII}]", pattern)
    respelled, depth = [], 0  # of sets
    for part in re.findall(r"\\[xuU]\{[0-9a-fA-F]+\}|\\.|\[\^?\]?|.", pattern, re.DOTALL):
        if part.startswith("[") or (part == "]" and depth):
            depth += -1 if part == "]" else 1
        elif part[2:3] == "{":
            part = "\\U" + part[3:-1].zfill(8)
        elif part in (r"\h", r"\H"):
            part = "[0-9A-Fa-f]" if part == r"\h" else "[^0-9A-Fa-f]"
        elif part in (r"\<", r"\>") and not depth:
            part = r"\m" if part == r"\<" else r"\M"  # the start and the end of a word
        elif part == "|" and depth:
            part = r"\|"
        elif part == "$" and not depth and not is_multiline:
            part = r"\Z"  # `regex` would match before a final line end too
        respelled.append(part)
    return "".join(respelled)


def _as_of_unicode_16(text: str) -> str:
    """Hide what `regex` knows of later versions: new characters, and ʕ losing its case."""
    if text.isascii():
        return text
    codes = code_points(text)
    is_unassigned = shape_table().take(codes) == UNASSIGNED
    if is_unassigned.any():
        never_assigned = 0x10FFFF
        text = np.where(is_unassigned, never_assigned, codes).tobytes().decode("utf-32-le")
    return text.replace("\u0295", "\u0296")
