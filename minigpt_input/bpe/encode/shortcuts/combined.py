"""The shortcuts for merging, one after another."""

from functools import partial

from minigpt_input.arrays.ragged import Ragged, either
from minigpt_input.bpe.encode.merge_one import merge_one_by_one
from minigpt_input.bpe.encode.merge_table import MAX_PIECE_BYTES
from minigpt_input.bpe.encode.shortcuts.few_pieces import are_few
from minigpt_input.bpe.encode.shortcuts.inner_cuts import neighbour_table
from minigpt_input.bpe.encode.shortcuts.long_pieces import can_use_windows, merge_long_pieces
from minigpt_input.bpe.encode.shortcuts.unheld_bytes import cut_table
from minigpt_input.bpe.encode.side_by_side import merge_pieces
from minigpt_input.bpe.vocabulary import Vocabulary


def merge_with_shortcuts(pieces: Ragged, vocabulary: Vocabulary) -> Ragged:
    """What `merge_pieces` gives. Each shortcut makes the work smaller, and hands it to the next."""

    def merge_short(pieces: Ragged) -> Ragged:
        merge = merge_one_by_one if are_few(pieces) else merge_pieces
        return merge(pieces, vocabulary)

    if not can_use_windows(vocabulary):
        return merge_pieces(pieces, vocabulary)
    merge_long = partial(merge_long_pieces, vocabulary=vocabulary, merge_windows=merge_short)
    return either(pieces, pieces.lengths > MAX_PIECE_BYTES, merge_long, merge_short)


def build_shortcut_tables(vocabulary: Vocabulary) -> None:
    """Make now what the shortcuts would make when they first need it."""
    if vocabulary.characters:
        cut_table(vocabulary)
    neighbour_table(vocabulary)
