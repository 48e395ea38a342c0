"""IDs to bytes."""

from operator import index

import numpy as np

from minigpt_input.arrays.ragged import Array, Ragged
from minigpt_input.bpe.characters import NO_ID, SINGLE_BYTES
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.errors import UnknownTokenError
from minigpt_input.lazy import lazy_property
from minigpt_input.text.normalizing import normalize

_BLOCK_IDS = 1 << 14  # at a time, so that the arrays stay in the processor's cache


class Decoder(dict[int, bytes]):
    """As a dict, it holds the tokens of the IDs that it has checked so far."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.added = _outside_the_tokens(vocabulary)
        self.strips = vocabulary.characters.strips if vocabulary.characters else "nothing"
        # SentencePiece shows its unknown token as " ⁇ ", and that space is no prefix.
        shown = dict(vocabulary.characters.decodes_to if vocabulary.characters else ())
        self._unknown_ids = shown.keys() & {token.id for token in vocabulary.rules.added_tokens}

    def __missing__(self, key: int) -> bytes:
        token_id, tokens = index(key), self.vocabulary.tokens
        token = self.added.get(token_id) or (0 <= token_id < len(tokens) and tokens[token_id])
        if not token:
            raise self._unknown(token_id)
        self[token_id] = token
        return token

    def decode(self, ids: Array) -> bytes:
        """`ids` is a one-dimensional array of integers."""
        blocks = (ids[start : start + _BLOCK_IDS] for start in range(0, len(ids), _BLOCK_IDS))
        return b"".join([self._decode_block(block).data for block in blocks])

    def without_prefix(self, data: bytes, first_id: int) -> bytes:
        """The bytes that start a text, without the space that encoding put in front."""
        if self.strips == "one_space" and first_id not in self._unknown_ids:
            return data.removeprefix(b" ")
        if self.strips == "spaces_of_first_token":
            first = self[int(first_id)]
            return first.replace(b" ", b"") + data[len(first) :]
        return data

    def _decode_block(self, ids: Array) -> Array:
        for extreme in (int(ids.min()), int(ids.max())):
            if not 0 <= extreme < self.vocabulary.size:
                raise self._unknown(extreme)
        tokens = self._tokens.take(ids.astype(np.intp))
        if len(gaps := (tokens.lengths == 0).nonzero()[0]):
            raise self._unknown(int(ids[gaps[0]]))
        return tokens.values

    @lazy_property
    def _tokens(self) -> Ragged:
        """The bytes of every ID, those of added tokens too. A gap has none."""
        tokens = self.vocabulary.tokens
        tokens = tokens + [b""] * (self.vocabulary.size - len(tokens))
        for token_id, token in self.added.items():
            tokens[token_id] = token
        return Ragged.from_bytes(tokens)

    def _unknown(self, token_id: int) -> UnknownTokenError:
        return UnknownTokenError(
            f"the ID {token_id} is not in the vocabulary {self.vocabulary.name!r}, whose IDs are "
            f"below {self.vocabulary.size:,} and may have gaps; decode with the tokenizer that "
            "encoded"
        )


def _outside_the_tokens(vocabulary: Vocabulary) -> dict[int, bytes]:
    """The bytes of the IDs for which `vocabulary.tokens` does not have the last word."""
    texts = {added.id: added.text for added in reversed(vocabulary.rules.added_tokens)}
    fallback = {}
    if characters := vocabulary.characters:
        for added in vocabulary.rules.added_tokens:
            if added.normalized and not added.verbatim:  # with a prefix, it has taken a space too
                texts[added.id] = normalize(added.text, vocabulary.rules.normalizers)
        if marker := characters.marker:
            texts = {token_id: text.replace(marker, " ") for token_id, text in texts.items()}
        texts.update(characters.decodes_to)
        fallback = dict(zip(characters.byte_ids, SINGLE_BYTES, strict=False))
        fallback.pop(NO_ID, None)
    return {token_id: text.encode() for token_id, text in texts.items()} | fallback
