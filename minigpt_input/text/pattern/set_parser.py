r"""The constructs that match one character, such as `\n`, `\p{L}` and `[^a-z]`, as in tiktoken."""

import operator
import re
import sys
from functools import cache

from minigpt_input.text.pattern.character_sets import (
    SURROGATES,
    CharacterSet,
    between,
    one_of,
    union,
)
from minigpt_input.text.pattern.properties import find_property, in_any_case, unicode_property
from minigpt_input.text.pattern.scanner import Construct, Scanner

UNSUPPORTED = "is not supported; docs/patterns.md lists what is"

# In a set, \b is a backspace. Elsewhere it is read as a word boundary first.
_CONTROLS = dict(zip("abefnrtv", "\a\b\x1b\f\n\r\t\v", strict=True))
# Classes as the patterns that define them.
_ESCAPES = {
    "d": r"\p{Nd}",
    "s": r"\p{White_Space}",
    "w": r"[\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}]",
    "h": "[0-9A-Fa-f]",
}
_EXTRA_PROPERTIES = {
    "alnum": r"[\p{Alphabetic}\d]",
    "blank": r"[\p{Zs}\t]",
    "graph": r"[^\s\p{C}]",
    "print": r"\P{C}",
    "word": r"\w",
}
_POSIX = {
    "alnum": "[0-9A-Za-z]",
    "alpha": "[A-Za-z]",
    "ascii": r"[\x00-\x7f]",
    "blank": r"[\t ]",
    "cntrl": r"[\x00-\x1f\x7f]",
    "digit": "[0-9]",
    "graph": "[!-~]",
    "lower": "[a-z]",
    "print": "[ -~]",
    "punct": "[!-~&&[^0-9A-Za-z]]",
    "space": r"[\t-\r ]",
    "upper": "[A-Z]",
    "word": "[0-9A-Za-z_]",
    "xdigit": r"\h",
}
_OPERATORS = {"&&": operator.and_, "--": operator.sub, "~~": operator.xor}
_KINDS = {"generalcategory": "gc", "script": "sc", "scriptextensions": "scx"}


@cache
def defined_as(pattern: str) -> CharacterSet:
    """The set that a pattern of one escape or one pair of brackets stands for.

    >>> defined_as(r"[a-e--[bd]]") == one_of("ace")
    True
    """
    parser = SetParser(pattern)
    return parser.bracketed() if parser.at("[") else parser.as_set(parser.escape())


class SetParser(Scanner):
    set_operators: tuple[str, ...] = tuple(_OPERATORS)
    code_point = (
        r"[xuU]\{([0-9A-Fa-f]{1,8})\}|x([0-9A-Fa-f]{2})|u([0-9A-Fa-f]{4})|U([0-9A-Fa-f]{8})"
    )
    property_name = r"([pP])(?:\{(\^?)([ -|~]+?)\}|([A-Za-z]))"

    def as_set(self, member: str | CharacterSet) -> CharacterSet:
        return self.folded(one_of(member)) if isinstance(member, str) else member

    def folded(self, members: CharacterSet) -> CharacterSet:
        """Case is folded before anything is negated, so `(?i)[^a]` does not match A."""
        return in_any_case(members) if "i" in self.flags else members

    def escape(self) -> str | CharacterSet:
        """Read from a backslash on: one character, or a class of them."""
        start = self.position
        self.take("\\")
        if match := self.take_match(self.code_point):
            code = int("".join(match.groups("")), 16)
            if code > sys.maxunicode or code in SURROGATES:
                self.invalid(start, "is not a character")
            return chr(code)
        if match := self.take_match(self.property_name):
            letter, caret, name, short_name = match.groups("")
            negated = (letter == "P") ^ bool(caret) ^ ("!=" in name)
            if (members := self.named_property(name or short_name)) is None:
                self.refuse(start, "names no Unicode property that is supported")
            return ~self.folded(members) if negated else self.folded(members)
        letter = self.take_character()
        if letter in "dswhDSWH":
            members = self.class_escape(letter.lower())
            return ~members if letter.isupper() else members
        if letter.isascii() and letter.isalnum() and letter not in _CONTROLS:
            self.refuse(start, UNSUPPORTED)
        return _CONTROLS.get(letter, letter)

    def class_escape(self, letter: str) -> CharacterSet:
        return defined_as(_ESCAPES[letter])

    def named_property(self, name: str) -> CharacterSet | None:
        r"""What `\p{name}` holds. Case, spaces and an "Is" in front make no difference."""
        if name.lower() in _EXTRA_PROPERTIES:
            return defined_as(_EXTRA_PROPERTIES[name.lower()])
        *kind, value = re.split("!=|=|:", re.sub("[ _-]", "", name.lower()))
        if value != "isc":  # which is the name of a property, and not "is" and "C"
            value = value.removeprefix("is")
        found = find_property("=".join([*map(_KINDS.get, kind, kind, strict=True), value]))
        return unicode_property(found) if found else None

    def posix_class(self, name: str) -> CharacterSet | None:
        return defined_as(_POSIX[name]) if name in _POSIX else None

    def bracketed(self) -> CharacterSet:
        """Read `[...]`. Its operators bind less tightly than its members, and from the left."""
        start = self.position
        self.enter()
        self.take("[")
        negated = self.take("^")
        members = self._members(start, self.leading_members())
        while not self.take("]"):
            symbol = next(filter(self.take, self.set_operators))
            members = _OPERATORS[symbol](members, self._members(start, leading=""))
        self.leave()
        return ~members if negated else members

    def leading_members(self) -> str:
        """At the start of a set, `]` and `-` stand for themselves, and begin no range."""
        leading = self.take_match(r"-+|\]")
        return leading[0] if leading else ""

    def _members(self, set_start: int, leading: str) -> CharacterSet:
        """Read up to the next operator, or to the end of the set."""
        ends = ("]", *self.set_operators)
        members = [one_of(leading)] if leading else []
        while not self.at(*ends):
            if self.at_end():
                self.invalid(set_start, "has no closing ]")
            members.append(self._nested() if self.at("[") else self._range(ends))
        if not members:
            self.refuse(set_start, "has an operator with nothing on one side; escape it with \\")
        return union(members)

    def _nested(self) -> CharacterSet:
        start = self.position
        if not (posix := self.take_match(r"\[:(\^?)(\w+):\]")):
            return self.bracketed()
        if (members := self.posix_class(posix[2])) is None:
            self.invalid(start, "is not a POSIX class")
        self.note(Construct("escape in set", start, self.position, members))
        return ~self.folded(members) if posix[1] else self.folded(members)

    def _range(self, ends: tuple[str, ...]) -> CharacterSet:
        """Read `a-z`, or a member that begins no range."""
        start = self.position
        first = self._member()
        if self.at("-]", *ends) or not self.take("-"):
            return self.as_set(first)
        last = self._nested() if self.at("[") else self._member()
        if not (isinstance(first, str) and isinstance(last, str) and first <= last):
            self.invalid(start, r"is not a range of characters; for a hyphen, write \-")
        return self.folded(between(first, last))

    def _member(self) -> str | CharacterSet:
        if not self.at("\\"):
            return self.take_character()
        start = self.position
        member = self.escape()
        self.note(Construct("escape in set", start, self.position, self.as_set(member)))
        return member
