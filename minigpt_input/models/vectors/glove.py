"""GloVe: vectors whose dot products fit the logarithms of co-occurrence counts."""

import math
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from minigpt_input.arrays.ragged import Array, run_starts
from minigpt_input.checks import check_number
from minigpt_input.errors import InputError, Option
from minigpt_input.models.vectors.cooccurrence import Cooccurrences, count_cooccurrences
from minigpt_input.models.vectors.sentences import Sentences
from minigpt_input.models.vectors.vector_model import VectorModel
from minigpt_input.nn import AdaGrad, Embedding, RowSparse
from minigpt_input.nn.arrays import random_weights
from minigpt_input.progress import progress_bar

WEIGHT_POWER = 0.75
TILE_PAIRS = 8192  # about how many pairs make one step
MIN_GROUPS = 4  # so that even a tiny matrix takes several steps an epoch


class GloVe(VectorModel):
    """Weighted least squares on the pairs of words that occur within `window` of each other.

    A pair's weight grows with its count until that reaches `max_count`. `learning_rate` is
    AdaGrad's. A word's final vector is the sum of its two: as a word and as a context.

    >>> texts = ["ice is cold", "snow is cold", "fire burns hot", "coal burns hot"] * 20
    >>> vectors = GloVe(dim=8, epochs=50).fit(text.split() for text in texts)
    >>> vectors.similarity("ice", "snow") > vectors.similarity("ice", "coal")
    True
    """

    def __init__(
        self,
        dim: int = 100,
        window: int = 10,
        min_count: int = 5,
        epochs: int = 15,
        seed: int = 0,
        *,
        max_count: float = 10.0,
        learning_rate: float = 0.1,
    ) -> None:
        super().__init__(dim, window, min_count, epochs, seed, learning_rate)
        self.max_count = check_number("max_count", max_count)
        if not self.max_count:
            raise InputError(Option("max_count"), " must be above 0")

    def _train(
        self, text: Sentences, generator: np.random.Generator, progress: bool | None
    ) -> Array:
        tiles = cut_into_tiles(count_cooccurrences(text, self.window, progress))
        n_pairs = sum(map(len, tiles))
        tables = {}
        for side in ("word", "context"):
            shape = len(text.words), self.dim
            tables[side] = Embedding(random_weights(generator, shape, np.float32, 0.3 / self.dim))
            tables[f"{side}_bias"] = Embedding(np.zeros((len(text.words), 1), np.float32))
        parameters = {name: table.weight for name, table in tables.items()}
        optimizer = AdaGrad(parameters, self.learning_rate, initial_accumulator=1.0)

        with progress_bar("glove", self.epochs * n_pairs, "pair", progress) as advance:
            for _ in range(self.epochs):
                total_loss, done = 0.0, 0
                for tile in (tiles[index] for index in generator.permutation(len(tiles))):
                    loss, gradients = weighted_squares(tables, tile, self.max_count)
                    optimizer.step(gradients)
                    total_loss, done = total_loss + loss, done + len(tile)
                    advance(len(tile), f"loss {total_loss / done:.4f}")
                self._end_epoch(total_loss / n_pairs)
        return parameters["word"] + parameters["context"]


def weighted_squares(
    tables: Mapping[str, Embedding], pairs: Cooccurrences, max_count: float
) -> tuple[float, dict[str, RowSparse]]:
    """The sum of `weight * (word . context + both biases - log count)² / 2`, and its gradients."""
    words = tables["word"](pairs.words)  # (pairs, dim)
    contexts = tables["context"](pairs.contexts)  # (pairs, dim)
    biases = tables["word_bias"](pairs.words) + tables["context_bias"](pairs.contexts)
    errors = np.vecdot(words, contexts) + biases[:, 0] - np.log(pairs.counts)  # (pairs,)
    weights = np.minimum(pairs.counts / max_count, 1) ** WEIGHT_POWER

    d_errors = (weights * errors)[:, None]
    return float((weights * errors**2).sum() / 2), {
        "word": tables["word"].backward(pairs.words, d_errors * contexts),
        "context": tables["context"].backward(pairs.contexts, d_errors * words),
        "word_bias": tables["word_bias"].backward(pairs.words, d_errors),
        "context_bias": tables["context_bias"].backward(pairs.contexts, d_errors),
    }


def cut_into_tiles(pairs: Cooccurrences) -> list[Cooccurrences]:
    """Deal the words into groups, and make a batch of the pairs between each two groups.

    A tile touches far fewer rows than as many random pairs would, and AdaGrad's cost is per row.
    IDs go by frequency, so dealing them out in turn gives tiles of similar size.
    """
    n_groups = max(math.isqrt(len(pairs) // TILE_PAIRS), MIN_GROUPS)
    tile_numbers = pairs.words % n_groups * n_groups + pairs.contexts % n_groups
    order = tile_numbers.astype(np.min_scalar_type(n_groups**2)).argsort(kind="stable")
    bounds = [*run_starts(tile_numbers[order]).tolist(), len(pairs)]
    return [pairs[order[start:stop]] for start, stop in pairwise(bounds)]
