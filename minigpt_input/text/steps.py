"""Each split step as a plain function from a text to its pieces."""

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import pairwise

from minigpt_input.errors import InputError
from minigpt_input.text.byte_spelling import spelled, unspelled
from minigpt_input.text.match_places import leaves_no_gaps, match_finder
from minigpt_input.text.pattern.matching import TreeSplitter
from minigpt_input.text.pattern.parser import parse
from minigpt_input.text.pattern.unchecked import unchecked_splitter
from minigpt_input.text.patterns import KNOWN_PATTERNS
from minigpt_input.text.rules import (
    Behavior,
    CuttingStep,
    Delimiter,
    Digits,
    OnBytes,
    PrefixSpace,
    Punctuation,
    Replace,
    Split,
    Step,
)

Splitter = Callable[[str], list[str]]

# Hugging Face's Digits step knows these numbers of Unicode 17 as well.
_NUMBERS = r"\p{N}\x{11de0}-\x{11de9}\x{16ff4}-\x{16ff6}"
# Its Punctuation step knows Unicode 8, in which two of today's other characters were punctuation.
_LATER_PUNCTUATION = (
    r"\x{61d}\x{9fd}-\x{a76}\x{c77}-\x{c84}\x{1b4e}-\x{1b4f}\x{1b7d}-\x{1b7f}\x{2e43}-\x{2e5d}"
    r"\x{10d6e}-\x{10f89}\x{113d4}-\x{1145d}\x{11660}-\x{116b9}\x{1183b}-\x{11fff}"
    r"\x{12ff1}-\x{12ff2}\x{16d6d}-\x{16fe2}\x{1e5ff}-\x{1e95f}"
)
_PUNCTUATION = r"[[\p{P}$+<=>^`|~\x{166d}\x{111c9}]&&[^" + _LATER_PUNCTUATION + "]]"

# Whether two neighbours stay in one piece, by whether the left and the right one are delimiters.
JOINED_NEIGHBOURS: dict[Behavior, set[tuple[bool, bool]]] = {
    "Isolated": set(),
    "Contiguous": {(True, True), (False, False)},
    "MergedWithPrevious": {(False, True)},
    "MergedWithNext": {(True, False)},
    "Removed": set(),
}


def as_pattern(step: CuttingStep) -> Split | Delimiter:
    """The same step, said with a regular expression."""
    match step:
        case Digits(individual):
            return Split(f"[^{_NUMBERS}]+|[{_NUMBERS}]{'' if individual else '+'}")
        case Punctuation("Isolated"):
            return Split(_PUNCTUATION, keep_gaps=True)
        case Punctuation("Contiguous"):
            return Split(_PUNCTUATION + "+", keep_gaps=True)
        case Punctuation(behavior):
            return Delimiter(_PUNCTUATION, behavior)
    return step


@lru_cache(maxsize=64)
def splitter_for(step: Step) -> Splitter:
    r"""
    >>> splitter_for(Split(r"\p{L}+|."))("Él won 30")
    ['Él', ' ', 'won', ' ', '3', '0']
    >>> splitter_for(Digits(individual=False))("Él won 30")
    ['Él won ', '30']
    >>> splitter_for(Delimiter("-", "MergedWithNext"))("a--b")
    ['a', '-', '-b']

    The second byte of ü is spelled ¼, which is a number. See `piece_bytes` for the result.

    >>> splitter_for(OnBytes(Digits(individual=False)))("für")
    ['f\udcc3', '\udcbc', 'r']
    """
    match step:
        case Split(pattern, keep_gaps):
            try:
                tree = parse(pattern)
            except InputError as refusal:  # only a stored tokenizer can hold such a pattern
                return unchecked_splitter(pattern, keep_gaps, refusal)
            always_matches = pattern in KNOWN_PATTERNS or leaves_no_gaps(pattern)
            return TreeSplitter(tree, keep_gaps, always_matches).split
        case Delimiter():
            return partial(_cut_at_delimiters, step)
        case Digits() | Punctuation():
            return splitter_for(as_pattern(step))
        case OnBytes(inner):
            split = splitter_for(inner)
            return lambda text: [*map(unspelled, split(spelled(text)))]
        case PrefixSpace(mark):  # the pretokenizer sees to `first_only`
            return lambda text: [text if text.startswith(mark) else mark + text] if text else []
        case Replace(old, new):
            return lambda text: [replaced] if (replaced := text.replace(old, new)) else []


def _cut_at_delimiters(step: Delimiter, text: str) -> list[str]:
    return [text[start:end] for start, end in delimited_places(step, text)]


def delimited_places(step: Delimiter, text: str) -> list[tuple[int, int]]:
    """The start and the end of each piece.

    >>> delimited_places(Delimiter("-", "Removed"), "a--bc")
    [(0, 1), (3, 5)]
    """
    stretches: list[tuple[int, int, bool]] = []  # start, end, and whether it is a delimiter
    position = 0
    for start, end in match_finder(step.pattern)(text):
        if position < start:
            stretches.append((position, start, step.invert))
        stretches.append((start, end, not step.invert))
        position = end
    if position < len(text):
        stretches.append((position, len(text), step.invert))
    if step.behavior == "Removed":
        return [(start, end) for start, end, removed in stretches if start < end and not removed]
    joined = JOINED_NEIGHBOURS[step.behavior]
    cuts = [left[1] for left, right in pairwise(stretches) if (left[2], right[2]) not in joined]
    return [(start, end) for start, end in pairwise([0, *cuts, len(text)]) if start < end]
