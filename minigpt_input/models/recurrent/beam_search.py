"""Looking for the likeliest output by keeping a few of the best beginnings at each step."""

from collections.abc import Callable

import numpy as np

from minigpt_input.arrays.ragged import Indices
from minigpt_input.errors import InputError
from minigpt_input.nn.arrays import Floats

# Takes each beam's newest token and the beam that it extends, both (sources, beams), and gives
# the logits (sources, beams, vocab) of the token after it.
Extend = Callable[[Indices, Indices], Floats]


def beam_search(
    extend: Extend, n_sources: int, beam_size: int, max_new_tokens: int, bos_id: int, eos_id: int
) -> list[list[int]]:
    """For each source, the best output found, with its EOS if it got there. One beam is greedy.

    Here token 1 is the likelier start, but 2 is then certain to end, which makes it better:

    >>> table = np.array([[1, 0, 0, 0], [0.5, 0.25, 0.25, 0], [1, 0, 0, 0], [0, 0.6, 0.4, 0]])
    >>> def extend(tokens, parents):
    ...     return np.log(table[tokens] + 1e-9)
    >>> [beam_search(extend, 1, size, 5, bos_id=3, eos_id=0) for size in (1, 2)]
    [[[1, 0]], [[2, 0]]]
    """
    sources = np.arange(n_sources)[:, None]
    tokens = np.full((n_sources, beam_size), bos_id)
    parents = np.zeros_like(tokens)
    outputs = np.empty((n_sources, beam_size, 0), np.intp)
    scores = np.full(tokens.shape, -np.inf)  # the log probability of each beam, best first
    scores[:, 0] = 0  # all beams are alike at first, so only one counts
    for _ in range(max_new_tokens):
        steps = _log_softmax(extend(tokens, parents))  # (sources, beams, vocab)
        ended = tokens == eos_id  # these can only repeat EOS, at no cost
        steps[ended] = -np.inf
        steps[ended, eos_id] = 0
        candidates = (scores[..., None] + steps).reshape(n_sources, -1)
        best = np.argpartition(-candidates, beam_size - 1)[:, :beam_size]
        best = best[sources, np.argsort(-candidates[sources, best])]
        scores = candidates[sources, best]
        parents, tokens = np.divmod(best, steps.shape[-1])
        outputs = np.concatenate([outputs[sources, parents], tokens[..., None]], axis=-1)
        if (tokens[:, 0] == eos_id).all():  # scores only fall, so no other beam can overtake
            break
    return [
        ids[: ids.index(eos_id) + 1] if eos_id in ids else ids for ids in outputs[:, 0].tolist()
    ]


def _log_softmax(logits: Floats) -> Floats:
    if not np.isfinite(logits).all():
        raise InputError("the model's scores are not finite; its weights are damaged or diverged")
    gaps: Floats = logits - logits.max(axis=-1, keepdims=True)
    gaps -= np.log(np.exp(gaps).sum(axis=-1, keepdims=True))
    return gaps
