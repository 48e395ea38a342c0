"""Layers with hand-written backward passes, and the optimisers that train them."""

from minigpt_input.nn.embedding import Embedding, InputEmbedding
from minigpt_input.nn.optimizers import SGD, AdaGrad, AdamW, LazyAdam, Optimizer
from minigpt_input.nn.positions import alibi_bias, alibi_slopes, rope, sinusoidal_table
from minigpt_input.nn.sparse import RowSparse, sum_by_row

__all__ = [
    "SGD",
    "AdaGrad",
    "AdamW",
    "Embedding",
    "InputEmbedding",
    "LazyAdam",
    "Optimizer",
    "RowSparse",
    "alibi_bias",
    "alibi_slopes",
    "rope",
    "sinusoidal_table",
    "sum_by_row",
]
