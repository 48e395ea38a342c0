"""The named split patterns as whole-array rules: which characters start a piece?

A regular expression walks along the text. Here every character is judged at once, from its own
class and its neighbours'. Each function takes a shape (see `unicode`) that ends in three or more
edges, and returns a mask of the same length. An edge is a piece of its own.
"""

from collections.abc import Callable
from functools import cache, cached_property, partial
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
from minigpt_input.text.patterns import GPT2_ORIGINAL, GPT4_ORIGINAL, LLAMA3, PATTERNS, QWEN
from minigpt_input.text.unicode import CASELESS, EDGE, LONG_S, MARK, within


class Classes:
    """The masks that every pattern uses. Marks count as signs."""

    def __init__(self, shape: Array) -> None:
        self.shape = shape
        self.edge = pack(shape == EDGE)
        self.space = pack(shape == ord(" "))
        self.white = pack(within(shape, ord("\t"), ord("\r"))) | self.space
        self.number = pack(within(shape, ord("0"), ord("9")))
        self.letter = pack(within(shape | 0x20, ord("a"), ord("z")))
        self.letter |= pack(within(shape, CASELESS, LONG_S))
        self.solid = ~(self.white | self.edge)
        self.sign = self.solid & ~(self.letter | self.number)

    @cached_property
    def line_end(self) -> Bits:
        return pack(self.shape == ord("\n")) | pack(self.shape == ord("\r"))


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


def contractions(shape: Array, possible: Bits, ignore_case: bool) -> tuple[Indices, Indices]:
    """Where each `'s`, `'ll` and so on starts and ends, of those that start at `possible`."""
    starts = (shape == ord("'")).nonzero()[0]
    lengths = _contraction_lengths(ignore_case)[shape[starts + 1], shape[starts + 2]]
    is_contraction = (lengths > 0) & is_set(possible, starts)
    return starts[is_contraction], (starts + lengths)[is_contraction]


def gpt2_starts(shape: Array) -> Mask:
    """A piece is a run of one class, and takes the space before it."""
    classes = Classes(shape)
    starts = first_of_run(classes.letter) | first_of_run(classes.number)
    starts |= first_of_run(classes.sign)
    starts &= ~follows(classes.space)
    starts |= first_of_run(classes.white) | classes.edge
    starts |= classes.white & precedes(classes.solid)

    apostrophes, ends = contractions(shape, starts, ignore_case=False)
    mask = unpack(starts, len(shape))
    mask[apostrophes + 1], mask[ends] = False, True
    return mask


def _starts_of_runs(
    classes: Classes, word: Bits, sign: Bits, tail: Bits, *, digits: int, whole_at_end: bool
) -> Bits:
    """What cl100k and o200k share. A `tail` is the line ends that a run of signs takes along."""
    sign_start = first_of_run(sign) & ~follows(classes.space)
    prefix = sign_start | (classes.white & ~classes.line_end)  # joins a word directly after it
    starts: Bits = sign_start | classes.edge | (first_of_run(word) & ~follows(prefix))

    ends_group = classes.number  # a digit with enough digits before it to step here
    for _ in range(digits - 1):
        ends_group = ends_group & follows(ends_group)
    starts |= spread(first_of_run(classes.number), ends_group, step=digits)

    # Whitespace goes in three parts: up to its last line end, the rest, and its last character.
    white = classes.white & ~tail
    closes_head = classes.line_end | precedes(classes.edge) if whole_at_end else classes.line_end
    head = spread(white & closes_head, white, precedes)
    rest = white & ~head
    starts |= first_of_run(head) | first_of_run(rest) | (rest & precedes(classes.solid))
    return starts


def cl100k_starts(shape: Array, digits: int = 3, whole_at_end: bool = True) -> Mask:
    """Words take one space or sign before them, signs take line ends, digits go in threes."""
    classes = Classes(shape)
    tail = spread(classes.line_end & follows(classes.sign), classes.line_end)
    starts = _starts_of_runs(
        classes, classes.letter, classes.sign, tail, digits=digits, whole_at_end=whole_at_end
    )
    _, ends = contractions(shape, starts, ignore_case=True)
    mask = unpack(starts, len(shape))
    mask[ends] = True
    return mask


def o200k_starts(shape: Array) -> Mask | None:
    """Like cl100k, but words part at changes of case, and keep their marks and contractions."""
    classes = Classes(shape)
    mark = pack(shape == MARK)
    if (signs_and_tails := _o200k_signs(classes, mark)) is None:
        return None
    sign, tail = signs_and_tails
    word = (classes.letter | mark) & ~sign

    # A contraction belongs to no run, so nothing starts in it and whatever follows starts anew.
    apostrophes, ends = _unchained(*contractions(shape, follows(word), ignore_case=True))
    in_contraction = np.zeros(len(shape), np.bool_)
    in_contraction[apostrophes] = in_contraction[apostrophes + 1] = in_contraction[ends - 1] = True
    outside = ~pack(in_contraction)
    word &= outside
    starts = _starts_of_runs(classes, word, sign & outside, tail, digits=3, whole_at_end=False)

    upper = word & pack(within(shape, ord("A"), ord("Z")))
    either_case = word & (pack(shape == CASELESS) | mark)
    lower = spread(word & ~(upper | either_case), either_case)  # and what goes on from lower case
    starts |= upper & follows(lower)
    ends_in_capitals = spread(upper & ~precedes(word), upper, precedes)
    starts |= ends_in_capitals & follows(either_case)  # 中AB is two pieces, but 中Ab is one
    return unpack(starts, len(shape))


def _o200k_signs(classes: Classes, mark: Bits) -> tuple[Bits, Bits] | None:
    """Signs, with the marks that they swallow, and their tails of line ends and slashes.

    Each depends on the other, so guess and correct until nothing changes. Real text takes one
    or two passes. For text built to need many, give None: the regular expression will do it.
    """
    slash = pack(classes.shape == ord("/"))
    unmarked = classes.sign & ~mark
    tail = spread(classes.line_end & follows(unmarked), classes.line_end | slash)
    if not (mark & follows(unmarked)).any():
        return unmarked & ~tail, tail
    for _ in range(4):
        sign = unmarked & ~tail
        # A sign that starts a piece is the prefix of a word, if a mark follows it.
        sign |= spread(sign & follows(sign | classes.space), sign | mark)
        guess, tail = tail, spread(classes.line_end & follows(sign), classes.line_end | slash)
        if not ((guess ^ tail) & slash).any():
            return sign, tail
    return None


def _unchained(starts: Indices, ends: Indices) -> tuple[Indices, Indices]:
    """Drop every second contraction of a chain: in `a's's`, the last `'s` is a word."""
    is_real = place_in_chain(starts == np.append(-1, ends[:-1])) % 2 == 0
    return starts[is_real], ends[is_real]


MASK_RULES: dict[str, Callable[[Array], Mask | None]] = {
    PATTERNS["gpt2"]: gpt2_starts,
    GPT2_ORIGINAL: gpt2_starts,
    PATTERNS["cl100k"]: cl100k_starts,
    GPT4_ORIGINAL: partial(cl100k_starts, whole_at_end=False),
    LLAMA3: partial(cl100k_starts, whole_at_end=False),
    QWEN: partial(cl100k_starts, whole_at_end=False, digits=1),
    PATTERNS["o200k"]: o200k_starts,
}
