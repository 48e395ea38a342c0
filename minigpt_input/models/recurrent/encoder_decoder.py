"""A recurrent encoder-decoder, with a fixed context vector or with Luong's attention."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from minigpt_input.arrays.ragged import Array, Indices
from minigpt_input.checks import check_choice, check_ids, check_integer
from minigpt_input.corpus.pairs import Pair
from minigpt_input.errors import InputError, MiniGPTWarning, Option, WrongTypeError
from minigpt_input.models.neural_model import MakeWeight, NeuralModel
from minigpt_input.models.recurrent.beam_search import beam_search
from minigpt_input.models.recurrent.first_weights import first_weights
from minigpt_input.models.recurrent.pair_data import PairBatches, padded
from minigpt_input.models.recurrent.source_encoder import DIRECTIONS, GRU, encode_source
from minigpt_input.models.recurrent.untied_model import token_vectors, vectors_backward
from minigpt_input.nn import InputEmbedding, cross_entropy
from minigpt_input.nn.arrays import Floats, check_integers
from minigpt_input.nn.chains import Step, chain, linear_shapes
from minigpt_input.nn.cross_attention import cross_attention
from minigpt_input.nn.layers import layer_norm, linear
from minigpt_input.nn.losses import IGNORE_INDEX
from minigpt_input.nn.recurrence import recurrent_layer, recurrent_shapes
from minigpt_input.nn.sparse import Gradients
from minigpt_input.nn.weight_files import Settings

if TYPE_CHECKING:
    from minigpt_input.tokenizers.base import Tokenizer

CONTEXTS = ("attention", "fixed")
DIM, HIDDEN_SIZE, CONTEXT_SIZE = 64, 192, 256
MAX_BEAM_SIZE = 256  # also the beams that are decoded together
_OWN_IDS = 3  # EOS, BOS and padding, which follow the tokenizer's IDs
_KEYS: list[Step] = [(linear, "keys")]
# Luong has a tanh for the norm. It saturates to rule out the unused tokens, and learning stalls.
_READOUT: list[Step] = [(linear, "mix"), (layer_norm, "norm"), (linear, "head")]


class _Encoded(NamedTuple):
    """What the decoder knows of a batch of sources."""

    summary: Floats  # (batch, hidden)
    keys: Floats  # (batch, time, hidden)
    memory: Floats  # (batch, time, hidden)
    mask: NDArray[np.bool_]  # (batch, time), false for padding


class EncoderDecoder(NeuralModel):
    """Turns one sequence of IDs into another. Neither may be longer than `context_size`.

    The decoder, a GRU, starts from the encoder's summary. It predicts each token from its own
    state and a context: that same summary if `context` is "fixed", or else what it attends to.

    >>> model = EncoderDecoder(vocab_size=10, dim=8, hidden_size=16)
    >>> model.attention([1, 2, 3], [4]).shape  # each side ends with EOS
    (2, 4)
    """

    kinds = ("encoder-decoder",)
    usual_learning_rate = 3e-3

    def __init__(
        self,
        vocab_size: int,
        dim: int = DIM,
        context_size: int = CONTEXT_SIZE,
        *,
        hidden_size: int = HIDDEN_SIZE,
        context: str = "attention",
        dropout: float = 0.0,
        dtype: DTypeLike = np.float32,
        seed: int = 0,
    ) -> None:
        n_rows = check_integer("vocab_size", vocab_size, 1) + _OWN_IDS
        embedding, initial = first_weights(n_rows, dim, context_size, dropout, dtype, seed)
        self._assemble(embedding, initial, f"seed {seed}", self.kinds[0], hidden_size, context)

    def _assemble(
        self,
        embedding: InputEmbedding,
        make_weight: MakeWeight,
        origin: str,
        kind: str,
        hidden_size: int,
        context: str,
    ) -> None:
        self.embedding, self.origin, self.kind = embedding, origin, kind
        self.eos_id, self.bos_id, self.pad_id = range(self.vocab_size - _OWN_IDS, self.vocab_size)
        self.context = check_choice("context", context, CONTEXTS)
        self.hidden_size = check_integer("hidden_size", hidden_size, 2)
        if hidden_size % 2:
            raise InputError(Option("hidden_size"), " must be even: each direction takes half")
        shapes = recurrent_shapes("decoder", GRU, embedding.dim, hidden_size)
        for name in DIRECTIONS:
            shapes |= recurrent_shapes(name, GRU, embedding.dim, hidden_size // 2)
        shapes |= linear_shapes("mix", 2 * hidden_size, hidden_size)
        shapes |= {"norm.weight": (hidden_size,), "norm.bias": (hidden_size,)}
        shapes |= linear_shapes("head", hidden_size, self.eos_id + 1)
        if context == "attention":
            shapes |= linear_shapes("keys", hidden_size, hidden_size)
        self.weights = {name: make_weight(name, shape) for name, shape in shapes.items()}

    def architecture(self) -> Settings:
        return {name: getattr(self, name) for name in ("kind", "hidden_size", "context")}

    def batches(
        self, pairs: Iterable[Pair], tokenizer: Tokenizer, *, batch_size: int = 64, seed: int = 0
    ) -> PairBatches:
        """Pairs of texts as shuffled batches, for `fit` and `evaluate`."""
        pairs = list(pairs)
        for pair in pairs:
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise WrongTypeError(f"expected (source, target) pairs, not {pair!r:.60}")
        rows: list[list[list[int]]] = []
        for texts in [source for source, _ in pairs], [target for _, target in pairs]:
            encoded = zip(tokenizer.encode_ordinary_batch(texts), texts, strict=True)
            rows.append([self._with_eos(ids, text) for ids, text in encoded])
        return PairBatches(rows[0], rows[1], self.pad_id, batch_size, seed)

    def _with_eos(self, ids: ArrayLike, text: str | None = None) -> list[int]:
        row: list[int] = check_ids(ids, self.eos_id).tolist()
        if len(row) > self.context_size:
            raise InputError(
                f"{text or row!r:.40}... has {len(row):,} tokens, and the model takes "
                f"{self.context_size:,}; shorten it, or train with a larger ",
                Option("context_size"),
            )
        return [*row, self.eos_id]

    def loss(self, ids: ArrayLike, targets: ArrayLike) -> float:
        return cross_entropy(self._forward(ids, targets)[0], targets)[0]

    def loss_and_gradients(
        self, ids: ArrayLike, targets: ArrayLike, *, dropout_seed: int | None = None
    ) -> tuple[float, Gradients]:
        """Each row ends with EOS. Then sources are padded with `pad_id`, and targets with -100."""
        logits, _, backward = self._forward(ids, targets, dropout_seed)
        loss, d_logits = cross_entropy(logits, targets)
        return loss, backward(d_logits)

    def _forward(
        self, ids: ArrayLike, targets: ArrayLike, dropout_seed: int | None = None
    ) -> tuple[Floats, Floats, Callable[[Floats], Gradients]]:
        """The logits of each target, given the true ones before it, and the attention."""
        sources, labels = check_integers("token ID", ids), check_integers("target", targets)
        mask = self._mask(sources, labels)
        earlier = np.where(labels == IGNORE_INDEX, self.pad_id, labels)[:, :-1]
        both = np.concatenate([sources, np.full((len(labels), 1), self.bos_id), earlier], axis=1)
        x_source, x_target = np.split(
            token_vectors(self.embedding, both, dropout_seed), [sources.shape[1]], axis=1
        )
        encoded, encoder_backward = self._encode(x_source, mask)
        hidden, _, decoder_backward = recurrent_layer(
            x_target.swapaxes(0, 1), (encoded.summary,), GRU, self.weights, "decoder"
        )
        logits, attention, predict_backward = self._predict(hidden.swapaxes(0, 1), encoded)

        def backward(d_logits: Floats) -> Gradients:
            gradients: Gradients = {}
            d_hidden, d_summary, d_keys, d_memory = predict_backward(d_logits, gradients)
            d_target, (d_start,) = decoder_backward(d_hidden.swapaxes(0, 1), gradients)
            d_source = encoder_backward(d_summary + d_start, d_keys, d_memory, gradients)
            d_both = np.concatenate([d_source, d_target.swapaxes(0, 1)], axis=1)
            return gradients | vectors_backward(self.embedding, both, d_both, dropout_seed)

        return logits, attention, backward

    def _mask(self, sources: Array, targets: Array) -> NDArray[np.bool_]:
        if sources.ndim == targets.ndim == 2 and len(sources) == len(targets) and targets.size:
            mask = sources != self.pad_id
            if mask.any(axis=1).all() and (mask[:, :-1] >= mask[:, 1:]).all():
                return np.asarray(mask)
        raise InputError(
            "sources and targets must both be (batch, time), with tokens in every source and "
            "padding only on the right; model.batches(pairs, tokenizer) makes them so"
        )

    def _encode(self, x: Floats, mask: NDArray[np.bool_]) -> tuple[_Encoded, Callable[..., Floats]]:
        memory, summary, source_backward = encode_source(x, mask, self.weights)
        steps = _KEYS if self.context == "attention" else []
        keys, keys_backward = chain(memory, steps, self.weights)

        def backward(
            d_summary: Floats, d_keys: Floats, d_memory: Floats, gradients: Gradients
        ) -> Floats:
            d_memory = d_memory + keys_backward(d_keys, gradients)
            return source_backward(d_memory, d_summary, gradients)

        return _Encoded(summary, keys, memory, mask), backward

    def _predict(
        self, hidden: Floats, encoded: _Encoded
    ) -> tuple[Floats, Floats, Callable[[Floats, Gradients], tuple[Floats, ...]]]:
        """The decoder's states (batch, time, hidden) -> logits, and the attention's weights."""
        summary, keys, memory, mask = encoded
        if self.context == "attention":
            context, attention, attention_backward = cross_attention(hidden, keys, memory, mask)
        else:
            context, attention = np.broadcast_to(summary[:, None], hidden.shape), np.empty(0)
        joined = np.concatenate([hidden, context], axis=-1)
        logits, readout_backward = chain(joined, _READOUT, self.weights)

        def backward(d_logits: Floats, gradients: Gradients) -> tuple[Floats, ...]:
            """The gradients of `hidden`, the summary, the keys and the memory."""
            d_hidden, d_context = np.split(readout_backward(d_logits, gradients), 2, axis=-1)
            if self.context == "fixed":
                return d_hidden, d_context.sum(axis=1), np.zeros_like(keys), np.zeros_like(memory)
            d_queries, d_keys, d_memory = attention_backward(d_context)
            return d_hidden + d_queries, np.zeros_like(summary), d_keys, d_memory

        return logits, attention, backward

    def right_by_source(
        self, pairs: Iterable[Pair], tokenizer: Tokenizer, *, beam_size: int = 1
    ) -> dict[str, bool]:
        """Whether each source's translation is, to the letter, one of its targets."""
        targets: dict[str, set[str]] = {}
        for source, target in pairs:
            targets.setdefault(source, set()).add(target)
        # Whatever has more tokens than the longest target has bytes is wrong, however it ends.
        longest = max((len(text.encode()) for each in targets.values() for text in each), default=0)
        with warnings.catch_warnings(action="ignore", category=MiniGPTWarning):
            outputs = self.translate(
                tokenizer.encode_ordinary_batch(list(targets)),
                beam_size=beam_size,
                max_new_tokens=min(longest + 1, self.context_size),
            )
        texts = zip(targets, map(tokenizer.decode, outputs), strict=True)
        return {source: text in targets[source] for source, text in texts}

    def attention(self, source: ArrayLike, target: ArrayLike) -> Floats:
        """(target, source): where the decoder looks as it writes each token, EOS included."""
        if self.context == "fixed":
            raise InputError("this model has a fixed context; train one with attention")
        weights: Floats = self._forward([self._with_eos(source)], [self._with_eos(target)])[1][0]
        return weights

    def translate(
        self, sources: Iterable[ArrayLike], *, beam_size: int = 1, max_new_tokens: int | None = None
    ) -> list[list[int]]:
        """The target IDs for each source's IDs, with no EOS. A `beam_size` of 1 is greedy.

        A target is cut after `max_new_tokens`, by default `context_size`, with a warning.
        """
        beam_size = check_integer("beam_size", beam_size, 1, MAX_BEAM_SIZE)
        limit = self.context_size if max_new_tokens is None else max_new_tokens
        limit = check_integer("max_new_tokens", limit, 0)
        rows, outputs = list(map(self._with_eos, sources)), []
        for start in range(0, len(rows), size := MAX_BEAM_SIZE // beam_size):
            batch = padded(rows[start : start + size], self.pad_id)
            outputs += self._search(batch, beam_size, limit + 1)  # EOS takes a step too
        if n_cut := sum(ids[-1] != self.eos_id for ids in outputs):
            message = f"{n_cut:,} translation(s) had not ended after {limit:,} tokens, and were cut"
            warnings.warn(MiniGPTWarning(message), stacklevel=2)
        return [ids[:-1] for ids in outputs]

    def _search(self, sources: Indices, beam_size: int, n_steps: int) -> list[list[int]]:
        encoded, _ = self._encode(token_vectors(self.embedding, sources), sources != self.pad_id)
        states = encoded.summary[:, None]  # (sources, beams, hidden)

        def extend(tokens: Indices, parents: Indices) -> Floats:
            nonlocal states
            state = np.take_along_axis(states, parents[..., None], axis=1).reshape(tokens.size, -1)
            x = token_vectors(self.embedding, tokens.reshape(1, -1))  # one step, of all the beams
            hidden, _, _ = recurrent_layer(x, (state,), GRU, self.weights, "decoder")
            states = hidden.reshape(*tokens.shape, -1)
            return self._predict(states, encoded)[0]  # a source's beams take the place of time

        return beam_search(extend, len(sources), beam_size, n_steps, self.bos_id, self.eos_id)
