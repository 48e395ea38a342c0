"""The score that a neural model has to beat."""

import numpy as np

from minigpt_input.data import DataLoader, Tokens
from minigpt_input.models.counts.ngrams import NGramModel

BASELINE_TOKENS = 10_000_000  # the n-gram model counts at most this many, to bound its memory


def baseline_loss(train: Tokens, validation: DataLoader, vocab_size: int, order: int) -> float:
    """A Kneser-Ney n-gram model's loss on just the targets of `validation`.

    Its windows must lie end to end, as they do by default.
    """
    windows = validation.windows
    scored = windows.tokens[: len(windows) * windows.context_size + 1]
    ngrams = NGramModel(vocab_size, order).fit(train[:BASELINE_TOKENS])
    return float(-np.log(ngrams.probabilities(scored)[1:]).mean())
