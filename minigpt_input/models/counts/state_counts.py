"""Counting a hidden Markov model's events, and turning counts into probabilities."""

import numpy as np

from minigpt_input.arrays.ragged import Array, Ragged
from minigpt_input.models.counts.trellis import StateTables, backward, batches, forward


def _no_counts(n_states: int, vocab_size: int) -> StateTables:
    # A token's column is always read and written whole, so it lies in one stretch of memory.
    emissions = np.zeros((n_states, vocab_size), order="F")
    return StateTables(np.zeros(n_states), np.zeros((n_states, n_states)), emissions)


def observed_counts(
    sequences: Ragged, states: Array, n_states: int, vocab_size: int
) -> StateTables:
    """The counts when the state of each token is known."""
    counts = _no_counts(n_states, vocab_size)
    is_first = np.isin(np.arange(len(states)), sequences.offsets)
    later = np.flatnonzero(~is_first)
    np.add.at(counts.start, states[is_first], 1.0)
    np.add.at(counts.transitions, (states[later - 1], states[later]), 1.0)
    np.add.at(counts.emissions, (states, sequences.values), 1.0)
    return counts


def expected_counts(model: StateTables, sequences: Ragged) -> tuple[StateTables, Array]:
    """The counts when each state counts as much as it is likely, and each token's probability."""
    n_states, ids = len(model.start), sequences.values
    start, transitions, emissions = counts = _no_counts(*model.emissions.shape)
    cells = emissions.ravel(order="F")  # a view; add.at is many times quicker in one dimension
    probabilities = np.empty(len(ids))
    for batch in batches(sequences, n_states):
        columns = list(forward(model, ids, batch))
        posteriors, transition_counts = backward(model, columns)
        start += posteriors[0].sum(axis=0)
        transitions += transition_counts
        places = np.concatenate(batch)
        token_cells = ids[places, None] * n_states + np.arange(n_states)  # (tokens, states)
        np.add.at(cells, token_cells.ravel(), np.concatenate(posteriors).ravel())
        probabilities[places] = np.concatenate([column.probability for column in columns])
    return counts, probabilities


def estimate(counts: StateTables, discount: float = 0) -> StateTables:
    """Probabilities. With no discount, they are those under which the counts are likeliest."""
    return StateTables(*(_shares(_smoothed(table, discount)) for table in counts))


def _smoothed(counts: Array, discount: float) -> Array:
    """Take up to `discount` from each count, and share it out again within the row.

    As in Kneser-Ney smoothing, a column gets more if it occurs in many rows.

    >>> _smoothed(np.array([[4.0, 0, 0], [1, 1, 0]]), 0.5).round(2)
    array([[3.78, 0.11, 0.11],
           [1.06, 0.72, 0.22]])
    """
    if not discount:
        return counts
    taken = np.minimum(counts, discount)
    weights = _smoothed(taken.sum(axis=0), discount) if counts.ndim > 1 else np.ones(len(counts))
    smoothed: Array = counts - taken
    smoothed += taken.sum(axis=-1, keepdims=True) * _shares(weights)
    return smoothed


def _shares(counts: Array) -> Array:
    """Each row over its sum. A row with no counts becomes even."""
    totals = counts.sum(axis=-1, keepdims=True)
    even = np.full_like(counts, 1 / counts.shape[-1])
    shares: Array = np.divide(counts, totals, out=even, where=totals > 0)
    return shares
