"""A language model of stacked recurrent layers: a plain RNN, an LSTM or a GRU."""

import numpy as np
from numpy.typing import DTypeLike

from minigpt_input.checks import check_choice, check_integer
from minigpt_input.models.neural_model import MAX_LAYERS, MakeWeight
from minigpt_input.models.recurrent.first_weights import first_weights
from minigpt_input.models.recurrent.untied_model import UntiedModel
from minigpt_input.models.sampling import Reader
from minigpt_input.nn import InputEmbedding
from minigpt_input.nn.arrays import Floats
from minigpt_input.nn.cells import CELLS, State
from minigpt_input.nn.chains import ChainBackward, linear_shapes
from minigpt_input.nn.recurrence import recurrent_layer, recurrent_shapes
from minigpt_input.nn.sparse import Gradients
from minigpt_input.nn.weight_files import Settings


class RecurrentModel(UntiedModel):
    """Reads a token at a time into a state. `cell` is "rnn", "lstm" or "gru".

    Each row of a batch starts from a state of zeros, and may be longer than `context_size`.

    >>> model = RecurrentModel(vocab_size=10, dim=8, context_size=4, cell="gru", hidden_size=16)
    >>> model([[1, 2, 3, 4, 5]]).shape
    (1, 5, 10)
    """

    kinds = tuple(CELLS)

    def __init__(
        self,
        vocab_size: int,
        dim: int,
        context_size: int,
        *,
        cell: str = "lstm",
        hidden_size: int = 256,
        n_layers: int = 1,
        dropout: float = 0.0,
        dtype: DTypeLike = np.float32,
        seed: int = 0,
    ) -> None:
        embedding, initial = first_weights(vocab_size, dim, context_size, dropout, dtype, seed)
        self._assemble(embedding, initial, f"seed {seed}", cell, hidden_size, n_layers)

    def _assemble(
        self,
        embedding: InputEmbedding,
        make_weight: MakeWeight,
        origin: str,
        kind: str,
        hidden_size: int,
        n_layers: int,
    ) -> None:
        self.embedding, self.origin = embedding, origin
        self.kind = check_choice("cell", kind, CELLS)
        self.hidden_size = check_integer("hidden_size", hidden_size, 1)
        self.n_layers = check_integer("n_layers", n_layers, 1, MAX_LAYERS)
        shapes: dict[str, tuple[int, ...]] = {}
        for layer in range(n_layers):
            input_size = hidden_size if layer else embedding.dim
            shapes |= recurrent_shapes(f"layers.{layer}", CELLS[kind], input_size, hidden_size)
        shapes |= linear_shapes("head", hidden_size, embedding.vocab_size)
        self.weights = {name: make_weight(name, shape) for name, shape in shapes.items()}

    def architecture(self) -> Settings:
        return {name: getattr(self, name) for name in ("kind", "hidden_size", "n_layers")}

    def _hidden(
        self, x: Floats, states: dict[int, State] | None = None
    ) -> tuple[Floats, ChainBackward]:
        """Each layer starts from its entry in `states`, if any, and leaves its last there."""
        states = {} if states is None else states
        x = np.ascontiguousarray(x.swapaxes(0, 1))  # (time, batch, dim)
        trail = []
        for layer in range(self.n_layers):
            x, states[layer], layer_backward = recurrent_layer(
                x, states.get(layer), CELLS[self.kind], self.weights, f"layers.{layer}"
            )
            trail.append(layer_backward)

        def backward(upstream: Floats, gradients: Gradients) -> Floats:
            d_x = upstream.swapaxes(0, 1)
            while trail:
                d_x, _ = trail.pop()(d_x, gradients)
            return d_x.swapaxes(0, 1)

        return np.ascontiguousarray(x.swapaxes(0, 1)), backward

    def reader(self) -> Reader:
        """The state goes on for as long as the text does, so each new token costs the same."""
        states: dict[int, State] = {}

        def read(unread: list[int]) -> Floats:
            size = self.context_size  # a long prompt is read bit by bit, to bound the memory
            for start in range(0, len(unread), size):
                hidden, _ = self._hidden(self._vectors(unread[start : start + size]), states)
            return self._logits(hidden[0, -1])

        return read
