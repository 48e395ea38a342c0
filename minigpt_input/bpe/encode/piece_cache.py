"""The IDs of the pieces met so far, so that each distinct piece is merged once."""

from collections.abc import Sequence

import numpy as np

from minigpt_input.arrays.piece_table import PieceTable, padded
from minigpt_input.arrays.ragged import Array, Indices, Ragged, with_room
from minigpt_input.bpe.encode.merge_one import merge_piece
from minigpt_input.bpe.encode.merger import Merger
from minigpt_input.bpe.encode.tables import TokenIndex
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.text.rules import AddedToken
from minigpt_input.text.unicode import EDGE

EDGE_ID = -1

# A cache that has taken in more than this starts afresh, which bounds its memory.
MAX_PIECES = 1 << 19
MAX_BYTES = 1 << 23


class ArrayCache:
    """For blocks of pieces. It is not safe under threads, or after an exception."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        index = TokenIndex(vocabulary)
        self.merger = Merger(vocabulary, index)
        # Starting from the vocabulary is the whole-piece rule: a token never gets to be merged.
        self.table = index.pieces if vocabulary.whole_pieces else PieceTable()
        ids = np.append(index.ids[: len(self.table) + 1], np.int32(EDGE_ID))
        self.table.add(padded(np.array([EDGE], np.uint8)), np.array([0]), np.array([1]))
        # Piece n has the IDs values[offsets[n] : offsets[n + 1]]. Both arrays have room to grow.
        self.values: Array = ids
        self.offsets = np.arange(len(ids) + 1)
        self.size = self.initial_size = len(ids)
        self.bytes_taken = 0
        self.unmerged: list[Ragged] = []

    @property
    def is_full(self) -> bool:
        return len(self.table) - self.initial_size > MAX_PIECES or self.bytes_taken > MAX_BYTES

    def number(self, data: Array, offsets: Indices) -> Array:
        """A number for each piece. New ones wait, since merging gains from having many at once."""
        numbers, new = self.table.add(data, offsets[:-1], offsets[1:] - offsets[:-1])
        if len(new):
            self.unmerged.append(new)
        return numbers

    def rows(self) -> Ragged:
        """The IDs of each number so far. They stay valid, whatever happens to the cache later."""
        if self.unmerged:
            self._merge(Ragged.concatenate(self.unmerged))
            self.unmerged.clear()
        return Ragged(self.values, self.offsets)

    def _merge(self, new_pieces: Ragged) -> None:
        self.bytes_taken += len(new_pieces.values)
        rows = self.merger.merge(new_pieces)
        start = self.offsets[self.size]
        self.values = with_room(self.values, start + len(rows.values))
        self.values[start : start + len(rows.values)] = rows.values
        self.offsets = with_room(self.offsets, self.size + len(rows) + 1)
        self.offsets[self.size : self.size + len(rows) + 1] = start + rows.offsets
        self.size += len(rows)


class DictCache:
    """For short texts, which cannot pay for setting up arrays. It is safe under threads."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.known: dict[str | AddedToken, tuple[int, ...]] = {}
        self.bytes_taken = 0

    def encode(self, pieces: Sequence[str | AddedToken]) -> list[int]:
        ids: list[int] = []
        known = self.known
        for piece in pieces:
            try:
                ids += known[piece]
            except KeyError:
                ids += (piece.id,) if isinstance(piece, AddedToken) else self._learn(piece)
        return ids

    def _learn(self, piece: str) -> tuple[int, ...]:
        if len(self.known) > MAX_PIECES // 4 or self.bytes_taken > MAX_BYTES // 4:
            self.known.clear()
            self.bytes_taken = 0
        data = piece.encode()
        self.bytes_taken += len(data)
        ids = self.known[piece] = tuple(encode_piece(data, self.vocabulary))
        return ids


def encode_piece(piece: bytes, vocabulary: Vocabulary) -> list[int]:
    """The IDs of one piece, which may be any bytes."""
    if vocabulary.whole_pieces and (token_id := vocabulary.token_ids.get(piece)) is not None:
        return [token_id]
    return merge_piece(piece, vocabulary)
