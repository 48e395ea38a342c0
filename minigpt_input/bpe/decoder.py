"""IDs to bytes."""

from functools import cached_property
from operator import index

import numpy as np

from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.errors import UnknownTokenError
from minigpt_input.ragged import Array, Ragged, offsets_of, ranges

_ROW = 16  # bytes that one copy moves
_BLOCK = 1 << 15  # IDs


class Decoder:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.name = vocabulary.name
        # By ID, with b"" for an ID that stands for nothing.
        self.tokens = vocabulary.tokens + [b""] * (vocabulary.size - len(vocabulary.tokens))
        for added in reversed(vocabulary.rules.added_tokens):
            self.tokens[added.id] = added.text.encode()
        self._decoded_before: dict[int, bytes] = {}  # these need no checking

    def token(self, token_id: int) -> bytes:
        if not (0 <= token_id < len(self.tokens) and (token := self.tokens[token_id])):
            raise UnknownTokenError(
                f"the ID {token_id} is not in the vocabulary {self.name!r}, whose IDs are below "
                f"{len(self.tokens):,} and may have gaps; decode with the tokenizer that encoded"
            )
        return token

    def decode_short(self, ids: list[int]) -> bytes:
        known = self._decoded_before
        try:
            return b"".join([known[token_id] for token_id in ids])
        except (KeyError, TypeError):
            ids = [*map(index, ids)]
            known.update(zip(ids, map(self.token, ids), strict=True))
            return self.decode_short(ids)

    @cached_property
    def _tables(self) -> tuple[Ragged, Array, Array]:
        """All tokens, their lengths, and the first _ROW bytes of each as one element."""
        tokens = Ragged.from_bytes(self.tokens)
        values = np.append(tokens.values, np.zeros(_ROW, np.uint8))
        return tokens, tokens.lengths.astype(np.int32), _rows_at_every_byte(values)[tokens.offsets]

    def decode(self, ids: Array) -> bytes:
        """`ids` is a one-dimensional array of integers."""
        blocks = (ids[start : start + _BLOCK] for start in range(0, len(ids), _BLOCK))
        return b"".join([self._decode_block(block).data for block in blocks])

    def _decode_block(self, ids: Array) -> Array:
        tokens, token_lengths, rows = self._tables
        self.token(int(ids.min()))
        self.token(int(ids.max()))
        ids = ids.astype(np.intp)
        lengths = token_lengths.take(ids)
        self.token(int(ids[lengths.argmin()]))  # an ID in a gap has no bytes
        offsets = offsets_of(lengths)

        # Copy a whole row for each token. NumPy assigns in order, so each token overwrites
        # what the one before it wrote past its end.
        data = np.empty(offsets[-1] + _ROW, np.uint8)
        _rows_at_every_byte(data)[offsets[:-1]] = rows.take(ids)
        if len(long := (lengths > _ROW).nonzero()[0]):
            data[ranges(offsets[long], lengths[long])] = tokens.take(ids[long]).values
        return data[: offsets[-1]]


def _rows_at_every_byte(data: Array) -> Array:
    return np.ndarray(len(data) - _ROW + 1, f"V{_ROW}", data, strides=(1,))
