"""Atomic writes: a reader sees the old file or the whole new one, never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

StrPath = str | os.PathLike[str]

PARTIAL_SUFFIX = ".partial"


@contextmanager
def atomic_writer(path: StrPath) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` when the block ends without an error."""
    if os.path.exists(path) and not os.path.isfile(path):
        # A pipe or a device such as /dev/null must be written to, never replaced.
        with open(path, "wb") as file:
            yield file
        return
    folder, name = os.path.split(target := os.path.realpath(path))
    partial = os.path.join(folder, f".{name}.{os.urandom(4).hex()}{PARTIAL_SUFFIX}")
    try:
        with suppress(FileExistsError):  # if it is a file, `open` says so more clearly
            os.makedirs(folder)
        with open(partial, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(partial, os.stat(target).st_mode)  # a private file stays private
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, target)
    except OSError as error:
        if error.filename in (None, partial) and error.strerror:
            error.filename = os.fspath(path)  # name the file that the user asked for
        raise
    finally:
        with suppress(OSError):
            os.unlink(partial)


def write_atomically(path: StrPath, data: bytes) -> None:
    """Replace `path` with `data`."""
    with atomic_writer(path) as file:
        file.write(data)
