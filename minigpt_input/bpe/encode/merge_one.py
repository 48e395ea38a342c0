"""The merge loop for one piece of any length, in n log n time."""

from collections.abc import Callable
from heapq import heapify, heappop, heappush

import numpy as np

from minigpt_input.arrays.ragged import Ragged
from minigpt_input.bpe.vocabulary import UNMERGEABLE, Vocabulary

_SINGLE_BYTES = [bytes([byte]) for byte in range(256)]


def ids_of_piece(piece: bytes, vocabulary: Vocabulary) -> list[int]:
    """The IDs of one piece, which may be any bytes."""
    if vocabulary.whole_pieces and (token_id := vocabulary.token_ids.get(piece)) is not None:
        return [token_id]
    return merge_piece(piece, vocabulary)


def merge_one_by_one(pieces: Ragged, vocabulary: Vocabulary) -> Ragged:
    rows = [merge_piece(piece, vocabulary) for piece in pieces.tobytes()]
    return Ragged.from_lists(rows, np.int32)


def merge_piece(piece: bytes, vocabulary: Vocabulary) -> list[int]:
    """The IDs that merging gives. The whole-piece rule is left to the caller."""
    tokens = merge_tokens(piece, vocabulary.quick_priority)
    try:
        return [*map(vocabulary.token_ids.__getitem__, tokens)]
    except KeyError:
        return [*map(vocabulary.id_of, tokens)]  # slower, but its error says what is missing


def merge_tokens(piece: bytes, priority: Callable[[bytes, bytes], int]) -> list[bytes]:
    """The textbook's result. A heap holds the pairs, so a merge looks only at its neighbours.

    >>> merge_tokens(b"aaab", lambda a, b: {b"aa": 0, b"ab": 1}.get(a + b, UNMERGEABLE))
    [b'aa', b'ab']
    """
    # These three lists go by the position of a token's first byte.
    tokens = [*map(_SINGLE_BYTES.__getitem__, piece)]  # b"" once merged away
    preceding = [*range(-1, len(piece))]
    current = [*map(priority, tokens, tokens[1:]), UNMERGEABLE]  # of the pair that starts here

    heap = [(rank, left) for left, rank in enumerate(current) if rank != UNMERGEABLE]
    heapify(heap)
    while heap:
        rank, left = heappop(heap)
        if current[left] != rank:  # this pair has lost a token to an earlier merge
            continue
        right = left + len(tokens[left])
        joined = tokens[left] = tokens[left] + tokens[right]
        tokens[right] = b""
        current[left] = current[right] = UNMERGEABLE
        if (after := left + len(joined)) < len(piece):
            preceding[after] = left
            current[left] = rank = priority(joined, tokens[after])
            if rank != UNMERGEABLE:
                heappush(heap, (rank, left))
        if (before := preceding[left]) >= 0:
            current[before] = rank = priority(tokens[before], joined)
            if rank != UNMERGEABLE:
                heappush(heap, (rank, before))
    return [*filter(None, tokens)]
