"""Shortcut: a long piece is merged as *windows* that fit the matrix, and then mended.

A *seam* is where two windows meet.

Why it is exact: a row of tokens is the encoding of its bytes if, and only if, every two neighbours
in it are the encoding of theirs. (If merging the whole ever crossed between two neighbours, the
merges before that would run in the same order on those two alone, and cross there too.) So only
the neighbours at a seam are in doubt. Merge a few tokens on both sides of it again, and say that
the outermost two come back unchanged:

    ... un  believ | ably  so ...        the windows, with | as the seam
        un  believably     so            merged again: `un` and `so` are still there

Then any two neighbours of the mended row are neighbours in one of three encodings: the left one,
the right one, or the one merged again. If the outermost two do change, try twice as many tokens.

Gain: DNA encodes 20 times as fast, and a run of one letter 200 times.
"""

from array import array

import numpy as np

from minigpt_input.arrays.piece_table import PieceTable, padded
from minigpt_input.arrays.ragged import Indices, Ragged, RowFunction, offsets_of, ranges
from minigpt_input.bpe.characters import UTF8_BYTES
from minigpt_input.bpe.encode.merge_one import merge_piece
from minigpt_input.bpe.encode.merge_table import MAX_PIECE_BYTES, NO_TOKEN, merge_table
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.lazy import once_for_each
from minigpt_input.text.unicode import continues_character

WINDOW_BYTES = MAX_PIECE_BYTES
_MOST_CONTINUING_BYTES = 3  # of one character
_GROUP_BYTES = 1 << 19  # of windows that are merged together
_FIRST_REACH = 2  # tokens on each side of a seam; with one, the first try would mostly fail
_MOST_REMEMBERED = 4096  # seams
# A vocabulary can be built so that every seam changes all tokens before it. Once mending has
# merged this many bytes for each byte of a piece, the piece is merged in one go.
MOST_MENDING = 4


@once_for_each
def can_use_windows(vocabulary: Vocabulary) -> bool:
    """Seams are mended from IDs, so a window must not end in something that has no ID of its own.

    That is an unknown character, or a missing byte that the next window would have merged away.
    """
    table = merge_table(vocabulary)
    if table.has_every_byte:
        return True
    if vocabulary.characters:
        return False
    if vocabulary.merges is not None:  # a listed merge has an ID on both sides
        return True
    missing = [byte for byte in UTF8_BYTES if table.byte_ids[byte] == NO_TOKEN]
    return not np.isin(vocabulary.token_bytes.values, missing).any()


def merge_long_pieces(pieces: Ragged, vocabulary: Vocabulary, merge_windows: RowFunction) -> Ragged:
    windows, window_counts = _windows(pieces, whole_characters=bool(vocabulary.characters))
    # The IDs of one window after another. An `array` is quicker than NumPy's to slice and extend.
    merged = (
        array("i", ids)
        for group in windows.groups(_GROUP_BYTES)
        for ids in _merge_distinct(group, merge_windows)
    )

    mender = _Mender(vocabulary)
    rows = []
    for index, window_count in enumerate(window_counts.tolist()):
        ids = array("i")
        mender.bytes_left = MOST_MENDING * len(pieces[index])
        for _ in range(window_count):
            mender.append(ids, next(merged))
        if mender.bytes_left < 0:
            ids = array("i", merge_piece(pieces[index].tobytes(), vocabulary))
        rows.append(np.frombuffer(ids, np.int32))
    values = rows[0] if len(rows) == 1 else np.concatenate(rows)
    return Ragged(values, offsets_of(np.array([len(row) for row in rows])))


def _windows(pieces: Ragged, whole_characters: bool) -> tuple[Ragged, Indices]:
    """All windows in order, and how many each piece has.

    >>> windows, counts = _windows(Ragged.from_bytes(["中".encode() * 200]), whole_characters=True)
    >>> windows.lengths, counts
    (array([252, 252,  96]), array([3]))
    """
    # To keep a character whole, a window may have to start a few bytes sooner.
    slack = _MOST_CONTINUING_BYTES if whole_characters else 0
    window_bytes = min(WINDOW_BYTES, MAX_PIECE_BYTES - slack)
    window_counts = (pieces.lengths + window_bytes - 1) // window_bytes  # rounded up
    place_in_piece = ranges(np.zeros_like(window_counts), window_counts)  # (windows,)
    starts = pieces.offsets[:-1].repeat(window_counts) + window_bytes * place_in_piece
    for _ in range(slack):
        starts -= continues_character(pieces.values.take(starts))
    return Ragged(pieces.values, np.append(starts, len(pieces.values))), window_counts


def _merge_distinct(windows: Ragged, merge_windows: RowFunction) -> list[bytes]:
    """Each window's int32 IDs, as raw bytes. Equal ones, as in a run of `-`, are merged once."""
    indices, distinct = PieceTable().add(
        padded(windows.values), windows.offsets[:-1], windows.lengths
    )
    merged = merge_windows(windows.take(distinct))
    rows = Ragged(merged.values.view(np.uint8), merged.offsets * merged.values.itemsize).tobytes()
    return [rows[index - 1] for index in indices.tolist()]  # a table's indices start at 1


class _Mender:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.remembered: dict[bytes, array[int]] = {}  # the seams of a run repeat too
        self.bytes_left = 0  # that may still be merged again, for the piece at hand

    def append(self, left: array[int], right: array[int]) -> None:
        """Make `left` the encoding of the bytes of both, unless `bytes_left` runs out."""
        if not left:
            left += right
            return
        reach = _FIRST_REACH
        while self.bytes_left >= 0:
            again = self._merge_again(left[-reach:] + right[:reach])
            fits_left = reach >= len(left) or again[0] == left[-reach]
            fits_right = reach >= len(right) or again[-1] == right[reach - 1]
            if fits_left and fits_right:
                left[-reach:] = again + right[reach:]
                return
            reach *= 2

    def _merge_again(self, ids: array[int]) -> array[int]:
        if (again := self.remembered.get(key := ids.tobytes())) is None:
            if len(self.remembered) >= _MOST_REMEMBERED:
                self.remembered.clear()
            data = b"".join(map(self.vocabulary.tokens.__getitem__, ids))
            self.bytes_left -= len(data)
            again = self.remembered[key] = array("i", merge_piece(data, self.vocabulary))
        return again
