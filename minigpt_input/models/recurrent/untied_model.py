"""A language model with an output layer of its own, which learns faster here than a tied one."""

from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from minigpt_input.errors import InputError
from minigpt_input.models.language_model import LanguageModel
from minigpt_input.nn import InputEmbedding, cross_entropy, linear
from minigpt_input.nn.arrays import Floats, check_indices
from minigpt_input.nn.chains import ChainBackward, Step, chain
from minigpt_input.nn.sparse import Gradients

HEAD: list[Step] = [(linear, "head")]


class UntiedModel(LanguageModel):
    """The embedding, then a subclass's `_hidden` layers, then a linear layer to the logits."""

    usual_learning_rate = 5e-3

    @abstractmethod
    def _hidden(self, x: Floats) -> tuple[Floats, ChainBackward]:
        """Token vectors (batch, time, dim) -> (batch, time, hidden), from no later token."""

    def __call__(self, ids: ArrayLike) -> Floats:
        hidden, _ = self._hidden(self._vectors(ids))
        return self._logits(hidden).reshape(*np.shape(ids), -1)

    def loss_and_gradients(
        self, ids: ArrayLike, targets: ArrayLike, *, dropout_seed: int | None = None
    ) -> tuple[float, Gradients]:
        hidden, hidden_backward = self._hidden(self._vectors(ids, dropout_seed))
        logits, head_backward = chain(hidden, HEAD, self.weights)
        loss, d_logits = cross_entropy(logits.reshape(*np.shape(ids), -1), targets)
        gradients: Gradients = {}
        d_x = hidden_backward(head_backward(d_logits, gradients), gradients)
        return loss, gradients | vectors_backward(self.embedding, ids, d_x, dropout_seed)

    def _vectors(self, ids: ArrayLike, dropout_seed: int | None = None) -> Floats:
        """IDs (..., time) -> (batch, time, dim)."""
        x = token_vectors(self.embedding, ids, dropout_seed)
        return x.reshape(-1, *x.shape[-2:])

    def _logits(self, hidden: Floats) -> Floats:
        return chain(hidden, HEAD, self.weights)[0]

    def grow(self, vocab_size: int) -> None:
        """As in the embedding, a new token starts as the mean of the old ones."""
        super().grow(vocab_size)
        for name in ("head.weight", "head.bias"):
            old = self.weights[name]
            widths = [(0, 0)] * (old.ndim - 1) + [(0, vocab_size - old.shape[-1])]
            self.weights[name] = np.pad(old, widths, mode="mean")


def token_vectors(
    embedding: InputEmbedding, ids: ArrayLike, dropout_seed: int | None = None
) -> Floats:
    """IDs (..., time) -> (..., time, dim). With no positions, `context_size` is no limit."""
    indices = check_indices("token ID", ids, embedding.vocab_size)
    if not (indices.ndim and indices.size):
        raise InputError(f"the model needs a sequence of tokens, not IDs of shape {indices.shape}")
    alone = indices.reshape(-1, 1)  # each as a sequence of its own
    return embedding(alone, dropout_seed=dropout_seed).reshape(*indices.shape, -1)


def vectors_backward(
    embedding: InputEmbedding, ids: ArrayLike, upstream: Floats, dropout_seed: int | None
) -> Gradients:
    """The backward pass of `token_vectors`."""
    alone, d_alone = np.reshape(ids, (-1, 1)), upstream.reshape(-1, 1, embedding.dim)
    return {**embedding.backward(alone, d_alone, dropout_seed=dropout_seed)}
