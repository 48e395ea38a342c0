"""Batches of windows: shuffled, resumable and shared among ranks."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from minigpt_input.arrays.ragged import Array
from minigpt_input.checks import check_integer
from minigpt_input.data.shuffling import Permutation
from minigpt_input.data.tokens import Tokens
from minigpt_input.data.windows import Windows, book_keywords, check_flag, inputs_and_targets
from minigpt_input.errors import InputError, Option

STATE_VERSION = 1
# Each step serves many small batches at once, in amounts that suit the processor's caches.
_WIDENED_TOKENS = 1 << 14
_GATHERED_TOKENS = 1 << 18
_ORDERED_GATHERS = 32


class DataLoader:
    """Yields int64 `(x, y)`, each (batch_size, context_size). Every loop over it is one epoch.

    With `document_ids`, a third array numbers the document of each position in x. With
    `copy=False`, x and y are read-only views of one array, which halves the memory to fill.

    >>> loader = DataLoader(range(9), context_size=2, batch_size=2, shuffle=False)
    >>> [x.tolist() for x, y in loader]
    [[[0, 1], [2, 3]], [[4, 5], [6, 7]]]
    """

    @book_keywords
    def __init__(
        self,
        tokens: Tokens | ArrayLike,
        context_size: int,
        *,
        batch_size: int,
        stride: int | None = None,
        shuffle: bool = True,
        drop_last: bool = True,
        seed: int = 0,
        rank: int = 0,
        world_size: int = 1,
        document_ids: bool = False,
        copy: bool = True,
    ) -> None:
        self.windows = Windows(tokens, context_size, stride, document_ids=document_ids)
        self.context_size = self.windows.context_size
        self.stride = self.windows.stride
        self.batch_size = check_integer("batch_size", batch_size, 1)
        self.shuffle = check_flag("shuffle", shuffle)
        self.drop_last = check_flag("drop_last", drop_last)
        self.copy = check_flag("copy", copy)
        self.seed = check_integer("seed", seed, 0)
        self.world_size = check_integer("world_size", world_size, 1)
        self.rank = check_integer("rank", rank, 0, self.world_size - 1)
        self._own_windows = self._windows_per_rank()
        self._next_loop = (0, 0)  # the epoch and batch at which the next loop starts
        self._reached = (0, 0)  # the epoch, and how many of its batches were handed out

    def _windows_per_rank(self) -> int:
        total = len(self.windows)
        if not self.drop_last:
            return -(-total // self.world_size)  # short ranks repeat one window to keep in step
        if total < self.batch_size * self.world_size:
            ranks = f" on each of {self.world_size:,} ranks" if self.world_size > 1 else ""
            raise InputError(
                f"{len(self.windows.tokens):,} tokens make {total:,} window(s) at ",
                Option("context_size"),
                f" {self.context_size:,} and stride {self.stride:,}, fewer than one batch of "
                f"{self.batch_size:,}{ranks}; use smaller sizes, more text or drop_last=False",
            )
        return total // (self.batch_size * self.world_size) * self.batch_size

    def __len__(self) -> int:
        """Batches in an epoch, the same on every rank."""
        return -(-self._own_windows // self.batch_size)

    def __iter__(self) -> Iterator[tuple[Array, ...]]:
        epoch, batch = self._reached = self._next_loop
        self._next_loop = (epoch + 1, 0)
        return self._batches(epoch, batch)

    def _batches(self, epoch: int, batch: int) -> Iterator[tuple[Array, ...]]:
        size = self._whole_batches(_WIDENED_TOKENS)
        for rows, documents in self._gathers(epoch, batch * self.batch_size):
            for first in range(0, len(rows), size):
                pair = inputs_and_targets(rows[first : first + size], self.copy)
                more = () if documents is None else (documents[first : first + size],)
                for arrays in zip(*map(self._in_batches, pair + more), strict=True):
                    batch += 1
                    self._reached = (epoch, batch)
                    yield arrays

    def _in_batches(self, rows: Array) -> list[Array]:
        size = self.batch_size
        return [rows[start : start + size] for start in range(0, len(rows), size)]

    def _whole_batches(self, tokens: int) -> int:
        """The windows of as many batches as `tokens` fill, and at least of one."""
        return max(1, tokens // (self.batch_size * self.context_size)) * self.batch_size

    def _gathers(self, epoch: int, first: int) -> Iterator[tuple[Array, Array | None]]:
        """This rank's windows from its `first` on, a whole number of batches at a time."""
        total = len(self.windows)
        order = Permutation(total, self.seed, epoch) if self.shuffle else None
        size = self._whole_batches(_GATHERED_TOKENS)
        for start in range(first, self._own_windows, size * _ORDERED_GATHERS):
            own = np.arange(start, min(start + size * _ORDERED_GATHERS, self._own_windows))
            positions = (own * self.world_size + self.rank) % total  # ranks take turns
            indices = positions if order is None else order[positions]
            for offset in range(0, len(indices), size):
                yield self.windows.take(indices[offset : offset + size])

    @property
    def epoch(self) -> int:
        """The epoch that the next batch belongs to."""
        epoch, batch = self._reached
        return epoch + batch // len(self)

    def set_epoch(self, epoch: int) -> None:
        """Make the next loop run `epoch`. A state just loaded within that epoch keeps its place."""
        if check_integer("epoch", epoch, 0) != self._next_loop[0]:
            self._next_loop = (int(epoch), 0)
        self._reached = self._next_loop

    def state_dict(self) -> dict[str, int]:
        """The place after the last batch handed out, as JSON-ready values. It suits every rank."""
        place = {"epoch": self.epoch, "batch": self._reached[1] % len(self)}
        return {"version": STATE_VERSION, **place, **self._settings()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next loop go on from where `state_dict` was called."""
        if not isinstance(state, Mapping) or "version" not in state:
            raise InputError("this is not a DataLoader's state; pass what state_dict() returned")
        if state["version"] != STATE_VERSION:
            raise InputError(
                f"the loader state has version {state['version']!r}, and this release reads "
                f"version {STATE_VERSION}; upgrade minigpt_input"
            )
        for name, value in self._settings().items():
            if state.get(name) != value:
                raise InputError(
                    f"the state was saved with {name}={state.get(name)!r}, but this loader has "
                    f"{name}={value!r}; build the loader with the same data and settings"
                )
        self._reached = self._next_loop = (
            check_integer("the state's epoch", state.get("epoch"), 0),
            check_integer("the state's batch", state.get("batch"), 0, len(self) - 1),
        )

    def _settings(self) -> dict[str, int]:
        """Everything that decides the order of batches."""
        names = "context_size", "stride", "batch_size", "shuffle", "drop_last", "seed", "world_size"
        return {"tokens": len(self.windows.tokens), **{name: getattr(self, name) for name in names}}
