"""Training with whole arrays: many merges a round, with the textbook's result.

A round takes the best pairs in order, and stops before the first that shares a token somewhere in
the corpus with a better one. The counts of those it takes cannot affect each other. Nor can a new
pair such as (x, ab) come between them: it occurs only where (x, a) did, so it ranks no higher,
and (x, a) shares a token with (a, b), so the round stopped before it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, Ragged, place_in_chain, with_room
from minigpt_input.bpe.train.pair_index import Occurrences, PairIndex
from minigpt_input.bpe.train.ranking import Ranking
from minigpt_input.bpe.vocabulary import StopReason, TieBreak

# The place in the round of a pair that is not in it, and of one whose token exists already.
_OUTSIDE, _BANNED = np.iinfo(np.int16).max, -1
_MAX_ROUND = 512
_GAMBLE = 2000  # positions that a round looks at for pairs which it may have to leave


@dataclass
class Learned:
    tokens: list[bytes]  # by ID, with those that training started from
    merges: list[list[int]] = field(default_factory=list)  # left and right ID of each new token
    counts: list[int] = field(default_factory=list)
    stop_reason: StopReason = "vocab_size"


def learn_merges(
    words: Ragged,
    word_counts: Array,
    tokens: list[bytes],
    max_merges: int,
    *,
    min_frequency: int,
    max_token_length: int | None,
    tie_break: TieBreak,
    advance: Callable[[int], None] = lambda merges: None,
) -> Learned:
    """Learn from distinct `words`: rows of IDs into `tokens`, in order of first occurrence."""
    trainer = _Trainer(words, word_counts, tokens, min_frequency, max_token_length, tie_break)
    learned = trainer.learned
    while (wanted := max_merges - len(learned.merges)) > 0:
        if not len(best := trainer.ranking.best()):
            learned.stop_reason = "min_frequency" if trainer.index.counts.max() > 0 else "no_pairs"
            break
        advance(trainer.merge_round(best[: min(wanted, _MAX_ROUND)]))
    return learned


class _Trainer:
    def __init__(
        self,
        words: Ragged,
        word_counts: Array,
        tokens: list[bytes],
        min_frequency: int,
        max_token_length: int | None,
        tie_break: TieBreak,
    ) -> None:
        self.learned = Learned(list(tokens))
        self.known = {token for token in tokens if len(token) > 1}
        self.max_token_length, self.tie_break = max_token_length, tie_break
        self.token_lengths = np.array([len(token) for token in tokens])
        self.index = PairIndex(words, word_counts)
        self._drop_too_long(np.arange(self.index.size))
        self.ranking = Ranking(self.index, self.learned.tokens, tie_break, min_frequency)
        self.places = np.full(0, _OUTSIDE, np.int16)  # by pair

    def merge_round(self, pairs: Indices) -> int:
        """Merge as many of the leading `pairs` as is exact, and return how many that was."""
        if len(self.places) < self.index.size:
            self.places = np.append(self.places, np.full(self.index.size, _OUTSIDE, np.int16))
        if self.known and not len(pairs := self._before_known_token(pairs)):
            return 0
        sure = self._count_apart(pairs)
        gambled = self.index.listed_lengths(pairs[sure:]).cumsum().searchsorted(_GAMBLE)
        pairs = pairs[: max(1, sure + gambled)]
        found = self.index.occurrences(pairs)
        if self.known or self.tie_break == "largest_bytes":
            sure = 0
        if len(pairs) > max(sure, 1):
            unsure = found.select(slice(found.which.searchsorted(sure), None))
            pairs = pairs[: self._exact_round_size(pairs, unsure)]
        found = found.select(slice(found.which.searchsorted(len(pairs))))

        parts = self.index.parts.take(pairs, axis=0)  # (pairs, 2)
        if parts[-1, 0] == parts[-1, 1]:  # of the two overlapping pairs in `aaa`, the left merges
            goes_on = (found.left[1:] == found.right[:-1]) & (found.which[1:] == found.which[:-1])
            found = found.select(place_in_chain(np.append(False, goes_on)) % 2 == 0)

        tokens, first_id = self.learned.tokens, len(self.learned.tokens)
        self.learned.counts += self.index.counts.take(pairs).tolist()
        self.learned.merges += (merges := parts.tolist())
        tokens += [tokens[left] + tokens[right] for left, right in merges]
        new_pairs = self.index.merge(pairs, found, first_id)
        if self.max_token_length is not None:
            self.token_lengths = with_room(self.token_lengths, len(tokens))
            self.token_lengths[first_id : len(tokens)] = self.token_lengths[parts].sum(axis=1)
            self._drop_too_long(new_pairs)
        self.ranking.offer(new_pairs)
        return len(pairs)

    def _count_apart(self, pairs: Indices) -> int:
        """How many leading pairs cannot overlap: none starts with a token that one ends with."""
        lefts, rights = set(), set()
        for place, (left, right) in enumerate(self.index.parts.take(pairs[:64], axis=0).tolist()):
            lefts.add(left)
            rights.add(right)
            if left in rights or right in lefts:
                return place
        return len(pairs[:64])

    def _exact_round_size(self, pairs: Indices, found: Occurrences) -> int:
        """How many leading pairs do not overlap, going by the neighbours of some occurrences."""
        neighbours = self.index.neighbours(found)  # (2, occurrences)
        self.places[pairs] = np.arange(len(pairs))
        their_places = self.places.take(neighbours).ravel()
        self.places[pairs] = _OUTSIDE
        clashes = (their_places != _OUTSIDE).nonzero()[0]
        ours, theirs = found.which.take(clashes, mode="wrap"), their_places.take(clashes)
        # A pair that overlaps itself, or a banned one, may give rise to the next best pair.
        stops = np.where((ours == theirs) | (theirs == _BANNED), ours + 1, np.maximum(ours, theirs))
        size = int(stops.min(initial=len(pairs)))
        if self.tie_break == "largest_bytes":
            # Here a new pair outranks the one that it came from, if their counts are equal.
            falling = -self.index.counts.take(pairs)
            rivals = falling.searchsorted(-self.index.counts.take(neighbours).max(axis=0))
            size = min(size, int(np.maximum(rivals, found.which + 1).min()))
        return size

    def _before_known_token(self, pairs: Indices) -> Indices:
        """When training goes on from a vocabulary, no token may be made a second time."""
        tokens = self.learned.tokens
        for place, (left, right) in enumerate(self.index.parts[pairs].tolist()):
            if tokens[left] + tokens[right] in self.known:
                self.places[pairs[place]], self.index.counts[pairs[place]] = _BANNED, 0
                return pairs[:place]
        return pairs

    def _drop_too_long(self, pairs: Indices) -> None:
        if self.max_token_length is not None:
            lengths = self.token_lengths[self.index.parts[pairs]].sum(axis=1)
            self.index.counts[pairs[lengths > self.max_token_length]] = 0
