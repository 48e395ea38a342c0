"""Which way a text is encoded: through plain Python if it is short, and through arrays if not.

Both ways give the same result. Arrays are several times quicker for each token, but setting them
up costs as much as a few thousand characters do in a plain loop.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from minigpt_input.arrays.ragged import Array, Ragged, up_to
from minigpt_input.bpe.encode.shortcuts import short_texts
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.checks import check_text, check_texts, map_batch, usable_threads
from minigpt_input.errors import InputError
from minigpt_input.text.added_tokens import TokenPolicy
from minigpt_input.text.pretokenizer import Pretokenizer

if TYPE_CHECKING:
    from minigpt_input.bpe.encode.encoder import Encoder

ITERATOR_CHARACTERS = 1 << 24  # so many of an iterator's are read, and then encoded
_FEWEST_SHARED_INTS = 1000  # a shorter list gains too little from `_int_objects`
_INTS_AT_ONCE = 1 << 15  # so that the array of objects stays in the processor's cache


class Routes:
    """A vocabulary's two encoders, with a method for each form of result."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.pretokenizer = Pretokenizer(vocabulary.rules)
        self.short_encoder = short_texts.ShortTextEncoder(vocabulary, self.pretokenizer)

    @cached_property
    def array_encoder(self) -> "Encoder":
        # Imported here, so that programs which only encode short texts start faster.
        from minigpt_input.bpe.encode.encoder import Encoder

        return Encoder(self.vocabulary, self.pretokenizer)

    def build_tables(self) -> None:
        self.array_encoder.build_tables()
        self.vocabulary.quick_priority(b"", b"")  # the first call builds the short route's dict

    def to_list(self, text: str, policy: TokenPolicy, num_threads: int | None = None) -> list[int]:
        if self._is_short(text, num_threads):
            return self.short_encoder.encode(text, policy)
        return self._as_list(self.to_array(text, policy, num_threads))

    def to_array(
        self, text: str, policy: TokenPolicy, num_threads: int | None = None
    ) -> NDArray[np.uint32]:
        if self._is_short(text, num_threads):
            return np.array(self.short_encoder.encode(text, policy), np.uint32)
        return self.array_encoder.encode_ragged([text], policy, usable_threads(num_threads)).values

    def count(self, text: str, policy: TokenPolicy, num_threads: int | None = None) -> int:
        if self._is_short(text, num_threads):
            return len(self.short_encoder.encode(text, policy))
        return self.array_encoder.count(text, policy, usable_threads(num_threads))

    def to_ragged(
        self, texts: Iterable[str], policy: TokenPolicy, num_threads: int | None = None
    ) -> Ragged:
        rows = self._batch(texts, policy, num_threads)
        return rows if isinstance(rows, Ragged) else Ragged.from_lists(rows, np.uint32)

    def to_lists(
        self, texts: Iterable[str], policy: TokenPolicy, num_threads: int | None = None
    ) -> list[list[int]]:
        if isinstance(rows := self._batch(texts, policy, num_threads), list):
            return rows
        ids = self._as_list(rows.values)
        return [ids[start:end] for start, end in pairwise(rows.offsets.tolist())]

    def _batch(
        self, texts: Iterable[str], policy: TokenPolicy, num_threads: int | None
    ) -> Ragged | list[list[int]]:
        """The IDs of each text, in the form in which its route gives them."""
        threads = usable_threads(num_threads)
        if not isinstance(texts := check_texts(texts), list | tuple):
            return self._encode_iterator(iter(texts), policy, threads)
        if sum(map(len, texts)) <= short_texts.SHORT_TEXT:
            return map_batch(lambda text: self.short_encoder.encode(text, policy), texts)
        return self._encode_list(texts, policy, threads)

    def _encode_iterator(self, texts: Iterator[str], policy: TokenPolicy, threads: int) -> Ragged:
        """A list at a time, so that the texts need not all be in memory."""
        results: list[Ragged] = []
        done = 0  # texts
        while True:
            some = map_batch(check_text, up_to(texts, len, ITERATOR_CHARACTERS), done)
            if not some:
                return Ragged.concatenate(results or [Ragged.from_lists([], np.uint32)])
            results.append(self._encode_list(some, policy, threads, done))
            done += len(some)
            del some  # or two lists would be in memory at once

    def _encode_list(
        self, texts: Sequence[str], policy: TokenPolicy, threads: int, first_index: int = 0
    ) -> Ragged:
        try:
            return self.array_encoder.encode_ragged(texts, policy, threads)
        except InputError as error:
            fault = error
        # Texts share blocks, so the error does not tell whose it is. One by one they do.
        map_batch(lambda text: self.count(text, policy, threads), texts, first_index)
        raise fault

    def _is_short(self, text: str, num_threads: int | None) -> bool:
        """It checks both arguments, so that a mistake shows whatever the length."""
        if num_threads is not None and (type(num_threads) is not int or num_threads < 1):
            usable_threads(num_threads)  # too slow to ask for every line
        length = len(text if type(text) is str else check_text(text))
        return length <= short_texts.SHORT_TEXT and (
            length <= short_texts.SHORT_UNSPACED_TEXT or not self.short_encoder.is_slow_on(text)
        )

    def _as_list(self, ids: Array) -> list[int]:
        """`ids.tolist()` in half the time and a fifth of the memory: equal IDs share one int."""
        if len(ids) < _FEWEST_SHARED_INTS:
            return list(ids.tolist())
        listed: list[int] = []
        for start in range(0, len(ids), _INTS_AT_ONCE):
            listed += self._int_objects.take(ids[start : start + _INTS_AT_ONCE]).tolist()
        return listed

    @cached_property
    def _int_objects(self) -> Array:
        return np.arange(self.vocabulary.size).astype(object)
