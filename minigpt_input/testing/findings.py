"""What a check hands back: what a pass covered, or a failure with a test to paste."""

import re
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from operator import eq
from typing import Any, Self

from minigpt_input.display import printable
from minigpt_input.errors import MiniGPTError

LONGEST_SHOWN = 200  # characters
_REPEAT = re.compile(r"(.{1,24}?)\1{11,}", re.DOTALL)
_SHORT = reprlib.Repr()
_SHORT.maxlist, _SHORT.maxstring, _SHORT.maxother = 12, 80, LONGEST_SHOWN
brief = _SHORT.repr


def as_python(text: str) -> str:
    r"""An expression for `text`, which is short if the text repeats itself.

    >>> print(as_python("a " * 300 + "\n"))
    'a ' * 300 + '\n'
    """
    terms, done = [], 0
    for match in _REPEAT.finditer(text):
        if match.start() > done:
            terms.append(ascii(text[done : match.start()]))
        terms.append(f"{match[1]!a} * {len(match[0]) // len(match[1])}")
        done = match.end()
    if done < len(text) or not terms:
        terms.append(ascii(text[done:]))
    return " + ".join(terms)


def difference(source: str, values: Any, other_source: str, others: Any) -> str | None:
    """Where two lists or two texts part, if they do.

    >>> difference("encode", [1, 2, 3], "the reference", [1, 5])
    'from position 1, encode gives [2, 3] and the reference gives [5]'
    """
    if values == others:
        return None
    same = (
        sum(takewhile(bool, map(eq, values, others, strict=False)))
        if type(values) is type(others)
        else 0
    )
    if same:
        values, others = values[same:], others[same:]
    place = f"from position {same:,}, " if same else ""
    return f"{place}{source} gives {brief(values)} and {other_source} gives {brief(others)}"


@dataclass(frozen=True)
class Failure:
    check: str  # the rule's name, such as "round trip"
    text: str  # the counter-example, shrunk
    detail: str
    assertion: str  # Python that fails on the variable `text`

    def __str__(self) -> str:
        shown = as_python(self.text)
        if len(shown) > LONGEST_SHOWN:
            shown = f"{brief(self.text)} ({len(self.text):,} characters)"
        return f"{self.check} fails on {shown}: {printable(self.detail)}"

    @property
    def test(self) -> str:
        """A pytest function that fails until the fault is mended."""
        lines = [f"text = {as_python(self.text)}", *self.assertion.splitlines()]
        return "\n    ".join([f"def test_{self.check.replace(' ', '_')}():", *lines])


class TokenizerCheckError(MiniGPTError, AssertionError):
    """A tokenizer or trainer that failed. `failures` holds a counter-example for each check."""

    def __init__(self, failures: Sequence[Failure]) -> None:
        super().__init__(failures)
        self.failures = tuple(failures)

    def __str__(self) -> str:
        test = min((failure.test for failure in self.failures), key=len)
        if len(test) > 20 * LONGEST_SHOWN:
            test = "# It is too long to show here; print error.failures[0].test"
        return "\n".join([*map(str, self.failures), "", "A test to paste:", "", test])


class Coverage(int):
    """The number of distinct texts that passed. Printed, it says what they covered."""

    checks: tuple[str, ...]
    kinds: Mapping[str, int]  # how many texts of each kind
    longest: int  # characters
    refused: int  # texts that were skipped, since the tokenizer may refuse them
    notes: tuple[str, ...]  # what was left out, and why

    def __new__(cls, count: int, **details: Any) -> Self:
        coverage = super().__new__(cls, count)
        vars(coverage).update(details)
        return coverage

    def __format__(self, specification: str) -> str:
        return format(int(self), specification)

    def __repr__(self) -> str:
        kinds = ", ".join(f"{kind} {count:,}" for kind, count in self.kinds.items())
        lines = [
            f"{self:,} texts passed, of up to {self.longest:,} characters",
            f"checks: {', '.join(self.checks)}",
            f"texts: {kinds}",
        ]
        if self.refused:
            lines.append(f"refused, and so skipped: {self.refused:,} texts")
        return printable("\n".join([*lines, *(f"note: {note}" for note in self.notes)]))
