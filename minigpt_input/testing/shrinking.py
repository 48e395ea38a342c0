"""Make a failing text short and plain, in few calls even if it is long."""

from collections.abc import Callable
from functools import cache

from minigpt_input.testing.pacing import effort

Fails = Callable[[str], object]

SECONDS = 10  # after which a slow tokenizer's counter-example stays as it is
SHORT_TEXT = 600  # characters; up to here, every single one is tried
MOST_DELETIONS = 16  # of one size, in a longer text
# Plain stand-ins, of one token for each character, of one for each word, and of many bytes.
# Their pieces are short, since a plain merge loop takes for ever on a long one.
FILLERS = ("a.", "a ", "中 ", "a\n")


def shrink(text: str, fails: Fails) -> str:
    """A text that still fails. If it is short, it passes without any one of its characters.

    >>> shrink("The tab\\tis here", lambda text: "\\t" in text)
    '\\t'
    >>> shrink("The length is at fault. " * 100, lambda text: len(text) > 1000) == "a." * 500 + "a"
    True
    """
    deadline = effort() + SECONDS

    @cache
    def still_fails(candidate: str) -> bool:
        return effort() < deadline and bool(fails(candidate))

    text = _deleted(_trimmed(text, still_fails), still_fails)
    if len(text) > len("a few plain words, or so"):
        text = _deleted(_trimmed(_filled(text, still_fails), still_fails), still_fails)
    return _deleted(_plainer(text, still_fails), still_fails)


def _trimmed(text: str, fails: Fails) -> str:
    """Halve the way to a shortest start that fails, and then to a shortest end of that."""
    start = text[: _least(len(text), lambda size: fails(text[:size]))]
    return start[len(start) - _least(len(start), lambda size: fails(start[-size:])) :]


def _least(failing: int, fails_at: Callable[[int], object]) -> int:
    passing = 0
    while failing - passing > 1:
        middle = (passing + failing) // 2
        passing, failing = (passing, middle) if fails_at(middle) else (middle, failing)
    return failing


def _deleted(text: str, fails: Fails) -> str:
    """Delete ever smaller stretches for as long as the text still fails."""
    size = len(text)
    while size and (len(text) <= SHORT_TEXT or size * MOST_DELETIONS >= len(text)):
        before, start = text, 0
        while start < len(text):
            shorter = text[:start] + text[start + size :]
            if fails(shorter):
                text = shorter
            else:
                start += size
        if text == before:
            size //= 2
    return text


def _filled(text: str, fails: Fails) -> str:
    """Where only its length matters, put a repeat in place of all but the text's ends."""
    # A text with no space may be one long piece already, so a run of its own costs no more.
    fillers = FILLERS if " " in text else (text[0], *FILLERS)
    for kept in (0, 2, 8, 32, 128):
        if 2 * kept >= len(text):
            break
        end = text[len(text) - kept :]
        for start in dict.fromkeys(("", text[:kept])):
            # What counts may be the characters before the end, or their bytes.
            middle = text[len(start) : len(text) - kept]
            for size in dict.fromkeys((len(middle), len(middle.encode(errors="replace")))):
                for filler in fillers:
                    if fails(candidate := start + (filler * size)[:size] + end):
                        return candidate
    return text


def _plainer(text: str, fails: Fails) -> str:
    """Put `a` or a space in place of each character that need not be what it is."""
    for character in sorted(set(text) - set("a. "))[:SHORT_TEXT]:
        if len(text) <= SHORT_TEXT:
            text = next(filter(fails, (text.replace(character, plain) for plain in "a ")), text)
    return text
