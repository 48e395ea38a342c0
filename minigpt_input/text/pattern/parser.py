r"""A pattern in tiktoken's dialect, which is that of Rust's fancy-regex, to its tree.

One method reads each rule of the grammar:

    alternatives  = concatenation ("|" concatenation)*
    concatenation = (flags | atom repeat?)*
    atom          = "(" alternatives ")" | back-reference | anchor | set | character

>>> parse("(?i:a)+")
Repeat(body=CharacterSet(bounds=(65, 66, 97, 98)), least=1, most=None, lazy=False)
"""

import re
from functools import lru_cache

from minigpt_input.errors import InputError
from minigpt_input.text.pattern.character_sets import CharacterSet
from minigpt_input.text.pattern.scanner import MAX_SETS, Construct
from minigpt_input.text.pattern.set_parser import UNSUPPORTED, SetParser
from minigpt_input.text.pattern.tree import (
    Atomic,
    BackReference,
    Capture,
    LookAround,
    Repeat,
    Tree,
    alternatives,
    children_of,
    concatenation,
    prefers_empty,
    sets_of,
    walk,
)

MAX_COUNT = 100_000  # of a repeat, and of repeats within repeats multiplied

WORD_BOUNDARY = r"(?<=\w)(?!\w)|(?<!\w)(?=\w)"
_WORD_START, _WORD_END = r"(?<!\w)(?=\w)", r"(?<=\w)(?!\w)"
# Shorthands, as the patterns that define them. The first whose flags are all set applies.
SHORTHANDS: dict[str, list[tuple[str, str]]] = {
    ".": [("s", r"[\s\S]"), ("R", r"[^\r\n]"), ("", r"[^\n]")],
    "^": [("mR", r"(?<![^\r\n])(?:(?<!\r)|(?!\n))"), ("m", r"(?<![^\n])"), ("", r"\A")],
    "$": [("mR", r"(?![^\r\n])(?:(?<!\r)|(?!\n))"), ("m", r"(?![^\n])"), ("", r"\z")],
    r"\A": [("", r"(?<!\O)")],
    r"\z": [("", r"(?!\O)")],
    r"\Z": [("R", r"(?=[\r\n]*\z)"), ("", r"(?=\n*\z)")],
    r"\N": [("", r"[^\n]")],
    r"\O": [("", r"[\s\S]")],
    r"\R": [("", r"(?>\r\n|[\n-\r\x85\u2028\u2029])")],
    r"\b": [("", WORD_BOUNDARY)],
    r"\B": [("", f"(?!{WORD_BOUNDARY})")],
    r"\<": [("", _WORD_START)],
    r"\>": [("", _WORD_END)],
    r"\b{start}": [("", _WORD_START)],
    r"\b{end}": [("", _WORD_END)],
    r"\b{start-half}": [("", r"(?<!\w)")],
    r"\b{end-half}": [("", r"(?!\w)")],
}
_COUNTS = {"?": (0, 1), "*": (0, None), "+": (1, None)}
_REFERENCE = r"\\([1-9][0-9]{0,5})|\\k[<'](\w{1,99})[>']|\(\?P=(\w+)\)"


@lru_cache(maxsize=64)
def parse(pattern: str) -> Tree:
    return Parser(pattern).tree()


class Parser(SetParser):
    """Another dialect overrides these attributes, and the methods without an underscore."""

    shorthands = SHORTHANDS
    flag_letters = "imsxRUu"
    group_name = r"\(\?(?:P?<([^\W\d]\w*)>|'([^\W\d]\w*)')"
    count = r"\{ *([0-9]*) *(,?) *([0-9]*) *\}"

    def __init__(self, pattern: str) -> None:
        super().__init__(pattern)
        self.keeps_captures = bool(re.search(_REFERENCE, pattern))
        self.groups_opened = 0
        self.closed_groups: dict[str, int] = {}  # by name, and by number as a string

    def tree(self) -> Tree:
        tree = self.alternatives()
        if not self.at_end():
            self.invalid(self.position, "has no opening (")
        if _unrolled_length(tree) > MAX_COUNT:
            raise InputError(f"the split pattern's repeats count to over {MAX_COUNT:,}; use + or *")
        if len(set(sets_of(tree))) > MAX_SETS:
            raise InputError(
                f"the split pattern has over {MAX_SETS:,} different characters and sets; "
                "join some in square brackets"
            )
        return tree

    def alternatives(self) -> Tree:
        choices = [self._concatenation()]
        while self.take("|"):
            choices.append(self._concatenation())
        return alternatives(*choices)

    def _concatenation(self) -> Tree:
        row = []
        self.skip_comments()
        while not (self.at_end() or self.at("|", ")")):
            start = self.position
            if self._take_flags(ending=r"\)"):
                row.append(self.after_flags())
            else:
                row.append(self.repeated(self._atom(), start))
            self.skip_comments()
        return concatenation(*row)

    def skip_comments(self) -> None:
        comment = r"\(\?#[^)\\]*\)"
        if "x" in self.flags:
            self.take_match(rf"(?:{comment}|#.*|[ \t\r\n])*")
        elif self.at("(?#"):
            self.take_match(f"(?:{comment})*")

    def _take_flags(self, ending: str) -> bool:
        """Read `(?i-x)` or `(?i-x:`, and set the flags."""
        start = self.position
        if not (match := self.take_match(rf"\(\?(?!\))([A-Za-z]*)(?:-([A-Za-z]+))?{ending}")):
            return False
        turned_on, turned_off = map(frozenset, match.groups(""))
        if not (turned_on | turned_off).issubset(self.flag_letters) or "u" in turned_off:
            self.refuse(start, UNSUPPORTED)
        self.flags = (self.flags | turned_on) - turned_off
        return True

    def after_flags(self) -> Tree:
        """`(?i)` by itself matches nothing."""
        return concatenation()

    # Repeats

    def repeated(self, atom: Tree, start: int) -> Tree:
        """Read the repeat after `atom`, which began at `start`, if there is one."""
        if (counts := self.take_counts()) is None:
            return atom
        is_counted = self.pattern[self.position - 1] == "}"
        self.skip_comments()
        repeat = self.checked_repeat(atom, counts, self.take("?") != ("U" in self.flags), start)
        possessive = self.take("+")
        if is_counted:
            self.note(Construct("counted repeat", start, self.position))
        return Atomic(repeat) if possessive else repeat

    def take_counts(self) -> tuple[int, int | None] | None:
        self.skip_comments()
        if self.at(*_COUNTS):
            return _COUNTS[self.take_character()]
        start = self.position
        if not self.at("{") or not (match := self.take_match(self.count)):
            return None
        least, comma, most = match.groups()
        if (" " in match[0] and "x" not in self.flags) or not (comma or (least and not most)):
            self.position = start  # no repeat, so the brace stands for itself
            return None
        if max(len(least), len(most)) > len(str(MAX_COUNT)) or int(most or least or 0) > MAX_COUNT:
            self.refuse(start, f"counts to over {MAX_COUNT:,}; use + or *")
        if most and int(most) < int(least or 0):
            self.invalid(start, "counts backwards")
        if not comma:
            return int(least), int(least)
        return int(least or 0), int(most) if most else None

    def checked_repeat(
        self, body: Tree, counts: tuple[int, int | None], lazy: bool, start: int
    ) -> Repeat:
        least, most = counts
        if isinstance(body, LookAround) or body == concatenation():
            self.refuse(start, "repeats what takes no text")
        if most != 1 and prefers_empty(body):
            self.refuse(start, "repeats what may match no text; make each round take a character")
        return Repeat(body, least, most, lazy and least != most)

    # Atoms

    def _atom(self) -> Tree:
        start = self.position
        if self.at("{", *_COUNTS) and self.take_counts():
            self.invalid(start, "has nothing to repeat; for the character, put \\ before it")
        if self.keeps_captures and (reference := self.take_match(_REFERENCE)):
            return self._back_reference("".join(reference.groups("")), start)
        if self.at("("):
            return self._group()
        leaf = self.leaf()
        self.note(Construct("leaf", start, self.position, leaf))
        return leaf

    def leaf(self) -> Tree:
        start = self.position
        shorthand = self.take_match(r"\\b\{[a-z-]+\}|\\.|[.^$]")
        if shorthand and shorthand[0] in self.shorthands:
            meanings = self.shorthands[shorthand[0]]
            return parse(next(text for flags, text in meanings if self.flags.issuperset(flags)))
        if shorthand and shorthand[0].startswith(r"\b"):
            self.refuse(start, UNSUPPORTED)
        self.position = start
        return self.one_character()

    def one_character(self) -> Tree:
        if self.at("["):
            return self.bracketed()
        return self.as_set(self.escape() if self.at("\\") else self.take_character())

    def _back_reference(self, name: str, start: int) -> BackReference:
        if name not in self.closed_groups:
            self.refuse(start, "refers to no group that is closed before it")
        if "i" in self.flags:
            self.refuse(start, "is not supported where case is ignored")
        return BackReference(self.closed_groups[name])

    def _group(self) -> Tree:
        start, outer_flags = self.position, self.flags
        if self._take_flags(ending=":"):
            body = self.group_body(start)
            self.flags = outer_flags  # in tiktoken, no other kind of group ends a `(?i)` within it
            return body
        if self.take("(?>"):
            return Atomic(self.group_body(start))
        if look := self.take_match(r"\(\?(<?)([=!])"):
            node = LookAround(self.group_body(start), bool(look[1]), negated=look[2] == "!")
            if node.behind:
                self._check_look_behind(node, start)
            return node
        return self._capture(start)

    def _capture(self, start: int) -> Tree:
        self.groups_opened += 1
        names = [str(group := self.groups_opened)]
        if named := self.take_match(self.group_name):
            self.note(Construct("group name", start, self.position))
            names.append("".join(named.groups("")))
        elif self.take_match(r"\([?*].?"):
            self.refuse(start, UNSUPPORTED)
        else:
            self.take("(")
        body = self.group_body(start)
        if self.keeps_captures and names[-1] in self.closed_groups:
            self.refuse(start, "has the name of an earlier group")
        self.closed_groups |= dict.fromkeys(names, group)
        return Capture(body) if self.keeps_captures else body

    def group_body(self, start: int) -> Tree:
        self.enter()
        body = self.alternatives()
        if not self.take(")"):
            self.invalid(start, "has no closing )")
        self.leave()
        return body

    def _check_look_behind(self, look: LookAround, start: int) -> None:
        """Some engines match a look-behind backwards, which gives these another meaning."""
        if any(isinstance(node, Atomic | Capture | BackReference) for node in walk(look)):
            self.refuse(start, "looks behind for a possessive, atomic or captured match")


def _unrolled_length(node: Tree) -> int:
    """How many sets there are once each repeat is written out as often as it must match."""
    if isinstance(node, CharacterSet):
        return 1
    length = sum(map(_unrolled_length, children_of(node))) or 1
    return length * max(node.least, 1) if isinstance(node, Repeat) else length
