"""Sliding windows over token IDs: the inputs, and the same one step on as their targets."""

import operator
from collections.abc import Sequence
from numbers import Integral

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from minigpt_input.arrays.ragged import Array, Indices, ranges
from minigpt_input.checks import check_ids, check_integer, foreign_keywords
from minigpt_input.data.tokens import Tokens
from minigpt_input.errors import InputError, Option, WrongTypeError

# The names of Raschka's book, whose readers translate its code.
book_keywords = foreign_keywords(
    max_length="pass context_size",
    context_length="pass context_size",
    txt="pass the IDs from tokenizer.encode(txt) as the first argument",
    tokenizer="pass the IDs from tokenizer.encode(txt) as the first argument",
    num_workers="leave it out, since batches are cut in this process",
)


def sliding_windows(
    ids: ArrayLike, context_size: int, stride: int | None = None
) -> tuple[Array, Array]:
    """Inputs and targets, each (windows, context_size), as read-only views of `ids`.

    >>> inputs, targets = sliding_windows(np.arange(8), context_size=3, stride=2)
    >>> inputs.tolist(), targets.tolist()
    ([[0, 1, 2], [2, 3, 4], [4, 5, 6]], [[1, 2, 3], [3, 4, 5], [5, 6, 7]])
    """
    array = check_ids(ids)
    windows = Windows(array, context_size, stride)
    rows = sliding_window_view(array, windows.context_size + 1)[:: windows.stride]
    return rows[:, :-1], rows[:, 1:]


class Windows:
    """The windows of some tokens, as a dataset that torch's own DataLoader also accepts.

    Item i is int64 `(x, y)`. With `document_ids`, a third array numbers the document of each x.

    >>> Windows([10, 11, 12, 13, 14], context_size=2)[1]
    (array([12, 13]), array([13, 14]))
    """

    @book_keywords
    def __init__(
        self,
        tokens: Tokens | ArrayLike,
        context_size: int,
        stride: int | None = None,
        *,
        document_ids: bool = False,
    ) -> None:
        if isinstance(tokens, Windows):
            raise WrongTypeError("expected token IDs, not their Windows; pass windows.tokens")
        self.tokens = tokens if isinstance(tokens, Tokens) else Tokens.from_ids(tokens)
        self.context_size = check_integer("context_size", context_size, 1)
        self.stride = self.context_size if stride is None else check_integer("stride", stride, 1)
        self.document_ids = check_flag("document_ids", document_ids)
        if len(self.tokens) <= self.context_size:
            raise InputError(
                f"{len(self.tokens):,} tokens are too few for ",
                Option("context_size"),
                f" {self.context_size:,}: one window with its targets needs "
                f"{self.context_size + 1:,}; use more text or a smaller context",
            )
        if document_ids:
            _ = self.tokens.document_offsets  # find them once, or fail before training starts

    def __len__(self) -> int:
        return len(range(0, len(self.tokens) - self.context_size, self.stride))

    def __getitem__(self, index: int) -> tuple[Array, ...]:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[tuple[Array, ...]]:
        """Many items in one gather. torch calls this when a dataset has it."""
        windows = range(len(self))
        chosen = np.array([windows[operator.index(index)] for index in indices], np.intp)
        rows, documents = self.take(chosen)
        arrays = [*inputs_and_targets(rows), *([] if documents is None else [documents])]
        return list(zip(*arrays, strict=True))

    def take(self, indices: Indices) -> tuple[Array, Array | None]:
        """The chosen windows with one token more, in the tokens' own dtype, and their documents."""
        starts = indices * self.stride
        rows = self.tokens.rows(starts, self.context_size + 1)
        if not self.document_ids:
            return rows, None
        return rows, documents_at(self.tokens.document_offsets, starts, self.context_size)


def check_flag(name: str, value: object) -> bool:
    """Any string would count as true, "False" too."""
    if isinstance(value, Integral | np.bool_) and value in (0, 1):
        return bool(value)
    raise InputError(Option(name), f" must be True or False, not {value!r:.40}")


def inputs_and_targets(rows: Array, copy: bool = True) -> tuple[Array, Array]:
    """int64 x and y. Copies are contiguous, and masking y in place leaves x alone."""
    if copy:
        return rows[:, :-1].astype(np.int64), rows[:, 1:].astype(np.int64)
    rows = rows.astype(np.int64, copy=False)
    rows.flags.writeable = False
    return rows[:, :-1], rows[:, 1:]


def documents_at(offsets: Array, starts: Indices, length: int) -> Array:
    """The document at each position of each window, with two searches a window.

    >>> documents_at(np.array([0, 2, 3, 9]), starts=np.array([1, 4]), length=4).tolist()
    [[0, 1, 2, 2], [2, 2, 2, 2]]
    """
    first = offsets.searchsorted(starts, "right") - 1
    counts = offsets.searchsorted(starts + length) - first  # documents that each window touches
    documents = ranges(first, counts)
    # Where each of those starts in the result, read as one flat row.
    places = np.maximum(offsets[documents] - starts.repeat(counts), 0)
    places += (np.arange(len(starts)) * length).repeat(counts)
    lengths = np.diff(places, append=len(starts) * length)
    return documents.repeat(lengths).reshape(len(starts), length)
