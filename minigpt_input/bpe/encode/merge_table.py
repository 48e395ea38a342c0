"""A vocabulary as arrays, to ask about many pieces or many pairs of tokens at once."""

import numpy as np

from minigpt_input.arrays.key_table import ABSENT
from minigpt_input.arrays.pair_table import NO_VALUE, PairTable
from minigpt_input.arrays.piece_table import HIGHEST_BYTE, PieceTable, padded
from minigpt_input.arrays.ragged import Array, Indices, Ragged, ranges
from minigpt_input.bpe.characters import UTF8_BYTES
from minigpt_input.bpe.encode.character_ids import CharacterIds
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.lazy import once_for_each

NO_TOKEN = -1
# The priority of a pair that does not merge. Its 23 bits leave room, in an int32, for the 8 bits
# of a row in `side_by_side`.
NEVER = NO_VALUE
# Pieces up to this long are merged with these tables, so no longer token has to be in them.
MAX_PIECE_BYTES = 256

_LOW_IDS = 300  # the 256 bytes, and any special tokens that come before them
_GROUP_BYTES = 1 << 16  # of tokens at a time, so that the arrays stay in the processor's cache


class TokenTable:
    """Finds the ID of whole pieces."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        tokens = vocabulary.token_bytes
        can_occur = (tokens.lengths > 0) & ~tokens.holds(tokens.values > HIGHEST_BYTE)
        ids = can_occur.nonzero()[0]
        self.pieces = PieceTable(expected=len(ids))
        self.pieces.add(padded(tokens.values), tokens.offsets.take(ids), tokens.lengths.take(ids))
        self.ids = ids.astype(np.int32)
        self._id_by_index = np.insert(self.ids, ABSENT, NO_TOKEN)

    def find(self, data: Array, starts: Indices, lengths: Indices) -> Array:
        """The token that each slice of the padded `data` spells, or NO_TOKEN."""
        return self._id_by_index.take(self.pieces.find(data, starts, lengths))


class MergeTable:
    """Says when two tokens merge, and into what: (left ID, right ID) -> priority -> joined ID.

    A list of merges is such a table already, and a merge's priority is its place in the list.
    Under tiktoken's rule any two tokens merge that join into a token. So every way to cut a token
    in two is listed, with that token's ID as the priority. SentencePiece's rule is the same, but
    the priority is the token's rank, which several tokens may share.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.tokens = TokenTable(vocabulary)
        # (pairs,) each: the pairs that merge.
        if vocabulary.merges is None:
            left, right, joined = _ways_to_cut(vocabulary.token_bytes, self.tokens)
            priorities = joined if vocabulary.ranks is None else vocabulary.ranks.take(joined)
        else:
            left, right, joined = vocabulary.merges.T.astype(np.int32, order="C")
            priorities = np.arange(len(joined))
        self._priorities = PairTable(left, right, priorities)
        self._joined_by_priority = None if vocabulary.merges is None else joined
        # Ranks may tie, and then a priority does not tell which pair it is.
        self.joined_by_pair = None if vocabulary.ranks is None else PairTable(left, right, joined)

        every_byte = np.arange(HIGHEST_BYTE + 1)
        self.byte_ids = np.full(256, NO_TOKEN, np.int32)
        self.byte_ids[every_byte] = self.tokens.find(
            padded(every_byte.astype(np.uint8)), every_byte, np.ones_like(every_byte)
        )
        self.has_every_byte = bool((self.byte_ids[UTF8_BYTES] != NO_TOKEN).all())
        self.characters = CharacterIds(vocabulary.token_bytes) if vocabulary.characters else None
        # Pieces start as bytes, whose IDs are low as a rule. Their pairs need no hashing.
        low_ids = np.append(np.arange(_LOW_IDS), NO_TOKEN)
        left, right = np.meshgrid(low_ids, low_ids, indexing="ij")
        self._low_priorities = self.priority(left, right)  # by [left, right]

    def first_ids(self, pieces: Ragged) -> Ragged:
        """What merging starts from. A byte that the vocabulary lacks is NO_TOKEN."""
        if self.characters:
            return self.characters.first_ids(pieces, self.byte_ids)
        return Ragged(self.byte_ids.take(pieces.values), pieces.offsets)

    def priority(self, left: Array, right: Array) -> Array:
        """The priority of each pair of IDs, or NEVER. Either ID may be NO_TOKEN."""
        return self._priorities.get(left, right)

    def joined_at(self, priorities: Array) -> Array:
        """The ID that the merge with each priority makes, unless there is a `joined_by_pair`."""
        if self._joined_by_priority is None:  # under tiktoken's rule, the priority is that ID
            return priorities
        joined: Array = self._joined_by_priority.take(priorities)
        return joined

    def first_priorities(self, left: Array, right: Array) -> Array:
        """`priority`, but quicker if all are low IDs, as they are before the first merge."""
        if max(left.max(initial=0), right.max(initial=0)) >= _LOW_IDS:
            return self.priority(left, right)
        # With NO_TOKEN as the right ID this lands at the end of the row before, and with it as the
        # left ID in the last row. Both say NEVER.
        cells: Array = left * (_LOW_IDS + 1) + right
        return self._low_priorities.take(cells, mode="wrap")


merge_table = once_for_each(MergeTable)


def _ways_to_cut(tokens: Ragged, table: TokenTable) -> Array:
    """(3, ways): the left, right and whole ID, for every way to cut a token into two tokens.

    With the tokens a, b, ab, ba and aba, the last one gives two ways: a + ba, and ab + a.
    """
    ids = table.ids[tokens.lengths.take(table.ids) <= MAX_PIECE_BYTES]
    ways, tokens_done = [np.zeros((3, 0), np.int32)], 0
    for group in tokens.take(ids).groups(_GROUP_BYTES):
        data, cut_counts = padded(group.values), group.lengths - 1
        # (cuts,) each: the token's row in the group, where it is cut, and where it starts.
        rows = np.arange(len(group)).repeat(cut_counts)
        cuts = ranges(group.offsets[:-1] + 1, cut_counts)
        starts = group.offsets.take(rows)
        left = table.find(data, starts, cuts - starts)

        hits = (left != NO_TOKEN).nonzero()[0]  # only these need their right half looked up
        left, rows, cuts = left.take(hits), rows.take(hits), cuts.take(hits)
        right = table.find(data, cuts, group.offsets.take(rows + 1) - cuts)
        found = np.stack([left, right, ids.take(tokens_done + rows)])
        ways.append(found.compress(right != NO_TOKEN, axis=1))
        tokens_done += len(group)
    return np.concatenate(ways, axis=1)
