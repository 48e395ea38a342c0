"""IDs to bytes."""

from functools import cached_property
from operator import index

import numpy as np

from minigpt_input.arrays.ragged import Array, Ragged, offsets_of, ranges
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.errors import UnknownTokenError

_ROW = 16  # bytes that one copy moves
_BLOCK = 1 << 15  # IDs


class Decoder(dict[int, bytes]):
    """As a dict, it holds the tokens of the IDs that it has checked so far."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.added = {
            added.id: added.text.encode() for added in reversed(vocabulary.rules.added_tokens)
        }

    def __missing__(self, key: int) -> bytes:
        token_id, tokens = index(key), self.vocabulary.tokens
        token = self.added.get(token_id) or (0 <= token_id < len(tokens) and tokens[token_id])
        if not token:
            raise UnknownTokenError(
                f"the ID {token_id} is not in the vocabulary {self.vocabulary.name!r}, whose IDs "
                f"are below {self.vocabulary.size:,} and may have gaps; decode with the tokenizer "
                "that encoded"
            )
        self[token_id] = token
        return token

    @cached_property
    def _tables(self) -> tuple[Array, Array]:
        """By ID: the length, and the first _ROW bytes. The length of an added token is 0."""
        tokens = self.vocabulary.token_bytes
        values = np.append(tokens.values, np.zeros(_ROW, np.uint8))
        lengths = np.append(tokens.lengths, 0).astype(np.int32)
        lengths[[token_id for token_id in self.added if token_id < len(tokens)]] = 0
        return lengths, _rows_at_every_byte(values)[tokens.offsets]

    def decode(self, ids: Array) -> bytes:
        """`ids` is a one-dimensional array of integers."""
        blocks = (ids[start : start + _BLOCK] for start in range(0, len(ids), _BLOCK))
        return b"".join([self._decode_block(block).data for block in blocks])

    def _decode_block(self, ids: Array) -> Array:
        token_lengths, rows = self._tables
        self[int(ids.min())], self[int(ids.max())]  # an error, if either is out of range
        ids = ids.astype(np.intp)
        lengths = token_lengths.take(ids, mode="clip")
        # Long tokens, added ones and IDs in gaps are rare, and go through the dict.
        rare = ((lengths > _ROW) | (lengths == 0)).nonzero()[0]
        rare_tokens = Ragged.from_bytes([*map(self.__getitem__, ids[rare].tolist())])
        lengths[rare] = rare_tokens.lengths
        offsets = offsets_of(lengths)

        # Copy a whole row for each token. NumPy assigns in order, so each token overwrites
        # what the one before it wrote past its end.
        data = np.empty(offsets[-1] + _ROW, np.uint8)
        _rows_at_every_byte(data)[offsets[:-1]] = rows.take(ids, mode="clip")
        data[ranges(offsets[rare], rare_tokens.lengths)] = rare_tokens.values
        return data[: offsets[-1]]


def _rows_at_every_byte(data: Array) -> Array:
    return np.ndarray(len(data) - _ROW + 1, f"V{_ROW}", data, strides=(1,))
