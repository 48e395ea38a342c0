"""Shortcut: cut a piece between two characters that no token holds side by side.

Chinese, Japanese and Thai have no spaces, so a piece is a whole clause and hardly ever comes twice.
Cut like this, it falls into *fragments* of a word or less. They are looked up like pieces, and
repeat all the time. Only characters of three bytes are looked at, which those scripts all have.

    这个命令用于显示文件    ->    这个 | 命令 | 用于 | 显示 | 文件

Why it is exact: a merge across such a place would make a token that holds both characters, or the
parts of them that meet there. So no merge crosses it, and each side merges as it would alone.

The whole-piece rule needs care. A piece that is a token is never cut, since that token holds all
its neighbours. But a fragment that is a token gets that token's ID, which is wrong if merging would
not have reached it. Llama 3 has such *unreachable* tokens, and no cut is made next to one.

Gain: manuals in Japanese and Chinese encode 2.3 times as fast.
"""

import numpy as np

from minigpt_input.arrays.key_table import ABSENT, hash_slots
from minigpt_input.arrays.piece_table import HIGHEST_BYTE, PieceTable, eight_bytes_at, padded
from minigpt_input.arrays.ragged import Array, Indices, Ragged
from minigpt_input.bpe.encode.merge_table import merge_table
from minigpt_input.bpe.encode.shortcuts.unheld_bytes import cut_at_unheld_bytes
from minigpt_input.bpe.encode.side_by_side import fits_a_column, merge_words
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.lazy import once_for_each
from minigpt_input.text.blocks import LARGE_BLOCK, Block
from minigpt_input.text.unicode import byte_pairs, within

_SLOT_BITS = 20  # a million slots, so that two pairs of characters seldom share one
_SAMPLE_STEP = 101  # bytes; a prime, so that it does not fall in step with the characters
_SIX_BYTES = (1 << 48) - 1
_FIRST_BYTES = 0xE0, 0xEF  # the lowest and highest that begin a character of three bytes
_FILLER = 0xFF  # no text holds it
FEWEST_CHARACTERS = 0.05  # of three bytes, for each byte of a block that is worth cutting


def cut_within_pieces(block: Block, vocabulary: Vocabulary) -> Block:
    """The block with fragments in place of its pieces, by this shortcut and by `unheld_bytes`."""
    # A large block is one giant piece, for which the arrays here would take too much memory.
    if len(block.data) > LARGE_BLOCK:
        return block
    # A run of unknown characters may count as one token, which a cut would make two.
    if vocabulary.characters and vocabulary.characters.fuse_unknown:
        return block
    block = cut_at_unheld_bytes(block, vocabulary)
    if not _is_worth_cutting(block):
        return block
    return _cut_between_characters(block, neighbour_table(vocabulary))


def _is_worth_cutting(block: Block) -> bool:
    sample = block.data[: block.offsets[-1] : _SAMPLE_STEP]
    return bool(np.count_nonzero(within(sample, *_FIRST_BYTES)) >= FEWEST_CHARACTERS * len(sample))


def _cut_between_characters(block: Block, table: NeighbourTable) -> Block:
    starts_fragment = np.zeros(len(block.data), np.bool_)
    starts_fragment[table.cuts(block.data)] = True
    starts_fragment[block.offsets] = True
    offsets = starts_fragment.nonzero()[0]
    if len(table.unreachable):  # take back our cuts on both sides of such a fragment
        starts, ends = offsets[:-1], offsets[1:]
        is_unreachable = table.unreachable.find(block.data, starts, ends - starts) != ABSENT
        starts_fragment[starts[is_unreachable]] = starts_fragment[ends[is_unreachable]] = False
        starts_fragment[block.offsets] = True
        offsets = starts_fragment.nonzero()[0]
    return block._replace(offsets=offsets)


class NeighbourTable:
    """Which characters some token holds side by side.

    Pairs of whole characters are hashed into one table, where a collision only loses a cut. But a
    token may begin or end within a character. The two bytes that meet there go into another.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        tokens = vocabulary.token_bytes
        is_wide = tokens.holds(tokens.values >= _FIRST_BYTES[0])
        # A fragment holds a first byte too, but for the last two bytes of a character, with which
        # a piece starts if a split step has cut within that character.
        can_be_fragment = is_wide | (tokens.lengths == 2)
        self.unreachable = _unreachable(tokens.take(can_be_fragment.nonzero()[0]), vocabulary)

        # With a filler after each token, no pair reaches from one token into the next.
        tokens = tokens.take(is_wide.nonzero()[0])
        data = padded(np.insert(tokens.values, tokens.offsets[1:], _FILLER))
        self.held_characters = np.zeros(1 << _SLOT_BITS, np.bool_)
        self.held_bytes = np.zeros(256 * 256, np.bool_)  # by `byte_pairs`

        # Python's decoder finds the broken characters, and each of their bytes becomes a `?`.
        text = data.tobytes().decode(errors="surrogateescape")
        only_whole = np.frombuffer(text.encode(errors="replace"), np.uint8)
        meetings, pairs = _neighbours(only_whole)
        self.held_characters[hash_slots(pairs, _SLOT_BITS)] = True
        # All other bytes side by side may belong to a broken character.
        self.held_bytes[np.delete(byte_pairs(data), meetings - 1)] = True

    def cuts(self, data: Array) -> Indices:
        """The places in padded UTF-8 that no merge can cross."""
        meetings, pairs = _neighbours(data)
        is_held = self.held_characters.take(hash_slots(pairs, _SLOT_BITS))
        middle_two_bytes = (pairs >> 16) & 0xFFFF
        is_held |= self.held_bytes.take(middle_two_bytes.view(np.intp))
        return meetings.compress(~is_held)


neighbour_table = once_for_each(NeighbourTable)


def _neighbours(data: Array) -> tuple[Indices, Array]:
    """Where a character of three bytes follows another, and the six bytes of both as a uint64.

    >>> meetings, pairs = _neighbours(padded(np.frombuffer("a中文 字".encode(), np.uint8)))
    >>> meetings, pairs.tobytes()[:6].decode()
    (array([4]), '中文')
    """
    begins_character = within(data, *_FIRST_BYTES)
    firsts = (begins_character[:-3] & begins_character[3:]).nonzero()[0]
    return firsts + 3, eight_bytes_at(data, firsts) & _SIX_BYTES


def _unreachable(tokens: Ragged, vocabulary: Vocabulary) -> PieceTable:
    """Those of the tokens that only the whole-piece rule can give, or that may be such."""
    unreachable, table = PieceTable(), merge_table(vocabulary)
    if vocabulary.whole_pieces:
        needs_merging = (tokens.lengths > 1) & ~tokens.holds(tokens.values > HIGHEST_BYTE)
        tokens = tokens.take(needs_merging.nonzero()[0])
        fitting = fits_a_column(tokens, table).nonzero()[0]  # the others are taken as unreachable
        merged = merge_words(table.first_ids(tokens.take(fitting)), table)
        is_reached = np.zeros(len(tokens), np.bool_)
        is_reached[fitting] = merged.lengths == 1
        starts, lengths = tokens.offsets[:-1][~is_reached], tokens.lengths[~is_reached]
        unreachable.add(padded(tokens.values), starts, lengths)
    return unreachable
