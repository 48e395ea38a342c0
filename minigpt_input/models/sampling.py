"""Drawing text from a language model, one token after another."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from minigpt_input.checks import check_ids, check_integer, check_number
from minigpt_input.errors import InputError
from minigpt_input.nn.arrays import Floats

# Takes the IDs that it has not read yet, and gives the logits (vocab,) of the token after them.
Reader = Callable[[list[int]], Floats]


def sample(
    read: Reader,
    vocab_size: int,
    prompt: ArrayLike,
    max_new_tokens: int,
    *,
    temperature: float = 1.0,
    top_k: int | None = None,
    stop_token: int | None = None,
    banned_tokens: ArrayLike = (),
    seed: int = 0,
) -> Iterator[int]:
    """The IDs that follow `prompt`. The arguments are checked now, and the IDs drawn on demand.

    >>> def counting(ids):
    ...     return np.eye(10)[ids[-1] + 1]
    >>> list(sample(counting, 10, [2], max_new_tokens=9, temperature=0, stop_token=6))
    [3, 4, 5]
    """
    prompt_ids = check_ids(prompt, vocab_size).tolist()
    if not prompt_ids:
        raise InputError("a prompt needs at least one ID")
    banned = check_ids(banned_tokens, vocab_size)
    if len(np.unique(banned)) == vocab_size:
        raise InputError("every token is banned; leave at least one to draw")
    max_new_tokens = check_integer("max_new_tokens", max_new_tokens, 0)
    temperature = check_number("temperature", temperature)
    if top_k is not None:
        top_k = check_integer("top_k", top_k, 1)
    if stop_token is not None:
        stop_token = check_integer("stop_token", stop_token, 0)  # its text would never match
    generator = np.random.default_rng(check_integer("seed", seed, 0))

    def continuation(unread: list[int]) -> Iterator[int]:
        for _ in range(max_new_tokens):
            logits = read(unread)
            logits[banned] = -np.inf
            token = choose_token(logits, temperature, top_k, generator)
            if token == stop_token:
                return
            yield token
            unread = [token]

    return continuation(prompt_ids)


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
