"""The named split patterns as whole-array rules: which characters start a piece?

A regular expression walks along the text. Here every character is judged at once, from its own
class and its neighbours'. Each function takes the classes of a text (see `unicode`), which end in
three or more boundaries, and returns a mask of the same length. A boundary is a piece of its own.

Here *punctuation* is all that is no letter, number or whitespace, so it takes in symbols and emoji.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import product

import numpy as np

from minigpt_input.arrays.bits import (
    Bits,
    first_of_run,
    follows,
    is_set,
    pack,
    precedes,
    spread,
    unpack,
)
from minigpt_input.arrays.ragged import Array, Indices, Mask, place_in_chain
from minigpt_input.lazy import lazy_property
from minigpt_input.text.patterns import GPT2_ORIGINAL, GPT4_ORIGINAL, LLAMA3, PATTERNS, QWEN
from minigpt_input.text.unicode import BOUNDARY, CASELESS, LONG_S, MARK, within

_MAX_GUESSES = 4  # see `_o200k_punctuation`


class Masks:
    """The masks that every pattern uses. Marks count as punctuation."""

    def __init__(self, classes: Array) -> None:
        self.classes = classes
        self.boundary = pack(classes == BOUNDARY)
        self.space = pack(classes == ord(" "))
        self.white = pack(within(classes, ord("\t"), ord("\r"))) | self.space
        self.number = pack(within(classes, ord("0"), ord("9")))
        self.letter = pack(within(classes | 0x20, ord("a"), ord("z")))
        self.letter |= pack(within(classes, CASELESS, LONG_S))
        self.visible = ~(self.white | self.boundary)
        self.punctuation = self.visible & ~(self.letter | self.number)

    @lazy_property
    def line_end(self) -> Bits:
        return pack(self.classes == ord("\n")) | pack(self.classes == ord("\r"))


@cache
def _contraction_lengths(ignore_case: bool) -> Array:
    """By the two characters after an apostrophe: the length of the contraction, or 0."""
    lengths = np.zeros((256, 256), np.uint8)
    for ending in ("s", "d", "m", "t", "ll", "ve", "re"):
        cases = [letter + letter.upper() * ignore_case for letter in ending]
        for spelling in product(*cases):
            lengths[tuple(map(ord, spelling))] = 1 + len(ending)
    lengths[LONG_S] = lengths[ord("S")]
    return lengths


def contractions(classes: Array, possible: Bits, ignore_case: bool) -> tuple[Indices, Indices]:
    """Where each `'s`, `'ll` and so on starts and ends, of those that start at `possible`."""
    starts = (classes == ord("'")).nonzero()[0]
    lengths = _contraction_lengths(ignore_case)[classes[starts + 1], classes[starts + 2]]
    is_contraction = (lengths > 0) & is_set(possible, starts)
    return starts[is_contraction], (starts + lengths)[is_contraction]


def gpt2_starts(classes: Array) -> Mask:
    """A piece is a run of one class, and takes the space before it."""
    masks = Masks(classes)
    starts = first_of_run(masks.letter) | first_of_run(masks.number)
    starts |= first_of_run(masks.punctuation)
    starts &= ~follows(masks.space)
    starts |= first_of_run(masks.white) | masks.boundary
    starts |= masks.white & precedes(masks.visible)

    apostrophes, ends = contractions(classes, starts, ignore_case=False)
    mask = unpack(starts, len(classes))
    mask[apostrophes + 1], mask[ends] = False, True
    return mask


def _starts_of_runs(
    masks: Masks, word: Bits, punctuation: Bits, tail: Bits, *, digits: int, whole_at_end: bool
) -> Bits:
    """What cl100k and o200k share. A `tail` is the line ends that punctuation takes along."""
    punctuation_start = first_of_run(punctuation) & ~follows(masks.space)
    # A prefix joins a word directly after it.
    prefix = punctuation_start | (masks.white & ~masks.line_end)
    starts: Bits = punctuation_start | masks.boundary | (first_of_run(word) & ~follows(prefix))

    ends_group = masks.number  # a digit with enough digits before it to step here
    for _ in range(digits - 1):
        ends_group = ends_group & follows(ends_group)
    starts |= spread(first_of_run(masks.number), ends_group, step=digits)

    # Whitespace goes in three parts: up to its last line end, the rest, and its last character.
    white = masks.white & ~tail
    closes_head = masks.line_end | precedes(masks.boundary) if whole_at_end else masks.line_end
    head = spread(white & closes_head, white, precedes)
    rest = white & ~head
    starts |= first_of_run(head) | first_of_run(rest) | (rest & precedes(masks.visible))
    return starts


def cl100k_starts(classes: Array, digits: int = 3, whole_at_end: bool = True) -> Mask:
    """Words take a space or punctuation before them, and punctuation the line ends after it."""
    masks = Masks(classes)
    tail = spread(masks.line_end & follows(masks.punctuation), masks.line_end)
    starts = _starts_of_runs(
        masks, masks.letter, masks.punctuation, tail, digits=digits, whole_at_end=whole_at_end
    )
    _, ends = contractions(classes, starts, ignore_case=True)
    mask = unpack(starts, len(classes))
    mask[ends] = True
    return mask


def o200k_starts(classes: Array) -> Mask | None:
    """Like cl100k, but words part at changes of case, and keep their marks and contractions."""
    masks = Masks(classes)
    mark = pack(classes == MARK)
    if (punctuation_and_tails := _o200k_punctuation(masks, mark)) is None:
        return None
    punctuation, tail = punctuation_and_tails
    word = (masks.letter | mark) & ~punctuation

    # A contraction belongs to no run, so nothing starts in it and whatever follows starts anew.
    apostrophes, ends = _unchained(*contractions(classes, follows(word), ignore_case=True))
    in_contraction = np.zeros(len(classes), np.bool_)
    in_contraction[apostrophes] = in_contraction[apostrophes + 1] = in_contraction[ends - 1] = True
    outside = ~pack(in_contraction)
    word &= outside
    starts = _starts_of_runs(masks, word, punctuation & outside, tail, digits=3, whole_at_end=False)

    upper = word & pack(within(classes, ord("A"), ord("Z")))
    either_case = word & (pack(classes == CASELESS) | mark)
    lower = spread(word & ~(upper | either_case), either_case)  # and what goes on from lower case
    starts |= upper & follows(lower)
    ends_in_capitals = spread(upper & ~precedes(word), upper, precedes)
    starts |= ends_in_capitals & follows(either_case)  # 中AB is two pieces, but 中Ab is one
    return unpack(starts, len(classes))


def _o200k_punctuation(masks: Masks, mark: Bits) -> tuple[Bits, Bits] | None:
    """Punctuation, with the marks that it swallows, and its tails of line ends and slashes.

    Each depends on the other, so guess and correct until nothing changes. Real text takes one
    or two passes. For text built to need many, give None: the regular expression will do it.
    """
    slash = pack(masks.classes == ord("/"))
    unmarked = masks.punctuation & ~mark
    tail = spread(masks.line_end & follows(unmarked), masks.line_end | slash)
    if not (mark & follows(unmarked)).any():
        return unmarked & ~tail, tail
    for _ in range(_MAX_GUESSES):
        punctuation = unmarked & ~tail
        # Punctuation that starts a piece is the prefix of a word, if a mark follows it.
        punctuation |= spread(punctuation & follows(punctuation | masks.space), punctuation | mark)
        guess = tail
        tail = spread(masks.line_end & follows(punctuation), masks.line_end | slash)
        if not ((guess ^ tail) & slash).any():
            return punctuation, tail
    return None


def _unchained(starts: Indices, ends: Indices) -> tuple[Indices, Indices]:
    """Drop every second contraction of a chain: in `a's's`, the last `'s` is a word."""
    is_real = place_in_chain(starts == np.append(-1, ends[:-1])) % 2 == 0
    return starts[is_real], ends[is_real]


MaskRule = Callable[[Array], Mask | None]
MASK_RULES: dict[str, MaskRule] = {
    PATTERNS["gpt2"]: gpt2_starts,
    GPT2_ORIGINAL: gpt2_starts,
    PATTERNS["cl100k"]: cl100k_starts,
    GPT4_ORIGINAL: partial(cl100k_starts, whole_at_end=False),
    LLAMA3: partial(cl100k_starts, whole_at_end=False),
    QWEN: partial(cl100k_starts, whole_at_end=False, digits=1),
    PATTERNS["o200k"]: o200k_starts,
}
