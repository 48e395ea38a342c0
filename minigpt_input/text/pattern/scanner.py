"""A place in a pattern's text, the flags in force there, and the limits on a pattern's size."""

import re
from typing import Literal, NamedTuple, NoReturn

from minigpt_input.errors import InputError
from minigpt_input.text.pattern.tree import Tree, sets_of

MAX_LENGTH = 100_000  # characters; real patterns have under 1,000
MAX_NESTING = 50
MAX_RANGES = 250_000  # in all sets together; \p{L} has 677
MAX_SETS = 10_000  # different ones; a literal character is a set too


class Construct(NamedTuple):
    """A stretch of a pattern that another dialect may have to spell differently."""

    kind: Literal["leaf", "escape in set", "group name", "counted repeat"]
    start: int
    end: int
    meaning: Tree | None = None


class Scanner:
    def __init__(self, pattern: str) -> None:
        if len(pattern) > MAX_LENGTH:
            raise InputError(f"the split pattern has over {MAX_LENGTH:,} characters; shorten it")
        self.pattern = pattern
        self.position = 0
        self.flags: frozenset[str] = frozenset()
        self.constructs: list[Construct] = []
        self._depth = 0
        self._ranges = 0

    def at(self, *prefixes: str) -> bool:
        return self.pattern.startswith(prefixes, self.position)

    def at_end(self) -> bool:
        return self.position == len(self.pattern)

    def take(self, prefix: str) -> bool:
        """Step over `prefix`, if it comes next."""
        found = self.at(prefix)
        self.position += len(prefix) * found
        return found

    def take_match(self, expression: str) -> re.Match[str] | None:
        if match := re.compile(expression).match(self.pattern, self.position):
            self.position = match.end()
        return match

    def take_character(self) -> str:
        if self.at_end():
            self.invalid(self.position - 1, "is not finished")
        self.position += 1
        return self.pattern[self.position - 1]

    def enter(self) -> None:
        """Go into a group or a set."""
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise InputError(
                f"the split pattern is nested over {MAX_NESTING} levels deep; flatten it"
            )

    def leave(self) -> None:
        self._depth -= 1

    def note(self, construct: Construct) -> None:
        """Keep a construct for translation, and count its sets towards the limit."""
        self.constructs.append(construct)
        if construct.meaning is not None:
            self._ranges += sum(len(members.bounds) // 2 for members in sets_of(construct.meaning))
        if self._ranges > MAX_RANGES:
            raise InputError(
                f"the split pattern's sets hold over {MAX_RANGES:,} ranges of characters; "
                "use fewer Unicode classes"
            )

    def invalid(self, start: int, fault: str) -> NoReturn:
        """Reject what was read from `start` on, as a mistake."""
        raise InputError(
            f"the split pattern is not a valid regular expression: {self._quote(start)} {fault}"
        )

    def refuse(self, start: int, reason: str) -> NoReturn:
        """Reject what was read from `start` on, as not known to mean the same in every engine."""
        raise InputError(f"the split pattern holds {self._quote(start)}, which {reason}")

    def _quote(self, start: int) -> str:
        held = self.pattern[start : max(self.position, start + 1)][:40]
        return f"{held if held.isprintable() else ascii(held)} at character {start + 1}"
