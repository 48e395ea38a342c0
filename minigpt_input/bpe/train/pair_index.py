"""The corpus as merged so far, with the count and the positions of every pair in it."""

from dataclasses import dataclass

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, Ragged, ranges, run_starts, with_room
from minigpt_input.errors import InputError

NO_PAIR = 0  # at the last token of a word, in a gap, or where a token was merged away
MAX_SYMBOLS = 1 << 30  # over all distinct pieces; the whole of Wikipedia has about a tenth


@dataclass(frozen=True)
class Occurrences:
    """Where some pairs occur, grouped by pair and in corpus order within each."""

    which: Indices  # the pair, as an index into those asked for
    left: Indices  # the position of its left token
    right: Indices

    def select(self, chosen: Array | slice) -> "Occurrences":
        return Occurrences(self.which[chosen], self.left[chosen], self.right[chosen])


class PairIndex:
    """Distinct words lie in one array, a gap between each two. Links skip merged-away positions.

    A pair can only arise when the newer of its tokens is made. So its positions are listed once,
    never added to, and need no hash table to be found: each position names its pair.
    """

    def __init__(self, words: Ragged, word_counts: Array) -> None:
        size = len(words.values) + len(words) + 1
        if size > MAX_SYMBOLS:
            raise InputError(
                f"the distinct pieces hold {size:,} bytes, and the limit is {MAX_SYMBOLS:,}; "
                "train on a sample of the corpus"
            )
        # By position.
        is_token = np.ones(size, np.bool_)
        is_token[words.offsets + np.arange(len(words) + 1)] = False
        self.tokens = np.zeros(size, np.int32)
        self.tokens[is_token] = words.values
        self.weights = np.append(word_counts, 0).repeat(np.append(words.lengths + 1, 1))
        self.following = np.arange(1, size + 1, dtype=np.int32)
        self.preceding = np.arange(-1, size - 1, dtype=np.int32)
        self.pair_at = np.zeros(size, np.int32)
        # By pair, with room to grow. Pair p was made at listed[offsets[p] : offsets[p + 1]].
        self.size = 1
        self.counts = np.zeros(1, np.int64)
        self.parts = np.zeros((1, 2), np.int32)  # the left and the right token
        self.offsets = np.zeros(2, np.intp)
        self.listed = np.zeros(3 * size, np.int32)  # a merge lists two pairs at most

        left = (is_token[:-1] & is_token[1:]).nonzero()[0]
        self._add_pairs(left, self.tokens.take(left), self.tokens[1:].take(left))

    def listed_lengths(self, pairs: Indices) -> Indices:
        """How many positions `occurrences` has to look at."""
        return self.offsets[1:].take(pairs) - self.offsets.take(pairs)

    def occurrences(self, pairs: Indices) -> Occurrences:
        starts, lengths = self.offsets.take(pairs), self.listed_lengths(pairs)
        which = np.arange(len(pairs)).repeat(lengths)
        left = self.listed.take(ranges(starts, lengths)).astype(np.intp)
        still_there = (self.pair_at.take(left) == pairs.take(which)).nonzero()[0]
        left = left.take(still_there)
        return Occurrences(which.take(still_there), left, self.following.take(left).astype(np.intp))

    def neighbours(self, found: Occurrences) -> Array:
        """(2, occurrences): the pair that shares each left token, and each right token."""
        return self.pair_at.take(np.stack([self.preceding.take(found.left), found.right]))

    def merge(self, pairs: Indices, found: Occurrences, first_id: int) -> Indices:
        """Turn occurrences that share no token into new tokens. Returns the pairs that arise."""
        left, right = found.left, found.right
        joined = found.which + first_id
        weights = self.weights.take(left)
        after = self.following.take(right).astype(np.intp)
        lost_after = self.pair_at.take(right)
        self.tokens[left] = joined
        self.pair_at[left] = self.pair_at[right] = NO_PAIR
        self.following[left], self.preceding[after] = after, left
        # Read after the writes above, so that a pair between two merges is lost only once.
        before = self.preceding.take(left).astype(np.intp)
        lost_before = self.pair_at.take(before)
        np.subtract.at(self.counts, lost_after, weights)
        np.subtract.at(self.counts, lost_before, weights)
        self.counts[pairs] = self.counts[NO_PAIR] = 0

        has_before, has_after = (
            (lost_before != NO_PAIR).nonzero()[0],
            (lost_after != NO_PAIR).nonzero()[0],
        )
        before, after = before.take(has_before), after.take(has_after)
        return self._add_pairs(
            np.concatenate([before, left.take(has_after)]),
            np.concatenate([self.tokens.take(before), joined.take(has_after)]),
            np.concatenate([joined.take(has_before), self.tokens.take(after)]),
        )

    def _add_pairs(self, positions: Indices, left_tokens: Array, right_tokens: Array) -> Indices:
        if not len(positions):
            return positions
        base = int(right_tokens.max()) + 1
        keys, positions = _sorted_together(
            left_tokens.astype(np.int64) * base + right_tokens, positions
        )
        starts = run_starts(keys)
        first, self.size = self.size, self.size + len(starts)
        self.counts = with_room(self.counts, self.size)
        self.parts = with_room(self.parts, self.size)
        self.offsets = with_room(self.offsets, self.size + 1)

        new = slice(first, self.size)
        self.counts[new] = np.add.reduceat(self.weights.take(positions), starts)
        self.parts[new, 0], self.parts[new, 1] = np.divmod(keys.take(starts), base)
        used = self.offsets[first]
        self.offsets[new], self.offsets[self.size] = used + starts, used + len(positions)
        self.listed[used : used + len(positions)] = positions
        pairs = np.arange(first, self.size)
        lengths = self.offsets[first + 1 : self.size + 1] - self.offsets[new]
        self.pair_at[positions] = pairs.astype(np.int32).repeat(lengths)
        return pairs


def _sorted_together(keys: Array, positions: Indices) -> tuple[Array, Indices]:
    """Both arrays, by key and then by position. Sorting one packed array is three times quicker.

    >>> _sorted_together(np.array([7, 3, 7]), np.array([9, 5, 1]))
    (array([3, 7, 7]), array([5, 1, 9]))
    """
    position_bits = int(positions.max()).bit_length()
    if int(keys.max()).bit_length() + position_bits > 63:
        order = np.lexsort((positions, keys))
        return keys[order], positions[order]
    packed = keys << position_bits
    packed |= positions
    packed.sort()
    return packed >> position_bits, packed & ((1 << position_bits) - 1)
