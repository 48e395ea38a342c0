"""Shortcut: two patterns are so simple that a character and its neighbours decide every cut.

Shifted masks then judge all bytes at once, in half the automaton's time or less. Each rule takes
UTF-8 that ends in a boundary, and tells which bytes start a piece. If it gives None, the automaton
takes over.

Gain: English that the cache knows is encoded a fifth faster under GPT-2's rule, and a third or more
under SentencePiece's. Rules for cl100k and o200k would gain 5% at most.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, Mask
from minigpt_input.text.pattern.character_sets import CharacterClasses, character_classes
from minigpt_input.text.pattern.parser import parse
from minigpt_input.text.pattern.tree import sets_of
from minigpt_input.text.patterns import GPT2_ORIGINAL, PATTERNS
from minigpt_input.text.unicode import (
    EARLIER_CUT,
    code_points,
    continues_character,
    few_beyond_ascii,
    within,
)


def word_starts(data: Array) -> Mask:
    r"""SentencePiece's rule: a word takes all the spaces before it.

    >>> word_starts(np.frombuffer(b"to  be \xff", np.uint8)).nonzero()[0]
    array([0, 2, 6, 7])
    """
    space, boundary = data == ord(" "), data >= EARLIER_CUT
    starts = np.ones(len(data), np.bool_)
    starts[1:] = boundary[1:] | boundary[:-1] | (space[1:] & ~space[:-1])
    return starts


def gpt2_starts(data: Array) -> Mask | None:
    r"""A piece is a run of letters, of numbers or of punctuation, and takes the space before it.

    >>> gpt2_starts(np.frombuffer(b"we've  2!\xff", np.uint8)).nonzero()[0]
    array([0, 2, 5, 6, 8, 9])
    """
    if (text := _in_ascii(data)) is None:
        return None
    letter = within(text | 0x20, ord("a"), ord("z"))  # that bit puts a letter in lower case
    number = within(text, ord("0"), ord("9"))
    space, boundary = text == ord(" "), text >= EARLIER_CUT
    white = space | within(text, ord("\t"), ord("\r"))
    visible = ~(white | boundary)

    starts = boundary.copy()
    starts[0] = True
    for kind in (letter, number, white, boundary):  # punctuation is whatever is left
        starts[1:] |= kind[1:] != kind[:-1]
    # The last whitespace before something visible starts a piece, and a space goes on into that.
    starts[:-1] |= white[:-1] & visible[1:]
    starts[1:] &= ~(space[:-1] & visible[1:])

    apostrophes, lengths = _contractions(text, starts)
    starts[apostrophes + 1] = False  # a contraction's letters stay with its apostrophe
    starts[apostrophes + lengths] = True
    return starts


def _contractions(text: Array, starts: Mask) -> tuple[Indices, Array]:
    """The place and the length of each `'s`, `'ll` and so on that starts a piece."""
    places = ((text == ord("'")) & starts).nonzero()[0]
    lengths = _contraction_lengths()[text.take(places + 1), text.take(places + 2, mode="clip")]
    return places[lengths > 0], lengths[lengths > 0]


@cache
def _contraction_lengths() -> Array:
    """By the two bytes after an apostrophe: the length of the contraction, or 0."""
    lengths = np.zeros((256, 256), np.uint8)
    for ending in (b"s", b"d", b"m", b"t", b"ll", b"ve", b"re"):
        lengths[tuple(ending)] = 1 + len(ending)  # one letter fills its row: any byte may follow
    return lengths


def _in_ascii(data: Array) -> Array | None:
    r"""Each byte of a wider character replaced by an ASCII character of the same kind.

    None if there are many, or if one is whitespace, whose last character must be a single byte.

    >>> _in_ascii(np.frombuffer("a café in the old town".encode(), np.uint8)).tobytes()
    b'a cafAA in the old town'
    """
    if (places := few_beyond_ascii(data)) is None:
        return None
    if not len(places):
        return data
    wide_bytes, text = data.take(places), data.copy()
    class_of, firsts = _kinds()  # the first of each kind is in ASCII; of whitespace, it is the tab
    examples = firsts.take(class_of.take(code_points(wide_bytes.tobytes().decode())))
    if (examples == ord("\t")).any():
        return None
    character_of_byte = (~continues_character(wide_bytes)).cumsum() - 1
    text[places] = examples.take(character_of_byte)
    return text


@cache
def _kinds() -> CharacterClasses:
    return character_classes(sets_of(parse(r"\p{L}|\p{N}|\s")))


MASK_RULES: dict[str, Callable[[Array], Mask | None]] = {
    PATTERNS["gpt2"]: gpt2_starts,
    GPT2_ORIGINAL: gpt2_starts,
    " *[^ ]+| +": word_starts,
}
