"""What Word2Vec and GloVe share: their settings, and all of `fit` but the training itself."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.checks import check_integer, check_number
from minigpt_input.corpus import Texts
from minigpt_input.errors import InputError, Option
from minigpt_input.models.vectors.sentences import Sentences, read_sentences
from minigpt_input.models.vectors.vector_files import MAX_DIM
from minigpt_input.models.vectors.word_vectors import WordVectors
from minigpt_input.tokenizers.base import Tokenizer

MAX_WINDOW = 100
MAX_LEARNING_RATE = 10


class VectorModel(ABC):
    """A way to learn a vector for each word from the words around it."""

    def __init__(
        self, dim: int, window: int, min_count: int, epochs: int, seed: int, learning_rate: float
    ) -> None:
        self.dim = check_integer("dim", dim, 1, MAX_DIM)
        self.window = check_integer("window", window, 1, MAX_WINDOW)
        self.min_count = check_integer("min_count", min_count, 1)
        self.epochs = check_integer("epochs", epochs, 1)
        self.seed = check_integer("seed", seed, 0)
        self.learning_rate = check_number("learning_rate", learning_rate, below=MAX_LEARNING_RATE)
        self.losses: list[float] = []  # per pair of words, for each epoch of the last fit

    def fit(
        self,
        sentences: Iterable[Iterable[str]] | Texts,
        *,
        tokenizer: Tokenizer | None = None,
        special: str | None = None,
        progress: bool | None = None,
    ) -> WordVectors:
        """Train on lists of words or, with a `tokenizer`, on the tokens of texts or files.

        special: whether a special token's text is that "token" or ordinary "text", as in `prepare`.
        """
        text = read_sentences(sentences, self.min_count, tokenizer, special)
        self.losses = []
        vectors = self._train(text, np.random.default_rng(self.seed), progress)
        return WordVectors(text.words, vectors)

    @abstractmethod
    def _train(
        self, text: Sentences, generator: np.random.Generator, progress: bool | None
    ) -> Array:
        """The (words, dim) vectors. Calls `_end_epoch` after each epoch."""

    def _end_epoch(self, loss: float) -> None:
        if not math.isfinite(loss):
            raise InputError(
                f"training diverged in epoch {len(self.losses) + 1}; lower ",
                Option("learning_rate"),
            )
        self.losses.append(loss)
