"""The fast splitter: many texts to *blocks*, in which the pieces are offsets into one array."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices
from minigpt_input.checks import check_text
from minigpt_input.text.added_tokens import TokenPolicy
from minigpt_input.text.array_steps import PieceArrays, apply_steps, build_step_tables
from minigpt_input.text.pretokenizer import END_OF_DOCUMENT as END_OF_DOCUMENT
from minigpt_input.text.pretokenizer import Pretokenizer
from minigpt_input.text.unicode import BOUNDARY, well_formed

BLOCK_SIZE = 1 << 18  # characters
LARGE_BLOCK = 1 << 22  # bytes; only a text with no safe cut in it gives a larger block

# A boundary stands for an added token's ID, for END_OF_DOCUMENT, or for this.
WITHIN_DOCUMENT = -2  # only the block ends here


class Block(NamedTuple):
    """Texts, each followed by a boundary, and cut into pieces. Each boundary is a piece.

    A *boundary* is the byte 0xFF, which UTF-8 never holds. Added tokens are taken out of a document
    beforehand, so it may be several texts. Here `|` is a boundary:

        documents    "to be<s>or", "not"
        data         to be|or|not|
        offsets      0, 2, 5, 6, 8, 9, 12, 13
        boundaries   the ID of <s>, END_OF_DOCUMENT, END_OF_DOCUMENT
    """

    data: Array  # (bytes + padding,) uint8
    offsets: Indices  # (pieces + 1,)
    boundaries: Indices  # what each boundary stands for


class TextGroup(NamedTuple):
    """The texts that make up a block."""

    texts: list[str]
    goes_on: bool  # the last text is a chunk, whose document goes on in the next group


def split_into_blocks(
    texts: Iterable[str], pretokenizer: Pretokenizer, policy: TokenPolicy
) -> Iterator[Block]:
    for group in group_texts(texts, pretokenizer, policy):
        yield from blocks_of(group, pretokenizer, policy)


def build_split_tables(pretokenizer: Pretokenizer) -> None:
    """Make now the tables that splitting would make when a long text first needs them."""
    build_step_tables(pretokenizer.steps)
    pretokenizer.cutter.build_tables()
    pretokenizer.build_tables()


def group_texts(
    texts: Iterable[str], pretokenizer: Pretokenizer, policy: TokenPolicy, size: int | None = None
) -> Iterator[TextGroup]:
    """Short texts share a group of about `size` characters, and a long one is cut safely."""
    size = size or BLOCK_SIZE
    group: list[str] = []
    characters = 0
    for text in texts:
        group.append(text if type(text) is str else check_text(text))
        characters += len(text) + 1  # with its boundary
        if characters < size:
            continue
        if len(text) > size:
            if policy.refuses_other_strings:  # look for them now, since a cut may fall inside one
                policy.check(text)
            # The first chunk takes the text's place in this group. Each later one is a group.
            chunks = iter(pretokenizer.cutter.chunks(text, size))
            group[-1] = next(chunks)
            for chunk in chunks:
                yield TextGroup(group, goes_on=True)
                group = [chunk]
        yield TextGroup(group, goes_on=False)
        group, characters = [], 0
    if group:
        yield TextGroup(group, goes_on=False)


def blocks_of(group: TextGroup, pretokenizer: Pretokenizer, policy: TokenPolicy) -> Iterator[Block]:
    """One block, unless the group holds a long text with no safe cut."""
    block = make_block(group.texts, pretokenizer, policy)
    if group.goes_on:
        block.boundaries[-1] = WITHIN_DOCUMENT
    if len(block.data) <= LARGE_BLOCK:
        yield block
    else:
        yield from _in_smaller_blocks(block)


def _in_smaller_blocks(block: Block) -> Iterator[Block]:
    """Once the pieces are known, a block may end after any, which bounds later memory."""
    data, offsets, boundaries = block
    boundary_and_padding = PieceArrays.from_texts([""]).data
    # Each block has the pieces from `first` to `end`, and gets a boundary of its own after them.
    ends = offsets.searchsorted(np.arange(BLOCK_SIZE, offsets[-1], BLOCK_SIZE))
    for first, end in pairwise(sorted({0, *ends.tolist(), len(offsets) - 1})):
        starts, stop = offsets[first:end], offsets[end]
        boundary_count = np.count_nonzero(data.take(starts) == BOUNDARY)
        own, boundaries = boundaries[:boundary_count], boundaries[boundary_count:]
        yield Block(
            np.concatenate([data[starts[0] : stop], boundary_and_padding]),
            np.append(starts, [stop, stop + 1]) - starts[0],
            np.append(own, WITHIN_DOCUMENT),
        )


def make_block(documents: list[str], pretokenizer: Pretokenizer, policy: TokenPolicy) -> Block:
    texts, boundaries = pretokenizer.between_tokens(documents, policy)
    try:
        pieces = PieceArrays.from_texts(texts)
    except UnicodeEncodeError:  # a surrogate, which is too rare to look for beforehand
        pieces = PieceArrays.from_texts([well_formed(text) for text in texts])
    pieces = apply_steps(pretokenizer.steps, pieces)
    return Block(pieces.data, pieces.offsets, np.array(boundaries, np.intp))
