"""Moving between the two merge rules: tiktoken's ranks and Hugging Face's list of merges.

The bytes of a token are merged in the same order wherever that token forms, so it always forms
from the same two tokens: those that encoding its own bytes joins last. These effective merges,
in their order, are all that decides the IDs, apart from the whole-piece rule.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from minigpt_input.arrays.ragged import Array, Indices, Mask
from minigpt_input.bpe.encode.merge_one import merge_tokens
from minigpt_input.bpe.encode.merge_table import NEVER, NO_TOKEN, MergeTable, merge_table
from minigpt_input.bpe.encode.side_by_side import fits_a_column, merge_words
from minigpt_input.bpe.vocabulary import UNMERGEABLE, Vocabulary
from minigpt_input.display import visible
from minigpt_input.errors import InputError


def effective_merges(vocabulary: Vocabulary) -> NDArray[np.int32]:
    """(merges, 3) left, right and joined IDs of those that some text makes happen, in order."""
    table = merge_table(vocabulary)
    tokens = vocabulary.token_bytes
    is_made, fits = tokens.lengths > 1, fits_a_column(tokens, table)
    side_by_side = _last_merges(vocabulary, (is_made & fits).nonzero()[0], table)
    one_by_one = _last_merges_one_by_one(vocabulary, (is_made & ~fits).nonzero()[0])
    rows = np.concatenate([side_by_side, one_by_one])
    # Where ranks tie, the longer token goes first: the leftmost pair is the one that has grown.
    order = np.lexsort((-tokens.lengths.take(rows[:, 3]), rows[:, 0]))
    return rows[order, 1:].astype(np.int32)


def _last_merges(vocabulary: Vocabulary, ids: Indices, table: MergeTable) -> Array:
    """(merges, 4) priority, left, right and joined ID, for those of the tokens that can form."""
    words = table.first_ids(vocabulary.token_bytes.take(ids))
    halves = merge_words(words, table, fewest_tokens=2)
    left, right = halves.values[halves.offsets[:-1]], halves.values[halves.offsets[1:] - 1]
    priorities = table.priority(left, right)
    can_form = (halves.lengths == 2) & (priorities < NEVER)
    return np.column_stack([priorities, left, right, ids]).compress(can_form, axis=0)


def _last_merges_one_by_one(vocabulary: Vocabulary, ids: Indices) -> Array:
    def all_but_the_last(left: bytes, right: bytes) -> int:
        is_last = len(left) + len(right) == len(token)
        return UNMERGEABLE if is_last else vocabulary.quick_priority(left, right)

    rows = []
    for token_id in ids.tolist():
        token = vocabulary.tokens[token_id]
        halves = merge_tokens(vocabulary.first_tokens(token), all_but_the_last)
        if len(halves) == 2 and (priority := vocabulary.priority(*halves)) is not None:
            rows.append([priority, *map(vocabulary.id_of, halves), token_id])
    return np.array(rows, np.intp).reshape(-1, 4)


def merges_of(vocabulary: Vocabulary) -> NDArray[np.int32]:
    """The vocabulary's own list of merges, or one recovered from its ranks."""
    return effective_merges(vocabulary) if vocabulary.merges is None else vocabulary.merges


def reachable(vocabulary: Vocabulary) -> Mask:
    """By ID: whether merging or the whole-piece rule can give the token, or it is an added one."""
    lengths = np.zeros(vocabulary.size, np.intp)
    lengths[: len(vocabulary.tokens)] = vocabulary.token_bytes.lengths
    mask: Mask = lengths > 0 if vocabulary.whole_pieces else lengths == 1
    if not vocabulary.whole_pieces:
        mask[effective_merges(vocabulary)[:, 2]] = True
    if table := merge_table(vocabulary).characters:
        mask[table.ids[table.ids != NO_TOKEN]] = True
    mask[[added.id for added in vocabulary.rules.added_tokens]] = True
    return mask


def check_same_ids(original: Vocabulary, exported: Vocabulary) -> None:
    """Raise an error if the same tokens under another merge rule could give other IDs."""
    before, after = (
        [*map(tuple, effective_merges(vocabulary).tolist())] for vocabulary in (original, exported)
    )
    different = set(before).symmetric_difference(after)
    different = different or {old for old, new in zip(before, after, strict=True) if old != new}
    changed = [joined for _, _, joined in different]
    if original.whole_pieces != exported.whole_pieces:
        by_merging = reachable(replace(original, whole_pieces=False))
        changed += [
            token_id for token_id in original.token_ids.values() if not by_merging[token_id]
        ]
    if changed:
        raise InputError(
            f"this export would change IDs, since the other format's merge rule treats the token "
            f"{visible(original.tokens[min(changed)])} (ID {min(changed)}) differently; save as "
            "tokenizer.json, which loses nothing"
        )
