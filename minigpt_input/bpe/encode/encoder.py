"""Text to IDs in four stages, each done for a whole block of text at once.

1. Split the text into pieces.
2. Look each piece up in the cache, which gives it an index.
3. Merge the pieces that are new to the cache.
4. Expand each index to the IDs of its piece.

Only stages 2 and 3 change the cache. So other threads can do 1 and 4 for other blocks meanwhile.
"""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from minigpt_input.arrays.piece_table import padded
from minigpt_input.arrays.ragged import Array, Indices, Ragged, either, with_room
from minigpt_input.bpe.encode.merge_table import NO_TOKEN, merge_table
from minigpt_input.bpe.encode.piece_cache import BOUNDARY_ID, PieceCache
from minigpt_input.bpe.encode.shortcuts.combined import build_shortcut_tables, merge_with_shortcuts
from minigpt_input.bpe.encode.shortcuts.inner_cuts import cut_within_pieces
from minigpt_input.bpe.encode.side_by_side import merge_pieces
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.text import blocks
from minigpt_input.text.added_tokens import TokenPolicy
from minigpt_input.text.blocks import END_OF_DOCUMENT
from minigpt_input.text.pretokenizer import Pretokenizer
from minigpt_input.text.read_blocks import BLOCKS_AHEAD, ReadBlock, read_blocks
from minigpt_input.threads import Workers

# Blocks wait to be expanded until their new pieces have this many bytes, or there are this many.
POOLED_BYTES = 1 << 19
POOLED_BLOCKS = 32
# Threads take turns between NumPy's calls, so they do better on fewer and larger ones. And their
# pools are small, since the last pool is expanded with nothing else to do meanwhile.
_THREADED_BLOCK_FACTOR = 2
_THREADED_POOL = 12
# A text with fewer blocks than this is done before threads would pay for their start.
BLOCKS_WORTH_THREADS = 16
_MOST_IDLE_CACHES = 8  # one for each call that ran at the same time; the oldest go first


class _LookedUpBlock(NamedTuple):
    indices: Array  # (pieces,) int32
    boundaries: Indices  # what each stands for, as in a Block
    ids_by_index: Ragged  # the cache's IDs, one row for each index


class EncodedBlock(NamedTuple):
    ids: Array  # (tokens,) uint32
    document_ends: Indices  # into `ids`, for each document that ends in this block


class Encoder:
    """For long texts and for batches. Threads may share one, and never wait for each other."""

    def __init__(
        self, vocabulary: Vocabulary, pretokenizer: Pretokenizer, shortcuts: bool = True
    ) -> None:
        self.vocabulary = vocabulary
        self.shortcuts = shortcuts  # they change only the speed
        self.pretokenizer = pretokenizer
        self._idle_caches: deque[PieceCache] = deque(maxlen=_MOST_IDLE_CACHES)

    def build_tables(self) -> None:
        """Turn the vocabulary into arrays now, and not when a text first needs them."""
        blocks.build_split_tables(self.pretokenizer)
        merge_table(self.vocabulary)
        build_shortcut_tables(self.vocabulary)

    def encode_ragged(self, texts: Sequence[str], policy: TokenPolicy, threads: int = 1) -> Ragged:
        """The IDs of all texts in one array."""
        # Joining the blocks at the end would double the memory. Pages that stay unused cost none.
        ids = np.empty(sum(map(len, texts)), np.uint32)
        size, offsets = 0, [np.zeros(1, np.intp)]
        with closing(self._encode_blocks(texts, policy, threads)) as encoded:
            for block in encoded:
                offsets.append(block.document_ends + size)
                start = size
                size += len(block.ids)
                ids = with_room(ids, size)
                ids[start:size] = block.ids
        ids.resize(size, refcheck=False)
        return Ragged(ids, np.concatenate(offsets))

    def count(self, text: str, policy: TokenPolicy, threads: int = 1) -> int:
        """How many IDs the text has. They are not kept."""
        with closing(self._encode_blocks([text], policy, threads)) as encoded:
            return sum(len(block.ids) for block in encoded)

    def _encode_blocks(
        self, texts: Sequence[str], policy: TokenPolicy, threads: int = 1
    ) -> Generator[EncodedBlock]:
        """The four stages as a pipeline. With one thread, `workers.map` is a plain `map`."""
        is_long = sum(map(len, texts)) > BLOCKS_WORTH_THREADS * blocks.BLOCK_SIZE
        if threads > 1 and is_long:
            block_size, pool_size = _THREADED_BLOCK_FACTOR * blocks.BLOCK_SIZE, _THREADED_POOL
        else:
            threads, block_size, pool_size = 1, blocks.BLOCK_SIZE, POOLED_BLOCKS
        groups = blocks.group_texts(texts, self.pretokenizer, policy, block_size)
        with Workers(threads - 1) as workers:
            split = workers.map(partial(self._split, policy=policy), groups, BLOCKS_AHEAD)
            looked_up = self._look_up_and_merge(chain.from_iterable(split), pool_size)
            # Splitting goes first. So the workers expand one pool while the next is being merged.
            yield from workers.map(_expand, looked_up, ahead=pool_size, delay=1)

    def _split(self, group: blocks.TextGroup, policy: TokenPolicy) -> Iterable[ReadBlock]:
        """Stage 1."""
        split = blocks.blocks_of(group, self.pretokenizer, policy)
        if self.shortcuts:
            split = (cut_within_pieces(block, self.vocabulary) for block in split)
        return read_blocks(split)

    def _look_up_and_merge(
        self, split: Iterator[ReadBlock], pool_size: int
    ) -> Iterator[_LookedUpBlock]:
        """Stages 2 and 3. Several blocks are pooled, since merging gains from many new pieces."""
        # Each turn takes one pool: its first block here, and the others from the same iterator.
        for first in split:
            with self._borrowed_cache() as cache:
                pool = []
                for pieces, boundaries in islice(chain([first], split), pool_size):
                    pool.append((cache.look_up(pieces).astype(np.int32), boundaries))
                    if cache.bytes_waiting >= POOLED_BYTES:
                        break
                ids_by_index = cache.ids_by_index(self._encode_new)
            for indices, boundaries in pool:
                yield _LookedUpBlock(indices, boundaries, ids_by_index)

    def _encode_new(self, pieces: Ragged) -> Ragged:
        return encode_pieces(pieces, self.vocabulary, self.shortcuts)

    @contextmanager
    def _borrowed_cache(self) -> Iterator[PieceCache]:
        """A cache for this thread alone. If all are in use it gets a new one, so no lock is needed.

        After an error or Ctrl-C the cache may be half updated, and is not given back.
        """
        try:
            cache = self._idle_caches.pop()
        except IndexError:
            cache = PieceCache()
        yield cache
        if not cache.is_full:
            self._idle_caches.append(cache)


def encode_pieces(pieces: Ragged, vocabulary: Vocabulary, shortcuts: bool = True) -> Ragged:
    """The IDs of each piece. Under the whole-piece rule, a piece that is a token is not merged."""
    merge = merge_with_shortcuts if shortcuts else merge_pieces
    if not vocabulary.whole_pieces:
        return merge(pieces, vocabulary)
    tokens = merge_table(vocabulary).tokens
    whole_ids = tokens.find(padded(pieces.values), pieces.offsets[:-1], pieces.lengths)
    is_token = whole_ids != NO_TOKEN
    return either(
        pieces,
        is_token,
        lambda whole: Ragged(whole_ids[is_token], np.arange(len(whole) + 1)),
        lambda others: merge(others, vocabulary),
    )


def _expand(block: _LookedUpBlock) -> EncodedBlock:
    """Stage 4."""
    ids = block.ids_by_index.take(block.indices.astype(np.intp)).values
    return resolve_boundaries(ids, block.boundaries)


def resolve_boundaries(ids: Array, meanings: Indices) -> EncodedBlock:
    """Put added tokens in place of their boundaries, and drop the other boundaries.

    >>> ids = np.array([7, BOUNDARY_ID, 8, BOUNDARY_ID], np.int32)
    >>> resolve_boundaries(ids, np.array([50256, END_OF_DOCUMENT]))
    EncodedBlock(ids=array([    7, 50256,     8], dtype=uint32), document_ends=array([3]))
    """
    is_dropped = meanings < 0  # the end of a document or of a block; the others are IDs
    if len(meanings) == 1:  # the usual case for a long text, and one that needs no search
        places, kept = np.array([len(ids) - 1]), ids[:-1]
    else:
        places = (ids == BOUNDARY_ID).nonzero()[0]
        ids[places] = meanings
        kept = ids[ids >= 0]
    dropped_before: Indices = np.cumsum(is_dropped) - is_dropped
    places_in_kept = places - dropped_before
    return EncodedBlock(kept.view(np.uint32), places_in_kept[meanings == END_OF_DOCUMENT])
