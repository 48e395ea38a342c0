"""The merge loop for one piece of any length, in n log n time."""

from collections.abc import Callable
from heapq import heappop, heappush
from typing import TYPE_CHECKING

import numpy as np

from minigpt_input.arrays.ragged import Ragged
from minigpt_input.bpe.vocabulary import UNMERGEABLE, Vocabulary

if TYPE_CHECKING:
    from minigpt_input.bpe.encode.dropout import Dropout


def ids_of_piece(piece: bytes, vocabulary: Vocabulary) -> list[int]:
    """The IDs of one piece, which may be any bytes."""
    if vocabulary.whole_pieces and (token_id := vocabulary.token_ids.get(piece)) is not None:
        return [token_id]
    return merge_piece(piece, vocabulary)


def merge_one_by_one(
    pieces: Ragged, vocabulary: Vocabulary, dropout: "Dropout | None" = None
) -> Ragged:
    rows = [merge_piece(piece, vocabulary, dropout) for piece in pieces.tobytes()]
    return Ragged.from_lists(rows, np.int32)


def merge_piece(
    piece: bytes, vocabulary: Vocabulary, dropout: "Dropout | None" = None
) -> list[int]:
    """The IDs that merging gives. The whole-piece rule is left to the caller."""
    tokens = merge_tokens(vocabulary.first_tokens(piece), vocabulary.quick_priority, dropout)
    return vocabulary.ids_of(tokens)


def merge_tokens(
    tokens: list[bytes], priority: Callable[[bytes, bytes], int], dropout: "Dropout | None" = None
) -> list[bytes]:
    """The textbook's result. A heap holds the pairs, so a merge looks only at its neighbours.

    This uses `tokens` up: each keeps its position, and is b"" once it has been merged away.

    >>> ranks = {b"aa": 0, b"ab": 1}
    >>> merge_tokens([b"a", b"a", b"a", b"b"], lambda a, b: ranks.get(a + b, UNMERGEABLE))
    [b'aa', b'ab']
    """
    # By position: where the token before and the one after are, with -1 and `end` for none,
    # and the priority of the pair that starts here.
    end = len(tokens)
    preceding = [*range(-1, end)]
    following = [*range(1, end + 1)]
    current = [UNMERGEABLE] * end

    # An entry is a pair's priority, called its rank here, and the position of its left token.
    heap: list[tuple[int, int]] = []
    for left in range(end - 1):
        current[left] = rank = priority(tokens[left], tokens[left + 1])
        if rank != UNMERGEABLE:
            heappush(heap, (rank, left))
    dropped: list[tuple[int, int]] = []
    while heap:
        rank, left = heappop(heap)
        if current[left] != rank:  # this pair has lost a token to an earlier merge
            continue
        if dropout:
            # Where ranks tie, an outdated entry can equal the true one. They are one pair.
            if dropped and dropped[-1] == (rank, left):
                continue
            if dropout.drops():
                dropped.append((rank, left))
                continue
            while dropped:  # they get a new chance at the next merge
                heappush(heap, dropped.pop())

        right = following[left]
        joined = tokens[left] = tokens[left] + tokens[right]
        tokens[right] = b""
        current[left] = current[right] = UNMERGEABLE

        # Two pairs are new: the joined token with the one after it, and with the one before.
        after = following[left] = following[right]
        if after < end:
            preceding[after] = left
            current[left] = rank = priority(joined, tokens[after])
            if rank != UNMERGEABLE:
                heappush(heap, (rank, left))
        if (before := preceding[left]) >= 0:
            current[before] = rank = priority(tokens[before], joined)
            if rank != UNMERGEABLE:
                heappush(heap, (rank, before))
    return [*filter(None, tokens)]
