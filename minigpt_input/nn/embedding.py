"""A GPT's first layer: token IDs in, vectors out, and gradients back into the tables."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from minigpt_input.arrays.ragged import Indices
from minigpt_input.checks import check_integer, check_number, foreign_keywords
from minigpt_input.errors import InputError
from minigpt_input.files import StrPath, file_in
from minigpt_input.nn.arrays import (
    Floats,
    check_indices,
    check_upstream,
)
from minigpt_input.nn.embedding_table import Embedding, Generator, generator_of
from minigpt_input.nn.positions import check_positions, check_scheme, sinusoidal_table
from minigpt_input.nn.sparse import RowSparse
from minigpt_input.nn.weight_files import (
    MODEL_FILE,
    Settings,
    WeightFile,
    fingerprint_of,
    gpt2_token_table,
    model_path,
    open_weights,
    save_weights,
)

if TYPE_CHECKING:
    from minigpt_input.tokenizers.base import Tokenizer


class InputEmbedding:
    """Token vectors plus position vectors, then dropout.

    `positions` is "learned", "sinusoidal" (a fixed table, times `sinusoid_scale`, by default
    dim ** -0.5), or one that adds nothing here: "rope" and "alibi", which the attention layer
    applies, and "none". `seed` and `std` are those of `Embedding.random`; the token table is drawn
    first.

    >>> embedding = InputEmbedding(vocab_size=100, dim=8, context_size=4)
    >>> ids = [[5, 7, 5]]
    >>> embedding(ids).shape
    (1, 3, 8)
    >>> embedding.backward(ids, np.ones((1, 3, 8)))["token.weight"].rows
    array([7, 5])
    """

    @foreign_keywords(
        output_dim="pass dim", max_length="pass context_size", context_length="pass context_size"
    )
    def __init__(
        self,
        vocab_size: int,
        dim: int,
        context_size: int,
        positions: str = "learned",
        *,
        padding_idx: int | None = None,
        dropout: float = 0.0,
        sinusoid_scale: float | None = None,
        dtype: DTypeLike = np.float32,
        seed: int | Generator = 0,
        std: float | None = None,
    ) -> None:
        vocab_size = check_integer("vocab_size", vocab_size, 1)
        context_size = check_integer("context_size", context_size, 1)
        draw = partial(Embedding.random, seed=generator_of(seed), std=std, dtype=dtype)
        tables = {"token.weight": draw(vocab_size, dim, padding_idx=padding_idx).weight}
        if positions == "learned":
            tables["position.weight"] = draw(context_size, dim).weight
        if sinusoid_scale is None:
            # At full size the sinusoids drown fresh token vectors, and training stalls. The
            # Transformer paper multiplies the tokens by sqrt(dim), which is the same balance.
            sinusoid_scale = dim**-0.5 if positions == "sinusoidal" else 1.0
        self._adopt(tables, context_size, positions, padding_idx, dropout, sinusoid_scale)

    @classmethod
    def from_tables(
        cls,
        tables: Mapping[str, ArrayLike],
        context_size: int,
        positions: str = "learned",
        *,
        padding_idx: int | None = None,
        dropout: float = 0.0,
        sinusoid_scale: float = 1.0,
    ) -> Self:
        """An embedding around existing tables, named as in `parameters`. Arrays are shared."""
        embedding = cls.__new__(cls)
        embedding._adopt(tables, context_size, positions, padding_idx, dropout, sinusoid_scale)
        return embedding

    def _adopt(
        self,
        tables: Mapping[str, ArrayLike],
        context_size: int,
        positions: str,
        padding_idx: int | None,
        dropout: float,
        sinusoid_scale: float,
    ) -> None:
        self.positions = check_scheme(positions)
        if set(tables) != set(names := _table_names(positions)):
            raise InputError(f"{positions} positions need the tables {names}, not {list(tables)}")
        self.context_size = check_integer("context_size", context_size, 1)
        self.dropout = check_number("dropout", dropout, below=1)
        self.sinusoid_scale = check_number("sinusoid_scale", sinusoid_scale)
        self.token = Embedding(tables["token.weight"], padding_idx)
        self.tokenizer_fingerprint: str | None = None  # of the tokenizer whose IDs the rows are
        self.position: Embedding | None = None
        if positions == "learned":
            self.position = Embedding(tables["position.weight"])
            if (shape := self.position.weight.shape) != (context_size, self.dim):
                raise InputError(f"the position table is {shape}, not {(context_size, self.dim)}")
        elif positions == "sinusoidal":
            table = sinusoidal_table(context_size, self.dim, self.token.weight.dtype)
            self.position = Embedding(table * self.sinusoid_scale)

    @classmethod
    def from_pretrained(cls, source: StrPath, tokenizer: Tokenizer | None = None) -> Self:
        """Read only the tables of a saved embedding, MiniGPT or GPT-2: file, folder or hub id.

        A `tokenizer` other than the one that the file records is an error.
        """
        with open_weights(model_path(source), tokenizer) as file:
            return cls.from_file(file)

    @classmethod
    def from_file(cls, file: WeightFile) -> Self:
        """Like `from_pretrained`, for a file that is open."""
        if not file.settings:
            token, position = file.read(gpt2_token_table(file)), file.read("wpe.weight")
            tables = {"token.weight": token, "position.weight": position}
            return cls.from_tables(tables, context_size=len(position))
        settings = file.section("embedding")
        names = _table_names(settings["positions"])
        embedding = cls.from_tables({name: file.read(name) for name in names}, **settings)
        embedding.tokenizer_fingerprint = file.fingerprint
        return embedding

    def save(self, path: StrPath) -> None:
        """Write the tables and the settings as safetensors, for `from_pretrained`."""
        save_weights(file_in(path, MODEL_FILE), self.parameters(), self.sections())

    def sections(self) -> Settings:
        """What a file says of the embedding, whether alone or within a model."""
        return {"embedding": self.settings(), "tokenizer_fingerprint": self.tokenizer_fingerprint}

    def settings(self) -> Settings:
        """The arguments of `from_tables`, but for the tables."""
        return {
            "context_size": self.context_size,
            "positions": self.positions,
            "padding_idx": self.token.padding_idx,
            "dropout": self.dropout,
            "sinusoid_scale": self.sinusoid_scale,
        }

    def grow(self, vocab_size: int) -> None:
        """Add rows for new tokens. An optimiser follows with `optimizer.grow(parameters())`."""
        old_size = self.vocab_size
        self.token.grow(vocab_size)
        if self.vocab_size > old_size:
            self.tokenizer_fingerprint = None  # new tokens are another tokenizer's

    def record_tokenizer(self, tokenizer: Tokenizer) -> None:
        """Say whose IDs the rows stand for. Files keep this, so that a swap is noticed."""
        self.tokenizer_fingerprint = fingerprint_of(tokenizer)

    @property
    def vocab_size(self) -> int:
        return len(self.token.weight)

    @property
    def dim(self) -> int:
        return int(self.token.weight.shape[1])

    def __repr__(self) -> str:
        return (
            f"InputEmbedding(vocab_size={self.vocab_size}, dim={self.dim}, "
            f"context_size={self.context_size}, positions={self.positions!r})"
        )

    def parameters(self) -> dict[str, Floats]:
        """The tables that learn, under the names that `backward` uses. They are not copies."""
        tables = {"token.weight": self.token.weight}
        if self.position and self.positions == "learned":
            tables["position.weight"] = self.position.weight
        return tables

    def __call__(
        self,
        ids: ArrayLike,
        *,
        offset: int = 0,
        position_ids: ArrayLike | None = None,
        dropout_seed: int | None = None,
    ) -> Floats:
        """IDs (..., time) -> vectors (..., time, dim).

        Positions count from `offset`, unless `position_ids` gives them, as (time,) or one per
        ID. Dropout applies only with a `dropout_seed`: pass a new one at each training step.
        """
        indices = check_indices("token ID", ids, self.vocab_size)
        position_rows = self.position_rows(indices.shape, offset, position_ids)
        vectors = self.token(indices)
        if self.position:
            vectors += self.position(position_rows)
        if self.dropout and dropout_seed is not None:
            vectors *= self.dropout_mask(vectors.shape, dropout_seed)
        return vectors

    def backward(
        self,
        ids: ArrayLike,
        upstream: ArrayLike,
        *,
        offset: int = 0,
        position_ids: ArrayLike | None = None,
        dropout_seed: int | None = None,
    ) -> dict[str, RowSparse]:
        """The gradient of each parameter. Nothing is remembered: repeat the forward keywords."""
        indices = check_indices("token ID", ids, self.vocab_size)
        position_rows = self.position_rows(indices.shape, offset, position_ids)
        d_vectors = check_upstream(upstream, (*indices.shape, self.dim))
        if self.dropout and dropout_seed is not None:
            d_vectors = d_vectors * self.dropout_mask(d_vectors.shape, dropout_seed)
        gradients = {"token.weight": self.token.backward(indices, d_vectors)}
        if self.position and self.positions == "learned":
            # Sequences that share their positions were broadcast, and that becomes a sum.
            shared_axes = tuple(range(indices.ndim - position_rows.ndim))
            d_positions = d_vectors.sum(shared_axes, np.result_type(d_vectors, np.float32))
            gradients["position.weight"] = self.position.backward(position_rows, d_positions)
        return gradients

    def dropout_mask(self, shape: tuple[int, ...], dropout_seed: int) -> Floats:
        """Zero where a value is dropped; elsewhere the factor that keeps the mean unchanged."""
        generator = np.random.default_rng(check_integer("dropout_seed", dropout_seed, 0))
        kept = generator.random(shape, dtype=np.float32) >= self.dropout
        return np.multiply(kept, 1 / (1 - self.dropout), dtype=self.token.weight.dtype)

    def position_rows(
        self, shape: tuple[int, ...], offset: int, position_ids: ArrayLike | None
    ) -> Indices:
        """The position of each ID: (time,) if all sequences agree, else in the IDs' shape."""
        if position_ids is None:
            check_positions(shape, None, offset, self.context_size)
            return np.arange(offset, offset + shape[-1])
        rows = check_indices("position ID", position_ids, self.context_size)
        check_positions(shape, rows.shape, offset, self.context_size)
        return rows[0] if rows.shape == (1, shape[-1]) else rows


def _table_names(positions: str) -> list[str]:
    return ["token.weight", "position.weight"] if positions == "learned" else ["token.weight"]
