"""Which way one call goes: through plain Python if it is short, and through arrays if not.

Both ways give the same result. Arrays are several times quicker for each token, but setting them
up costs as much as a few thousand characters do in a plain loop.
"""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from minigpt_input.arrays.ragged import Array, Ragged
from minigpt_input.bpe.decoder import Decoder
from minigpt_input.bpe.encode.encoder import Encoder
from minigpt_input.bpe.encode.shortcuts import short_texts
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.checks import check_ids, check_text, check_texts
from minigpt_input.lazy import lazy_property
from minigpt_input.text.added_tokens import TokenPolicy

SHORT_IDS = 600  # up to this many are decoded one by one
_FEWEST_SHARED_INTS = 1000  # a shorter list gains too little from `_int_objects`
_INTS_AT_ONCE = 1 << 15  # so that the array of objects stays in the processor's cache
_ONLY_INT = frozenset([int])


class Routes:
    """A vocabulary's two encoders and its decoder, with a method for each form of result."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.array_encoder = Encoder(vocabulary)
        self.pretokenizer = self.array_encoder.pretokenizer
        self.short_encoder = short_texts.ShortTextEncoder(vocabulary, self.pretokenizer)
        self.decoder = Decoder(vocabulary)

    def build_tables(self) -> None:
        self.array_encoder.build_tables()
        self.vocabulary.quick_priority(b"", b"")  # the first call builds the short route's dict

    def to_list(self, text: str, policy: TokenPolicy, num_threads: int | None = None) -> list[int]:
        if len(check_text(text)) <= short_texts.SHORT_TEXT:
            return self.short_encoder.encode(text, policy)
        return self._as_list(self.array_encoder.encode_ragged([text], policy).values)

    def to_array(
        self, text: str, policy: TokenPolicy, num_threads: int | None = None
    ) -> NDArray[np.uint32]:
        if len(check_text(text)) <= short_texts.SHORT_TEXT:
            return np.array(self.short_encoder.encode(text, policy), np.uint32)
        return self.array_encoder.encode_ragged([text], policy).values

    def count(self, text: str, policy: TokenPolicy, num_threads: int | None = None) -> int:
        if len(check_text(text)) <= short_texts.SHORT_TEXT:
            return len(self.short_encoder.encode(text, policy))
        return sum(len(block.ids) for block in self.array_encoder.encode_blocks([text], policy))

    def to_ragged(
        self, texts: Iterable[str], policy: TokenPolicy, num_threads: int | None = None
    ) -> Ragged:
        if _is_short_batch(texts := check_texts(texts)):
            rows = [self.short_encoder.encode(text, policy) for text in texts]
            return Ragged.from_lists(rows, np.uint32)
        return self.array_encoder.encode_ragged(texts, policy)

    def to_lists(
        self, texts: Iterable[str], policy: TokenPolicy, num_threads: int | None = None
    ) -> list[list[int]]:
        if _is_short_batch(texts := check_texts(texts)):
            return [self.short_encoder.encode(text, policy) for text in texts]
        rows = self.array_encoder.encode_ragged(texts, policy)
        # Making many lists sets off Python's garbage collector, which walks through all that they
        # hold. So they are made while they are empty, and filled afterwards.
        lists: list[list[int]] = [[] for _ in range(len(rows))]
        ids = self._as_list(rows.values)
        for row, (start, end) in zip(lists, pairwise(rows.offsets.tolist()), strict=True):
            row += ids[start:end]
        return lists

    def to_bytes(self, ids: Iterable[int] | Array) -> bytes:
        # The decoder is a dict, which would take 97.0 for 97 and True for 1, so types come first.
        if not (
            type(ids) is list and len(ids) <= SHORT_IDS and _ONLY_INT.issuperset(map(type, ids))
        ):
            checked = check_ids(ids)
            if len(checked) > SHORT_IDS:
                return self.decoder.decode(checked)
            ids = checked.tolist()
        return b"".join(map(self.decoder.__getitem__, ids))

    def _as_list(self, ids: Array) -> list[int]:
        """`ids.tolist()` in half the time and a fifth of the memory: equal IDs share one int."""
        if len(ids) < _FEWEST_SHARED_INTS:
            return list(ids.tolist())
        listed: list[int] = []
        for start in range(0, len(ids), _INTS_AT_ONCE):
            listed += self._int_objects.take(ids[start : start + _INTS_AT_ONCE]).tolist()
        return listed

    @lazy_property
    def _int_objects(self) -> Array:
        return np.arange(self.vocabulary.size).astype(object)


def _is_short_batch(texts: Iterable[str]) -> bool:
    """The length of an iterator's texts is unknown until they are read, so they count as long."""
    return isinstance(texts, list | tuple) and sum(map(len, texts)) <= short_texts.SHORT_TEXT
