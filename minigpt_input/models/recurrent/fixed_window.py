"""A feed-forward network over the last few tokens, after Bengio and others (2003)."""

import numpy as np
from numpy.typing import DTypeLike

from minigpt_input.checks import check_integer
from minigpt_input.models.neural_model import MAX_LAYERS, MakeWeight
from minigpt_input.models.recurrent.first_weights import first_weights
from minigpt_input.models.recurrent.untied_model import UntiedModel
from minigpt_input.models.sampling import Reader
from minigpt_input.nn import InputEmbedding
from minigpt_input.nn.arrays import Floats
from minigpt_input.nn.chains import ChainBackward, Step, chain, linear_shapes
from minigpt_input.nn.layers import Backward, linear, tanh
from minigpt_input.nn.weight_files import Settings

MAX_WINDOW = 4096


class FixedWindowModel(UntiedModel):
    """Joins the vectors of the last `window` tokens, and puts them through tanh layers.

    Unlike an n-gram model, it can treat similar tokens alike. Like one, it sees no further back.

    >>> model = FixedWindowModel(vocab_size=10, dim=8, context_size=4, window=2)
    >>> np.allclose(model([1, 2, 3])[-1], model([9, 2, 3])[-1])
    True
    """

    kinds = ("mlp",)

    def __init__(
        self,
        vocab_size: int,
        dim: int,
        context_size: int,
        *,
        window: int = 6,
        hidden_size: int = 256,
        n_layers: int = 1,
        dropout: float = 0.0,
        dtype: DTypeLike = np.float32,
        seed: int = 0,
    ) -> None:
        embedding, initial = first_weights(vocab_size, dim, context_size, dropout, dtype, seed)
        self._assemble(embedding, initial, f"seed {seed}", "mlp", window, hidden_size, n_layers)

    def _assemble(
        self,
        embedding: InputEmbedding,
        make_weight: MakeWeight,
        origin: str,
        kind: str,
        window: int,
        hidden_size: int,
        n_layers: int,
    ) -> None:
        self.embedding, self.origin, self.kind = embedding, origin, kind
        self.window = check_integer("window", window, 1, MAX_WINDOW)
        self.hidden_size = check_integer("hidden_size", hidden_size, 1)
        self.n_layers = check_integer("n_layers", n_layers, 1, MAX_LAYERS)
        shapes: dict[str, tuple[int, ...]] = {}
        for layer in range(n_layers):
            input_size = hidden_size if layer else window * embedding.dim
            shapes |= linear_shapes(f"layers.{layer}", input_size, hidden_size)
        shapes |= linear_shapes("head", hidden_size, embedding.vocab_size)
        self.weights = {name: make_weight(name, shape) for name, shape in shapes.items()}

    def architecture(self) -> Settings:
        return {name: getattr(self, name) for name in ("kind", "window", "hidden_size", "n_layers")}

    def _hidden(self, x: Floats) -> tuple[Floats, ChainBackward]:
        steps: list[Step] = [(lambda x: join_window(x, self.window), None)]
        for layer in range(self.n_layers):
            steps += [(linear, f"layers.{layer}"), (tanh, None)]
        return chain(x, steps, self.weights)

    def reader(self) -> Reader:
        """The state is the last `window` IDs."""
        recent: list[int] = []

        def read(unread: list[int]) -> Floats:
            recent[:] = (recent + unread)[-self.window :]
            return self._logits(self._hidden(self._vectors(recent))[0][0, -1])

        return read


def join_window(x: Floats, window: int) -> tuple[Floats, Backward]:
    """(batch, time, dim) -> (batch, time, window * dim): each vector, then those before it.

    >>> join_window(np.array([[[1.0], [2.0], [3.0]]]), window=2)[0]
    array([[[1., 0.],
            [2., 1.],
            [3., 2.]]])
    """
    batch_size, n_steps, dim = x.shape
    distances = range(min(window, n_steps))
    joined = np.zeros((batch_size, n_steps, window, dim), x.dtype)  # zero before the text starts
    for distance in distances:
        joined[:, distance:, distance] = x[:, : n_steps - distance]

    def backward(upstream: Floats) -> tuple[Floats, ...]:
        d_joined, d_x = upstream.reshape(joined.shape), np.zeros_like(x)
        for distance in distances:
            d_x[:, : n_steps - distance] += d_joined[:, distance:, distance]
        return (d_x,)

    return joined.reshape(batch_size, n_steps, -1), backward
