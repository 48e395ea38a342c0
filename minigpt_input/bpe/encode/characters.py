"""A head start for scripts other than Latin: the merges inside a character, done at a stroke.

In Chinese, five merges in six only put the bytes of a character together. Say that a character's
own merges have priorities up to p. Until they are done one of them is waiting, so no merge with a
priority above p happens anywhere in the piece. If every merge that could take a part of the
character, or the whole of it, is above p, then it makes no difference to do them first.
"""

import numpy as np

from minigpt_input.arrays.ragged import Array, Ragged, offsets_of
from minigpt_input.bpe.encode.merge_columns import Words
from minigpt_input.bpe.encode.tables import NEVER, NO_TOKEN, MergeTable, byte_pairs
from minigpt_input.text.unicode import within


class Characters:
    """Tables for the characters of two and three bytes, by code point."""

    def __init__(self, table: MergeTable, tokens: Ragged) -> None:
        self.table = table
        left, right, priorities = table.left, table.right, table.priorities[1:]
        first_use = np.full(len(tokens) + 1, NEVER, np.int32)  # by ID; the last is for NO_TOKEN
        np.minimum.at(first_use, left, priorities)
        np.minimum.at(first_use, right, priorities)
        self.ids, self.finished_at = _own_merges(table, first_use)

        # By the two bytes where characters meet: the first merge that takes a part of either.
        values = np.append(tokens.values, np.zeros(3, np.uint8))
        first, last = values.take(tokens.offsets[:-1]), values.take(tokens.offsets[1:] - 1)
        is_start_only = tokens.lengths < 1 + (first >= 0xC0) + (first >= 0xE0) + (first >= 0xF0)
        is_end_only = within(first, 0x80, 0xBF) & within(last, 0x80, 0xBF) & (tokens.lengths <= 3)
        takes_part = (is_end_only.take(left) | is_start_only.take(right)).nonzero()[0]
        meeting = last[left[takes_part]] + 256 * first[right[takes_part]].astype(np.intp)
        self.first_theft = np.full(1 << 16, NEVER, np.int32)
        np.minimum.at(self.first_theft, meeting, priorities[takes_part])

    def merge(self, pieces: Ragged, words: Words) -> Words:
        """Merge each character that safely can be. `words`, the pieces as bytes, is used up."""
        starts = within(pieces.values, 0xC2, 0xEF).nonzero()[0]
        values = np.append(pieces.values, np.zeros(4, np.uint8))
        lead, second, third = (values[k:].take(starts).astype(np.intp) for k in range(3))
        has_three = lead >= 0xE0
        codes = (lead & 0x1F) << 6 | second & 0x3F
        codes = np.where(has_three, codes << 6 | third & 0x3F, codes)
        lasts = starts + 1 + has_three

        thefts = self.first_theft.take(byte_pairs(values))  # by byte: between it and the next
        is_safe = self.finished_at.take(codes) < np.minimum(thefts[starts - 1], thefts[lasts])
        starts_piece = np.zeros(len(values), np.bool_)
        starts_piece[pieces.offsets] = True  # a piece that was cut may end within a character
        is_safe &= ~(starts_piece.take(starts + 1) | starts_piece.take(lasts))
        starts, lasts, codes = (array[is_safe] for array in (starts, lasts, codes))

        ids, priorities = words.ids.values, words.priorities
        ids[starts + 1] = NO_TOKEN
        ids[starts], ids[lasts] = self.ids.take(codes, axis=1)
        is_new = np.zeros(len(ids), np.bool_)
        is_new[starts] = is_new[lasts] = True
        kept = (is_token := ids != NO_TOKEN).nonzero()[0]
        ids, priorities, is_new = ids.take(kept), priorities.take(kept), is_new.take(kept)
        changed = (is_new[:-1] | is_new[1:]).nonzero()[0]
        priorities[changed] = self.table.priority(ids.take(changed), ids[1:].take(changed))
        return Words(Ragged(ids, offsets_of(is_token).take(pieces.offsets)), priorities)


def _own_merges(table: MergeTable, first_use: Array) -> tuple[Array, Array]:
    """By code point: the (2, 65536) tokens that it merges to, and the priority p, or NEVER."""
    codes = np.arange(1 << 16)
    has_three = codes >= 0x800
    one = table.byte_ids.take(np.where(has_three, 0xE0 | codes >> 12, 0xC0 | codes >> 6 & 0x1F))
    two = table.byte_ids.take(0x80 | np.where(has_three, codes >> 6, codes) & 0x3F)
    three = np.where(has_three, table.byte_ids.take(0x80 | codes & 0x3F), NO_TOKEN)

    front, back = table.priority(one, two), table.priority(two, three)
    first = np.minimum(front, back)
    left = np.where(front <= back, table.joined(first), one)
    right = np.where(front <= back, three, table.joined(first))
    second = table.priority(left, right)
    left = np.where(second < NEVER, table.joined(second), left)
    right = np.where(second < NEVER, NO_TOKEN, right)
    finished_at = np.where(second < NEVER, np.maximum(first, second), first)
    finished_at[(right == NO_TOKEN) & (first_use.take(left) <= finished_at)] = NEVER
    return np.stack([left, right]), finished_at
