"""Finding a corpus's files, and opening them."""

import bz2
import glob
import gzip
import lzma
import os
import stat
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

from minigpt_input.errors import FormatError, InputError

STANDARD_INPUT = "-"
_UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}


@dataclass(frozen=True)
class Source:
    """One file, as it was when it was found."""

    name: str  # as the user wrote it
    path: Path  # absolute, since a worker may run in another folder
    size: int | None  # None for standard input and pipes, which can be read only once
    modified: int

    @classmethod
    def at(cls, name: str) -> Self:
        if name == STANDARD_INPUT:
            return cls(name, Path(name), None, 0)
        status = os.stat(name)
        size = status.st_size if stat.S_ISREG(status.st_mode) else None
        return cls(name, Path(name).absolute(), size, status.st_mtime_ns)

    def __str__(self) -> str:
        return "standard input" if self.name == STANDARD_INPUT else self.name

    @property
    def compressed(self) -> bool:
        return self.path.suffix.lower() in _UNPACKERS

    @property
    def suffix(self) -> str:
        """The extension under any compression, in lower case."""
        return (self.path.with_suffix("") if self.compressed else self.path).suffix.lower()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The file's bytes, unpacked."""
        if self.name == STANDARD_INPUT:
            yield sys.stdin.buffer
            return
        with _UNPACKERS.get(self.path.suffix.lower(), open)(self.path, "rb") as file:
            try:
                yield file
            except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
                if not self.compressed:
                    raise
                raise FormatError(
                    f"{self}: cannot be unpacked ({error}); it is damaged, cut short or misnamed"
                ) from error

    def read_range(self, start: int, end: int) -> bytes:
        with open(self.path, "rb") as file:
            file.seek(start)
            data = file.read(end - start)
            status = os.fstat(file.fileno())
        if (status.st_size, status.st_mtime_ns) != (self.size, self.modified):
            raise InputError(f"{self}: changed while it was being read; run again once it is final")
        return data


def find_sources(name: str) -> list[Source]:
    """The file of that name, or the files in that folder, or the matches of that glob."""
    if name == STANDARD_INPUT or os.path.lexists(name) or glob.escape(name) == name:
        matches = [name]
    else:
        matches = glob.glob(name, recursive=True)
    # `**` matches both a folder and the files in it, hence the set.
    names = {found for match in matches for found in _files_under(match, ())}
    if not names:
        problem = "this folder holds no files" if os.path.isdir(name) else "no file matches"
        raise InputError(f"{name}: {problem}")
    return [Source.at(found) for found in sorted(names, key=lambda found: found.split(os.sep))]


def _files_under(name: str, parents: tuple[str, ...]) -> Iterator[str]:
    """Hidden entries are left out. Links are followed, except back into a parent."""
    if name == STANDARD_INPUT or not os.path.isdir(name):
        yield name
    elif (real := os.path.realpath(name)) not in parents:
        for entry in os.listdir(name):
            if not entry.startswith("."):
                yield from _files_under(os.path.join(name, entry), (*parents, real))
