"""Where a long text can be cut without changing its pieces."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from minigpt_input.arrays.ragged import Mask
from minigpt_input.text.added_tokens import TokenFinder
from minigpt_input.text.array_steps import compiled_step
from minigpt_input.text.finding import Finder
from minigpt_input.text.normalizing import WHITESPACE, normalized_neighbours
from minigpt_input.text.rules import (
    Continued,
    Delimiter,
    OnBytes,
    PrefixSpace,
    Replace,
    ReplaceMatches,
    Split,
    SplitRules,
    Step,
)
from minigpt_input.text.steps import JOINED_NEIGHBOURS
from minigpt_input.text.unicode import code_points

if TYPE_CHECKING:
    from minigpt_input.text.automaton.compiled import Automaton

BEFORE_WHITESPACE = (Split(r"\s\S*|\S+"),)  # steps whose safe cuts are those before whitespace

_FIRST_WINDOW, _LARGEST_WINDOW = 64, 1 << 16  # characters that are searched at a time
# Where so many places in a window fail, as in text that is all added tokens, the rest is skipped.
_MOST_TRIES = 64
_MOST_SHRINKING = 4  # normalising seldom makes one character out of more than this
_SHORTEST_CONTEXT = 8  # characters on each side of a cut that normalizers get to see


class _PatternCuts(NamedTuple):
    """What one step does between two characters. The tables go by the symbols of the two."""

    automaton: "Automaton"
    harmless: Mask  # a cut changes nothing, but that it may part a piece in two
    always_parted: Mask  # the step cuts there itself, whatever stands round them

    @classmethod
    def of(cls, step: Split | Delimiter, automaton: "Automaton") -> "_PatternCuts":
        harmless, kept_whole, parted = automaton.neighbours
        if isinstance(step, Delimiter):
            for left, right in JOINED_NEIGHBOURS[step.behavior]:
                left_is_gap, right_is_gap = int(left == step.invert), int(right == step.invert)
                kept_whole = kept_whole | parted[..., left_is_gap, right_is_gap]
        return cls(automaton, harmless, ~kept_whole)


_Test = _PatternCuts | PrefixSpace | Replace


def _test_for(step: Step) -> _Test | None:
    match step:
        case PrefixSpace(mark):
            return step if len(mark) == 1 else None
        case Replace(old, new):
            return step if len(old) == len(new) == 1 else None
        case OnBytes():
            return None
    compiled = compiled_step(step)
    return compiled and _PatternCuts.of(*compiled)


def _tests_for(steps: Sequence[Step]) -> list[_Test]:
    """One for each step, up to the first of which nothing is known. Empty if none ever cuts."""
    tests: list[_Test] = []
    for step in steps:
        if not (test := _test_for(step)):
            break
        tests.append(test)
    return tests if any(isinstance(test, _PatternCuts) for test in tests) else []


def _safe_for_steps(tests: list[_Test], text: str) -> Mask:
    """(characters - 1,): whether some step cuts there anyway, and no earlier one is disturbed."""
    safe, undisturbed = np.zeros(len(text) - 1, np.bool_), np.ones(len(text) - 1, np.bool_)
    for test in tests:
        match test:
            case Replace(old, new):
                text = text.replace(old, new)
            case PrefixSpace(mark):  # it would be added after any cut that lacks it
                undisturbed &= code_points(text)[1:] == ord(mark)
            case _PatternCuts(automaton, harmless, always_parted):
                symbols = automaton.symbols_of(text)
                pairs = symbols[:-1] * len(harmless) + symbols[1:]
                undisturbed &= harmless.take(pairs)
                safe |= undisturbed & always_parted.take(pairs)
    return safe


class Cutter:
    """Finds safe cuts. Whether a place is one depends only on the text within `reach` of it.

    The steps' tables give candidates, which are then held against added tokens and normalizers.
    Nothing is built until a cut is asked for.
    """

    def __init__(self, rules: SplitRules, steps: Sequence[Step] | None = None) -> None:
        """`steps` take the place of the rules' own, for a splitter of another kind."""
        self.rules = rules
        self.steps = rules.steps if steps is None else steps

    def safe_cut(self, text: str, start: int) -> int | None:
        """An index from `start` on that is safe whatever text may follow; as a rule, the first.

        >>> from minigpt_input.text.pretokenizer import training_rules
        >>> Cutter(training_rules("gpt2", [])).safe_cut("it's two  words", 3)
        4
        """
        start, last, window = max(start, 1), len(text) - self.reach, _FIRST_WINDOW
        while start <= last and self._tests:
            for place in self._candidates(text[start - 1 : min(start + window, last + 1)]):
                if self._is_clear(text, cut := start + place):
                    return cut
            start += window
            window = min(2 * window, _LARGEST_WINDOW)
        return None

    def chunks(self, text: str, size: int) -> Iterator[str]:
        """`text` in chunks of about `size` characters, or more where no cut is near."""
        start, kind = 0, Continued if isinstance(text, Continued) else str
        while len(text) - start > size + size // 4 and (cut := self.safe_cut(text, start + size)):
            yield kind(text[start:cut])
            # Marking a chunk copies it, and only normalizers treat a text's start apart.
            start, kind = cut, Continued if self.rules.normalizers else str
        yield kind(text[start:]) if start else text

    def build_tables(self) -> None:
        """Study the steps and the added tokens now, and not when a cut is first asked for."""
        _ = self._tests, self.reach, self._tokens_strip
        self._tokens.build_tables(for_long_text=False)  # it sees only what is near a cut
        if self.rules.normalizers:
            self._normalized_tokens.build_tables(for_long_text=False)

    @cached_property
    def reach(self) -> int:
        longest = max((len(token.text) for token in self.rules.added_tokens), default=1)
        if self.rules.normalizers:
            return max(_SHORTEST_CONTEXT, _MOST_SHRINKING * longest)
        return longest

    @cached_property
    def _tests(self) -> list[_Test]:
        if any(isinstance(each, ReplaceMatches) for each in self.rules.normalizers):
            return []  # a match might be of any length
        return _tests_for(self.steps)

    @cached_property
    def _tokens(self) -> Finder:
        return Finder(token.text for token in self.rules.added_tokens)

    @cached_property
    def _normalized_tokens(self) -> Finder:
        normalized = (token for token in self.rules.added_tokens if token.normalized)
        return TokenFinder(normalized, self.rules.normalizers)

    @cached_property
    def _longest_normalized(self) -> int:
        return max(map(len, self._normalized_tokens.strings), default=0)

    @cached_property
    def _tokens_strip(self) -> bool:
        return any(token.lstrip or token.rstrip for token in self.rules.added_tokens)

    def _candidates(self, text: str) -> Iterator[int]:
        """Places for a cut, each counted from the second character."""
        is_candidate = _safe_for_steps(self._tests, text)
        if self.rules.normalizers:  # which may turn a space into what the steps cut before
            is_space = code_points(text) == ord(" ")
            is_candidate |= is_space[1:] & ~is_space[:-1]
        return map(int, is_candidate.nonzero()[0][:_MOST_TRIES])

    def _is_clear(self, text: str, cut: int) -> bool:
        """Whether a cut leaves characters, added tokens and normalisation undisturbed."""
        before, after = text[max(0, cut - self.reach) : cut], text[cut : cut + self.reach]
        if _is_surrogate(before[-1]) or _is_surrogate(after[0]):  # may be half of a letter
            return False
        if self._disturbs(self._tokens, before, after):
            return False
        if not self.rules.normalizers:
            return True
        # Normalizers see only what lies between added tokens.
        before, after = self._tokens.split(before)[-1], self._tokens.split(after)[0]
        if not (normalized := normalized_neighbours(self.rules.normalizers, before, after)):
            return False
        before, after = normalized
        if min(len(before), len(after)) < self._longest_normalized:  # a token may reach past them
            return False
        if self._disturbs(self._normalized_tokens, before, after):
            return False
        return bool(_safe_for_steps(self._tests, before[-1] + after[0])[0])

    def _disturbs(self, tokens: Finder, before: str, after: str) -> bool:
        """Whether a cut may part a token, or a token from whitespace that it swallows."""
        if self._tokens_strip and before[-1] in WHITESPACE:
            return True
        nearby, position = before + after, 0
        while (match := tokens.search(nearby, position)) and match.start() < len(before):
            if match.end() + self._tokens_strip > len(before):
                return True
            position = match.start() + 1
        return False


def _is_surrogate(character: str) -> bool:
    return "\ud800" <= character <= "\udfff"
