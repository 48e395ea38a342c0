"""Finding a corpus's files, and opening them."""

import glob
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import IO, NamedTuple, Self
from zlib import crc32

from minigpt_input.corpus.unpacking import BY_SUFFIX, unpacked
from minigpt_input.errors import InputError
from minigpt_input.files import note_input

STANDARD_INPUT = "-"
_MADE_BY_SYSTEMS = {"__pycache__", "__MACOSX", "Thumbs.db", "desktop.ini"}


class Source(NamedTuple):
    """One file, as it was when it was found. It is kept light, since there may be millions."""

    name: str  # as the user wrote it
    path: str  # absolute, since a worker may run in another folder
    size: int | None  # None for standard input and pipes, which can be read only once
    modified: int
    compression: str  # such as ".gz", or ""
    suffix: str  # the extension before that, in lower case
    found_by: str = ""  # the folder or glob, unless the file was named itself

    @classmethod
    def at(cls, name: str, found_by: str = "") -> Self:
        if name == STANDARD_INPUT:
            return cls(name, name, None, 0, "", "")
        status = os.stat(name)
        note_input(name)
        size = status.st_size if stat.S_ISREG(status.st_mode) else None
        stem, suffix = os.path.splitext(name.lower())
        compression = suffix if suffix in BY_SUFFIX else ""
        while suffix in BY_SUFFIX:
            stem, suffix = os.path.splitext(stem)
        path = name if os.path.isabs(name) else os.path.join(os.getcwd(), name)
        return cls(name, path, size, status.st_mtime_ns, compression, suffix, found_by)

    def __str__(self) -> str:
        return "standard input" if self.name == STANDARD_INPUT else self.name

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The file's bytes, unpacked."""
        is_input = self.name == STANDARD_INPUT
        with (
            nullcontext(sys.stdin.buffer) if is_input else open(self.path, "rb") as stored,
            unpacked(stored, str(self), self.compression, can_seek=self.size is not None) as file,
        ):
            yield file

    def read_range(self, start: int, end: int, checksum: int | None = None) -> bytes:
        """The bytes as they were when the file was found, or an error.

        Another machine's copy has its own modification time, so there the `checksum` decides.
        """
        with open(self.path, "rb") as file:
            file.seek(start)
            data = file.read(end - start)
            status = os.fstat(file.fileno())
        if checksum is None:
            if (status.st_size, status.st_mtime_ns) != (self.size, self.modified):
                raise InputError(
                    f"{self}: changed while it was being read; run again once it is final"
                )
        elif status.st_size != self.size or crc32(data) != checksum:
            raise InputError(
                f"{self}: changed while it was being read, or a worker's copy has other content; "
                "run again once every machine has the final file"
            )
        return data


def find_sources(name: str) -> list[Source]:
    """The file of that name, or the files in that folder, or the matches of that glob."""
    if not os.path.lexists(name):
        name = os.path.expanduser(name)
    if name == STANDARD_INPUT or os.path.lexists(name) or glob.escape(name) == name:
        matches = [name]
    else:
        matches = [
            match
            for match in glob.glob(name, recursive=True)
            if _MADE_BY_SYSTEMS.isdisjoint(match.split(os.sep))
        ]
    # `**` matches both a folder and the files in it, hence the set.
    names = {found for match in matches for found in _files_under(match, ())}
    if not names:
        problem = "this folder holds no files" if os.path.isdir(name) else "no file matches"
        raise InputError(f"{name}: {problem}")
    found_by = "" if names == {name} else name
    in_order = sorted(names, key=lambda found: found.split(os.sep))
    return [Source.at(found, found_by) for found in in_order]


def _files_under(name: str, parents: tuple[str, ...]) -> Iterator[str]:
    """Hidden entries and caches are left out. Links are followed, except back into a parent."""
    if name == STANDARD_INPUT or not os.path.isdir(name):
        yield name
    elif (real := os.path.realpath(name)) not in parents:
        for entry in list(os.scandir(name)):
            if not (entry.name.startswith(".") or entry.name in _MADE_BY_SYSTEMS):
                yield from (
                    _files_under(entry.path, (*parents, real)) if entry.is_dir() else [entry.path]
                )
