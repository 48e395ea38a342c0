"""Merges any number of pieces of any length, by the quickest way that is exact for each."""

from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from minigpt_input.arrays.piece_table import HIGHEST_BYTE, PieceTable, padded
from minigpt_input.arrays.ragged import Mask, Ragged, offsets_of, ranges
from minigpt_input.bpe.encode.characters import Characters
from minigpt_input.bpe.encode.merge_columns import as_single_bytes, in_similar_lengths, merge_matrix
from minigpt_input.bpe.encode.merge_one import merge_piece
from minigpt_input.bpe.encode.tables import MAX_ROWS, NO_TOKEN, TokenIndex, byte_pairs, merge_table
from minigpt_input.bpe.vocabulary import Vocabulary

# A round of the matrix costs as much as `merge_piece` does for this many bytes.
_BYTES_PER_ROUND = 40
_GROUP_BYTES = 1 << 17
_OVERLAP = MAX_ROWS // 4


class Merger:
    """Turns rows of bytes into rows of IDs. The whole-piece rule is left to the caller."""

    def __init__(self, vocabulary: Vocabulary, index: TokenIndex) -> None:
        self.vocabulary = vocabulary
        self.table = merge_table(vocabulary, index)
        self.token_lengths = vocabulary.token_bytes.lengths
        self.missing_bytes = self.table.byte_ids[: HIGHEST_BYTE + 1] == NO_TOKEN

    def merge(self, pieces: Ragged) -> Ragged:
        if _is_little(pieces) or self._lacks_a_byte(pieces):
            return self._one_by_one(pieces)
        # No merge can cross between two bytes that no token holds side by side.
        is_cut = np.ones(len(pieces.values) + 1, np.bool_)
        is_cut[1:-1] = ~self.table.joinable[byte_pairs(pieces.values)]
        is_cut[pieces.offsets] = True
        if np.count_nonzero(is_cut) < 2 * len(pieces):
            return self._merge_parts(pieces)
        return self._merge_between(pieces, is_cut)

    def _merge_between(self, pieces: Ragged, is_cut: Mask) -> Ragged:
        """In a script that the vocabulary hardly knows, cutting leaves short parts that repeat."""
        table = PieceTable(expected=len(pieces) // 2)
        distinct_parts, pieces_as_parts, end = [], [], 0
        for group in pieces.groups(_GROUP_BYTES):
            start, end = end, end + len(group.values)
            cuts = is_cut[start : end + 1].nonzero()[0]
            numbers, new = table.add(padded(group.values), cuts[:-1], np.diff(cuts))
            distinct_parts.append(new)
            parts = (numbers - 1).astype(np.int32)
            pieces_as_parts.append(Ragged(parts, cuts.searchsorted(group.offsets)))
        merged = self._merge_parts(Ragged.concatenate(distinct_parts))
        return Ragged.concatenate([merged.joined(group) for group in pieces_as_parts])

    def _lacks_a_byte(self, pieces: Ragged) -> bool:
        return bool(self.missing_bytes.any() and self.missing_bytes[pieces.values].any())

    def _merge_parts(self, parts: Ragged) -> Ragged:
        is_long = parts.lengths > MAX_ROWS
        if not is_long.any():
            return self._merge_short(parts)
        short, long = _divided(parts, is_long)
        return _reunited(self._merge_short(short), self._merge_long(long), is_long)

    def _merge_short(self, pieces: Ragged) -> Ragged:
        if _is_little(pieces):
            return self._one_by_one(pieces)
        return in_similar_lengths(pieces, self._merge_group)

    def _merge_group(self, pieces: Ragged) -> Ragged:
        words = as_single_bytes(pieces, self.table)
        if 6 * np.count_nonzero(pieces.values >= 0xC0) > len(pieces.values):  # mostly not Latin
            words = self.characters.merge(pieces, words)
        return merge_matrix(words, self.table)

    @cached_property
    def characters(self) -> Characters:
        return Characters(self.table, self.vocabulary.token_bytes)

    def _one_by_one(self, pieces: Ragged) -> Ragged:
        rows = [merge_piece(piece, self.vocabulary) for piece in pieces.tobytes()]
        return Ragged.from_lists(rows, np.int32)

    def _merge_long(self, pieces: Ragged) -> Ragged:
        """Merge overlapping windows, and splice them at a token that both give.

        That is exact. A row of tokens is the encoding of its bytes if, and only if, every two
        neighbours in it are the encoding of theirs. Any two neighbours in the spliced row are
        neighbours in one of the windows, so they are.
        """
        stride = MAX_ROWS - _OVERLAP
        window_counts = -((_OVERLAP - pieces.lengths) // stride)
        piece = np.arange(len(pieces)).repeat(window_counts)  # by window
        place = ranges(np.zeros_like(window_counts), window_counts)
        starts = pieces.offsets[piece] + stride * place
        lengths = np.minimum(MAX_ROWS, pieces.offsets[piece + 1] - starts)
        numbers, distinct = PieceTable().add(padded(pieces.values), starts, lengths)
        ids = self._merge_short(distinct).values

        # Lay each ID at its token's first byte. Then a window's head and the tail of the one
        # before it cover the same text, and can be compared as two rows.
        positions = offsets_of(self.token_lengths.take(ids))
        laid_out = np.full(len(distinct.values) + MAX_ROWS, NO_TOKEN, np.int32)
        laid_out[positions[:-1]] = ids
        begins = distinct.offsets.take(numbers - 1)  # by window
        overlaps = sliding_window_view(laid_out, _OVERLAP)
        heads, tails = overlaps[begins], overlaps[np.roll(begins, 1) + stride]
        is_shared = (heads == tails) & (heads != NO_TOKEN)  # (windows, _OVERLAP)
        is_shared[place == 0, 0] = True  # the first window of a piece counts from its start

        seams = is_shared.argmax(axis=1)
        ends = np.where(np.roll(place, -1) == 0, lengths, stride + np.roll(seams, -1))
        kept = Ragged.from_slices(ids, *positions.searchsorted([begins + seams, begins + ends]))
        spliced = Ragged(kept.values, kept.offsets.take(offsets_of(window_counts)))
        failed = np.zeros(len(pieces), np.bool_)
        failed[piece[~is_shared.any(axis=1)]] = True
        redone = self._one_by_one(_divided(pieces, failed)[1])
        return _reunited(_divided(spliced, failed)[0], redone, failed)


def _is_little(pieces: Ragged) -> bool:
    rounds = min(pieces.lengths.max(initial=0), MAX_ROWS) + 4
    return bool(len(pieces.values) <= _BYTES_PER_ROUND * rounds)


def _divided(rows: Ragged, chosen: Mask) -> tuple[Ragged, Ragged]:
    """The other rows, and the chosen ones."""
    lengths = rows.lengths
    in_chosen = chosen.repeat(lengths)
    return (
        Ragged.from_lengths(rows.values[~in_chosen], lengths[~chosen]),
        Ragged.from_lengths(rows.values[in_chosen], lengths[chosen]),
    )


def _reunited(others: Ragged, chosen_rows: Ragged, chosen: Mask) -> Ragged:
    """The inverse of `_divided`."""
    lengths = np.empty(len(chosen), np.intp)
    lengths[~chosen], lengths[chosen] = others.lengths, chosen_rows.lengths
    in_chosen = chosen.repeat(lengths)
    values = np.empty(len(in_chosen), others.values.dtype)
    values[~in_chosen], values[in_chosen] = others.values, chosen_rows.values
    return Ragged.from_lengths(values, lengths)
