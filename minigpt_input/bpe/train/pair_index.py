"""The distinct pieces as merged so far, with the count and the positions of every pair in them.

The pieces lie in one array, a byte at each *position*, with a gap before and after each piece. (In
training over characters, or on from a vocabulary, those tokens stand in for bytes.) Nothing ever
moves: a token made of three bytes covers their three positions, which is its *width*. Its ID is
written at the first of them and at the last, so one step to either side finds its neighbour.

    position       0   1   2   3   4   5   6   7
    at the start   .   l   o   w   .   l   o   .
    after (l, o)   .   lo  lo  w   .   lo  lo  .

Each distinct pair of neighbouring tokens gets a pair ID, and stands at the first position of its
left token. A pair can only arise when the newer of its two tokens is made. So its positions are
listed once and never added to, and no hash table is needed to find it.
"""

from typing import NamedTuple

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, Ragged, ranges, run_starts, with_room

NO_PAIR = 0  # the pair ID in a gap, at the last token of a piece, and inside a token
# A position is listed once at the start. A merge ends one token, and lists at most two more.
LISTINGS_PER_POSITION = 3
# The first pairs are sorted in about this many batches, so that sorting takes little memory.
_FIRST_BATCHES = 16
_SMALLEST_BATCH = 1 << 17  # positions


class Occurrences(NamedTuple):
    """Where some pairs occur: pair by pair, and from left to right within each."""

    places: Indices  # (occurrences,) the place of its pair among those that were asked for
    left: Indices  # (occurrences,) the first position of its left token
    right: Indices  # (occurrences,) the first position of its right token

    def select(self, chosen: Array | slice) -> Occurrences:
        return Occurrences(self.places[chosen], self.left[chosen], self.right[chosen])

    def of_first(self, pair_count: int) -> Occurrences:
        """Those of the first `pair_count` pairs."""
        return self.select(slice(self.places.searchsorted(pair_count)))


class PairIndex:
    """`pieces` are rows of token IDs. `vocab_size` is above every ID that training may reach.

    >>> index = PairIndex(Ragged.from_bytes([b"low", b"lo"]), np.array([5, 2]), vocab_size=300)
    >>> index.pair_at.tolist(), index.counts[1:3].tolist()  # pair 1 is (l, o), pair 2 is (o, w)
    ([0, 1, 2, 0, 0, 1, 0, 0], [7, 5])
    >>> best = np.array([1])
    >>> index.merge(best, index.occurrences(best), first_id=256)  # pair 3 is (lo, w)
    array([3])
    >>> index.pair_at.tolist(), index.counts[1:4].tolist()
    ([0, 3, 0, 0, 0, 0, 0, 0], [0, 0, 5])
    """

    def __init__(self, pieces: Ragged, piece_counts: Array, vocab_size: int) -> None:
        positions = len(pieces.values) + len(pieces) + 1
        is_token = np.ones(positions, np.bool_)
        gaps = pieces.offsets + np.arange(len(pieces) + 1)  # each moves the later pieces on by one
        is_token[gaps] = False

        # By position. These take most of training's memory, so each has the smallest type it can.
        # A gap reads as token 0, of width 1. It has no pair, so nothing merges with it.
        self.tokens = np.zeros(positions, np.min_scalar_type(vocab_size))
        self.tokens[is_token] = pieces.values
        counts = piece_counts.astype(np.min_scalar_type(piece_counts.max(initial=0)))
        # How often the piece there occurs. The gap before a piece goes with it.
        self.weights = counts.repeat(pieces.lengths + 1)
        self.pair_at = np.full(positions, NO_PAIR, np.uint32)

        # By token ID.
        self.widths = np.ones(vocab_size, np.intp)  # how many positions it covers

        # By pair ID, with room to grow.
        self.next_pair = NO_PAIR + 1
        self.counts = np.zeros(1, np.int64)
        self.pair_tokens: Array = np.zeros((1, 2), self.tokens.dtype)  # the left and right token
        # Pair p arose at the positions `listed[offsets[p] : offsets[p + 1]]`.
        self.offsets = np.zeros(2, np.uint32)
        self.listed = np.empty(LISTINGS_PER_POSITION * positions, np.int32)

        self._add_first_pairs(starts_pair=is_token[:-1] & is_token[1:])

    def list_lengths(self, pairs: Indices) -> Indices:
        """How many positions `occurrences` has to look at, for each pair."""
        return (self.offsets[1:].take(pairs) - self.offsets.take(pairs)).astype(np.intp)

    def occurrences(self, pairs: Indices) -> Occurrences:
        """Lists are never edited, so a listed position counts only if its pair is still there."""
        starts, lengths = self.offsets.take(pairs).astype(np.intp), self.list_lengths(pairs)
        places = np.arange(len(pairs)).repeat(lengths)
        listed = self.listed.take(ranges(starts, lengths)).astype(np.intp)
        still_there = (self.pair_at.take(listed) == pairs.take(places)).nonzero()[0]
        left = listed.take(still_there)
        return Occurrences(places.take(still_there), left, self._token_after(left))

    def neighbours(self, found: Occurrences) -> Array:
        """(2, occurrences): for (a, b) in `x a b y`, the pair IDs of (x, a) and of (b, y)."""
        return self.pair_at.take((self._token_before(found.left), found.right))

    def merge(self, pairs: Indices, found: Occurrences, first_id: int) -> Indices:
        """Make `pairs[i]` the token `first_id + i`, and return the pairs that arise.

        No two occurrences may share a token. Around each, `x a b y` becomes `x ab y`: the pairs
        (x, a), (a, b) and (b, y) go, and (x, ab) and (ab, y) come.
        """
        # (occurrences,) each: the first position of that token. x and y may be gaps.
        x, a, b = self._token_before(found.left), found.left, found.right
        y = self._token_after(b)
        self.pair_at[a] = NO_PAIR
        self.counts[pairs] = 0
        # In `a b a b`, the middle pair is (b, y) to one merge and (x, a) to the next. It goes
        # only once, since the second call finds NO_PAIR there.
        with_y = self._remove_pairs_at(b)
        with_x = self._remove_pairs_at(x)

        new_ids = slice(first_id, first_id + len(pairs))
        self.widths[new_ids] = self.widths.take(self.pair_tokens.take(pairs, axis=0)).sum(axis=1)
        self.tokens[a] = self.tokens[y - 1] = first_id + found.places  # at both ends of `ab`

        # (x, ab) arises wherever (x, a) went, and (ab, y) wherever (b, y) did.
        return self._add_pairs(
            left=np.concatenate([x.take(with_x), a.take(with_y)]),
            right=np.concatenate([a.take(with_x), y.take(with_y)]),
        )

    def _token_after(self, positions: Indices) -> Indices:
        """From the first position of each token to that of the next token, or to the gap."""
        return positions + self.widths.take(self.tokens.take(positions))

    def _token_before(self, positions: Indices) -> Indices:
        """The same backwards. The position just before a token is the last of its neighbour."""
        return positions - self.widths.take(self.tokens.take(positions - 1))

    def _remove_pairs_at(self, positions: Indices) -> Indices:
        """Take these occurrences off their pairs' counts. Returns which of them held a pair."""
        pairs = self.pair_at.take(positions)
        np.subtract.at(self.counts, pairs, self.weights.take(positions).astype(np.int64))
        self.counts[NO_PAIR] = 0  # quicker than leaving out the positions with no pair
        self.pair_at[positions] = NO_PAIR
        return np.flatnonzero(pairs != NO_PAIR)

    def _add_first_pairs(self, starts_pair: Array) -> None:
        """In batches by their left token, since all of a pair's positions must come at once."""
        left_tokens = self.tokens[:-1]
        frequencies = np.zeros(len(self.widths), np.intp)  # by token ID
        np.add.at(frequencies, left_tokens, 1)
        batch_size = max(_SMALLEST_BATCH, len(left_tokens) // _FIRST_BATCHES)
        # A batch is a range of token IDs. A new one starts whenever the running total of their
        # frequencies passes a multiple of the batch size.
        first_tokens = run_starts(frequencies.cumsum() // batch_size).tolist()
        for first, end in zip(first_tokens, [*first_tokens[1:], len(frequencies)], strict=True):
            left = (starts_pair & (left_tokens >= first) & (left_tokens < end)).nonzero()[0]
            self._add_pairs(left, left + 1)

    def _add_pairs(self, left: Indices, right: Indices) -> Indices:
        """Give IDs, counts and lists to the pairs of the tokens at these positions."""
        if not len(left):
            return left
        # Sorting by the two tokens brings the positions of each pair together, as one run.
        vocab_size = len(self.widths)
        keys = self.tokens.take(left).astype(np.int64) * vocab_size + self.tokens.take(right)
        keys, positions = sorted_together(keys, left)
        starts = run_starts(keys)
        ends = np.concatenate([starts[1:], [len(keys)]])

        first, end = self.next_pair, self.next_pair + len(starts)
        self.next_pair = end
        self.counts = with_room(self.counts, end)
        self.pair_tokens = with_room(self.pair_tokens, end)
        self.offsets = with_room(self.offsets, end + 1)

        pairs, new = np.arange(first, end), slice(first, end)
        self.counts[new] = np.add.reduceat(self.weights.take(positions), starts, dtype=np.int64)
        left_tokens, right_tokens = divmod(keys.take(starts), vocab_size)
        self.pair_tokens[new, 0], self.pair_tokens[new, 1] = left_tokens, right_tokens
        self.pair_at[positions] = pairs.astype(np.uint32).repeat(ends - starts)
        used = int(self.offsets[first])  # the new lists go after all earlier ones
        self.listed[used : used + len(positions)] = positions
        self.offsets[first + 1 : end + 1] = used + ends
        return pairs


def sorted_together(keys: Array, positions: Indices) -> tuple[Array, Indices]:
    """Both arrays, by key and then by position.

    >>> sorted_together(np.array([7, 3, 7]), np.array([9, 5, 1]))
    (array([3, 7, 7]), array([5, 1, 9]))
    """
    position_bits = int(positions.max()).bit_length()
    if int(keys.max()) << position_bits > np.iinfo(np.int64).max:
        order = np.lexsort((positions, keys))
        return keys[order], positions[order]
    # Sorting one array, with the key above the position in each element, is three times quicker.
    packed = keys << position_bits
    packed |= positions
    packed.sort()
    return packed >> position_bits, packed & ((1 << position_bits) - 1)
