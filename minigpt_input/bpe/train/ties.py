"""Each tie rule as a sort key: among pairs of equal count, the lowest key wins.

No two pairs have the same key. `textbook.break_tie` states the same rules on lists.
"""

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, run_starts
from minigpt_input.bpe.train.pair_index import PairIndex
from minigpt_input.bpe.vocabulary import GPT2_BYTE_ORDER, TieBreak

_REVERSED_BYTES = bytes(range(255, -1, -1))
_ABOVE_EVERY_BYTE = chr(256)


class TieKeys:
    """`tokens` holds the bytes of each token by ID, and grows as training goes on."""

    def __init__(self, rule: TieBreak, index: PairIndex, tokens: list[bytes]) -> None:
        self.rule, self._index, self._tokens = rule, index, tokens
        self._id_order = np.arange(len(index.widths))  # by token ID: what it is compared as
        if rule == "huggingface":
            for token_id, token in enumerate(tokens):
                if len(token) == 1:
                    self._id_order[token_id] = GPT2_BYTE_ORDER.index(token)

    def of(self, pairs: Indices) -> Array:
        if self.rule == "first_seen":
            return self._by_first_position(pairs)
        if self.rule == "largest_bytes":
            return self._by_bytes(pairs)
        return self._by_ids(pairs)

    def _by_ids(self, pairs: Indices) -> Array:
        """The left ID decides, and then the right one, like the two digits of a numeral."""
        left, right = self._id_order.take(self._index.pair_tokens.take(pairs, axis=0)).T
        keys: Array = left * len(self._id_order) + right
        return keys

    def _by_first_position(self, pairs: Indices) -> Array:
        """The position where the two tokens first meet. The pieces lie in first-seen order."""
        found = self._index.occurrences(pairs)
        return found.right[run_starts(found.places)]

    def _by_bytes(self, pairs: Indices) -> Array:
        keys = [
            descending(self._tokens[left]) + descending(self._tokens[right])
            for left, right in self._index.pair_tokens.take(pairs, axis=0).tolist()
        ]
        return np.array(keys, dtype=object)


def descending(token: bytes) -> str:
    """A string that sorts first where the token sorts last. Its ending puts `ab` before `a`.

    >>> sorted([b"a", b"b", b"ab"], key=descending)
    [b'b', b'ab', b'a']
    """
    return token.translate(_REVERSED_BYTES).decode("latin-1") + _ABOVE_EVERY_BYTE
