"""A hidden Markov model: a chain of unseen states, each of which emits one token."""

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from minigpt_input.arrays.ragged import Array, Ragged
from minigpt_input.checks import check_ids, check_integer, check_number, map_batch
from minigpt_input.errors import InputError, Option, WrongTypeError
from minigpt_input.files import StrPath, note_input
from minigpt_input.memory import MemoryBudget
from minigpt_input.models.counts import trellis
from minigpt_input.models.counts.scoring import TextScorer
from minigpt_input.models.counts.state_counts import estimate, expected_counts
from minigpt_input.models.counts.trellis import StateTables, batches
from minigpt_input.nn.weight_files import fingerprint_of, open_weights, save_weights
from minigpt_input.progress import progress_bar

if TYPE_CHECKING:
    from minigpt_input.tokenizers.base import Tokenizer

MAX_STATES = 4096
N_STATES, STEPS, CONTEXT_SIZE, DISCOUNT = 32, 30, 256, 0.75
_SUM_TOLERANCE = 1e-5  # admits probabilities that were worked out in float32
_BYTES_PER_CELL = 6 * 8  # training holds about six float64 copies of each table

Sequences = Iterable[ArrayLike]


class HiddenMarkovModel(TextScorer):
    """All that it remembers of a text is how likely each state now is. It starts out random.

    A fair coin (state 0) and one that mostly shows 1 (state 1), which are seldom swapped:

    >>> coins = HiddenMarkovModel.from_probabilities(
    ...     [0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], [[0.5, 0.5], [0.1, 0.9]]
    ... )
    >>> coins.viterbi([[0, 1, 0, 0, 1, 1, 1, 1, 1, 1]])
    [[0, 0, 0, 0, 1, 1, 1, 1, 1, 1]]
    >>> coins.distribution([1, 1, 1]).round(2)
    array([0.2, 0.8])
    """

    def __init__(self, vocab_size: int, n_states: int = N_STATES, *, seed: int = 0) -> None:
        self.vocab_size = check_integer("vocab_size", vocab_size, 1)
        self.n_states = check_integer("n_states", n_states, 1, MAX_STATES)
        check_room(self.n_states, self.vocab_size)
        random = np.random.default_rng(check_integer("seed", seed, 0))
        # States that start alike stay alike for many steps, so their emissions differ widely.
        emissions = random.lognormal(sigma=3, size=(vocab_size, n_states)).T
        self.tables = estimate(
            StateTables(np.ones(n_states), np.ones((n_states, n_states)), emissions)
        )
        self.token_counts: Array = np.zeros(vocab_size, np.int64)  # of all that `fit` was given
        self.history: list[float] = []  # the log-likelihood before each step of the last `fit`
        self.fingerprint: str | None = None  # of the tokenizer, if a loaded file recorded one

    @classmethod
    def from_probabilities(
        cls, start: ArrayLike, transitions: ArrayLike, emissions: ArrayLike
    ) -> Self:
        """The shapes are (states,), (states, states) and (states, vocabulary). Rows sum to 1."""
        tables = StateTables(
            *map(_check_rows, StateTables._fields, (start, transitions, emissions), strict=True)
        )
        n_states, vocab_size = len(tables.start), tables.emissions.shape[-1]
        shapes = [table.shape for table in tables]
        if shapes != [(n_states,), (n_states, n_states), (n_states, vocab_size)]:
            raise InputError(
                "start, transitions and emissions must have the shapes (states,), (states, states) "
                f"and (states, vocabulary), not {', '.join(map(str, shapes))}"
            )
        model = cls(vocab_size, n_states)
        model.tables = tables
        return model

    def fit(
        self,
        sequences: Sequences,
        steps: int = STEPS,
        *,
        context_size: int | None = None,
        discount: float = DISCOUNT,
        progress: bool | None = None,
    ) -> Self:
        """Baum-Welch: count the events that the model expects, and estimate it anew from those.

        `context_size` cuts long sequences into shorter ones, which can then run side by side.
        The last estimate is smoothed by `discount`, so that no new text is impossible.
        """
        steps, discount = check_integer("steps", steps, 1), check_number("discount", discount)
        rows = self._rows(sequences)
        if not len(rows.values):
            raise InputError("there are no tokens to learn from; give a text that is not empty")
        windows = rows if context_size is None else _cut(rows, context_size)
        self._check_room_for(windows)
        self.history = []
        with progress_bar("Baum-Welch", steps, "step", progress) as advance:
            for step in range(1, steps + 1):
                counts, probabilities = expected_counts(self.tables, windows)
                _check_possible(rows, probabilities == 0)
                self.history.append(float(np.log(probabilities).sum()))
                self.tables = estimate(counts, discount if step == steps else 0)
                advance(1, f"loss {-self.history[-1] / len(probabilities):.3f}")
        self.token_counts += np.bincount(rows.values, minlength=self.vocab_size)
        return self

    def log_likelihoods(self, sequences: Sequences) -> Array:
        """The natural logarithm of each sequence's probability, over all paths of states."""
        rows = self._rows(sequences)
        logs = _log(self._probabilities(rows))
        return np.bincount(np.repeat(np.arange(len(rows)), rows.lengths), logs, len(rows))

    def posteriors(self, sequences: Sequences) -> list[Array]:
        """For each sequence, P(state | all of it) at each token; shape (length, n_states)."""
        rows = self._rows(sequences)
        self._check_room_for(rows)
        result = np.empty((len(rows.values), self.n_states))
        for batch in batches(rows, self.n_states):
            columns = list(trellis.forward(self.tables, rows.values, batch))
            posteriors, _ = trellis.backward(self.tables, columns)
            result[np.concatenate(batch)] = np.concatenate(posteriors)
        _check_possible(rows, result.sum(axis=1) == 0)
        return np.split(result, rows.offsets[1:])[:-1]

    def viterbi(self, sequences: Sequences) -> list[list[int]]:
        """The likeliest path of states through each sequence."""
        rows = self._rows(sequences)
        self._check_room_for(rows)
        logs = StateTables(*map(_log, self.tables))
        paths, scores = np.empty_like(rows.values), np.empty(len(rows.values))
        for batch in batches(rows, self.n_states**2):
            for places, states, score in trellis.viterbi(logs, rows.values, batch):
                paths[places], scores[places] = states, score
        _check_possible(rows, np.isneginf(scores))
        return Ragged(paths, rows.offsets).tolist()

    def probabilities(self, tokens: ArrayLike) -> Array:
        """The probability of each token of one sequence, given those before it."""
        return self._probabilities(self._rows([check_ids(tokens)]))

    def _probabilities(self, rows: Ragged) -> Array:
        result = np.empty(len(rows.values))
        for batch in batches(rows, self.n_states):
            columns = trellis.forward(self.tables, rows.values, batch)
            for places, column in zip(batch, columns, strict=True):
                result[places] = column.probability
        return result

    def _log_likelihood(self, ids: Array) -> float:
        return float(self.log_likelihoods([ids])[0])

    def distribution(self, context: ArrayLike = ()) -> Array:
        """The probability of every token ID after `context`; shape (vocab_size,)."""
        result: Array = self._next_state(context) @ self.tables.emissions
        return result

    def _next_state(self, context: ArrayLike) -> Array:
        rows, predicted = self._rows([check_ids(context)]), self.tables.start
        for batch in batches(rows, self.n_states):
            (last,) = deque(trellis.forward(self.tables, rows.values, batch), maxlen=1)
            predicted = last.belief[0] @ self.tables.transitions
        if not predicted.any():
            raise InputError("the model gives the text so far no chance, so nothing can follow it")
        return predicted

    def sample(
        self, count: int, prompt: ArrayLike = (), *, seed: int = 0, seen_only: bool = True
    ) -> list[int]:
        """Draw `count` tokens that continue `prompt`: a state, its token, the next state, and on.

        A fitted model draws only tokens of the training text, unless `seen_only` is false.
        """
        random = np.random.default_rng(check_integer("seed", seed, 0))

        def draw(weights: Array) -> int:
            return int(random.choice(len(weights), p=weights / weights.sum()))

        allowed = self.token_counts > 0 if seen_only and self.token_counts.any() else True
        tokens, next_state = [], self._next_state(prompt)
        for _ in range(check_integer("count", count, 0)):
            state = draw(next_state)
            tokens.append(draw(self.tables.emissions[state] * allowed))
            next_state = self.tables.transitions[state]
        return tokens

    def save(self, path: StrPath, *, tokenizer: "Tokenizer | None" = None) -> None:
        """Write the model as safetensors, with the fingerprint of any `tokenizer`."""
        fingerprint = self.fingerprint if tokenizer is None else fingerprint_of(tokenizer)
        arrays = self.tables._asdict() | {"token_counts": self.token_counts}
        save_weights(path, arrays, {"hmm": {}, "tokenizer_fingerprint": fingerprint})

    @classmethod
    def load(cls, path: StrPath, *, tokenizer: "Tokenizer | None" = None) -> Self:
        """Read what `save` wrote. A `tokenizer` other than the one that it was given is refused."""
        note_input(path)
        with open_weights(path, tokenizer) as file:
            file.section("hmm")
            model = cls.from_probabilities(*map(file.read, StateTables._fields))
            model.token_counts += file.read_integers("token_counts", (model.vocab_size,))
            model.fingerprint = file.fingerprint
        return model

    def _rows(self, sequences: Sequences) -> Ragged:
        if isinstance(sequences, str) or not isinstance(sequences, Iterable):
            raise WrongTypeError(f"expected sequences of token IDs, not {type(sequences).__name__}")
        given: list[Any] = list(sequences)
        if given and isinstance(given[0], int | np.integer):
            raise WrongTypeError("expected several sequences of token IDs; for one, pass [ids]")
        if all(isinstance(ids, list) for ids in given):
            with suppress(InputError):  # one check is quicker, but cannot say which list is wrong
                values = check_ids(chain.from_iterable(given), self.vocab_size).astype(np.intp)
                return Ragged.from_lengths(values, np.fromiter(map(len, given), np.intp))
        rows = map_batch(lambda ids: check_ids(ids, self.vocab_size), given)
        values = np.concatenate([np.empty(0, np.intp), *rows], dtype=np.intp)
        return Ragged.from_lengths(values, np.fromiter(map(len, rows), np.intp))

    def _check_room_for(self, rows: Ragged) -> None:
        """A backward pass needs all that the forward pass found in a sequence."""
        longest = int(rows.lengths.max(initial=0))
        MemoryBudget("The model", "cut the sequence into shorter ones").check(
            longest * self.n_states * _BYTES_PER_CELL, f"a sequence has {longest:,} tokens"
        )


def check_room(n_states: int, vocab_size: int) -> None:
    """Refuse tables that would not fit in memory."""
    MemoryBudget("The model", "use fewer states or a smaller vocabulary").check(
        n_states * (n_states + vocab_size) * _BYTES_PER_CELL,
        f"it has {n_states:,} states and {vocab_size:,} tokens",
    )


def _cut(rows: Ragged, context_size: int) -> Ragged:
    """The same tokens in rows of at most `context_size`.

    >>> _cut(Ragged.from_lists([[1, 2, 3], [4, 5]], int), 2).tolist()
    [[1, 2], [3], [4, 5]]
    """
    size = min(check_integer("context_size", context_size, 2), len(rows.values))
    times = np.arange(len(rows.values)) - np.repeat(rows.offsets[:-1], rows.lengths)
    return Ragged(rows.values, np.append(np.flatnonzero(times % size == 0), len(times)))


def _log(probabilities: Array) -> Array:
    with np.errstate(divide="ignore"):  # the logarithm of 0 is -inf, as wanted
        logs: Array = np.log(probabilities)
    return logs


def _check_rows(name: str, values: ArrayLike) -> Array:
    try:
        table = np.array(values, np.float64, order="F", ndmin=1)
    except TypeError, ValueError:
        raise WrongTypeError(Option(name), " must be an array of numbers") from None
    if not ((table >= 0).all() and np.allclose(table.sum(axis=-1), 1, 0, _SUM_TOLERANCE)):
        raise InputError(Option(name), " must hold probabilities that sum to 1 in each row")
    return table


def _check_possible(rows: Ragged, is_impossible: Array) -> None:
    if is_impossible.any():
        raise InputError(
            f"at index {rows.holds(is_impossible).argmax()} of the batch: no path of states can "
            "emit this sequence; use a model with no zeros, such as one fitted with a discount"
        )
