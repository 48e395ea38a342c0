"""The endless stream of batches that a run reads, and its place in that stream."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import count, islice
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike

from minigpt_input.arrays.ragged import Array
from minigpt_input.data import DataLoader
from minigpt_input.errors import InputError, Option, WrongTypeError
from minigpt_input.nn.arrays import check_integers
from minigpt_input.nn.weight_files import Settings

Batch = Sequence[ArrayLike]  # IDs and their targets, each (batch, time), and perhaps more

# The checksum reads about 64 stretches of this many tokens. Checkpoints store it, so it is fixed.
_CHECKSUM_STRETCHES, _CHECKSUM_TOKENS = 64, 1 << 14


class LoaderStream:
    """A DataLoader, epoch after epoch. It can go straight to any place."""

    def __init__(self, loader: DataLoader) -> None:
        self._loader = loader
        self._batches = (batch for _ in count() for batch in loader)

    def __next__(self) -> tuple[Array, Array]:
        x, y, *_ = next(self._batches)
        return x, y

    def identity(self) -> Settings:
        """A hash of all the tokens up to a million, and of that many spread over a larger set."""
        tokens, digest = self._loader.windows.tokens, sha256()
        gap = max(_CHECKSUM_TOKENS, len(tokens) // _CHECKSUM_STRETCHES)
        for start in range(0, len(tokens), gap):
            digest.update(tokens[start : start + _CHECKSUM_TOKENS].astype("<i8").tobytes())
        return {"checksum of the tokens": digest.hexdigest()[:16]}

    def place(self) -> Settings:
        return self._loader.state_dict()

    def go_to(self, place: Settings) -> None:
        self._loader.load_state_dict(place)


class ReplayedStream:
    """Any other batches, epoch after epoch. It finds a place by reading up to it again."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self._n_read = self._checksum = 0
        self._batches = self._epochs(batches)

    def _epochs(self, batches: Iterable[Batch]) -> Iterator[tuple[Array, Array]]:
        for epoch in count():
            if hasattr(batches, "set_epoch"):
                batches.set_epoch(epoch)
            read_before = self._n_read
            for batch in checked_batches(batches):
                self._n_read += 1
                for array in batch:
                    self._checksum = crc32(array.astype("<i8").tobytes(), self._checksum)
                yield batch
            if self._n_read == read_before:
                raise InputError(
                    f"the batches ran out after {self._n_read:,}; give more, such as a list, which "
                    "can be read again, or fewer ",
                    Option("steps"),
                )

    def __next__(self) -> tuple[Array, Array]:
        return next(self._batches)

    def identity(self) -> Settings:
        return {}  # nothing is known of the batches until they are read

    def place(self) -> Settings:
        return {"batches": self._n_read, "checksum": self._checksum}

    def go_to(self, place: Settings) -> None:
        for _ in islice(self._batches, place.get("batches", 0)):
            pass
        if self.place() != place:
            raise InputError(
                "it was trained on other batches; give the same data, batch size and shuffling seed"
            )


def stream_of(batches: Iterable[Batch]) -> LoaderStream | ReplayedStream:
    return LoaderStream(batches) if isinstance(batches, DataLoader) else ReplayedStream(batches)


def checked_batches(batches: Iterable[Batch]) -> Iterator[tuple[Array, Array]]:
    """The IDs and the targets of each batch, as arrays. They may be lists or torch's tensors."""
    expected = "expected (x, y) batches, such as a DataLoader's"
    try:
        unread = iter(batches)
    except TypeError:
        raise WrongTypeError(f"{expected}, not {type(batches).__name__}") from None
    for batch in unread:
        if not isinstance(batch, tuple | list) or len(batch) < 2:
            raise WrongTypeError(f"{expected}, but one is {batch!r:.60}")
        yield check_integers("token ID", batch[0]), check_integers("target", batch[1])


class FixedBatches:
    """The same batches in every loop, so that the scores of one run compare with each other."""

    def __init__(self, batches: Iterable[Batch]) -> None:
        self._batches: Any = batches
        if not isinstance(batches, DataLoader):  # a generator can be read only once
            self._batches = [(np.copy(x), np.copy(y)) for x, y in checked_batches(batches)]

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        return checked_batches(copy.copy(self._batches))  # a loop moves a loader to its next epoch
