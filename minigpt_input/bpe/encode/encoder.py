"""Text to IDs: split, look the pieces up, merge the new ones, expand."""

import os
import threading
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import length_hint
from typing import NamedTuple

import numpy as np

from minigpt_input.arrays.piece_table import padded
from minigpt_input.arrays.ragged import Array, Indices, Ragged, grouped, with_room
from minigpt_input.bpe.encode.piece_cache import EDGE_ID, ArrayCache
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.text.added_tokens import TokenPolicy
from minigpt_input.text.pretokenizer import BLOCK_SIZE, END_OF_DOCUMENT, Block, Pretokenizer

# New pieces are pooled over this many blocks before they are merged.
POOLED_BLOCKS = 64

# Guards every array cache. A fork waits for it, or the child would inherit it held for ever.
_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release
    )


class EncodedBlock(NamedTuple):
    ids: Array  # (tokens,) uint32
    document_ends: Indices  # into `ids`, for each document that ends in this block


class Encoder:
    """For long texts and for batches. Threads may share one."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.pretokenizer = Pretokenizer(vocabulary.rules)
        self._array_cache: ArrayCache | None = None

    def array_cache(self) -> ArrayCache:
        """The cache, built on first use."""
        with _LOCK:
            if self._array_cache is None:
                self._array_cache = ArrayCache(self.vocabulary)
            return self._array_cache

    def build_tables(self) -> None:
        self.array_cache()

    def encode_ragged(self, texts: Iterable[str], policy: TokenPolicy) -> Ragged:
        characters = sum(map(length_hint, texts)) if isinstance(texts, list | tuple) else 0
        ids = np.empty(characters, np.uint32)
        size, offsets = 0, [np.zeros(1, np.intp)]
        for block in self.encode_blocks(texts, policy):
            offsets.append(block.document_ends + size)
            start, size = size, size + len(block.ids)
            ids = with_room(ids, size)
            ids[start:size] = block.ids
        ids.resize(size, refcheck=False)
        return Ragged(ids, np.concatenate(offsets))

    def encode_blocks(self, texts: Iterable[str], policy: TokenPolicy) -> Iterator[EncodedBlock]:
        """The caller's iterator is read ahead, because it may wait for a thread that encodes."""
        for batch in [texts] if isinstance(texts, list | tuple) else _read_ahead(texts):
            yield from self._encode(self.pretokenizer.blocks(batch, policy))

    def _encode(self, blocks: Iterator[Block]) -> Iterator[EncodedBlock]:
        for first in blocks:
            with _LOCK:
                # The cache is put back only if it is sound: not after an error or Ctrl-C.
                cache, self._array_cache = self.array_cache(), None
                numbered = [
                    (cache.number(block.data, block.offsets).astype(np.int32), block.boundaries)
                    for block in chain([first], islice(blocks, POOLED_BLOCKS - 1))
                ]
                rows = cache.rows()
                self._array_cache = None if cache.is_full else cache
            for numbers, edges in numbered:
                yield _resolve_edges(rows.take(numbers.astype(np.intp)).values, edges)


def encode_pieces(pieces: Ragged, vocabulary: Vocabulary) -> Ragged:
    """The IDs of each piece."""
    cache = ArrayCache(vocabulary)
    numbers = cache.number(padded(pieces.values), pieces.offsets)
    return cache.rows().take(numbers)


def _read_ahead(texts: Iterable[str]) -> Iterator[list[str]]:
    # A short text takes more memory than its characters.
    return grouped(texts, lambda text: length_hint(text) + 16, POOLED_BLOCKS * BLOCK_SIZE)


def _resolve_edges(ids: Array, meanings: Indices) -> EncodedBlock:
    """Put added tokens in place of their edges, and drop the other edges."""
    if len(meanings) == 1:  # the usual case for a long text, and one that needs no search
        places, kept = np.array([len(ids) - 1]), ids[:-1]
    else:
        places = (ids == EDGE_ID).nonzero()[0]
        ids[places] = meanings
        kept = ids[ids >= 0]
    dropped_before = np.cumsum(meanings < 0) - 1
    return EncodedBlock(
        kept.view(np.uint32), (places - dropped_before)[meanings == END_OF_DOCUMENT]
    )
