"""Layers with hand-written backward passes, and the optimisers that train them."""

from minigpt_input.nn.attention import KeyValueCache, causal_attention
from minigpt_input.nn.before_step import accumulate, clip_gradients, warmup_cosine
from minigpt_input.nn.embedding import InputEmbedding
from minigpt_input.nn.embedding_table import Embedding
from minigpt_input.nn.layers import gelu, layer_norm, linear, tied_head
from minigpt_input.nn.losses import cross_entropy
from minigpt_input.nn.optimizer_base import Optimizer
from minigpt_input.nn.optimizers import SGD, AdaGrad, AdamW, LazyAdam
from minigpt_input.nn.positions import alibi_bias, alibi_slopes, rope, sinusoidal_table
from minigpt_input.nn.sparse import RowSparse, sum_by_row
from minigpt_input.nn.torch_generator import TorchGenerator

__all__ = [
    "SGD",
    "AdaGrad",
    "AdamW",
    "Embedding",
    "InputEmbedding",
    "KeyValueCache",
    "LazyAdam",
    "Optimizer",
    "RowSparse",
    "TorchGenerator",
    "accumulate",
    "alibi_bias",
    "alibi_slopes",
    "causal_attention",
    "clip_gradients",
    "cross_entropy",
    "gelu",
    "layer_norm",
    "linear",
    "rope",
    "sinusoidal_table",
    "sum_by_row",
    "tied_head",
    "warmup_cosine",
]
