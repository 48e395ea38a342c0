"""The merge loop for many pieces at once.

Each piece is a column of a matrix, with one cell for each byte. A round finds the best pair of
every column with one `min`, and merges it. A column so goes through the same merges, in the same
order, as in the textbook, for any merge table.
"""

import numpy as np

from minigpt_input.bpe.tables import MAX_ROWS, NEVER, NO_TOKEN, ROW_BITS, MergeTable, byte_pairs
from minigpt_input.ragged import Array, Indices, Ragged

_MAX_CELLS = 1 << 17  # a matrix that stays in the processor's cache
_MIN_CELLS = 1 << 14  # below this, a round's fixed cost outweighs that of empty cells


def merge_columns(pieces: Ragged, table: MergeTable) -> Ragged:
    """The IDs of each piece. No piece may be longer than MAX_ROWS bytes."""
    lengths = pieces.lengths
    order = lengths.astype(np.uint8).argsort(kind="stable")
    pairs = byte_pairs(np.append(pieces.values, np.zeros(MAX_ROWS + 1, np.uint8))).copy()
    merged = [
        _merge_matrix(pairs, pieces.offsets.take(order[group]), lengths.take(order[group]), table)
        for group in _similar_lengths(lengths.take(order))
    ]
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


def _merge_matrix(pairs: Array, starts: Indices, lengths: Indices, table: MergeTable) -> Ragged:
    # An empty last row ends every column. Seen from the first row, it is also row -1.
    height, width = int(lengths[-1]) + 1, len(starts)
    rows = np.arange(height, dtype=np.int32)[:, None]
    cell_pairs = pairs.take(starts + rows).astype(np.intp)  # (height, width)
    id_matrix = table.byte_ids.take(cell_pairs & 0xFF)
    np.copyto(id_matrix, NO_TOKEN, where=rows >= lengths)
    # A cell's score is the priority of the pair that starts there, and then its row.
    score_matrix = table.byte_priorities.take(cell_pairs)
    np.copyto(score_matrix, NEVER, where=rows >= lengths - 1)
    score_matrix |= rows

    # A merge leaves a cell empty. Links skip such cells, so that nothing has to move.
    ids, scores = id_matrix.ravel(), score_matrix.ravel()
    following = np.arange(width, ids.size + width)
    preceding = np.arange(-width, ids.size - width)
    preceding[:width] += ids.size
    while len(columns := ((best := score_matrix.min(axis=0)) < NEVER).nonzero()[0]):
        best = best.take(columns).astype(np.intp)
        left = (best & (MAX_ROWS - 1)) * width + columns
        right = following.take(left)
        before, after = preceding.take(left), following.take(right)
        joined = table.joined_ids.take(best >> ROW_BITS)
        ids[left], ids[right], scores[right] = joined, NO_TOKEN, NEVER
        following[left], preceding[after] = after, left

        changed = np.concatenate([before, left])
        priorities = table.priority(ids.take(changed), np.concatenate([joined, ids.take(after)]))
        scores[changed] = priorities | changed // width

    is_token = id_matrix != NO_TOKEN
    by_piece = id_matrix.T.ravel()
    tokens = by_piece.take((by_piece != NO_TOKEN).nonzero()[0])
    return Ragged.from_lengths(tokens, is_token.sum(axis=0, dtype=np.uint8))
