"""Tokens that a model hardly saw, after "Fishing for Magikarp" (Land and Bartolo, 2024).

Training pushes the output rows of all tokens that are not the answer in much the same direction.
So the rows of tokens that never were the answer end up side by side. Some of those are known,
since no text gives them, and the others are found by their cosine distance from these.
"""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import deserialize

from minigpt_input.arrays.ragged import Array, Indices
from minigpt_input.checks import as_array, check_ids, check_integer
from minigpt_input.display import isolated, visible
from minigpt_input.errors import InputError, Option
from minigpt_input.files import StrPath
from minigpt_input.measure.reports import ResultTable, Tabular, cell
from minigpt_input.measure.statistics import known_size
from minigpt_input.measure.unreachable import ordinary_ids, unreachable_ids
from minigpt_input.nn.weight_files import WeightFile, model_path, open_weights
from minigpt_input.tokenizers.adopting import as_tokenizer
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.bpe import BPETokenizer
from minigpt_input.tokenizers.foreign import ForeignTokenizer

DEFAULT_SHARE = 0.02  # of the vocabulary, which is what the study takes as candidates
# How models name their output table and then, for those that tie the two, their token table.
_TABLE_NAMES = (
    "lm_head.weight",
    "embed_out.weight",
    "head.weight",
    "output.weight",
    "wte.weight",
    "embed_tokens.weight",
    "word_embeddings.weight",
    "shared.weight",
    "token.weight",
)


@dataclass(frozen=True)
class UnderTrainedToken:
    id: int
    token: bytes
    distance: float  # from the tokens that were never trained: 0 is the same direction, 1 unrelated


class UnderTrainedList(list[UnderTrainedToken], Tabular):
    """The least trained first."""

    median_distance: float  # of all tokens, for comparison

    def tables(self) -> list[ResultTable]:
        rows = [[isolated(visible(t.token)), str(t.id), cell(t.distance, ".4f")] for t in self]
        title = f"Cosine distance from untrained rows; the median is {self.median_distance:.4f}"
        return [ResultTable(title, ["token", "ID", "distance"], rows)]


def under_trained_tokens(
    tokenizer: Any,
    weights: Any,
    *,
    top: int | None = None,
    untrained_ids: Iterable[int] | None = None,
) -> UnderTrainedList:
    """The `top` tokens, by default 2% of all, whose rows are most like those never trained.

    Unreachable and special tokens, and fragments of characters, are not listed.

    weights: a safetensors file, a folder or a hub id, or the output table itself, (IDs, dim).
    untrained_ids: by default, the unreachable tokens and any rows past the vocabulary's end.

    >>> table = np.random.default_rng(0).normal(size=(257, 8))
    >>> table[[0xC0, 0xC1, *range(0xF5, 0x100), ord("q")]] = 1
    >>> under_trained_tokens(BPETokenizer.train("", 257), table, top=1)[0].token
    b'q'
    """
    tokenizer = as_tokenizer(tokenizer)
    top = None if top is None else check_integer("top", top, 1)
    if isinstance(weights, str | os.PathLike):
        weights = _read_table(weights, tokenizer)
    table = _checked_table(weights, tokenizer)
    n_vocab = known_size(tokenizer) or len(table)
    unreachable = np.empty(0, np.intp)
    if isinstance(tokenizer, BPETokenizer):
        unreachable = unreachable_ids(tokenizer)
    if untrained_ids is None:
        untrained = np.append(unreachable, np.arange(n_vocab, len(table)))
    else:
        untrained = check_ids(untrained_ids, len(table))
    if not len(untrained) or not table[untrained].any():
        raise InputError(
            f"no row is known to be untrained with {tokenizer.name}; name some, such as those of "
            "reserved tokens, with ",
            Option("untrained_ids"),
        )

    distances = cosine_distances(table, table[untrained].mean(axis=0))
    candidates = np.setdiff1d(_ordinary(tokenizer, n_vocab), np.append(untrained, unreachable))
    result = UnderTrainedList()
    result.median_distance = float(np.median(distances[:n_vocab]))
    for token_id in candidates[distances[candidates].argsort(kind="stable")].tolist():
        if len(result) == (top or math.ceil(DEFAULT_SHARE * n_vocab)):
            break
        if token := _whole_text(token_id, tokenizer):
            result.append(UnderTrainedToken(token_id, token, float(distances[token_id])))
    return result


def cosine_distances(table: Array, row: Array) -> Array:
    """
    >>> cosine_distances(np.array([[2.0, 0], [0, 5], [0, 0]]), np.array([1.0, 0]))
    array([0., 1., 1.])
    """
    lengths = np.sqrt(np.einsum("ij,ij->i", table, table)) * np.linalg.norm(row)
    distances: Array = 1 - table @ row / np.where(lengths > 0, lengths, 1)
    return distances.clip(min=0)  # rounding can fall just short of it


def _ordinary(tokenizer: Tokenizer, n_vocab: int) -> Indices:
    if isinstance(tokenizer, BPETokenizer):
        return ordinary_ids(tokenizer).nonzero()[0]
    return np.arange(n_vocab)


def _whole_text(token_id: int, tokenizer: Tokenizer) -> bytes | None:
    try:
        token = tokenizer.decode_single_token_bytes(token_id)
        return None if token.decode() in tokenizer.special_tokens_set else token
    except UnicodeDecodeError, InputError:  # a fragment, or a gap
        if isinstance(tokenizer, ForeignTokenizer) and not tokenizer.can_decode:
            raise
        return None


def _checked_table(weights: Any, tokenizer: Tokenizer) -> Array:
    table = as_array(weights)
    if table.ndim != 2 or table.dtype.kind != "f" or not np.isfinite(table).all():
        raise InputError("a model's table holds finite floats, and has the shape (IDs, dim)")
    if len(table) < tokenizer.n_vocab:
        raise InputError(
            f"the table has {len(table):,} rows, and {tokenizer.name} has {tokenizer.n_vocab:,} "
            "IDs; pass the model's own ",
            Option("tokenizer"),
        )
    return table.astype(np.result_type(table, np.float32), copy=False)


def _read_table(source: StrPath, tokenizer: Tokenizer) -> Array:
    path = model_path(source)
    with open_weights(path, None if isinstance(tokenizer, ForeignTokenizer) else tokenizer) as file:
        # A name with a digit belongs to a layer, as "blocks.0.attention.output.weight" does.
        names = [name for name in file.names if not any(map(str.isdigit, name))]
        found = (name for end in _TABLE_NAMES for name in names if f".{name}".endswith(f".{end}"))
        if (name := next(found, None)) is None:
            raise InputError("it holds no output or token table under any of the usual names")
        table = _read_floats(file, name, path)
        # Our own layers hold their weights as (inputs, outputs).
        return table.T if file.settings and not name.endswith("token.weight") else table


def _read_floats(file: WeightFile, name: str, path: Path) -> Array:
    try:
        return file.read(name)
    except InputError:
        arrays = dict(deserialize(path.read_bytes()))  # type: ignore[no-untyped-call]
        if (stored := arrays[file.names[name]])["dtype"] != "BF16":
            raise
    # Most published models use bfloat16, which NumPy lacks. It is the upper half of a float32.
    halves = np.frombuffer(stored["data"], "<u2").reshape(stored["shape"])
    return (halves.astype(np.uint32) << 16).view(np.float32)
