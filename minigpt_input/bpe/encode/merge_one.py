"""The merge loop for one piece, where arrays would cost more to set up than they save."""

from collections.abc import Callable
from functools import lru_cache
from heapq import heapify, heappop, heappush

from minigpt_input.bpe.vocabulary import UNMERGEABLE, Vocabulary

Priority = Callable[[bytes, bytes], int]

_SINGLE_BYTES = [bytes([byte]) for byte in range(256)]
_SHORT, _WINDOW = 64, 1024  # bytes


def ids_of_piece(piece: bytes, vocabulary: Vocabulary) -> list[int]:
    """The IDs of one piece, which may be any bytes."""
    if vocabulary.whole_pieces and (token_id := vocabulary.token_ids.get(piece)) is not None:
        return [token_id]
    return merge_piece(piece, vocabulary)


def merge_piece(piece: bytes, vocabulary: Vocabulary) -> list[int]:
    """The IDs that merging gives. The whole-piece rule is left to the caller."""
    tokens = merge_tokens(piece, vocabulary.quick_priority)
    try:
        return [*map(vocabulary.token_ids.__getitem__, tokens)]
    except KeyError:
        return [*map(vocabulary.id_of, tokens)]  # slower, but its error says what is missing


def merge_tokens(piece: bytes, priority: Priority) -> list[bytes]:
    """The textbook's result, looking up only the two pairs that a merge changes.

    >>> merge_tokens(b"aaab", lambda a, b: {b"aa": 0, b"ab": 1}.get(a + b, UNMERGEABLE))
    [b'aa', b'ab']
    """
    if len(piece) > _SHORT:
        return _merge_in_windows(piece, priority)
    tokens = [*map(_SINGLE_BYTES.__getitem__, piece)]
    ranks = [*map(priority, tokens, tokens[1:]), UNMERGEABLE]  # of the pair that each token starts
    while (best := min(ranks)) != UNMERGEABLE:
        left = ranks.index(best)
        del ranks[left]
        joined = tokens[left] = tokens[left] + tokens.pop(left + 1)
        if left + 1 < len(tokens):
            ranks[left] = priority(joined, tokens[left + 1])
        if left:
            ranks[left - 1] = priority(tokens[left - 1], joined)
    return tokens


def _merge_with_heap(piece: bytes, priority: Priority) -> list[bytes]:
    """The same in n log n time."""
    size = len(piece)
    tokens = [*map(_SINGLE_BYTES.__getitem__, piece)]  # by first byte; b"" once merged away
    preceding = [*range(-1, size)]
    # The priority of the pair that starts at each byte. A heap entry that differs is stale.
    current = [*map(priority, tokens, tokens[1:]), UNMERGEABLE]
    heap = [(rank, left) for left, rank in enumerate(current) if rank != UNMERGEABLE]
    heapify(heap)
    while heap:
        rank, left = heappop(heap)
        if current[left] != rank:
            continue
        right = left + len(tokens[left])
        joined = tokens[left] = tokens[left] + tokens[right]
        tokens[right] = b""
        current[left] = current[right] = UNMERGEABLE
        if (after := left + len(joined)) < size:
            preceding[after] = left
            current[left] = new_rank = priority(joined, tokens[after])
            if new_rank != UNMERGEABLE:
                heappush(heap, (new_rank, left))
        if (before := preceding[left]) >= 0:
            current[before] = new_rank = priority(tokens[before], joined)
            if new_rank != UNMERGEABLE:
                heappush(heap, (new_rank, before))
    return [*filter(None, tokens)]


def _merge_in_windows(piece: bytes, priority: Priority) -> list[bytes]:
    """A long piece a window at a time, so that repeats such as `-----` are merged only once.

    A window starts at a token of the result so far. If the window gives that token too, the two
    can be spliced there (see `merger`). If not, start further back with a larger window.
    """
    if len(piece) <= 2 * _WINDOW:
        return _merge_with_heap(piece, priority)
    merge_window = lru_cache(maxsize=256)(lambda window: _merge_with_heap(window, priority))
    tokens: list[bytes] = []
    end, size = 0, _WINDOW
    while end < len(piece):
        start = end
        while tokens and end - start < size // 4:
            start -= len(shared := tokens.pop())
        window = merge_window(piece[start : end + size])
        if start and window[0] != shared:
            end, size = start + len(shared), 2 * size
            tokens.append(shared)
            continue
        tokens += window
        end += size
    return tokens
