"""The trace of a GPT's first layer: IDs to vectors, and a gradient back into the tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from minigpt_input.checks import check_integer
from minigpt_input.errors import InputError, Option, WrongTypeError
from minigpt_input.explainer.traces.trace import Trace
from minigpt_input.nn.arrays import Floats
from minigpt_input.nn.embedding import InputEmbedding
from minigpt_input.nn.sparse import RowSparse
from minigpt_input.text.added_tokens import Specials
from minigpt_input.tokenizers.base import NO_SPECIALS, Tokenizer, check_is_tokenizer

MAX_TOKENS = 256
MAX_DIM = 256  # of a random table, which has a row for every ID
DEFAULT_DIM = 8


@dataclass(frozen=True, repr=False, eq=False)
class VectorsTrace(Trace):
    """How `ids` became `inputs`, and where `upstream` goes."""

    tokenizer: str
    ids: list[int]
    tokens: list[bytes]
    vocab_size: int
    positions: str  # the scheme
    is_untrained: bool
    token_vectors: Floats  # (time, dim)
    position_vectors: Floats | None  # (time, dim), if the scheme adds any
    inputs: Floats  # (time, dim): their sum
    upstream: Floats  # (time, dim): the gradient of the inputs
    rows: list[int]  # the rows of the token table that were picked, in order
    token_gradient: Floats  # (rows, dim)
    position_gradient: Floats | None  # (time, dim), if the positions are learned

    @property
    def dim(self) -> int:
        return int(self.inputs.shape[1])

    def places_of(self, token_id: int) -> list[int]:
        return [place for place, other in enumerate(self.ids) if other == token_id]

    @property
    def first_repeat(self) -> list[int]:
        """The positions of the first token that has several, if there is one."""
        return next((places for places in map(self.places_of, self.ids) if len(places) > 1), [])


def explain_vectors(
    tokenizer: Tokenizer,
    text: str,
    embedding: InputEmbedding | None = None,
    *,
    dim: int | None = None,
    positions: str | None = None,
    seed: int | None = None,
    upstream: ArrayLike | None = None,
    allowed_special: Specials = NO_SPECIALS,
    disallowed_special: Specials = "all",
) -> VectorsTrace:
    """Trace `embedding(tokenizer.encode(text))` and its backward pass, without dropout.

    With no `embedding`, a random one is made: 8 dimensions, learned positions and seed 0, unless
    you say otherwise. `upstream` is (tokens, dim). By default it is all ones, so that each row's
    gradient counts how often the row was picked.

    >>> from minigpt_input import WordTokenizer
    >>> trace = explain_vectors(WordTokenizer.train("be not or to"), "to be or not to be", dim=1)
    >>> trace.ids, trace.rows, trace.token_gradient.ravel().tolist()
    ([3, 0, 2, 1, 3, 0], [0, 1, 2, 3], [2.0, 1.0, 1.0, 2.0])
    """
    check_is_tokenizer(tokenizer)
    ids = tokenizer.encode(
        text, allowed_special=allowed_special, disallowed_special=disallowed_special
    )
    return trace_vectors(
        tokenizer, ids, embedding, dim=dim, positions=positions, seed=seed, upstream=upstream
    )


def trace_vectors(
    tokenizer: Tokenizer,
    ids: Sequence[int],
    embedding: InputEmbedding | None = None,
    *,
    dim: int | None = None,
    positions: str | None = None,
    seed: int | None = None,
    upstream: ArrayLike | None = None,
) -> VectorsTrace:
    """`explain_vectors` for a text that is already encoded."""
    if not ids:
        raise InputError("the text has no tokens, so there are no vectors; give some text")
    if len(ids) > MAX_TOKENS:
        raise InputError(
            f"the text is too long to explain as vectors: the limit is {MAX_TOKENS} tokens; "
            "explain only its start"
        )
    is_untrained = embedding is None
    if embedding is None:
        embedding = InputEmbedding(
            tokenizer.n_vocab,
            check_integer("dim", DEFAULT_DIM if dim is None else dim, 1, MAX_DIM),
            context_size=len(ids),
            positions="learned" if positions is None else positions,
            seed=0 if seed is None else seed,
        )
    else:
        _check_given(embedding, tokenizer, {"dim": dim, "positions": positions, "seed": seed})

    inputs = embedding(ids)
    gradients = embedding.backward(ids, np.ones_like(inputs) if upstream is None else upstream)
    rows, places = sorted(set(ids)), np.arange(len(ids))
    of_positions = gradients.get("position.weight")
    return VectorsTrace(
        tokenizer=tokenizer.name,
        ids=list(ids),
        tokens=[tokenizer.decode_single_token_bytes(token_id) for token_id in ids],
        vocab_size=embedding.vocab_size,
        positions=embedding.positions,
        is_untrained=is_untrained,
        token_vectors=embedding.token(ids),
        position_vectors=embedding.position(places) if embedding.position else None,
        inputs=inputs,
        upstream=np.ones_like(inputs) if upstream is None else np.array(upstream, inputs.dtype),
        rows=rows,
        token_gradient=_rows_of(gradients["token.weight"], rows),
        position_gradient=_rows_of(of_positions, places.tolist()) if of_positions else None,
    )


def _check_given(embedding: object, tokenizer: Tokenizer, settings: dict[str, object]) -> None:
    if not isinstance(embedding, InputEmbedding):
        raise WrongTypeError(
            Option("embedding"),
            f" must be an InputEmbedding, such as a MiniGPT's .embedding, "
            f"not a {type(embedding).__name__}",
        )
    for name, value in settings.items():
        if value is not None:
            raise InputError(Option(name), " is for random weights; yours have their own")
    if embedding.tokenizer_fingerprint not in (None, tokenizer.fingerprint):
        raise InputError(
            f"the weights belong to another tokenizer than {tokenizer.name!r}; "
            "use the one that they were trained with"
        )


def _rows_of(gradient: RowSparse, rows: list[int]) -> Floats:
    """(rows, dim), without making the whole table. A padding row is absent, and gets zeros."""
    stored = dict(zip(gradient.rows.tolist(), gradient.values, strict=True))
    zeros = np.zeros(gradient.shape[1], gradient.dtype)
    return np.array([stored.get(row, zeros) for row in rows])
