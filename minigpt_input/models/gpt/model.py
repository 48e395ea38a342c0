"""A small decoder-only Transformer with GPT-2's architecture, over `InputEmbedding`."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from minigpt_input.checks import check_integer
from minigpt_input.errors import InputError, Option
from minigpt_input.files import StrPath
from minigpt_input.models.gpt.gpt2_weights import check_nothing_is_ignored, gpt2_name, gpt2_settings
from minigpt_input.models.gpt.transformer_block import branches, weight_shapes
from minigpt_input.models.language_model import LanguageModel
from minigpt_input.models.neural_model import MAX_LAYERS, MakeWeight
from minigpt_input.models.sampling import Reader
from minigpt_input.nn import InputEmbedding, KeyValueCache, causal_attention, cross_entropy
from minigpt_input.nn.arrays import Floats, check_upstream, random_weights
from minigpt_input.nn.chains import chain
from minigpt_input.nn.layers import layer_norm, tied_head
from minigpt_input.nn.sparse import Gradients
from minigpt_input.nn.weight_files import Settings, WeightFile, config_path

ModelBackward = Callable[[Floats], Gradients]


class MiniGPT(LanguageModel):
    """Token IDs (..., time) -> logits (..., time, vocab) for the token after each.

    Calls take the keywords of `InputEmbedding`: `offset`, `position_ids` and `dropout_seed`.

    >>> model = MiniGPT(vocab_size=10, dim=8, context_size=4, n_layers=1, n_heads=2)
    >>> model([[1, 2, 3]]).shape
    (1, 3, 10)
    >>> loss, gradients = model.loss_and_gradients([[1, 2, 3]], targets=[[2, 3, 4]])
    >>> round(loss, 1), gradients.keys() == model.parameters().keys()
    (2.4, True)
    """

    kinds = ("gpt",)

    def __init__(
        self,
        vocab_size: int,
        dim: int,
        context_size: int,
        *,
        n_layers: int = 4,
        n_heads: int = 4,
        positions: str = "learned",
        dropout: float = 0.0,
        dtype: DTypeLike = np.float32,
        seed: int = 0,
    ) -> None:
        embedding = InputEmbedding(
            vocab_size, dim, context_size, positions, dropout=dropout, dtype=dtype, seed=seed
        )
        generator = np.random.default_rng([seed, 1])  # another stream than the embedding's

        def initial(name: str, shape: tuple[int, ...]) -> Floats:
            if len(shape) == 1:
                return np.full(shape, name.endswith("norm.weight"), dtype)
            # All 2 * n_layers branches add to the same vectors, so their outputs start smaller.
            shrink = math.sqrt(2 * n_layers) if name.endswith("output.weight") else 1
            return random_weights(generator, shape, dtype, 0.02 / shrink)

        self._assemble(embedding, initial, n_layers, n_heads, origin=f"seed {seed}")

    def _assemble(
        self,
        embedding: InputEmbedding,
        make_weight: MakeWeight,
        n_layers: int,
        n_heads: int,
        origin: str,
    ) -> None:
        self.embedding = embedding
        self.n_layers = check_integer("n_layers", n_layers, 1, MAX_LAYERS)
        self.n_heads = check_integer("n_heads", n_heads, 1)
        self.origin = origin
        if embedding.dim % n_heads:
            raise InputError(
                Option("dim"), f" {embedding.dim} must be a multiple of the {n_heads} heads"
            )
        if embedding.positions == "rope" and embedding.dim // n_heads % 2:
            raise InputError(f"RoPE needs an even head size, not {embedding.dim} / {n_heads}")
        shapes = weight_shapes(embedding.dim, n_layers)
        self.weights = {name: make_weight(name, shape) for name, shape in shapes.items()}

    def architecture(self) -> Settings:
        return {"n_layers": self.n_layers, "n_heads": self.n_heads}

    def __call__(
        self,
        ids: ArrayLike,
        *,
        offset: int = 0,
        position_ids: ArrayLike | None = None,
        dropout_seed: int | None = None,
    ) -> Floats:
        vectors, _ = self._transform(ids, offset, position_ids, dropout_seed)
        return tied_head(vectors, self.embedding.token.weight)[0]

    def backward(
        self,
        ids: ArrayLike,
        upstream: ArrayLike,
        *,
        offset: int = 0,
        position_ids: ArrayLike | None = None,
        dropout_seed: int | None = None,
    ) -> Gradients:
        """Each parameter's gradient, given that of the logits. It repeats the forward pass."""
        logits, backward = self._forward(ids, offset, position_ids, dropout_seed)
        return backward(check_upstream(upstream, logits.shape).astype(logits.dtype, copy=False))

    def loss_and_gradients(
        self,
        ids: ArrayLike,
        targets: ArrayLike,
        *,
        offset: int = 0,
        position_ids: ArrayLike | None = None,
        dropout_seed: int | None = None,
    ) -> tuple[float, Gradients]:
        """The cross-entropy and its gradients, in one pass. Targets of -100 are skipped."""
        logits, backward = self._forward(ids, offset, position_ids, dropout_seed)
        loss, d_logits = cross_entropy(logits, targets)
        del logits  # often the largest array of all
        return loss, backward(d_logits)

    def _forward(
        self, ids: ArrayLike, offset: int, position_ids: ArrayLike | None, dropout_seed: int | None
    ) -> tuple[Floats, ModelBackward]:
        vectors, transform_backward = self._transform(
            ids, offset, position_ids, dropout_seed, for_backward=True
        )
        logits, head_backward = tied_head(vectors, self.embedding.token.weight)

        def backward(d_logits: Floats) -> Gradients:
            d_vectors, d_table = head_backward(d_logits)
            gradients = transform_backward(d_vectors)
            gradients["token.weight"] += d_table  # one table, used at both ends
            return gradients

        return logits, backward

    def _transform(
        self,
        ids: ArrayLike,
        offset: int = 0,
        position_ids: ArrayLike | None = None,
        dropout_seed: int | None = None,
        *,
        for_backward: bool = False,
        caches: Sequence[KeyValueCache] = (),
    ) -> tuple[Floats, ModelBackward]:
        """Everything before the head: IDs (..., time) -> vectors (..., time, dim)."""
        x = self.embedding(ids, offset=offset, position_ids=position_ids, dropout_seed=dropout_seed)
        if not x.size:
            raise InputError(f"the model needs at least one token, not IDs of shape {x.shape[:-1]}")
        if position_ids is not None:
            position_ids = self.embedding.position_rows(x.shape[:-1], offset, position_ids)
        trail = []
        for block in range(self.n_layers):
            attention = partial(
                causal_attention,
                n_heads=self.n_heads,
                positions=self.embedding.positions,
                position_ids=position_ids,
                cache=caches[block] if caches else None,
            )
            for steps in branches(block, attention):
                change, branch_backward = chain(x, steps, self.weights)
                x = x + change
                if for_backward:  # otherwise let go of the branch's arrays at once
                    trail.append(branch_backward)
        x, norm_backward = chain(x, [(layer_norm, "final.norm")], self.weights)

        def backward(upstream: Floats) -> Gradients:
            gradients: Gradients = {}
            d_x = norm_backward(upstream, gradients)
            while trail:
                d_x += trail.pop()(d_x, gradients)  # around the branch, and through it
            d_tables = self.embedding.backward(
                ids, d_x, offset=offset, position_ids=position_ids, dropout_seed=dropout_seed
            )
            return {**d_tables, **gradients}

        return x, backward

    def reader(self) -> Reader:
        """The model sees the last `context_size` tokens, and caches their keys and values."""
        window: list[int] = []
        caches: list[KeyValueCache] = []

        def read(unread: list[int]) -> Floats:
            nonlocal window, caches
            slides = len(window) + len(unread) > self.context_size
            window = (window + unread)[-self.context_size :]
            if slides or not caches:
                # Once the window slides, every token has a new position and must be read again.
                caches = [KeyValueCache(self.context_size) for _ in range(self.n_layers)]
                unread = window
            vectors, _ = self._transform(unread, offset=caches[0].length, caches=caches)
            return tied_head(vectors[-1], self.embedding.token.weight)[0]

        return read

    @classmethod
    def _from_file(cls, file: WeightFile, source: StrPath) -> Self:
        """`from_pretrained` reads a GPT-2 too, which has none of our settings."""
        embedding = InputEmbedding.from_file(file)
        if file.settings:  # checkpoints store the family's name, so a subclass keeps it too
            return cls._from_arrays(embedding, file.read, file.section("model"), "MiniGPT")
        model = cls._from_arrays(
            embedding,
            lambda name, shape: file.read(gpt2_name(name), shape),
            gpt2_settings(config_path(source)),
            "GPT-2",
        )
        check_nothing_is_ignored(file, model.weights)
        return model
