"""Shortcut: the merges inside a character are done first, at a stroke, from a table.

Outside the Latin alphabet, most merges only put the two or three bytes of a character together.

Why it is exact: say that a character's own merges have priorities up to p. Until they are done one
of them is waiting, so nothing above p happens anywhere in the piece. If every merge that could take
a part of the character, or the whole of it, is above p, it makes no difference to do them first.

A merge that takes only a part of a character is called a *theft* here.

For example, let 中 = E4 B8 AD form by E4 + B8 (priority 10) and then + AD (priority 30).

- If AD + E6 merges at 20, that theft comes too soon, so 中 stays as bytes before an E6.
- If 中 + 文 merges at 25, it would come too early in a word that starts out with 中 whole. Then
  中 always stays as bytes. (Training never gives such an order, but a vocabulary may have it.)

Gain: with o200k, Japanese and Chinese encode 10% faster. With GPT-2 there is none.
"""

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, Ragged, offsets_of
from minigpt_input.bpe.encode.merge_table import NEVER, NO_TOKEN, MergeTable, merge_table
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.lazy import once_for_each
from minigpt_input.text.unicode import byte_pairs, continues_character, within

_CODE_POINTS = 1 << 16  # those of up to three bytes; the others are rare
_FIRST_OF_THREE_BYTES = 0x800  # as a code point
_WORTH_TRYING = 0.2  # the share of bytes that are not ASCII
# By first byte: the length of a character. It is 0 for the bytes that continue one.
_CHARACTER_LENGTHS = np.repeat([1, 0, 2, 3, 4], [0x80, 0x40, 0x20, 0x10, 0x10])


def first_words(pieces: Ragged, vocabulary: Vocabulary) -> Ragged:
    """The IDs that merging starts from: single bytes, but for the characters that are safe."""
    words = merge_table(vocabulary).first_ids(pieces)
    if vocabulary.characters:  # they are whole from the start
        return words
    if np.count_nonzero(pieces.values >= 0x80) < _WORTH_TRYING * len(pieces.values):
        return words
    table = character_table(vocabulary)
    firsts, lasts, codes = _wide_characters(pieces)
    with_previous = byte_pairs(np.pad(pieces.values, 1))  # by byte: it and the one before it
    theft_at_start = table.first_theft.take(with_previous.take(firsts))  # (characters,)
    theft_at_end = table.first_theft.take(with_previous.take(lasts + 1))
    first_theft = np.minimum(theft_at_start, theft_at_end)
    safe = (table.finished_at.take(codes) < first_theft).nonzero()[0]
    firsts, lasts, codes = firsts.take(safe), lasts.take(safe), codes.take(safe)

    # A character's one or two tokens go to its first and last byte, and any other cell is emptied.
    ids = words.values
    ids[firsts + 1] = NO_TOKEN
    ids[firsts], ids[lasts] = table.ids.take(codes, axis=1)
    is_token = ids != NO_TOKEN
    return Ragged(ids.compress(is_token), offsets_of(is_token).take(pieces.offsets))


def _wide_characters(pieces: Ragged) -> tuple[Indices, Indices, Indices]:
    """The first byte, last byte and code point of each character of two or three bytes.

    >>> _wide_characters(Ragged.from_bytes(["aé".encode(), "中".encode(), b"\\xe4\\xb8"]))
    (array([1, 3]), array([2, 5]), array([  233, 20013]))
    """
    # In UTF-8 they are 110xxxxx 10xxxxxx and 1110xxxx 10xxxxxx 10xxxxxx, with the code point as x.
    firsts = within(pieces.values, 0xC2, 0xEF).nonzero()[0]
    values = np.pad(pieces.values, (0, 2))
    one, two, three = (values[place:].take(firsts).astype(np.intp) for place in range(3))
    has_three = one >= 0xE0
    codes = ((one & 0x1F) << 6) | (two & 0x3F)
    codes = np.where(has_three, (codes << 6) | (three & 0x3F), codes)
    lasts = firsts + 1 + has_three

    # A window of a long piece may end within a character, and so may a piece that was cut as bytes.
    starts_piece = np.zeros(len(values), np.bool_)
    starts_piece[pieces.offsets] = True
    is_whole = ~(starts_piece.take(firsts + 1) | starts_piece.take(lasts))
    return firsts[is_whole], lasts[is_whole], codes[is_whole]


class CharacterTable:
    """What the bytes of each character merge into, and what could get in the way."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        table, tokens = merge_table(vocabulary), vocabulary.token_bytes
        # (2, code points): the two tokens that its own merges give, or one and NO_TOKEN.
        # (code points,): p, the highest priority of those merges. NEVER keeps it as bytes.
        self.ids, self.finished_at = _own_merges(table)
        is_one_token = self.ids[1] == NO_TOKEN
        is_used_early = _first_uses(table, len(tokens)).take(self.ids[0]) <= self.finished_at
        self.finished_at[is_one_token & is_used_early] = NEVER
        # By the two bytes where characters meet: the first merge that takes a part of either.
        self.first_theft = _first_thefts(table, tokens)


character_table = once_for_each(CharacterTable)


def _own_merges(table: MergeTable) -> tuple[Array, Array]:
    """Merge the bytes of every character alone. Gives the tokens, and the highest priority used."""
    codes = np.arange(_CODE_POINTS)
    has_three = codes >= _FIRST_OF_THREE_BYTES
    low, middle, high = codes & 0x3F, (codes >> 6) & 0x3F, codes >> 12  # six bits to a byte
    # The IDs of each character's bytes in UTF-8.
    one = table.byte_ids.take(np.where(has_three, 0xE0 | high, 0xC0 | middle))
    two = table.byte_ids.take(0x80 | np.where(has_three, middle, low))
    three = np.where(has_three, table.byte_ids.take(0x80 | low), NO_TOKEN)

    # The first merge joins either the front or the back two bytes.
    front, back = table.priority(one, two), table.priority(two, three)
    first = np.minimum(front, back)
    left = np.where(front <= back, table.joined(one, two), one)
    right = np.where(front <= back, three, table.joined(two, three))
    # A second one may join what is left.
    second = table.priority(left, right)
    has_second = second < NEVER
    left = np.where(has_second, table.joined(left, right), left)
    right = np.where(has_second, NO_TOKEN, right)
    return np.stack([left, right]), np.where(has_second, np.maximum(first, second), first)


def _first_uses(table: MergeTable, token_count: int) -> Array:
    """By ID: the first merge that takes the token. A last entry stands for NO_TOKEN."""
    first_use = np.full(token_count + 1, NEVER, np.int32)
    for side in (table.left, table.right):
        np.minimum.at(first_use, side, table.priorities)
    return first_use


def _first_thefts(table: MergeTable, tokens: Ragged) -> Array:
    """By `byte_pairs`: the first theft in which those two bytes meet.

    A theft's left token is only the end of a character, or its right token is only the start.
    """
    values = np.pad(tokens.values, (0, 1))
    first_bytes, last_bytes = values.take(tokens.offsets[:-1]), values.take(tokens.offsets[1:] - 1)
    is_only_start = tokens.lengths < _CHARACTER_LENGTHS.take(first_bytes)  # by ID
    is_only_end = continues_character(first_bytes) & continues_character(last_bytes)
    is_only_end &= tokens.lengths < _CHARACTER_LENGTHS.max()
    thefts = (is_only_end.take(table.left) | is_only_start.take(table.right)).nonzero()[0]
    meetings = last_bytes[table.left[thefts]] + 256 * first_bytes[table.right[thefts]].astype(int)
    first_theft = np.full(256 * 256, NEVER, np.int32)
    np.minimum.at(first_theft, meetings, table.priorities[thefts])
    return first_theft
