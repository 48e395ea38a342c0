"""An n-gram language model: the baseline that a neural model has to beat."""

import math
from collections.abc import Iterator
from numbers import Real
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from minigpt_input.arrays.ragged import Array
from minigpt_input.checks import check_ids, check_integer
from minigpt_input.errors import InputError, Option
from minigpt_input.files import StrPath, note_input
from minigpt_input.models.counts import smoothing as ngram_smoothing
from minigpt_input.models.counts.scoring import TextScorer
from minigpt_input.models.counts.smoothing import Estimates
from minigpt_input.models.ngram_counts import (
    MAX_ORDER,
    MAX_VOCAB_SIZE,
    MISSING,
    NGramCounts,
    blocks,
    ngram_budget,
)
from minigpt_input.nn.weight_files import fingerprint_of, open_weights, save_weights

if TYPE_CHECKING:
    from minigpt_input.tokenizers.base import Tokenizer

SMOOTHINGS = ("kneser_ney", "good_turing", "add_k")
SMALLEST_K, LARGEST_K = 1e-100, 1e100  # past these, probabilities leave the range of floats


class NGramModel(TextScorer):
    """Predicts each token from the `order - 1` before it, or from fewer at the start of a text.

    `k` is what "add_k" smoothing adds to each count.

    >>> model = NGramModel(vocab_size=3, order=2, smoothing="add_k").fit([0, 1, 0, 1, 0, 2])
    >>> model.distribution([0]).round(2)
    array([0.17, 0.5 , 0.33])
    >>> round(model.perplexity([0, 1, 0]), 2)
    1.96
    """

    def __init__(
        self, vocab_size: int, order: int = 3, *, smoothing: str = "kneser_ney", k: float = 1.0
    ) -> None:
        self.vocab_size = check_integer("vocab_size", vocab_size, 1, MAX_VOCAB_SIZE)
        self.order = check_integer("order", order, 1, MAX_ORDER)
        if smoothing not in SMOOTHINGS:
            raise InputError(
                Option("smoothing"), f" must be one of {', '.join(SMOOTHINGS)}, not {smoothing!r}"
            )
        if not (isinstance(k, Real) and SMALLEST_K <= k <= LARGEST_K):
            raise InputError(
                Option("k"), f" must be a number from {SMALLEST_K} to {LARGEST_K}, not {k!r}"
            )
        self.smoothing: str = smoothing
        self.k: float = float(k)
        self.fingerprint: str | None = None  # of the tokenizer, if a loaded file recorded one
        self._counts: NGramCounts | None = None
        self._estimates: list[Estimates] = []

    def fit(self, tokens: ArrayLike) -> Self:
        """Count one sequence of IDs, in place of anything counted before."""
        self.fingerprint = None
        return self._smooth(NGramCounts(tokens, self.vocab_size, self.order))

    def _smooth(self, counts: NGramCounts) -> Self:
        if self.smoothing == "add_k":
            estimates = ngram_smoothing.add_k(counts, self.k)
        elif self.smoothing == "good_turing":
            estimates = ngram_smoothing.good_turing(counts)
        else:
            estimates = ngram_smoothing.kneser_ney(counts)
        with ngram_budget().explaining_failure():
            self._counts, self._estimates = counts, list(estimates)
        return self

    def save(self, path: StrPath, *, tokenizer: "Tokenizer | None" = None) -> None:
        """Write the counts and settings as safetensors, with the fingerprint of any `tokenizer`."""
        settings = {name: getattr(self, name) for name in ("vocab_size", "order", "smoothing", "k")}
        fingerprint = self.fingerprint if tokenizer is None else fingerprint_of(tokenizer)
        save_weights(
            path, self.counts.arrays(), {"ngram": settings, "tokenizer_fingerprint": fingerprint}
        )

    @classmethod
    def load(cls, path: StrPath, *, tokenizer: "Tokenizer | None" = None) -> Self:
        """Read what `save` wrote. A `tokenizer` other than the one that it was given is refused."""
        note_input(path)
        with open_weights(path, tokenizer) as file:
            model = cls(**file.section("ngram"))
            model.fingerprint = file.fingerprint
            counts = NGramCounts.from_arrays(file.read_integers, model.vocab_size, model.order)
        return model._smooth(counts)

    @property
    def counts(self) -> NGramCounts:
        if self._counts is None:
            raise InputError("the model has counted nothing yet; call fit(tokens) first")
        return self._counts

    def probabilities(self, tokens: ArrayLike) -> Array:
        """The probability of each token, given those before it."""
        ids = check_ids(tokens, self.vocab_size)
        result = np.empty(len(ids))
        for block, probabilities in self._probabilities_by_block(ids):
            result[block] = probabilities
        return result

    def _probabilities_by_block(self, ids: Array) -> Iterator[tuple[slice, Array]]:
        for block in blocks(len(ids)):
            context_size = min(block.start, self.order - 1)  # the tokens before it that matter
            with_context = ids[block.start - context_size : block.stop]
            yield block, self._probabilities(with_context)[context_size:]

    def _probabilities(self, ids: Array) -> Array:
        result = np.full(len(ids), 1 / self.vocab_size)
        for context_size, (contexts, rows) in enumerate(self.counts.walk(ids)):
            estimates = self._estimates[context_size]
            unseen = self._back_off(result[context_size:], estimates.backoff[contexts])
            result[context_size:] = np.where(rows == MISSING, unseen, estimates.seen[rows])
        return result

    def distribution(self, context: ArrayLike = ()) -> Array:
        """The probability of every token ID after `context`; shape (vocab_size,)."""
        ids = check_ids(context, self.vocab_size)
        history = ids[max(len(ids) - self.order + 1, 0) :]
        # Row of the last 0, 1, 2... tokens of the history.
        contexts = [0, *(rows[-1] for _, rows in self.counts.walk(history) if len(rows))]
        result = np.full(self.vocab_size, 1 / self.vocab_size)
        for row, level, estimates in zip(
            contexts, self.counts.levels, self._estimates, strict=False
        ):
            result = self._back_off(result, estimates.backoff[row])
            first_key = row * self.vocab_size
            followers = slice(*level.keys.searchsorted([first_key, first_key + self.vocab_size]))
            result[level.keys[followers] - first_key] = estimates.seen[followers]
        return result

    def _back_off(self, shorter: Array, weight: Array) -> Array:
        """The probability of tokens that never followed the context."""
        if self.smoothing == "add_k":
            shorter = np.full_like(shorter, 1 / self.vocab_size)
        scaled: Array = weight * shorter
        return scaled

    def _log_likelihood(self, ids: Array) -> float:
        by_block = self._probabilities_by_block(ids)
        return math.fsum(np.log(probabilities).sum() for _, probabilities in by_block)

    def sample(
        self, count: int, prompt: ArrayLike = (), *, seed: int = 0, seen_only: bool = True
    ) -> list[int]:
        """Draw `count` tokens that continue `prompt`.

        Only tokens of the training text are drawn, unless `seen_only` is false. Smoothing gives
        the others a chance too, but among them are the IDs in a vocabulary's gaps.
        """
        choices = self.counts.levels[0].keys if seen_only else np.arange(self.vocab_size)
        generator = np.random.default_rng(check_integer("seed", seed, 0))
        tokens: list[int] = check_ids(prompt, self.vocab_size).tolist()
        prompt_size = len(tokens)
        for _ in range(check_integer("count", count, 0)):
            cumulative = self.distribution(tokens[-self.order :])[choices].cumsum()
            drawn = cumulative.searchsorted(generator.random() * cumulative[-1])
            tokens.append(int(choices[drawn]))
        return tokens[prompt_size:]
