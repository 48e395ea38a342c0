"""The merge loop for many pieces at once.

Each piece is a column of a matrix, with one cell for each byte. A round finds the best pair of
every column with one `min`, and merges it. A column so goes through the same merges, in the same
order, as in the textbook, for any merge table.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, Ragged
from minigpt_input.bpe.encode.tables import MAX_ROWS, NEVER, NO_TOKEN, MergeTable, byte_pairs

_MAX_CELLS = 1 << 17
_MIN_CELLS = 1 << 15  # below this, a round's fixed cost outweighs that of empty cells


class Words(NamedTuple):
    """Pieces as the tokens that merging starts from."""

    ids: Ragged
    priorities: Array  # by token: of the pair that it makes with the next one


def as_single_bytes(pieces: Ragged, table: MergeTable) -> Words:
    pairs = byte_pairs(np.append(pieces.values, np.uint8(0)))
    ids = Ragged(table.byte_ids.take(pieces.values), pieces.offsets)
    return Words(ids, table.byte_priorities.take(pairs))


def in_similar_lengths(pieces: Ragged, merge_group: Callable[[Ragged], Ragged]) -> Ragged:
    """Apply `merge_group` to groups of similar length, each sorted, and restore the order."""
    if not len(pieces):
        return pieces
    lengths = pieces.lengths
    order = lengths.astype(np.uint16).argsort(kind="stable")
    groups = _similar_lengths(lengths.take(order))
    merged = [merge_group(pieces.take(order[group])) for group in groups]
    original_order = np.empty_like(order)
    original_order[order] = np.arange(len(order))
    return Ragged.concatenate(merged).take(original_order)


def _similar_lengths(sorted_lengths: Indices) -> list[slice]:
    """Groups of pieces that each make a matrix of a good size with few empty cells."""
    end = len(sorted_lengths)
    groups = []
    while end:
        height = int(sorted_lengths[end - 1]) + 1
        similar = int(sorted_lengths.searchsorted(height * 0.7))
        start = max(0, end - _MAX_CELLS // height, min(similar, end - _MIN_CELLS // height))
        groups.append(slice(start, end))
        end = start
    return groups[::-1]


def merge_matrix(words: Words, table: MergeTable, fewest_tokens: int = 1) -> Ragged:
    """The IDs of each word, merged down to `fewest_tokens` at most. Words hold up to MAX_ROWS."""
    starts, lengths = words.ids.offsets[:-1], words.ids.lengths
    words.priorities[starts + lengths - 1] = NEVER  # no pair reaches into the next word
    # An empty last row ends every column. Seen from the first row, it is also row -1.
    height, width = int(lengths.max()) + 1, len(starts)
    rows = np.arange(height)[:, None]
    places = np.minimum(starts + rows, starts + lengths - 1)  # (height, width)
    id_matrix = words.ids.values.take(places)
    id_matrix |= -(rows >= lengths).view(np.int8)  # NO_TOKEN has every bit set
    # A cell's score is the priority of the pair that starts there, and then its row.
    score_matrix = words.priorities.take(places)
    score_matrix |= rows.astype(np.int32)

    # A merge leaves a cell empty. Links skip such cells, so that nothing has to move.
    ids, scores = id_matrix.ravel(), score_matrix.ravel()
    following = np.arange(width, ids.size + width)
    preceding = following - 2 * width
    for merges_done in range(height):
        best = score_matrix.min(axis=0)
        can_merge = best < NEVER
        if fewest_tokens > 1:
            can_merge &= lengths - merges_done > fewest_tokens
        if not len(columns := can_merge.nonzero()[0]):
            break
        best = best.take(columns)
        left = (best & MAX_ROWS - 1) * width + columns
        right = following.take(left)
        before, after = preceding.take(left), following.take(right)
        ids[left] = joined = table.joined(best)
        ids[right], scores[right] = NO_TOKEN, NEVER
        following[left], preceding[after] = after, left

        changed = np.concatenate([before, left])
        priorities = table.priority(ids.take(changed), np.concatenate([joined, ids.take(after)]))
        scores[changed] = scores.take(changed) & MAX_ROWS - 1 | priorities

    by_word = id_matrix.T.ravel()
    tokens = by_word.take((by_word != NO_TOKEN).nonzero()[0])
    return Ragged.from_lengths(tokens, (id_matrix != NO_TOKEN).sum(axis=0, dtype=np.uint16))
