"""The named split patterns as whole-array rules: which characters start a piece?

A regular expression walks along the text. Here every character is judged at once, from its own
class and its neighbours'. Each function takes a shape (see `unicode`) that ends in three or more
edges, and returns a mask of the same length. An edge is a piece of its own.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import product

import numpy as np

from minigpt_input.ragged import Array, Indices, Mask, place_in_chain
from minigpt_input.text.patterns import GPT2_ORIGINAL, GPT4_ORIGINAL, LLAMA3, PATTERNS, QWEN
from minigpt_input.text.unicode import CASELESS, EDGE, LONG_S, MARK, within


def follows(mask: Mask) -> Mask:
    """True where the character before is in `mask`."""
    shifted = np.empty_like(mask)
    shifted[0], shifted[1:] = False, mask[:-1]
    return shifted


def precedes(mask: Mask) -> Mask:
    """True where the character after is in `mask`."""
    shifted = np.empty_like(mask)
    shifted[-1], shifted[:-1] = False, mask[1:]
    return shifted


def first_of_run(mask: Mask) -> Mask:
    return mask > follows(mask)


def spread(seeds: Mask, through: Mask, step: int = 1) -> Mask:
    """The seeds, and all that they reach by steps that land in `through`.

    The step doubles each time, so a run of n characters takes log n passes.

    >>> spread(np.array([0, 1, 0, 0, 0, 0], bool), np.array([1, 0, 1, 1, 0, 1], bool)) * 1
    array([0, 1, 1, 1, 0, 0])
    """
    reached, passable = seeds.copy(), through.copy()
    while True:
        here, there = slice(None, -step), slice(step, None)
        if step < 0:
            here, there = slice(-step, None), slice(None, step)
        gained = (reached[here] & passable[there]) > reached[there]
        if not gained.any():
            return reached
        reached[there] |= gained
        passable[there] = passable[there] & passable[here]
        step *= 2


class Classes:
    """The masks that every pattern uses. Marks count as signs."""

    def __init__(self, shape: Array) -> None:
        self.shape = shape
        self.edge: Mask = shape == EDGE
        self.space: Mask = shape == ord(" ")
        self.white = within(shape, ord("\t"), ord("\r")) | self.space
        self.number = within(shape, ord("0"), ord("9"))
        self.letter = within(shape | 0x20, ord("a"), ord("z")) | within(shape, CASELESS, LONG_S)
        self.solid = ~(self.white | self.edge)
        self.sign: Mask = self.solid > (self.letter | self.number)

    def line_ends(self) -> Mask:
        line_ends: Mask = (self.shape == ord("\n")) | (self.shape == ord("\r"))
        return line_ends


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


def contractions(shape: Array, possible: Mask, ignore_case: bool) -> tuple[Indices, Indices]:
    """Where each `'s`, `'ll` and so on starts and ends, of those that start at `possible`."""
    starts = ((shape == ord("'")) & possible).nonzero()[0]
    lengths = _contraction_lengths(ignore_case)[shape[starts + 1], shape[starts + 2]]
    return starts[lengths > 0], (starts + lengths)[lengths > 0]


def gpt2_starts(shape: Array) -> Mask:
    """A piece is a run of one class, and takes the space before it."""
    classes = Classes(shape)
    starts = first_of_run(classes.letter) | first_of_run(classes.number)
    starts |= first_of_run(classes.sign)
    starts &= ~follows(classes.space)
    starts |= first_of_run(classes.white) | classes.edge
    starts |= classes.white & precedes(classes.solid)
    apostrophes, ends = contractions(shape, starts, ignore_case=False)
    starts[apostrophes + 1] = False
    starts[ends] = True
    return starts


def _starts_of_runs(
    classes: Classes, word: Mask, sign: Mask, tail: Mask, *, digits: int, whole_at_end: bool
) -> Mask:
    """What cl100k and o200k share. A `tail` is the line ends that a run of signs takes along."""
    line_end = classes.line_ends()
    sign_start = first_of_run(sign) > follows(classes.space)
    prefix = sign_start | (classes.white > line_end)  # joins a word that comes directly after it
    starts = sign_start | classes.edge | (first_of_run(word) > follows(prefix))
    starts |= spread(first_of_run(classes.number), _ends_run_of(classes.number, digits), digits)

    # Whitespace goes in three parts: up to its last line end, the rest, and its last character.
    white = classes.white > tail
    closes_head = white & (line_end | precedes(classes.edge) if whole_at_end else line_end)
    head = spread(closes_head, white, -1)
    rest = white > head
    starts |= first_of_run(head) | first_of_run(rest) | (rest & precedes(classes.solid))
    return starts


def _ends_run_of(mask: Mask, length: int) -> Mask:
    """True where this character and the `length - 1` before it are all in `mask`."""
    for _ in range(length - 1):
        mask = mask & follows(mask)
    return mask


def cl100k_starts(shape: Array, digits: int = 3, whole_at_end: bool = True) -> Mask:
    """Words take one space or sign before them, signs take line ends, digits go in threes."""
    classes = Classes(shape)
    line_end = classes.line_ends()
    tail = spread(line_end & follows(classes.sign), line_end)
    starts = _starts_of_runs(
        classes, classes.letter, classes.sign, tail, digits=digits, whole_at_end=whole_at_end
    )
    _, ends = contractions(shape, starts, ignore_case=True)
    starts[ends] = True
    return starts


def o200k_starts(shape: Array) -> Mask | None:
    """Like cl100k, but words part at changes of case, and keep their marks and contractions."""
    classes = Classes(shape)
    mark = shape == MARK
    if (signs_and_tails := _o200k_signs(classes, mark)) is None:
        return None
    sign, tail = signs_and_tails
    word = (classes.letter | mark) > sign

    apostrophes, ends = _unchained(*contractions(shape, follows(word), ignore_case=True))
    sign[apostrophes] = word[apostrophes + 1] = word[ends - 1] = False
    starts = _starts_of_runs(classes, word, sign, tail, digits=3, whole_at_end=False)

    upper = word & within(shape, ord("A"), ord("Z"))
    either_case = word & ((shape == CASELESS) | mark)
    lower = spread(word > (upper | either_case), either_case)  # and what goes on from lower case
    starts |= upper & follows(lower)
    if (after_either := upper & follows(either_case)).any():  # 中AB is two pieces, 中Ab is one
        starts |= after_either & spread(upper > precedes(word), upper, -1)
    return starts


def _o200k_signs(classes: Classes, mark: Mask) -> tuple[Mask, Mask] | None:
    """Signs, with the marks that they swallow, and their tails of line ends and slashes.

    Each depends on the other, so guess and correct until nothing changes. Real text takes one
    or two passes. For text built to need many, give None: the regular expression will do it.
    """
    line_end = classes.line_ends()
    slash = classes.shape == ord("/")
    unmarked = sign = classes.sign > mark
    tail = spread(line_end & follows(sign), line_end | slash)
    if not (mark & follows(unmarked)).any():
        return sign > tail, tail
    for _ in range(4):
        sign = unmarked > tail
        # A sign that starts a piece is the prefix of a word, if a mark follows it.
        sign |= spread(sign & follows(sign | classes.space), sign | mark)
        guess, tail = tail, spread(line_end & follows(sign), line_end | slash)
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
