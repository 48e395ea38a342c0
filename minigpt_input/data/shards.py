"""Writing `.npy` files by appending, in a way that can be taken up again at any length."""

import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import write_array_header_1_0

from minigpt_input.arrays.ragged import Array
from minigpt_input.data.binary_files import UINT16_IDS
from minigpt_input.data.manifest import ArrayEntry, SplitEntry
from minigpt_input.data.tokens import StoredArray

OFFSET_DTYPE = np.dtype("<i8")
_HEADER_BYTES = 128  # of any 1-D array of integers: NumPy pads its headers


def dtype_for(n_vocab: int) -> np.dtype[Any]:
    """The narrowest type that holds every ID.

    >>> dtype_for(65536).name, dtype_for(65537).name
    ('uint16', 'uint32')
    """
    return np.dtype("<u2" if n_vocab <= UINT16_IDS else "<u4")


def hash_values(array: StoredArray) -> hashlib._Hash:
    with open(array.path, "rb") as file:
        file.seek(array.header_bytes)
        return hashlib.file_digest(file, "sha256")


def flush_to_disk(paths: list[Path]) -> None:
    for path in paths:
        with open(path, "r+b") as file:
            os.fsync(file.fileno())


class ArrayWriter:
    """One growing file. Its header is blank until `finish`, so that NumPy will not open it."""

    def __init__(self, path: Path, dtype: np.dtype[Any], length: int = 0) -> None:
        """Keep the first `length` values of the file, if it is there."""
        self.path, self.dtype, self.length = path, dtype, length
        path.touch()
        with open(path, "r+b") as file:
            file.write(bytes(_HEADER_BYTES))
            file.truncate(_HEADER_BYTES + length * dtype.itemsize)
        self._hash = hash_values(StoredArray(path, dtype, _HEADER_BYTES, length))

    def append(self, values: Array) -> None:
        data = np.ascontiguousarray(values, self.dtype).data
        with open(self.path, "ab") as file:
            file.write(data)
        self._hash.update(data)
        self.length += len(values)

    def entry(self) -> ArrayEntry:
        return ArrayEntry(self.path.name, self.length, self._hash.hexdigest())

    def finish(self) -> None:
        header = {"descr": self.dtype.str, "fortran_order": False, "shape": (self.length,)}
        with open(self.path, "r+b") as file:
            write_array_header_1_0(file, header)  # type: ignore[no-untyped-call, unused-ignore]


class SplitWriter:
    """The shards and the document offsets of one split."""

    def __init__(
        self,
        folder: Path,
        name: str,
        dtype: np.dtype[Any],
        shard_size: int,
        tokens: int = 0,
        documents: int = 0,
    ) -> None:
        """Keep the first `tokens` and `documents` of what an earlier run wrote."""
        self._folder, self._name, self._dtype, self._shard_size = folder, name, dtype, shard_size
        self.tokens = tokens
        self._shards: list[ArrayWriter] = []
        for start in range(0, max(tokens, 1), shard_size):
            self._add_shard(min(shard_size, tokens - start))
        path = folder / f"{name}-documents.npy"
        self._offsets = ArrayWriter(path, OFFSET_DTYPE, documents + 1)  # a new file holds one zero
        self._changed = {path, *(shard.path for shard in self._shards)}

    @property
    def documents(self) -> int:
        return self._offsets.length - 1

    def append(self, ids: Array, document_ends: Array) -> None:
        """Add `ids`. Documents end at the given offsets in them."""
        self._offsets.append(document_ends + self.tokens)
        self.tokens += len(ids)
        while len(ids):
            if self._shards[-1].length == self._shard_size:
                self._add_shard(0)
            room = self._shard_size - self._shards[-1].length
            self._shards[-1].append(ids[:room])
            self._changed.add(self._shards[-1].path)
            ids = ids[room:]

    def _add_shard(self, length: int) -> None:
        path = self._folder / f"{self._name}-{len(self._shards):05d}.npy"
        self._shards.append(ArrayWriter(path, self._dtype, length))

    def changed_files(self) -> list[Path]:
        """The files written to since the last call."""
        changed, self._changed = self._changed, {self._offsets.path}
        return list(changed)

    def entry(self) -> SplitEntry:
        shards = [shard.entry() for shard in self._shards]
        return SplitEntry(self.tokens, self.documents, shards, self._offsets.entry())

    def digest(self) -> str:
        """One checksum of everything written so far."""
        checksums = (writer.entry().sha256 for writer in (*self._shards, self._offsets))
        return hashlib.sha256("".join(checksums).encode()).hexdigest()

    def finish(self) -> list[Path]:
        """Make the files readable, and return them."""
        writers = [*self._shards, self._offsets]
        for writer in writers:
            writer.finish()
        return [writer.path for writer in writers]
