"""Cutting text to a budget of tokens.

A text's tokens depend on where it starts and ends. So the tokens of the whole text only tell where
an excerpt is likely to fit, and each excerpt is counted again by itself before it is given out.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable
from functools import partial
from typing import Protocol

from minigpt_input.arrays.ragged import Indices
from minigpt_input.checks import check_integer, check_text
from minigpt_input.errors import InputError, Option
from minigpt_input.text.added_tokens import Specials
from minigpt_input.text.surrogates import SURROGATE_PAIR

_CHARACTERS_PER_TOKEN = 8  # a first guess, which is generous for most text
_CLOSERS = r"""["')\]»”’」』）]*"""
# Where an excerpt may end, the best first. It takes as much of the gap as fits. A space is left to
# the word after it, as most tokens have it.
_BREAKS = [
    re.compile(r"(?P<gap>\r?\n[ \t\r]*\n[\r\n]*|\u2029)"),  # a paragraph
    re.compile(rf"(?:[.!?…।؟]{_CLOSERS}(?=\s)|[。！？]+{_CLOSERS})(?P<gap>[\r\n]*)"),  # a sentence
    re.compile(r"(?P<gap>[\r\n]+)"),  # a line
    re.compile(r"(?:\S(?=\s)|[，、；])(?P<gap>)"),  # a word
]
_LOOK_AHEAD = 8  # characters past its limit that tell whether an excerpt could end there
_WORD_START = re.compile(r"(?<=\S)\s|(?<=[\n。！？，、；])\S")
_JOINER = "\u200d"


class Counting(Protocol):
    """What is needed of a tokenizer."""

    def count_tokens(
        self, text: str, *, allowed_special: Specials, disallowed_special: Specials
    ) -> int: ...

    def encode_with_offsets(
        self, text: str, *, allowed_special: Specials, disallowed_special: Specials
    ) -> tuple[list[int], Indices]: ...


Count = Callable[[str], int]


def _counter(tokenizer: Counting, allowed: Specials) -> Count:
    """No ID leaves here, so a special token that is not allowed may count as ordinary text."""
    return partial(tokenizer.count_tokens, allowed_special=allowed, disallowed_special=())


class _Ruler:
    """Measures a text in tokens by counting them, which any tokenizer can do."""

    def __init__(self, text: str, count: Count) -> None:
        self.text, self._count = text, count

    def count(self, start: int, end: int) -> int:
        return self._count(self.text[start:end])

    def forward(self, start: int, tokens: int) -> int:
        """About where `tokens` tokens end that begin at `start`."""
        most = len(self.text) - start
        return start + _longest(lambda size: self.count(start, start + size), tokens, most)

    def backward(self, end: int, tokens: int) -> int:
        """About where `tokens` tokens begin that end at `end`."""
        return end - _longest(lambda size: self.count(end - size, end), tokens, end)


def _longest(count: Callable[[int], int], tokens: int, most: int) -> int:
    """A size up to `most` whose count is at most `tokens`, while that of the next is higher."""
    size = max(tokens, 1) * _CHARACTERS_PER_TOKEN
    while size < most and count(size) <= tokens:
        size *= 2
    return bisect_left(range(1, min(size, most) + 1), True, key=lambda size: count(size) > tokens)


class _OffsetRuler(_Ruler):
    """Reads the same off the offsets of the whole text, which takes a tenth of the time."""

    def __init__(self, text: str, count: Count, offsets: Indices) -> None:
        super().__init__(text, count)
        self.starts, self.ends = offsets.T.copy()

    def forward(self, start: int, tokens: int) -> int:
        first_left_out = self.ends.searchsorted(start, "right") + max(tokens, 0)
        is_past_the_last = first_left_out >= len(self.starts)
        return len(self.text) if is_past_the_last else int(self.starts[first_left_out])

    def backward(self, end: int, tokens: int) -> int:
        first = self.starts.searchsorted(end) - tokens
        return min(int(self.starts[first]), end) if first > 0 else 0


def _ruler(tokenizer: Counting, text: str, allowed: Specials) -> _Ruler:
    count = _counter(tokenizer, allowed)
    locate = partial(tokenizer.encode_with_offsets, allowed_special=allowed, disallowed_special=())
    try:
        locate("")
    except InputError:  # somebody else's tokenizer, which gives no offsets
        return _Ruler(text, count)
    return _OffsetRuler(text, count, locate(text)[1])


def truncate_text(tokenizer: Counting, text: str, max_tokens: int, allowed: Specials = ()) -> str:
    """The start of `text`, as far as `max_tokens` tokens go. Not much more of it is read."""
    check_text(text)
    tokens = max_tokens = check_integer("max_tokens", max_tokens, 0)
    # The last tokens of a start may differ from those of the whole text, so some more are read.
    size = (max_tokens + _LOOK_AHEAD) * _CHARACTERS_PER_TOKEN
    count = _counter(tokenizer, allowed)
    while size < len(text) and count(text[:size]) <= max_tokens + _LOOK_AHEAD:
        size *= 2
    ruler = _ruler(tokenizer, text[:size], allowed)
    end = _whole_characters(text, ruler.forward(0, tokens))
    while end and (excess := ruler.count(0, end) - max_tokens) > 0:
        tokens -= excess
        end = _whole_characters(text, min(ruler.forward(0, tokens), end - 1))
    return text[:end]


def split_text(
    tokenizer: Counting, text: str, max_tokens: int, overlap: int, allowed: Specials = ()
) -> list[str]:
    """Excerpts of at most `max_tokens` tokens. Each repeats up to `overlap` of the one before."""
    check_text(text)
    max_tokens = check_integer("max_tokens", max_tokens, 1)
    overlap = check_integer("overlap", overlap, 0, max_tokens - 1)
    splitter = _Splitter(_ruler(tokenizer, text, allowed), max_tokens, overlap)
    excerpts: list[str] = []
    start = done = 0
    while done < len(text):
        start, done = splitter.next_excerpt(start, done)
        excerpts.append(text[start:done])
    return excerpts


class _Splitter:
    def __init__(self, ruler: _Ruler, max_tokens: int, overlap: int) -> None:
        self.ruler, self.text = ruler, ruler.text
        self.max_tokens, self.overlap = max_tokens, overlap

    def next_excerpt(self, last_start: int, done: int) -> tuple[int, int]:
        """The start and the end of the excerpt after `text[last_start:done]`."""
        for start in dict.fromkeys([self._overlap_start(last_start, done), done]):
            if end := self._fitting_end(start, done):
                return start, end
        character = self.text[done : _next_character(self.text, done)]
        raise InputError(
            f"{character!r} at index {done:,} takes more than {self.max_tokens} token(s), "
            "and a character is never cut; raise ",
            Option("max_tokens"),
        )

    def _overlap_start(self, last_start: int, done: int) -> int:
        """Where the repeated text starts: with a word, if one starts within it."""
        tokens, start = self.overlap, last_start
        while tokens > 0 and start < done:
            start = max(self.ruler.backward(done, tokens), _next_character(self.text, start))
            word = _WORD_START.search(self.text, start, done)
            start = word.start() if word else start
            while start < done and _clings(self.text, start):
                start += 1
            if start < done and (excess := self.ruler.count(start, done) - self.overlap) <= 0:
                return start
            tokens -= excess if start < done else tokens
        return done

    def _fitting_end(self, start: int, done: int) -> int | None:
        """An end past `done`, or None if not even one more character fits."""
        tokens, limit = self.max_tokens, len(self.text)
        shortest = _next_character(self.text, done)
        while limit >= shortest:
            limit = max(min(self.ruler.forward(start, tokens), limit), shortest)
            end = self._best_end(done, limit)
            if (excess := self.ruler.count(start, end) - self.max_tokens) <= 0:
                return end
            tokens, limit = tokens - excess, end - 1
        return None

    def _best_end(self, done: int, limit: int) -> int:
        """The last break of the best kind, unless that leaves the excerpt short for nothing.

        It is for nothing if the paragraph, say, that follows is too long to be kept whole anyway.
        """
        if limit == len(self.text):
            return limit
        for pattern in _BREAKS:
            end = self._last_break(pattern, done, limit)
            if end and (2 * (end - done) >= limit - done or self._next_fits(pattern, end)):
                return end
        for end in range(limit, done, -1):
            if not _clings(self.text, end):
                return end
        return _whole_characters(self.text, limit)

    def _next_fits(self, pattern: re.Pattern[str], start: int) -> bool:
        limit = self.ruler.forward(start, self.max_tokens - self.overlap)
        return limit == len(self.text) or bool(self._last_break(pattern, start, limit))

    def _last_break(self, pattern: re.Pattern[str], start: int, limit: int) -> int | None:
        for match in reversed([*pattern.finditer(self.text, start, limit + _LOOK_AHEAD)]):
            if start < match.start("gap") <= limit:
                end = min(match.end(), limit)
                return end - self.text.startswith("\r\n", end - 1)
        return None


def _clings(text: str, place: int) -> bool:
    """Whether a reader sees one character here, such as a letter with its accent, or an emoji."""
    before, after = text[place - 1], text[place]
    return (
        unicodedata.category(after).startswith("M")
        or "\U0001f3fb" <= after <= "\U0001f3ff"  # skin tones
        or _JOINER in (before, after)
        or before + after == "\r\n"
        or _whole_characters(text, place) < place
    )


def _whole_characters(text: str, end: int) -> int:
    """`end`, or one less if it would part a pair of surrogates."""
    return end - (end > 0 and bool(SURROGATE_PAIR.match(text, end - 1)))


def _next_character(text: str, start: int) -> int:
    return start + (2 if SURROGATE_PAIR.match(text, start) else 1)
