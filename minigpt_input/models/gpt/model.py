"""A small decoder-only Transformer with GPT-2's architecture, over `InputEmbedding`."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from hashlib import sha256
from itertools import islice, takewhile
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from minigpt_input.arrays.ragged import Indices
from minigpt_input.checks import check_integer, check_number
from minigpt_input.data import DataLoader
from minigpt_input.errors import InputError
from minigpt_input.files import StrPath
from minigpt_input.models.gpt.blocks import branches, chain, weight_shapes
from minigpt_input.models.gpt.fitting import History, Recipe, Training
from minigpt_input.models.gpt.gpt2_weights import gpt2_name, gpt2_settings
from minigpt_input.models.sampling import choose_token
from minigpt_input.nn import InputEmbedding, KeyValueCache, causal_attention, cross_entropy
from minigpt_input.nn.arrays import Floats, check_indices, check_upstream, random_weights
from minigpt_input.nn.layers import layer_norm, tied_head
from minigpt_input.nn.losses import IGNORE_INDEX
from minigpt_input.nn.sparse import Gradient
from minigpt_input.nn.weight_files import (
    Settings,
    config_path,
    model_path,
    model_target,
    open_weights,
    save_weights,
)

MAX_LAYERS = 1024

Gradients = dict[str, Gradient]


class MiniGPT:
    """Token IDs (..., time) -> logits (..., time, vocab) for the token after each.

    Calls take the keywords of `InputEmbedding`: `offset`, `position_ids` and `dropout_seed`.

    >>> model = MiniGPT(vocab_size=10, dim=8, context_size=4, n_layers=1, n_heads=2)
    >>> model([[1, 2, 3]]).shape
    (1, 3, 10)
    >>> loss, gradients = model.loss_and_gradients([[1, 2, 3]], targets=[[2, 3, 4]])
    >>> round(loss, 1), gradients.keys() == model.parameters().keys()
    (2.4, True)
    """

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
        make_weight: Callable[[str, tuple[int, ...]], Floats],
        n_layers: int,
        n_heads: int,
        origin: str,
    ) -> None:
        self.embedding = embedding
        self.n_layers = check_integer("n_layers", n_layers, 1, MAX_LAYERS)
        self.n_heads = check_integer("n_heads", n_heads, 1)
        self.origin = origin  # where the first weights came from, so `fit` can tell runs apart
        if embedding.dim % n_heads:
            raise InputError(f"dim {embedding.dim} must be a multiple of the {n_heads} heads")
        if embedding.positions == "rope" and embedding.dim // n_heads % 2:
            raise InputError(f"RoPE needs an even head size, not {embedding.dim} / {n_heads}")
        shapes = weight_shapes(embedding.dim, n_layers)
        self.weights = {name: make_weight(name, shape) for name, shape in shapes.items()}

    @property
    def vocab_size(self) -> int:
        return self.embedding.vocab_size

    @property
    def context_size(self) -> int:
        return self.embedding.context_size

    def parameters(self) -> dict[str, Floats]:
        """Every array that learns, under the names that gradients use. They are not copies."""
        return {**self.embedding.parameters(), **self.weights}

    def __call__(self, ids: ArrayLike, **keywords: Any) -> Floats:
        vectors, _ = self._transform(ids, keywords)
        return tied_head(vectors, self.embedding.token.weight)[0]

    def backward(self, ids: ArrayLike, upstream: ArrayLike, **keywords: Any) -> Gradients:
        """Each parameter's gradient, given that of the logits. It repeats the forward pass."""
        logits, backward = self._forward(ids, keywords)
        return backward(check_upstream(upstream, logits.shape).astype(logits.dtype, copy=False))

    def loss_and_gradients(
        self, ids: ArrayLike, targets: ArrayLike, **keywords: Any
    ) -> tuple[float, Gradients]:
        """The cross-entropy and its gradients, in one pass. Targets of -100 are skipped."""
        logits, backward = self._forward(ids, keywords)
        loss, d_logits = cross_entropy(logits, targets)
        del logits  # often the largest array of all
        return loss, backward(d_logits)

    def _forward(
        self, ids: ArrayLike, keywords: Mapping[str, Any]
    ) -> tuple[Floats, Callable[[Floats], Gradients]]:
        vectors, transform_backward = self._transform(ids, keywords, for_backward=True)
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
        keywords: Mapping[str, Any],
        *,
        for_backward: bool = False,
        caches: Sequence[KeyValueCache] = (),
    ) -> tuple[Floats, Callable[[Floats], Gradients]]:
        """Everything before the head: IDs (..., time) -> vectors (..., time, dim)."""
        x = self.embedding(ids, **keywords)
        if not x.size:
            raise InputError(f"the model needs at least one token, not IDs of shape {x.shape[:-1]}")
        trail = []
        for block in range(self.n_layers):
            attention = partial(
                causal_attention,
                n_heads=self.n_heads,
                positions=self.embedding.positions,
                position_ids=keywords.get("position_ids"),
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
            return {**self.embedding.backward(ids, d_x, **keywords), **gradients}

        return x, backward

    def evaluate(self, batches: Iterable[Sequence[ArrayLike]]) -> float:
        """The mean loss in nats per token over `(x, y)` batches, such as a DataLoader's."""
        total, n_targets = 0.0, 0
        for x, y, *_ in batches:
            counted = int(np.count_nonzero(np.not_equal(y, IGNORE_INDEX)))
            total += cross_entropy(self(x), y)[0] * counted
            n_targets += counted
        if not n_targets:
            raise InputError("there are no targets to evaluate on")
        return total / n_targets

    def fit(
        self,
        loader: DataLoader,
        steps: int,
        *,
        validation: DataLoader | None = None,
        report_every: int = 250,
        checkpoint: StrPath | None = None,
        on_report: Callable[[History], None] | None = None,
        progress: bool | None = None,
        **recipe: Any,
    ) -> History:
        """Train with AdamW for as many epochs as `steps` take. Other keywords are `Recipe`'s.

        Every `report_every` steps, and at the end, it evaluates on `validation`, writes
        `checkpoint` and calls `on_report`. If `checkpoint` exists, the run goes on from there.
        """
        training = Training(self, loader, Recipe(**recipe))
        return training.run(steps, validation, report_every, checkpoint, on_report, progress)

    def generate(self, prompt: ArrayLike, max_new_tokens: int, **options: Any) -> list[int]:
        """The IDs that follow `prompt`, all at once. The options are those of `stream`."""
        return list(self.stream(prompt, max_new_tokens, **options))

    def stream(
        self,
        prompt: ArrayLike,
        max_new_tokens: int,
        *,
        temperature: float = 1.0,
        top_k: int | None = None,
        stop_token: int | None = None,
        banned_tokens: ArrayLike = (),
        seed: int = 0,
    ) -> Iterator[int]:
        """Draw one ID after another, up to but without `stop_token`. Temperature 0 is greedy.

        The model sees the last `context_size` tokens. `banned_tokens` are never drawn.
        """
        checked = check_indices("token ID", prompt, self.vocab_size)
        if checked.ndim != 1 or not checked.size:
            raise InputError(f"a prompt is one list of at least one ID, not shape {checked.shape}")
        banned = check_indices("banned token", banned_tokens, self.vocab_size)
        if len(np.unique(banned)) == self.vocab_size:
            raise InputError("every token is banned; leave at least one to draw")
        choose = partial(
            choose_token,
            temperature=check_number("temperature", temperature),
            top_k=None if top_k is None else check_integer("top_k", top_k, 1),
            generator=np.random.default_rng(check_integer("seed", seed, 0)),
        )
        count = check_integer("max_new_tokens", max_new_tokens, 0, sys.maxsize)
        tokens = islice(self._continuation(checked.tolist(), banned, choose), count)
        return takewhile(lambda token: token != stop_token, tokens)

    def _continuation(
        self, tokens: list[int], banned: Indices, choose: Callable[[Floats], int]
    ) -> Iterator[int]:
        caches: list[KeyValueCache] = []
        while True:
            unread = tokens[-1:]
            if not caches or caches[0].length == self.context_size:
                # Once the window slides, every token has a new position and must be read again.
                caches = [KeyValueCache(self.context_size) for _ in range(self.n_layers)]
                unread = tokens[-self.context_size :]
            vectors, _ = self._transform(unread, {"offset": caches[0].length}, caches=caches)
            logits, _ = tied_head(vectors[-1], self.embedding.token.weight)
            logits[banned] = -np.inf
            tokens.append(choose(logits))
            yield tokens[-1]

    def settings(self) -> Settings:
        """What a file needs beside the arrays."""
        model = {"n_layers": self.n_layers, "n_heads": self.n_heads, "origin": self.origin}
        return {"embedding": self.embedding.settings(), "model": model}

    def save(self, path: StrPath) -> None:
        """Write the model as one safetensors file, for `from_pretrained`."""
        save_weights(model_target(path), self.parameters(), self.settings())

    @classmethod
    def from_pretrained(cls, source: StrPath) -> Self:
        """A saved MiniGPT, a checkpoint or a GPT-2, from a file, a folder or a hub id."""
        with open_weights(model_path(source)) as file:
            embedding = InputEmbedding.from_file(file)
            settings = (
                file.section("model") if file.settings else gpt2_settings(config_path(source))
            )
            # Under a tied head every step changes every row, so a few rows tell models apart.
            digest = sha256(embedding.token.weight[:256].tobytes()).hexdigest()[:8]
            settings["origin"] = f"{'MiniGPT' if file.settings else 'GPT-2'} {digest}"

            def stored(name: str, shape: tuple[int, ...]) -> Floats:
                array = file.read(name if file.settings else gpt2_name(name), shape)
                return array.astype(embedding.token.weight.dtype, copy=False)

            model = cls.__new__(cls)
            model._assemble(embedding, stored, **settings)
        return model
