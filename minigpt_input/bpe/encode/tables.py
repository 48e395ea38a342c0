"""A vocabulary's merge rule as arrays: (left ID, right ID) -> (priority, joined ID)."""

from weakref import WeakKeyDictionary

import numpy as np

from minigpt_input.arrays.key_table import ABSENT, KeyTable
from minigpt_input.arrays.piece_table import HIGHEST_BYTE, PieceTable, padded
from minigpt_input.arrays.ragged import Array, Indices, Ragged, ranges
from minigpt_input.bpe.vocabulary import Vocabulary

# The tallest matrix of pieces that is merged at once. Longer tokens cannot form in it.
ROW_BITS = 8
MAX_ROWS = 1 << ROW_BITS
# A priority is stored shifted left, which leaves room for a row. This one never wins.
NEVER = np.iinfo(np.int32).max & -MAX_ROWS
NO_TOKEN = -1


def pair_keys(left: Array, right: Array) -> Array:
    keys: Array = left.astype(np.int64)
    keys <<= 32
    keys += right
    return keys.view(np.uint64)


def byte_pairs(values: Array) -> Array:
    """Each byte with the next one, as a number below 65,536."""
    return np.ndarray(max(len(values) - 1, 0), "<u2", np.ascontiguousarray(values), strides=(1,))


class TokenIndex:
    """The tokens that UTF-8 text can hold, in a piece table."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        tokens = vocabulary.token_bytes
        usable = tokens.lengths > 0
        strangers = (tokens.values > HIGHEST_BYTE).nonzero()[0]
        usable[tokens.offsets.searchsorted(strangers, side="right") - 1] = False
        self.data = padded(tokens.values)
        self.starts, self.lengths = tokens.offsets[:-1][usable], tokens.lengths[usable]
        self.ids = np.append(NO_TOKEN, usable.nonzero()[0]).astype(np.int32)  # by piece number
        self.pieces = PieceTable()
        self.pieces.add(self.data, self.starts, self.lengths)

    def all_splits(self) -> Array:
        """(left, right, joined) for every way to cut a token into two tokens."""
        splits = [np.zeros((0, 3), np.int32)]
        short = (self.lengths <= MAX_ROWS).nonzero()[0]
        for part in np.array_split(short, len(short) // 8192 + 1):  # parts that fit the cache
            if not len(part):
                break
            data = self.data[self.starts[part[0]] : self.starts[part[-1]] + 2 * MAX_ROWS]
            token = part.repeat(self.lengths[part] - 1)
            starts = self.starts.take(token) - self.starts[part[0]]
            cuts = ranges(np.ones_like(part), self.lengths[part] - 1)
            left = self.pieces.find(data, starts, cuts)
            hits = left.nonzero()[0]
            token, starts, cuts, left = (array.take(hits) for array in (token, starts, cuts, left))
            right = self.pieces.find(data, starts + cuts, self.lengths.take(token) - cuts)
            numbers = np.stack([left, right, token + 1], axis=1)
            splits.append(self.ids.take(numbers.take(right.nonzero()[0], axis=0)))
        return np.concatenate(splits)


class MergeTable:
    """Both merge rules in one form. Under tiktoken's, a pair's priority is its joined ID."""

    def __init__(self, vocabulary: Vocabulary, index: TokenIndex) -> None:
        joined_ids: Array
        if vocabulary.merges is None:
            merges = index.all_splits()
            priorities, joined_ids = merges[:, 2], np.arange(len(vocabulary.tokens))
        else:
            merges = vocabulary.merges
            priorities, joined_ids = np.arange(len(merges)), merges[:, 2]
        self.joined_ids = np.append(joined_ids, np.int32(NO_TOKEN)).astype(np.int32)  # by priority
        self.left, self.right = merges[:, 0].copy(), merges[:, 1].copy()
        self.pairs = KeyTable()
        self.pairs.add(pair_keys(self.left, self.right))
        self.priorities = np.insert(priorities.astype(np.int32) << ROW_BITS, ABSENT, NEVER)

        is_byte = index.lengths == 1
        self.byte_ids = np.full(256, NO_TOKEN, np.int32)
        self.byte_ids[index.data[index.starts[is_byte]]] = index.ids[1:][is_byte]
        # Every piece starts as bytes, so their pairs get a table that needs no hashing.
        self.byte_priorities = self.priority(np.tile(self.byte_ids, 256), self.byte_ids.repeat(256))
        self.joinable = _side_by_side(vocabulary.token_bytes)

    def priority(self, left: Array, right: Array) -> Array:
        """The shifted priority of each pair of IDs, or NEVER."""
        numbers: Indices = self.pairs.find(pair_keys(left, right))
        return self.priorities.take(numbers)

    def joined(self, priorities: Array) -> Array:
        """The token that the merge with each shifted priority makes."""
        return self.joined_ids.take(priorities >> ROW_BITS, mode="clip")


_MERGE_TABLES: WeakKeyDictionary[Vocabulary, MergeTable] = WeakKeyDictionary()


def merge_table(vocabulary: Vocabulary, index: TokenIndex | None = None) -> MergeTable:
    """The vocabulary's table, built once. `index` saves time, if the caller has a new one."""
    if vocabulary not in _MERGE_TABLES:
        _MERGE_TABLES[vocabulary] = MergeTable(vocabulary, index or TokenIndex(vocabulary))
    return _MERGE_TABLES[vocabulary]


def _side_by_side(tokens: Ragged) -> Array:
    """For each pair of bytes, whether some token holds it."""
    starts_token = np.zeros(len(tokens.values) + 1, np.bool_)
    starts_token[tokens.offsets] = True
    held = np.zeros(1 << 16, np.bool_)
    held[byte_pairs(tokens.values)[~starts_token[1:-1]]] = True
    return held
