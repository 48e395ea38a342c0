"""The weights that the models of this folder start from."""

import numpy as np
from numpy.typing import DTypeLike

from minigpt_input.models.neural_model import MakeWeight
from minigpt_input.nn import InputEmbedding
from minigpt_input.nn.arrays import Floats, check_size, random_weights

# No layer norm enlarges the vectors here, as it does in a GPT, so they start larger than GPT-2's.
TOKEN_SCALE = 0.3


def first_weights(
    vocab_size: int, dim: int, context_size: int, dropout: float, dtype: DTypeLike, seed: int
) -> tuple[InputEmbedding, MakeWeight]:
    """An embedding with no positions, and a function that draws each of the other arrays."""
    embedding = InputEmbedding(
        vocab_size, dim, context_size, "none", dropout=dropout, dtype=dtype, seed=seed
    )
    generator = np.random.default_rng([seed, 1])  # another stream than the embedding's
    embedding.token.weight = random_weights(generator, (vocab_size, dim), dtype, TOKEN_SCALE)

    def initial(name: str, shape: tuple[int, ...]) -> Floats:
        if len(shape) == 1:
            return np.full(check_size(shape), name == "norm.weight", dtype)
        return random_weights(generator, shape, dtype, shape[-2] ** -0.5)  # keeps the variance

    return embedding, initial
