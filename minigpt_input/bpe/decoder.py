"""IDs to bytes."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from minigpt_input.arrays.ragged import Array, Ragged
from minigpt_input.bpe.characters import NO_ID, SINGLE_BYTES
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.checks import check_ids
from minigpt_input.errors import UnknownTokenError
from minigpt_input.text.normalizing import normalize

SHORT_IDS = 600  # up to this many are quicker one by one than with arrays
_BLOCK_IDS = 1 << 14  # at a time, so that the arrays stay in the processor's cache


class Decoder:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._by_id: list[Any] = []  # filled when first needed; a lazy property is slower to read
        self._strips = vocabulary.characters.strips if vocabulary.characters else None
        # SentencePiece shows its unknown token as " ⁇ ", and that space is no prefix.
        shown = dict(vocabulary.characters.decodes_to if vocabulary.characters else ())
        self._unknown_ids = shown.keys() & {token.id for token in vocabulary.rules.added_tokens}

    def token(self, token_id: int) -> bytes:
        by_id = self._by_id or self.list_tokens()
        token: bytes | None = by_id[token_id] if 0 <= token_id < len(by_id) else None
        if token is None:
            raise self._unknown(token_id)
        return token

    def to_bytes(self, ids: Iterable[int] | Array, starts_text: bool = True) -> bytes:
        """Some vocabularies put a space before a text, which goes if these IDs start one."""
        if type(ids) is list and len(ids) <= SHORT_IDS:
            # A call costs as much as an ID here, so the usual case makes none. The list refuses
            # floats and large IDs, and `join` refuses None. But -1 and True would pass as indices.
            by_id = self._by_id or self.list_tokens()
            tokens: list[Any] = []
            try:
                for each in ids:
                    tokens.append(
                        by_id[each] if each > 1 or (type(each) is int and each >= 0) else None
                    )
                data = b"".join(tokens)
            except TypeError, ValueError, IndexError:  # the checks say what is wrong
                data = b"".join(map(self.token, check_ids(ids).tolist()))
        elif len(ids := check_ids(ids)) <= SHORT_IDS:
            return self.to_bytes(ids.tolist(), starts_text)
        else:
            data = self._decode_blocks(ids)
        if self._strips and starts_text and data:
            return self._without_prefix(data, int(ids[0]))
        return data

    def _without_prefix(self, data: bytes, first_id: int) -> bytes:
        """The bytes that start a text, without the space that encoding put in front."""
        if self._strips == "one_space" and first_id not in self._unknown_ids:
            return data.removeprefix(b" ")
        if self._strips == "spaces_of_first_token":
            first = self.token(first_id)
            return first.replace(b" ", b"") + data[len(first) :]
        return data

    def _decode_blocks(self, ids: Array) -> bytes:
        blocks = (ids[start : start + _BLOCK_IDS] for start in range(0, len(ids), _BLOCK_IDS))
        return b"".join([self._decode_block(block).data for block in blocks])

    def _decode_block(self, ids: Array) -> Array:
        for extreme in (int(ids.min()), int(ids.max())):
            if not 0 <= extreme < self.vocabulary.size:
                raise self._unknown(extreme)
        tokens = self._as_arrays.take(ids.astype(np.intp))
        if len(gaps := (tokens.lengths == 0).nonzero()[0]):
            raise self._unknown(int(ids[gaps[0]]))
        return tokens.values

    def list_tokens(self) -> list[Any]:
        """The bytes of every ID, those of added tokens too. A gap has None."""
        tokens = [token or None for token in self.vocabulary.tokens]
        tokens += [None] * (self.vocabulary.size - len(tokens))
        for token_id, token in _outside_the_tokens(self.vocabulary).items():
            tokens[token_id] = token or tokens[token_id]
        self._by_id = tokens
        return tokens

    @cached_property
    def _as_arrays(self) -> Ragged:
        return Ragged.from_bytes([token or b"" for token in self._by_id or self.list_tokens()])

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
