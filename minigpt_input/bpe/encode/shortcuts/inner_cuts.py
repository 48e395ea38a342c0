"""Shortcut: cut a piece between two characters that no token holds side by side.

Chinese and Japanese have no spaces, so a piece is a whole clause and hardly ever comes twice. Cut
like this, it falls into *fragments* of a word or less, and those repeat all the time:

    这个命令用于显示文件    ->    这个 | 命令 | 用 | 于 | 显示 | 文件

Why it is exact: a merge across such a place would make a token that holds both characters, or the
parts of them that meet there. So no merge crosses it, and each side merges as it would alone.

Gain: GAIN_CUTS
"""

import numpy as np

from minigpt_input.arrays.key_table import hash_slots
from minigpt_input.arrays.piece_table import PieceTable, padded, short_keys
from minigpt_input.arrays.ragged import Indices, Mask, Ragged, RowFunction
from minigpt_input.bpe.encode.shortcuts.utf8 import (
    CHARACTER_LENGTHS,
    byte_pairs,
    continues_character,
    is_mostly_ascii,
)
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.lazy import once_for_each

FEWEST_FRAGMENTS = 2  # for each piece on average; with fewer, cutting costs more than it saves
_GROUP_BYTES = 1 << 17  # of pieces at a time, so that the arrays stay in the processor's cache
_SLOT_BITS = 20


def merge_between_cuts(pieces: Ragged, vocabulary: Vocabulary, merge: RowFunction) -> Ragged:
    """Cut the pieces, `merge` each distinct fragment, and put the IDs together again."""
    if is_mostly_ascii(pieces.values):
        return merge(pieces)
    table = PieceTable(expected=len(pieces))
    distinct, pieces_as_fragments = [], []
    for group in pieces.groups(_GROUP_BYTES):
        cuts = neighbour_table(vocabulary).cuts(group)
        indices, new = table.add(padded(group.values), cuts[:-1], np.diff(cuts))
        distinct.append(new)
        pieces_as_fragments.append(Ragged(indices - 1, cuts.searchsorted(group.offsets)))
    merged = merge(Ragged.concatenate(distinct))
    return Ragged.concatenate([merged.joined(group) for group in pieces_as_fragments])


class NeighbourTable:
    """Which characters some token holds side by side.

    Pairs of whole characters are hashed into one table. A collision there only loses a cut. Some
    tokens begin or end within a character, and the two bytes that meet there go into another.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.whole_pairs = np.zeros(1 << _SLOT_BITS, np.bool_)
        self.byte_pairs = np.zeros(1 << 16, np.bool_)
        for tokens in vocabulary.token_bytes.groups(_GROUP_BYTES):
            starts, starts_token = _character_starts(tokens)
            is_whole = np.diff(starts) == CHARACTER_LENGTHS.take(tokens.values.take(starts[:-1]))
            in_one_token = ~starts_token.take(starts[1:-1])  # by pair of neighbours
            are_whole = is_whole[:-1] & is_whole[1:]
            self.whole_pairs[_pair_slots(tokens, starts)[in_one_token & are_whole]] = True
            meetings = starts[1:-1][in_one_token & ~are_whole]
            self.byte_pairs[byte_pairs(tokens.values)[meetings - 1]] = True

    def cuts(self, pieces: Ragged) -> Indices:
        """Where each fragment starts in `pieces.values`, and where the last one ends."""
        starts, starts_piece = _character_starts(pieces)
        is_held = self.whole_pairs.take(_pair_slots(pieces, starts))  # by pair of neighbours
        is_held |= self.byte_pairs.take(byte_pairs(pieces.values).take(starts[1:-1] - 1))
        is_cut = starts_piece.take(starts)
        is_cut[1:-1] |= ~is_held
        return starts.compress(is_cut)


neighbour_table = once_for_each(NeighbourTable)


def _character_starts(rows: Ragged) -> tuple[Indices, Mask]:
    """Where characters or rows start, with the end of all; and by byte, whether a row starts."""
    starts_row = np.zeros(len(rows.values) + 1, np.bool_)
    starts_row[rows.offsets] = True
    starts_either = starts_row.copy()
    starts_either[:-1] |= ~continues_character(rows.values)
    return starts_either.nonzero()[0], starts_row


def _pair_slots(rows: Ragged, starts: Indices) -> Indices:
    """A slot for each character with the next one. Together they have at most eight bytes."""
    keys = short_keys(padded(rows.values), starts[:-2], starts[2:] - starts[:-2])
    return hash_slots(keys, _SLOT_BITS)
