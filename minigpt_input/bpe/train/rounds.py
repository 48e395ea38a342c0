"""Training with whole arrays: many merges a round, with the textbook's result.

Two pairs *overlap* if they share a token somewhere in the corpus, as (x, a) and (a, b) do in
`x a b`. A *round* takes the best pairs in order, its *candidates*, and stops before the first that
overlaps a better one. The textbook, merging one pair at a time, would choose the same pairs:

1. They do not overlap, so merging one does not change the count of another.
2. No new pair can come between them. Merging (a, b) makes pairs such as (x, ab), which occurs only
   where (x, a) did, and so ranks no higher. But (x, a) overlaps (a, b), so it ranks after the whole
   round.

Three cases escape the second argument, and end a round sooner. `round_size` has two of them, and
`round_size_by_bytes` the third.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, Ragged, place_in_chain
from minigpt_input.bpe.train.pair_index import Occurrences, PairIndex
from minigpt_input.bpe.train.ranking import Ranking
from minigpt_input.bpe.train.ties import TieKeys
from minigpt_input.bpe.vocabulary import StopReason, TieBreak

# How many pairs a round looks at. These two affect only the speed: the work on pairs that the
# round then has to leave is wasted, but each round has a fixed cost too.
MAX_CANDIDATES = 512
MAX_POSITIONS = 8000  # in the candidates' lists together

# A pair's place in a round is 0 for the best candidate, 1 for the next, and so on, or one of these.
OUTSIDE = MAX_CANDIDATES  # no candidate: worse than all of them, so it never stops a round
BANNED = -1  # for good: it would make a token that the vocabulary already has


@dataclass
class Learned:
    tokens: list[bytes]  # by ID, with those that training started from
    merges: list[list[int]] = field(default_factory=list)  # left and right ID of each new token
    counts: list[int] = field(default_factory=list)  # how often each merged pair occurred
    stop_reason: StopReason = "vocab_size"


class Trainer:
    """Learns from distinct `pieces`: rows of IDs into `tokens`, in order of first occurrence.

    >>> pieces, counts = Ragged.from_bytes([b"low", b"slow", b"hi"]), np.array([3, 1, 2])
    >>> trainer = Trainer(pieces, counts, [bytes([byte]) for byte in range(256)], max_merges=9)
    >>> trainer.run().tokens[256:], trainer.learned.stop_reason
    ([b'lo', b'low', b'hi'], 'min_frequency')
    """

    def __init__(
        self,
        pieces: Ragged,
        piece_counts: Array,
        tokens: list[bytes],
        max_merges: int,
        *,
        min_frequency: int = 2,
        max_token_length: int | None = None,
        tie_break: TieBreak = "smallest_ids",
    ) -> None:
        self.learned = Learned(list(tokens))
        self.max_merges, self.tie_break = max_merges, tie_break
        self.max_token_length = max_token_length
        # Those that a merge could make again. Training from single bytes has none.
        self.known_tokens = {token for token in tokens if len(token) > 1}
        vocab_size = len(tokens) + max_merges
        self.token_lengths = np.zeros(vocab_size, np.intp)  # by token ID, in bytes
        self.token_lengths[: len(tokens)] = list(map(len, tokens))

        self.index = PairIndex(pieces, piece_counts, vocab_size)
        self._drop_too_long(np.arange(self.index.next_pair))
        ties = TieKeys(tie_break, self.index, self.learned.tokens)
        self.ranking = Ranking(self.index, ties, min_frequency)
        self._places = np.zeros(0, np.int16)  # by pair ID; one buffer serves every round

    def run(self, advance: Callable[[int], None] = lambda merges: None) -> Learned:
        """Merge round after round, and tell `advance` how many merges each has made."""
        while len(self.learned.merges) < self.max_merges:
            if not len(candidates := self.candidates()):
                self.learned.stop_reason = "min_frequency" if self._has_pairs() else "no_pairs"
                break
            advance(self.merge_round(candidates))
        return self.learned

    def candidates(self) -> Indices:
        """The best pairs in order, as many as are worth a look."""
        wanted = self.max_merges - len(self.learned.merges)
        best = self.ranking.best()[: min(wanted, MAX_CANDIDATES)]
        # Stop where the lists of positions add up to too much, but always take the very best.
        affordable = self.index.list_lengths(best).cumsum().searchsorted(MAX_POSITIONS)
        return best[: max(1, affordable)]

    def merge_round(self, candidates: Indices) -> int:
        """Merge as many of the leading candidates as is exact, and return how many that was."""
        if not len(candidates := self._before_known_token(candidates)):
            return 0
        found = self.index.occurrences(candidates)
        pairs = candidates[: self._exact_size(candidates, found)]
        found = found.of_first(len(pairs))
        left, right = self.index.pair_tokens[pairs[-1]]
        if left == right:  # only such a pair can overlap itself, and then it ends its round
            found = from_the_left(found)

        first_id = len(self.learned.tokens)
        self._record(pairs)
        new_pairs = self.index.merge(pairs, found, first_id)
        self._drop_too_long(new_pairs)
        self.ranking.offer(new_pairs)
        return len(pairs)

    def _exact_size(self, candidates: Indices, found: Occurrences) -> int:
        """Find out which candidates are each other's neighbours, and so where the round stops."""
        if len(candidates) == 1:
            return 1
        neighbours = self.index.neighbours(found)  # (2, occurrences) of pair IDs
        place_of_pair = self._place_of_pair()  # OUTSIDE or BANNED for every pair, so far
        place_of_pair[candidates] = np.arange(len(candidates))
        size = round_size(len(candidates), found.places, place_of_pair.take(neighbours))
        place_of_pair[candidates] = OUTSIDE  # clean, for the next round
        if self.tie_break == "largest_bytes":
            counts = self.index.counts
            by_bytes = round_size_by_bytes(counts[candidates], found.places, counts[neighbours])
            return min(size, by_bytes)
        return size

    def _place_of_pair(self) -> Array:
        """The buffer, grown to cover the pairs that have arisen."""
        if len(self._places) < self.index.next_pair:
            room = np.full(self.index.next_pair, OUTSIDE, np.int16)
            self._places = np.concatenate([self._places, room])
        return self._places

    def _record(self, pairs: Indices) -> None:
        tokens = self.learned.tokens
        merges = self.index.pair_tokens.take(pairs, axis=0).tolist()
        new_tokens = [tokens[left] + tokens[right] for left, right in merges]
        self.token_lengths[len(tokens) : len(tokens) + len(pairs)] = list(map(len, new_tokens))
        self.learned.tokens += new_tokens
        self.learned.merges += merges
        self.learned.counts += self.index.counts.take(pairs).tolist()

    # Pairs that may not be merged get a count of zero, so that the ranking passes them over.

    def _drop_too_long(self, pairs: Indices) -> None:
        if self.max_token_length is not None:
            lengths = self.token_lengths[self.index.pair_tokens[pairs]].sum(axis=1)
            self.index.counts[pairs[lengths > self.max_token_length]] = 0

    def _before_known_token(self, candidates: Indices) -> Indices:
        """When training goes on from a vocabulary, ban the first pair that repeats a token."""
        if self.known_tokens:
            for place, pair in enumerate(candidates.tolist()):
                if self._repeats_token(pair):
                    self.index.counts[pair] = 0
                    self._place_of_pair()[pair] = BANNED
                    return candidates[:place]
        return candidates

    def _repeats_token(self, pair: int) -> bool:
        left, right = self.index.pair_tokens[pair].tolist()
        return self.learned.tokens[left] + self.learned.tokens[right] in self.known_tokens

    def _has_pairs(self) -> bool:
        """Whether any pair could be merged, however rare."""
        return not all(map(self._repeats_token, np.flatnonzero(self.index.counts > 0).tolist()))


def round_size(candidate_count: int, places: Indices, neighbour_places: Array) -> int:
    """How many leading candidates can be merged together.

    `places` is (occurrences,): which candidate each occurrence is of. `neighbour_places` is
    (2, occurrences): the place of the pair that overlaps it on the left, and on the right.

    Here candidates 0 and 2 overlap, so the round takes 0 and 1:

    >>> on_the_left, on_the_right = [OUTSIDE, OUTSIDE, 0], [2, OUTSIDE, OUTSIDE]
    >>> round_size(3, np.array([0, 1, 2]), np.array([on_the_left, on_the_right]))
    2
    """
    # Of two candidates that overlap, the round stops before the worse.
    stops = np.maximum(places, neighbour_places)  # (2, occurrences)
    # It stops right after a candidate whose merge may make the next best pair. That can be so if
    # the candidate overlaps itself (`aaaa` gives (aa, aa)) or a banned pair, however frequent.
    ends_round = (neighbour_places == places) | (neighbour_places == BANNED)
    stops += ends_round  # in both cases the maximum was the candidate's own place
    return int(stops.min(initial=candidate_count))


def round_size_by_bytes(counts: Array, places: Indices, neighbour_counts: Array) -> int:
    """The further limit under the tie rule "largest_bytes".

    There (x, ab) beats the (x, a) that it came from, and so perhaps other pairs of that count.
    After (a, b), the round can go on only with candidates that are more frequent than (x, a).

    Here candidate 0 has a neighbour that occurs 7 times, as candidate 2 does:

    >>> neighbour_counts = np.array([[7, 0, 0], [0, 0, 0]])
    >>> round_size_by_bytes(np.array([9, 8, 7]), np.array([0, 1, 2]), neighbour_counts)
    2
    """
    highest = neighbour_counts.max(axis=0)  # (occurrences,)
    # How many candidates are more frequent than that. Negated, as `searchsorted` needs them rising.
    more_frequent = (-counts).searchsorted(-highest)
    return int(np.maximum(more_frequent, places + 1).min())  # (a, b) itself is always safe


def from_the_left(found: Occurrences) -> Occurrences:
    """Of occurrences that overlap in a chain, every second one: `aaaaa` becomes `aa aa a`.

    >>> left = np.array([1, 2, 3, 4, 9])
    >>> from_the_left(Occurrences(np.zeros(5, int), left, left + 1)).left
    array([1, 3, 9])
    """
    overlaps_previous = np.append(False, found.left[1:] == found.right[:-1])
    return found.select(place_in_chain(overlaps_previous) % 2 == 0)
