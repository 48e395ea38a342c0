"""The best pairs in order: by count, and then by the tie rule."""

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, run_starts
from minigpt_input.bpe.train.pair_index import PairIndex
from minigpt_input.bpe.vocabulary import GPT2_BYTE_ORDER, TieBreak

SHORTLIST_SIZE = 1024

_REVERSED_BYTES = bytes(range(255, -1, -1))


class Ranking:
    """Sorts only a shortlist, which holds every pair that ranks above a bar.

    A pair's rank never rises, so one that is below the bar can be forgotten until the shortlist
    runs out. Only new pairs need to be offered.
    """

    def __init__(self, index: PairIndex, tokens: list[bytes], rule: TieBreak, floor: int) -> None:
        self.index, self.tokens, self.rule = index, tokens, rule
        self.floor = floor  # pairs that occur less often are of no interest
        # For Hugging Face's rule: the IDs of the first tokens, with bytes in GPT-2's order.
        self.renumbered = np.array([
            GPT2_BYTE_ORDER.index(token) if len(token) == 1 else token_id
            for token_id, token in enumerate(tokens)
        ])  # fmt: skip
        self.pairs = self.counts = np.zeros(0, np.intp)
        self.keys = self._tie_keys(self.pairs)
        self.bar_count, self.bar_key = int(index.counts.max()) + 1, None

    def offer(self, pairs: Indices) -> None:
        pairs = pairs[self.index.counts.take(pairs) >= self.bar_count]
        if len(pairs):
            self.pairs = np.concatenate([self.pairs, pairs])
            self.counts = np.concatenate([self.counts, self.index.counts.take(pairs)])
            self.keys = np.concatenate([self.keys, self._tie_keys(pairs)])

    def best(self) -> Indices:
        """Some of the best pairs, the very best first. Empty if none reaches the floor."""
        counts = self.index.counts.take(self.pairs)
        if self.rule == "first_seen":  # a pair that lost occurrences may have lost its first
            changed = (counts != self.counts) & (counts >= self.bar_count)
            self.keys[changed] = self._tie_keys(self.pairs[changed])
        above = counts >= self.bar_count
        if self.bar_key is not None:
            above &= (counts > self.bar_count) | (self.keys <= self.bar_key)
        self._keep(self.pairs[above], counts[above], self.keys[above])
        if not len(self.pairs):
            self._lower_the_bar()
        return self.pairs

    def _keep(self, pairs: Indices, counts: Array, keys: Array) -> None:
        """Sort the shortlist, and raise the bar if that is needed to keep it short."""
        order = np.lexsort((keys, -counts))
        if len(order) > SHORTLIST_SIZE:
            order = order[:SHORTLIST_SIZE]
            self.bar_count, self.bar_key = counts[order[-1]], keys[order[-1]]
        self.pairs, self.counts, self.keys = pairs[order], counts[order], keys[order]

    def _lower_the_bar(self) -> None:
        all_counts = self.index.counts[: self.index.size]
        self.bar_key = None
        while True:
            self.bar_count = max(self.floor, self.bar_count * 2 // 3)
            pairs = (all_counts >= self.bar_count).nonzero()[0]
            if 2 * len(pairs) >= SHORTLIST_SIZE or self.bar_count == self.floor:
                break
        if len(counts := all_counts.take(pairs)) > SHORTLIST_SIZE:
            self.bar_count = np.partition(counts, -SHORTLIST_SIZE)[-SHORTLIST_SIZE]
            pairs, counts = pairs[counts >= self.bar_count], counts[counts >= self.bar_count]
        keys = self._tie_keys(pairs)
        # Rare pairs tie by the thousand, and sorting them all each time would be slow.
        if len(tied := keys[counts == self.bar_count]) > SHORTLIST_SIZE:
            last_key = np.partition(tied, SHORTLIST_SIZE)[SHORTLIST_SIZE]
            leading = (counts > self.bar_count) | (keys <= last_key)
            pairs, counts, keys = pairs[leading], counts[leading], keys[leading]
        self._keep(pairs, counts, keys)

    def _tie_keys(self, pairs: Indices) -> Array:
        """Among pairs of equal count, the lowest key wins."""
        if self.rule == "first_seen":
            found = self.index.occurrences(pairs)
            return found.right[run_starts(found.which)]
        parts = self.index.parts.take(pairs, axis=0).astype(np.int64)  # (pairs, 2)
        if self.rule == "largest_bytes":
            keys = [
                self._descending(left) + self._descending(right) for left, right in parts.tolist()
            ]
            return np.array(keys, dtype=object)
        if self.rule == "huggingface":
            known = parts < len(self.renumbered)
            parts[known] = self.renumbered[parts[known]]
        return parts[:, 0] << 32 | parts[:, 1]

    def _descending(self, token_id: int) -> str:
        """A string that sorts first where the token sorts last."""
        return self.tokens[token_id].translate(_REVERSED_BYTES).decode("latin-1") + "\u0100"
