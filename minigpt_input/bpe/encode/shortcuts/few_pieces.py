"""Shortcut: a few new pieces are merged one by one.

A round of the matrix takes about 25 microseconds however few columns it has, and the longest piece
decides the number of rounds. The loop in `merge_one` is exact too, and has no such fixed cost.

Gain: English documents of 6 to 20 KB, one call each, encode 1.3 to 1.4 times as fast.
"""

from minigpt_input.arrays.ragged import Ragged
from minigpt_input.bpe.encode.merge_table import MAX_PIECE_BYTES

BYTES_PER_ROUND = 20  # what `merge_one` gets done in the time of one round
_ROUNDS_TO_SET_UP = 4  # making a matrix takes as long as this many


def are_few(pieces: Ragged) -> bool:
    rounds = min(int(pieces.lengths.max(initial=0)), MAX_PIECE_BYTES) + _ROUNDS_TO_SET_UP
    return len(pieces.values) <= BYTES_PER_ROUND * rounds
