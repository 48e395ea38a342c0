"""Choosing the next token."""

import numpy as np

from minigpt_input.errors import InputError
from minigpt_input.nn.arrays import Floats


def choose_token(
    logits: Floats, temperature: float, top_k: int | None, generator: np.random.Generator
) -> int:
    """Draw from softmax(logits / temperature) over the `top_k` best. Temperature 0 is greedy.

    >>> choose_token(np.array([1.0, 3.0, 2.0]), 1.0, 1, np.random.default_rng(0))
    1
    """
    if not np.isfinite(logits.max()):
        raise InputError("the model's scores are not finite; its weights are damaged or diverged")
    if temperature == 0:
        return int(logits.argmax())
    candidates = np.arange(len(logits))
    if top_k is not None and top_k < len(logits):
        candidates = np.sort(np.argpartition(logits, -top_k)[-top_k:])
    gaps = logits[candidates].astype(np.float64) - logits.max()
    with np.errstate(over="ignore"):  # a tiny temperature gives -inf, and rightly a weight of 0
        cumulative = np.exp(gaps / temperature).cumsum()
    return int(candidates[cumulative.searchsorted(generator.random() * cumulative[-1], "right")])
