"""Where Oniguruma, the engine of Hugging Face's tokenizers, reads a pattern unlike tiktoken."""

import re
from dataclasses import replace
from functools import cache

from minigpt_input.text.pattern.character_sets import (
    ANYTHING,
    CharacterSet,
    between,
    one_of,
)
from minigpt_input.text.pattern.parser import SHORTHANDS, WORD_BOUNDARY, Parser
from minigpt_input.text.pattern.properties import find_property, in_any_case, unicode_property
from minigpt_input.text.pattern.scanner import Construct
from minigpt_input.text.pattern.set_parser import defined_as
from minigpt_input.text.pattern.tree import (
    Alternatives,
    Atomic,
    BackReference,
    Concatenation,
    LookAround,
    Repeat,
    Tree,
    alternatives,
    can_be_empty,
    concatenation,
)

# What \w holds, in tiktoken's dialect. Outside square brackets it takes in six more characters.
WORD_IN_SETS = r"\p{Alphabetic}\p{M}\p{Nd}\p{Pc}"
WORD = WORD_IN_SETS + "²³¹¼½¾"
_WORD_BOUNDARY = WORD_BOUNDARY.replace(r"\w", f"[{WORD}]")

_EXTRA_PROPERTIES = {
    "alnum": r"\p{Alnum}",
    "blank": r"\p{Blank}",
    "graph": r"[^\s\p{Cc}\p{Cn}]",
    "print": r"[\p{Zs}[^\s\p{Cc}\p{Cn}]]",
    "xdigit": r"\h",
}
_NOT_WITHIN = {  # by the opening of a look-behind; "(" is any group that captures
    "(?<=": ("(?=", "(?!", r"\z", r"\Z", "(?<!"),
    "(?<!": ("(?=", "(?!", r"\z", r"\Z", "("),
}
_UNKNOWN_PROPERTIES = ("bidim", "bidimirrored")
_POSIX = "alnum alpha ascii blank cntrl digit graph lower print space upper word xdigit"


class OnigurumaParser(Parser):
    r"""
    >>> from minigpt_input.text.pattern.parser import parse
    >>> OnigurumaParser(r"\d{1,3}+$").tree() == parse(r"(?:\d{1,3})+(?m:$)")
    True
    """

    shorthands = {name: SHORTHANDS[name] for name in (r"\A", r"\z", r"\N", r"\O", r"\R")} | {
        ".": [("m", r"\O"), ("", r"\N")],
        "^": [("", r"(?<![^\n])(?=\O)")],  # no line starts at the end of the text
        "$": [("", r"(?![^\n])")],
        r"\Z": [("", r"(?=\n?\z)")],
        r"\b": [("", _WORD_BOUNDARY)],
        r"\B": [("", f"(?!{_WORD_BOUNDARY})")],
    }
    flag_letters = "imx"
    group_name = r"\(\?(?:<([^\W\d]\w*)>|'([^\W\d]\w*)')"
    count = r"\{(?!,\})([0-9]*)(,?)([0-9]*)\}"
    set_operators = ("&&",)
    code_point = r"x\{([0-9A-Fa-f]{1,8})\}|x([0-7][0-9A-Fa-f])|u([0-9A-Fa-f]{4})"  # \xe9 is a byte
    property_name = r"([pP])\{(\^?)([\w -]+)\}()"  # the empty group is for \pL, which it lacks

    def __init__(self, pattern: str) -> None:
        super().__init__(pattern)
        self._open_groups: list[str] = []
        self._in_brackets = False
        self._previous_letter = ""  # of a run of literals whose case is ignored

    def tree(self) -> Tree:
        return _without_needless_checks(super().tree(), at_start=True, text_follows=False)

    def alternatives(self) -> Tree:
        outer_flags = self.flags
        tree = super().alternatives()
        self.flags = outer_flags  # every kind of group ends a `(?i)` within it
        return tree

    def after_flags(self) -> Tree:
        """`a(?i)b|c` is `a(?i:b|c)`."""
        self.enter()
        rest = self.alternatives()
        self.leave()
        return rest

    def skip_comments(self) -> None:
        super().skip_comments()
        while "x" in self.flags and self.take("\f"):
            super().skip_comments()
        if self.at("|"):
            self._previous_letter = ""

    def repeated(self, atom: Tree, start: int) -> Tree:
        """`{1,3}+` and `{3}?` are repeats of repeats, as is any other pair but `+?` and `++`."""
        if (counts := self.take_counts()) is None:
            return atom
        count = re.search(r"\{[0-9,]+\}$", self.pattern[start : self.position])
        lazy = (not count or "," in count[0]) and self.take("?")
        repeat: Tree = self.checked_repeat(atom, counts, lazy, start)
        if not (count or lazy) and self.take("+"):
            repeat = Atomic(repeat)
        if counts != (1, 1):
            self._previous_letter = ""
        self.enter()
        repeat = self.repeated(repeat, start)
        self.leave()
        if count:
            self.note(Construct("counted repeat", start, self.position))
        return repeat

    # Oniguruma allows less in a look-behind than tiktoken does.

    def group_body(self, start: int) -> Tree:
        opening = self.pattern[start : self.position]
        self._check_within_look_behind("(" if re.fullmatch(self.group_name, opening) else opening)
        self._open_groups.append(opening)
        body = super().group_body(start)
        self._open_groups.pop()
        return body

    def leaf(self) -> Tree:
        start, leaf = self.position, super().leaf()
        self._check_within_look_behind(self.pattern[start : self.position])
        return leaf

    def _check_within_look_behind(self, words: str) -> None:
        if any(words in _NOT_WITHIN.get(opening, ()) for opening in self._open_groups):
            self.refuse(self.position - len(words), "Oniguruma does not allow in this look-behind")

    # Sets

    def class_escape(self, letter: str) -> CharacterSet:
        if letter == "w":
            return defined_as(f"[{WORD_IN_SETS if self._in_brackets else WORD}]")
        return super().class_escape(letter)

    def named_property(self, name: str) -> CharacterSet | None:
        loose = re.sub("[ _-]", "", name.lower())
        if loose == "word":
            return self.class_escape("w")
        if loose in _EXTRA_PROPERTIES:
            return defined_as(_EXTRA_PROPERTIES[loose])
        found = find_property(name)
        return unicode_property(found) if found and found not in _UNKNOWN_PROPERTIES else None

    def posix_class(self, name: str) -> CharacterSet | None:
        if self.at("-") and not self.at("-]"):
            self.refuse(self.position, "follows a class; for a hyphen, write \\-")
        if name == "punct":
            return defined_as(r"[\p{P}\p{S}]")
        return self.named_property(name) if name in _POSIX.split() else None

    def leading_members(self) -> str:
        if self.take_match(r"\]-(?!\])"):
            self.refuse(self.position - 2, r"begins a range with a bracket; write \]")
        return "]" if self.take("]") else ""

    # Case. Oniguruma folds only literals and whole brackets, but lets "ß" match "ss".

    def folded(self, members: CharacterSet) -> CharacterSet:
        return members

    def one_character(self) -> Tree:
        start, previous, self._previous_letter = self.position, self._previous_letter, ""
        if self.at("["):
            return self._whole_brackets()
        member = self.escape() if self.at("\\") else self.take_character()
        if not isinstance(member, str) or "i" not in self.flags:
            return self.as_set(member)
        self._previous_letter = letter = member.casefold()
        if len(letter) > 1 or previous + letter in _long_fold_beginnings():
            self.refuse(
                start - len(previous),
                'Oniguruma matches as it does "ss" with "ß"; spell out its cases, as in [sS][sS]',
            )
        return in_any_case(one_of(member))

    def _whole_brackets(self) -> Tree:
        negated = self.at("[^")
        self._in_brackets = True
        members = self.bracketed()
        self._in_brackets = False
        if "i" not in self.flags:
            return members
        if negated:
            return ~in_any_case(~members)
        spelled_out = {fold: None for code, fold in _long_folds().items() if code in members}
        return alternatives(
            in_any_case(members),
            *(concatenation(*map(in_any_case, map(one_of, fold))) for fold in spelled_out),
        )


def _without_needless_checks(node: Tree, at_start: bool, text_follows: bool) -> Tree:
    """Drop the check for more text that `^` makes, wherever it cannot change a piece.

    It cannot at the start of a match, or where the match must go on to take a character. Most
    patterns then keep a plain `^` in translation.
    """
    match node:
        case LookAround(body, False, False) if body == ANYTHING and (at_start or text_follows):
            return concatenation()
        case CharacterSet() | BackReference():
            return node
        case Alternatives(children):
            return alternatives(
                *(_without_needless_checks(child, at_start, text_follows) for child in children)
            )
        case Concatenation(children):
            last_to_take_text = max(
                (index for index, child in enumerate(children) if not can_be_empty(child)),
                default=-1,
            )
            row = []
            for index, child in enumerate(children):
                follows = text_follows or index < last_to_take_text
                row.append(_without_needless_checks(child, at_start, follows))
                at_start = at_start and isinstance(child, LookAround)
            return concatenation(*row)
        case Repeat():
            at_start = False
        case LookAround(behind=False) | Atomic():  # which match with no regard to what follows
            text_follows = False
    return replace(node, body=_without_needless_checks(node.body, at_start, text_follows))


@cache
def _long_folds() -> dict[int, str]:
    """The characters whose folded form is several characters, such as ß and ﬁ."""
    basic_plane = unicode_property("cased") & between("\0", "\uffff")  # which has them all
    codes = (code for start, stop in basic_plane.ranges() for code in range(start, stop))
    return {code: fold for code in codes if len(fold := chr(code).casefold()) > 1}


@cache
def _long_fold_beginnings() -> frozenset[str]:
    return frozenset(fold[:2] for fold in _long_folds().values())
