r"""Split patterns between tiktoken's dialect and that of Oniguruma, which Hugging Face uses.

A translation keeps the author's words where it can, because other tools recognise patterns by
their text, and a fingerprint hashes it. So we respell only the constructs that usually differ,
and check that the result has the same tree. If it has not, we print the tree.

>>> print(to_oniguruma(r"\p{N}{1,3}+|\s++$"))
(?>\p{N}{1,3})|\s++\z
>>> print(from_oniguruma(r"\p{N}{1,3}+|\s++$"))
(?:\p{N}{1,3})+|\s++(?![^\n])
>>> print(to_oniguruma(r"(?i:ss)|\p{L}"))  # as it stands, Oniguruma would take ß for ss
[Ss\x{17f}][Ss\x{17f}]|\p{L}
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from minigpt_input.errors import InputError
from minigpt_input.text.pattern.character_sets import CharacterSet
from minigpt_input.text.pattern.oniguruma import WORD, WORD_IN_SETS, OnigurumaParser
from minigpt_input.text.pattern.parser import WORD_BOUNDARY, Parser
from minigpt_input.text.pattern.printer import (
    ONIGURUMA,
    TIKTOKEN,
    Dialect,
    Printer,
    has_bare_look_around,
)
from minigpt_input.text.pattern.scanner import Construct
from minigpt_input.text.pattern.tree import Repeat, Tree, walk
from minigpt_input.text.patterns import PATTERNS


class _Direction(NamedTuple):
    """Two dialects, and the usual respellings from the first to the second."""

    source: type[Parser]
    target: type[Parser]
    dialect: Dialect
    leaves: dict[str, str]
    escapes_in_sets: dict[str, str]
    # By what follows a count: the group that must go round the repeat, and what follows the group.
    counted_repeats: dict[str, tuple[str, str]]


def _word_classes(word: str) -> dict[str, str]:
    boundary = WORD_BOUNDARY.replace(r"\w", f"[{word}]")
    return {
        r"\w": f"[{word}]",
        r"\W": f"[^{word}]",
        r"\b": f"(?:{boundary})",
        r"\B": f"(?!{boundary})",
    }


_TIKTOKEN_WORD = WORD_IN_SETS + r"\x{200c}\x{200d}"
_TO_ONIGURUMA = _Direction(
    Parser,
    OnigurumaParser,
    ONIGURUMA,
    {"^": r"\A", "$": r"\z", **_word_classes(_TIKTOKEN_WORD)},
    {r"\w": _TIKTOKEN_WORD, r"\W": f"[^{_TIKTOKEN_WORD}]"},
    {"+": ("(?>", ")"), "?": ("", "")},
)
_FROM_ONIGURUMA = _Direction(
    OnigurumaParser,
    Parser,
    TIKTOKEN,
    {"^": r"(?<![^\n])", "$": r"(?![^\n])", r"\z": "$", **_word_classes(WORD)},
    {r"\w": WORD_IN_SETS, r"\W": f"[^{WORD_IN_SETS}]"},
    {"+": ("(?:", ")+"), "?": ("(?:", ")?")},
)


def to_oniguruma(pattern: str) -> str:
    return _translate(pattern, _TO_ONIGURUMA)


def from_oniguruma(pattern: str) -> str:
    # A named pattern must come back letter for letter, or it would lose its fast splitter.
    for known in PATTERNS.values():
        first_alternative = known.partition("|")[0]  # which translation leaves alone
        if pattern.startswith(first_alternative) and to_oniguruma(known) == pattern:
            return known
    return _translate(pattern, _FROM_ONIGURUMA)


def literal_pattern(text: str) -> str:
    """A pattern that matches `text` alone, in either dialect."""
    return re.sub(r"[\\.^$|?*+()\[\]{}]", r"\\\g<0>", text)


def _translate(pattern: str, direction: _Direction) -> str:
    parser = direction.source(pattern)
    tree = parser.tree()
    edits = sorted(
        edit for construct in parser.constructs for edit in _edits(pattern, construct, direction)
    )
    respelled = _edited(pattern, edits, 0, len(pattern))
    needs_groups = direction.dialect is ONIGURUMA and any(
        isinstance(node, Repeat) and has_bare_look_around(node.body) for node in walk(tree)
    )
    if not needs_groups and _means(respelled, tree, direction):
        return respelled

    # Sets keep their words where these mean the same: \p{L} is shorter than its ranges.
    spellings = {direction.source(r"\w").tree(): direction.leaves[r"\w"]}  # `\b` has it too
    for kind, start, end, meaning in parser.constructs:
        if kind == "leaf" and isinstance(meaning, CharacterSet) and meaning not in spellings:
            words = _edited(pattern, edits, start, end)
            if words.startswith(("[", "\\")) and _means(words, meaning, direction):
                spellings[meaning] = words
    printed = Printer(direction.dialect, spellings=spellings).write(tree)
    try:
        direction.target(printed).tree()
    except InputError as error:
        raise InputError(f"once translated, {error}") from None
    return printed


def _means(pattern: str, tree: Tree, direction: _Direction) -> bool:
    try:
        return direction.target(pattern).tree() == tree
    except InputError:
        return False


class _Edit(NamedTuple):
    start: int
    end: int
    replacement: str


def _edits(pattern: str, construct: Construct, direction: _Direction) -> Iterator[_Edit]:
    """The usual respelling of one construct, if it has one."""
    kind, start, end, _ = construct
    words = pattern[start:end]
    if kind == "group name":
        yield _Edit(start, end, "(")
    elif kind == "counted repeat":
        if re.search(r"\}\+$|\{[0-9]+\}\?$", words):
            opening, closing = direction.counted_repeats[words[-1]]
            yield from (_Edit(start, start, opening), _Edit(end - 1, end, closing))
    elif code := re.fullmatch(r"\\[xuU]\{?(\w+)\}?", words):
        yield _Edit(start, end, direction.dialect.code_point(int(code[1], 16)))
    elif re.fullmatch(r"\\[pP]\w", words):
        yield _Edit(start, end, f"{words[:2]}{{{words[2]}}}")
    elif words in (usual := direction.leaves if kind == "leaf" else direction.escapes_in_sets):
        yield _Edit(start, end, usual[words])


def _edited(pattern: str, edits: list[_Edit], start: int, end: int) -> str:
    """`pattern[start:end]` with the edits, which are in order, that lie within it."""
    kept: list[str] = []
    for edit in edits[bisect_left(edits, (start,)) : bisect_left(edits, (end,))]:
        kept += pattern[start : edit.start], edit.replacement
        start = edit.end
    return "".join(kept) + pattern[start:end]
