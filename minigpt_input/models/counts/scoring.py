"""The measures of a model that reads a text as one sequence, with no windows."""

import math
from abc import ABC, abstractmethod

from numpy.typing import ArrayLike

from minigpt_input.arrays.ragged import Array
from minigpt_input.checks import check_ids, check_integer
from minigpt_input.errors import InputError


class TextScorer(ABC):
    vocab_size: int

    @abstractmethod
    def _log_likelihood(self, ids: Array) -> float:
        """The natural logarithm of the probability of IDs that have been checked."""

    def loss(self, tokens: ArrayLike) -> float:
        """Mean cross-entropy in nats per token, the unit of MiniGPT's loss."""
        ids = check_ids(tokens, self.vocab_size)
        if not len(ids):
            raise InputError("there are no tokens to score; give a text that is not empty")
        return -self._log_likelihood(ids) / len(ids)

    def perplexity(self, tokens: ArrayLike) -> float:
        """The number of equally likely choices that would be as hard to guess from."""
        return math.exp(self.loss(tokens))

    def bits_per_byte(self, tokens: ArrayLike, byte_count: int) -> float:
        """The loss per byte of the text behind `tokens`, which compares across tokenizers."""
        ids = check_ids(tokens, self.vocab_size)
        bits = self.loss(ids) * len(ids) / math.log(2)
        return bits / check_integer("byte_count", byte_count, 1)
