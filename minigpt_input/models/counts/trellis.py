"""Forward, backward and Viterbi, each over a batch of sequences at once.

Only the loop over time is Python's. A batch is sorted with its longest sequence first, so those
that are still running at any time are its first rows, and nothing needs padding or a mask.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from minigpt_input.arrays.ragged import Array, Ragged, grouped

BATCH_FLOATS = 1 << 21  # in one array over a whole batch: 16 MB
# Divisors are raised to this, so that 0 / 0 gives 0. Sums of the quotients still fit in a float.
SMALLEST_DIVISOR = 1e-290


class StateTables(NamedTuple):
    """A hidden Markov model's probabilities, or the counts that they are estimated from."""

    start: Array  # (states,) of the first state
    transitions: Array  # (states, states) from the row's state to the column's
    emissions: Array  # (states, vocabulary) of each token in each state


class Column(NamedTuple):
    """What the forward pass knows at one time, for each sequence that is still running."""

    predicted: Array  # (running, states) P(state | the tokens before)
    belief: Array  # (running, states) P(state | those and this token): the scaled alpha
    probability: Array  # (running,) P(this token | the tokens before): the scale


Batch = list[Array]  # for each time, where the running sequences' tokens are in `Ragged.values`


def batches(sequences: Ragged, floats_per_token: int) -> Iterator[Batch]:
    """Sequences of similar length together. Empty ones are left out.

    >>> (batch,) = batches(Ragged.from_lists([[7], [8, 9, 8], [9, 9]], int), 1)
    >>> [places.tolist() for places in batch]
    [[1, 4, 0], [2, 5], [3]]
    """
    lengths = sequences.lengths
    longest_first = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    for rows in grouped(longest_first.tolist(), lengths.item, BATCH_FLOATS // floats_per_token):
        times, starts = np.arange(lengths[rows[0]]), sequences.offsets[rows]
        running = np.searchsorted(-lengths[rows], -times)  # how many are longer than each time
        yield [starts[:count] + time for time, count in enumerate(running.tolist())]


def forward(model: StateTables, ids: Array, batch: Batch) -> Iterator[Column]:
    """Predict the state, weigh each by how well it explains the token, and scale to a sum of 1.

    Unscaled, the numbers would round to 0 within a few hundred tokens.
    """
    predicted = model.start[None]
    for places in batch:
        predicted = predicted[: len(places)]
        belief = predicted * model.emissions.T.take(ids[places], axis=0)
        probability = belief.sum(axis=1)
        belief /= np.maximum(probability, SMALLEST_DIVISOR)[:, None]
        yield Column(predicted, belief, probability)
        predicted = belief @ model.transitions


def backward(model: StateTables, columns: list[Column]) -> tuple[list[Array], Array]:
    """P(state | the whole sequence) at each time, and how often each transition is expected."""
    posteriors = [columns[-1].belief]
    transition_counts = np.zeros_like(model.transitions)
    for time in reversed(range(len(columns) - 1)):
        # How many times likelier each next state became, once all the rest had been read.
        gain = posteriors[-1] / np.maximum(columns[time + 1].predicted, SMALLEST_DIVISOR)
        posterior = columns[time].belief.copy()  # as it is, for the sequences that end here
        going_on = posterior[: len(gain)]
        transition_counts += going_on.T @ gain
        going_on *= gain @ model.transitions.T  # the scaled beta
        posteriors.append(posterior)
    return posteriors[::-1], transition_counts * model.transitions


def viterbi(logs: StateTables, ids: Array, batch: Batch) -> Iterator[tuple[Array, Array, Array]]:
    """The likeliest paths, from the last time to the first: places, states, and log P so far.

    This is `forward` with a maximum for its sum, and with logarithms in place of scaling.
    """
    scores: list[Array] = []  # (running, states) log P of the best path that ends in each state
    for places in batch:
        arriving = logs.start
        if scores:
            arriving = (scores[-1][: len(places), :, None] + logs.transitions).max(axis=1)
        scores.append(arriving + logs.emissions.T[ids[places]])
    states = np.empty(0, np.intp)
    for places, score in zip(reversed(batch), reversed(scores), strict=True):
        going_on, ending = score[: len(states)], score[len(states) :]
        going_on += logs.transitions.T[states]  # the step to the state chosen next
        # Repeated tokens often make paths tie. Like hmmlearn, go back to the highest such state.
        highest_best = len(logs.start) - 1 - going_on[:, ::-1].argmax(axis=1)
        states = np.concatenate([highest_best, ending.argmax(axis=1)])
        yield places, states, score.max(axis=1)
