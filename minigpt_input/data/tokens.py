"""Token IDs in one or more shards, read as a single sequence."""

import operator
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, DTypeLike

from minigpt_input.arrays.ragged import Array, Indices, run_starts
from minigpt_input.checks import check_ids, check_integer
from minigpt_input.errors import InputError

_OPEN_SHARDS = 128  # each holds a file descriptor, and some systems allow only 256
BLOCK_TOKENS = 1 << 22  # tokens that a pass over all the data holds at once


@dataclass(frozen=True, eq=False)
class StoredArray:
    """Where a 1-D array lies in a file."""

    path: Path
    dtype: np.dtype[Any]
    header_bytes: int
    length: int

    def __len__(self) -> int:
        return self.length

    def open(self) -> Array:
        if not self.length:
            return np.empty(0, self.dtype)  # an empty file cannot be mapped
        # A plain array is several times quicker to index than the memmap subclass.
        return np.asarray(np.memmap(self.path, self.dtype, "r", self.header_bytes, self.length))


def windows_of(ids: Array, length: int) -> Array:
    """A view whose row i is `ids[i : i + length]`.

    >>> windows_of(np.arange(4), 3).tolist()
    [[0, 1, 2], [1, 2, 3]]
    """
    if not ids.flags.c_contiguous:
        return sliding_window_view(ids, length)
    # The same view, made in a twentieth of the time.
    return np.ndarray((len(ids) - length + 1, length), ids.dtype, ids, strides=2 * ids.strides)


class Tokens:
    """A read-only sequence of token IDs. Files stay on disk, and pickle as their paths.

    >>> tokens = Tokens([np.array([5, 6, 0]), np.array([7, 0])], end_of_text=0)
    >>> len(tokens), tokens[1:4], tokens.document(1)
    (5, array([6, 0, 7]), array([7, 0]))
    """

    def __init__(
        self,
        shards: Sequence[Array | StoredArray],
        *,
        document_offsets: Array | StoredArray | None = None,
        end_of_text: int | None = None,
        marker_first: bool = False,
    ) -> None:
        """Documents come from `document_offsets`, or else from where `end_of_text` stands.

        That ID closes each document, or opens it if `marker_first`, as in llm.c's files.
        """
        self._shards = [
            shard if isinstance(shard, StoredArray) else check_ids(shard) for shard in shards
        ]
        self.dtype = np.result_type(*{shard.dtype for shard in self._shards})
        if end_of_text is not None:
            end_of_text = check_integer("end_of_text", end_of_text, 0)
        self.end_of_text = end_of_text
        self.marker_first = marker_first
        self._starts = [0, *accumulate(map(len, self._shards))]
        self._document_offsets = document_offsets
        self._open: dict[StoredArray, Array] = {}

    @classmethod
    def from_ids(cls, ids: ArrayLike, *, end_of_text: int | None = None) -> Self:
        array = check_ids(ids)
        if isinstance(ids, list) and ids and array.min() >= 0:
            array = array.astype(np.min_scalar_type(array.max()))  # narrow IDs gather quicker
        return cls([array], end_of_text=end_of_text)

    def __len__(self) -> int:
        return self._starts[-1]

    def __repr__(self) -> str:
        return f"<{len(self):,} tokens of {self.dtype} in {len(self._shards):,} shard(s)>"

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "_open": {}}

    def __getitem__(self, index: int | slice) -> Any:
        """One ID, or an array of them. A slice within one shard is a view, if shards are few."""
        if not isinstance(index, slice):
            position = operator.index(index)
            if not -len(self) <= position < len(self):
                raise IndexError(f"index {position:,} is out of range for {len(self):,} tokens")
            position %= len(self)
            return self[position : position + 1][0]
        wanted = range(len(self))[index]
        if wanted.step < 0:
            forward = wanted[::-1]
            return self[forward.start : forward.stop : forward.step][::-1]
        # A view keeps its file open, so views of very many shards must never exist together.
        if wanted and len(self._shards) <= _OPEN_SHARDS:
            view = self._in_first_shard(wanted)
            if len(view) == len(wanted):
                return view
        ids, filled = np.empty(len(wanted), self.dtype), 0
        while filled < len(ids):
            view = self._in_first_shard(wanted[filled:])
            ids[filled : filled + len(view)] = view
            filled += len(view)
        return ids

    def _in_first_shard(self, wanted: range) -> Array:
        """A view of the `wanted` IDs, as far as the shard goes in which they start."""
        index = bisect_right(self._starts, wanted.start) - 1
        shard, start = self._mapped(self._shards[index]), self._starts[index]
        return shard[wanted.start - start : wanted.stop - start : wanted.step]

    def head(self, length: int) -> Tokens:
        """The first `length` tokens. Unlike a slice, they stay on disk.

        >>> Tokens([np.array([5, 6]), np.array([7, 8])]).head(3)
        <3 tokens of int64 in 2 shard(s)>
        """
        length = check_integer("length", length, 0, len(self))
        whole = max(0, bisect_left(self._starts, length) - 1)
        last, kept = self._shards[whole], length - self._starts[whole]
        last = replace(last, length=kept) if isinstance(last, StoredArray) else last[:kept]
        return Tokens(
            [*self._shards[:whole], last],
            end_of_text=self.end_of_text,
            marker_first=self.marker_first,
        )

    def __iter__(self) -> Iterator[Any]:
        for block in self.blocks():
            yield from block

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False and len(self._shards) > 1:
            raise InputError("tokens in several shards cannot become one array without a copy")
        ids = self[:]
        return np.array(ids, dtype, copy=None if ids.flags.owndata else copy)  # never copy twice

    def blocks(self) -> Iterator[Array]:
        """All the IDs in order, a few million at a time."""
        for start in range(0, len(self), BLOCK_TOKENS):
            yield self[start : start + BLOCK_TOKENS]

    def id_range(self) -> tuple[int, int]:
        """The lowest and the highest ID, from one pass over all of them."""
        ends = [int(end) for block in self.blocks() for end in (block.min(), block.max())]
        return min(ends, default=0), max(ends, default=0)

    def rows(self, starts: Indices, length: int) -> Array:
        """`self[start : start + length]` for each start, as a new (starts, length) array."""
        if len(self._shards) == 1:
            return windows_of(self._mapped(self._shards[0]), length)[starts]
        bounds = np.array(self._starts)
        shard_of = bounds.searchsorted(starts, "right") - 1
        order = shard_of.argsort()
        rows = np.empty((len(starts), length), self.dtype)
        within = starts - bounds[shard_of]
        crosses = starts + length > bounds[shard_of + 1]
        order = order[~crosses[order]]
        for first, end in pairwise([*run_starts(shard_of[order]).tolist(), len(order)]):
            chosen = order[first:end]
            shard = self._mapped(self._shards[shard_of[chosen[0]]])
            rows[chosen] = windows_of(shard, length)[within[chosen]]
        for row in np.flatnonzero(crosses):
            rows[row] = self[starts[row] : starts[row] + length]
        return rows

    @property
    def document_offsets(self) -> Array:
        """Where each document starts, and where the last one ends."""
        if self._document_offsets is None:
            self._document_offsets = self._find_documents()
        return self._mapped(self._document_offsets)

    @property
    def n_documents(self) -> int:
        return len(self.document_offsets) - 1

    def document(self, index: int) -> Array:
        """The IDs of one document, with its end-of-text if it has one."""
        if not -self.n_documents <= operator.index(index) < self.n_documents:
            raise IndexError(f"document {index:,} is out of range for {self.n_documents:,}")
        index %= self.n_documents
        start, end = self.document_offsets[index : index + 2]
        ids: Array = self[start:end]
        return ids

    def _find_documents(self) -> Array:
        if self.end_of_text is None:
            raise InputError(
                "these tokens do not say where documents end; use open_tokens(path, tokenizer) "
                "or Tokens.from_ids(ids, end_of_text=ID)"
            )
        shift = 0 if self.marker_first else 1
        bounds = [
            np.flatnonzero(block == self.end_of_text) + (index * BLOCK_TOKENS + shift)
            for index, block in enumerate(self.blocks())
        ]
        return np.unique(np.concatenate([[0, len(self)], *bounds]))

    def _mapped(self, array: Array | StoredArray) -> Array:
        if not isinstance(array, StoredArray):
            return array
        if (mapped := self._open.get(array)) is None:
            if len(self._open) >= _OPEN_SHARDS:
                self._open.popitem()
            mapped = self._open[array] = array.open()
        return mapped
