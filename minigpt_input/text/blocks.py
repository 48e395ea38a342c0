"""The fast splitter: many texts to *blocks*, in which the pieces are offsets into one array."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from minigpt_input.arrays.piece_table import PADDING
from minigpt_input.arrays.ragged import Array, Indices, offsets_of
from minigpt_input.checks import check_text
from minigpt_input.text.added_tokens import TokenPolicy
from minigpt_input.text.masks import MASK_RULES, MaskRule
from minigpt_input.text.pretokenizer import Pretokenizer
from minigpt_input.text.rules import Split
from minigpt_input.text.steps import Splitter
from minigpt_input.text.unicode import (
    BOUNDARY,
    BOUNDARY_CHARACTER,
    class_table,
    classes_of_bytes,
    code_points,
    continues_character,
    well_formed,
)

BLOCK_SIZE = 1 << 18  # characters
LARGE_BLOCK = 1 << 22  # bytes; only a text with no safe cut in it gives a larger block

BOUNDARY_PIECE = bytes([BOUNDARY])
# What a boundary can stand for, besides the ID of an added token.
END_OF_DOCUMENT = -1
WITHIN_DOCUMENT = -2  # the block ends here, or an earlier step cut the text

_NEARLY_ASCII = 0.05  # the share of bytes that continue a character


class Block(NamedTuple):
    """Texts, each followed by a boundary, and cut into pieces. Each boundary is a piece."""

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


def group_texts(
    texts: Iterable[str], pretokenizer: Pretokenizer, policy: TokenPolicy
) -> Iterator[TextGroup]:
    """Short texts share a group, and a long one is cut safely into several."""
    group: list[str] = []
    size = 0
    for text in texts:
        group.append(text if type(text) is str else check_text(text))
        size += len(text) + 1
        if size < BLOCK_SIZE:
            continue
        if len(text) > BLOCK_SIZE:
            if policy.refuses_other_strings:  # which a cut could part
                policy.check(text)
            for chunk, next_chunk in pairwise(pretokenizer.cutter.chunks(text, BLOCK_SIZE)):
                yield TextGroup([*group[:-1], chunk], goes_on=True)
                group = [next_chunk]
        yield TextGroup(group, goes_on=False)
        group, size = [], 0
    if group:
        yield TextGroup(group, goes_on=False)


def blocks_of(group: TextGroup, pretokenizer: Pretokenizer, policy: TokenPolicy) -> Iterator[Block]:
    """One block, unless the group holds a long text with no safe cut."""
    block = make_block(group.texts, pretokenizer, policy)
    if group.goes_on:
        block.boundaries[-1] = WITHIN_DOCUMENT
    yield from [block] if len(block.data) <= LARGE_BLOCK else _in_smaller_blocks(block)


def _in_smaller_blocks(block: Block) -> Iterator[Block]:
    """Once the pieces are known, a block may end after any, which bounds later memory."""
    data, offsets, boundaries = block
    ends = offsets.searchsorted(np.arange(BLOCK_SIZE, offsets[-1], BLOCK_SIZE))
    for first, end in pairwise(sorted({0, *ends.tolist(), len(offsets) - 1})):
        starts, stop = offsets[first:end], offsets[end]
        own, boundaries = np.split(boundaries, [np.count_nonzero(data.take(starts) == BOUNDARY)])
        yield Block(
            np.concatenate([data[starts[0] : stop], _joined([""])]),  # one more boundary ends it
            np.append(starts, [stop, stop + 1]) - starts[0],
            np.append(own, WITHIN_DOCUMENT),
        )


def make_block(documents: list[str], pretokenizer: Pretokenizer, policy: TokenPolicy) -> Block:
    texts, boundaries = _before_the_last_step(documents, pretokenizer, policy)
    try:
        data = _joined(texts)
    except UnicodeEncodeError:
        texts = [well_formed(text) for text in texts]
        data = _joined(texts)
    offsets = None
    match pretokenizer.rules.steps[-1:]:
        case [Split(pattern)] if pattern in MASK_RULES:
            offsets = _offsets_by_masks(texts, data, MASK_RULES[pattern])
    if offsets is None:
        offsets = _offsets_by_regex(texts, pretokenizer.splitters[-1])
    return Block(data, offsets, boundaries)


def _before_the_last_step(
    documents: list[str], pretokenizer: Pretokenizer, policy: TokenPolicy
) -> tuple[list[str], Indices]:
    """The texts that the last step has to cut, and what the boundary after each stands for."""
    is_one_step = len(pretokenizer.splitters) == 1 and not pretokenizer.rules.nfc
    if is_one_step and not policy.any.search("".join(documents)):
        return documents, np.full(len(documents), END_OF_DOCUMENT)
    texts, boundaries = [], []
    for document in documents:
        for item in pretokenizer.split(document, policy, steps=-1):
            texts.append(item if isinstance(item, str) else "")
            boundaries.append(WITHIN_DOCUMENT if isinstance(item, str) else item.id)
        texts.append("")
        boundaries.append(END_OF_DOCUMENT)
    return texts, np.array(boundaries)


def _joined(texts: list[str]) -> Array:
    return np.frombuffer(BOUNDARY_PIECE.join([*map(str.encode, texts), PADDING]), np.uint8)


def _offsets_by_masks(texts: list[str], data: Array, rule: MaskRule) -> Indices | None:
    """A rule goes by characters, and offsets by bytes. The fewer differ, the less that costs."""
    end = 1 - len(PADDING)  # the first byte of the padding ends the last piece
    characters = sum(map(len, texts)) + len(texts) + len(PADDING)
    if characters == len(data):  # in ASCII, each byte is its own class
        starts = rule(data)
        return None if starts is None else starts[:end].nonzero()[0]

    begins_character = ~continues_character(data)
    if len(data) - characters < _NEARLY_ASCII * len(data):
        if (starts := rule(classes_of_bytes(data, begins_character))) is None:
            return None
        starts_by_byte = begins_character.copy()
        starts_by_byte[begins_character] = starts  # quick, since this mask has long runs
        return starts_by_byte[:end].nonzero()[0]

    text = BOUNDARY_CHARACTER.join([*texts, BOUNDARY_CHARACTER * len(PADDING)])
    if (starts := rule(class_table().take(code_points(text)))) is None:
        return None
    return begins_character.nonzero()[0].take(starts[:end].nonzero()[0])


def _offsets_by_regex(texts: list[str], split: Splitter) -> Indices:
    pieces: list[bytes] = []
    for text in texts:
        if text:
            pieces += map(str.encode, split(text))
        pieces.append(BOUNDARY_PIECE)
    return offsets_of(np.fromiter(map(len, pieces), np.intp, len(pieces)))
