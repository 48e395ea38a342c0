"""Atomic writes: a reader sees the old file or the whole new one, never half of it.

The bytes go to a hidden partial file, which is renamed once it is complete. A writer that is
killed leaves that behind, so each write first clears those that no living writer holds.
"""

import errno
import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO

from minigpt_input.errors import InputError
from minigpt_input.files.guard import check_not_an_input
from minigpt_input.files.paths import StrPath, descriptor_of, names_a_folder

if sys.platform != "win32":
    import fcntl

PARTIAL_SUFFIX = ".partial"
_PARTIAL_NAME = re.compile(r"\.(?P<name>.*)\.(?P<ours>minigpt_)?[0-9a-f]{8}\.partial", re.DOTALL)
_NAME_CHARACTERS = 50  # of the target's, kept in a partial file's name, which has 255 bytes at most


@contextmanager
def atomic_writer(path: StrPath) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` when the block ends without an error."""
    check_file_name(path)
    check_not_an_input(path)
    try:
        with _writer(path) as file:
            yield file
    except OSError as error:
        # Name the file that the user asked for, not the partial one.
        if error.strerror and str(error.filename or PARTIAL_SUFFIX).endswith(PARTIAL_SUFFIX):
            error.filename = os.fspath(path)
        raise


def write_atomically(path: StrPath, data: bytes) -> None:
    """Replace `path` with `data`."""
    with atomic_writer(path) as file:
        file.write(data)


def check_file_name(path: StrPath) -> None:
    if not os.fspath(path):
        raise InputError("the name of the file to write is empty")
    if names_a_folder(path):
        raise IsADirectoryError(errno.EISDIR, "is a folder; name a file", os.fspath(path))


@contextmanager
def _writer(path: StrPath) -> Iterator[BinaryIO]:
    if (descriptor := descriptor_of(path)) is not None:
        # Opening /dev/stdout anew would erase a log that the shell opened for appending.
        with open(descriptor, "wb", closefd=False) as file:
            yield file
    elif os.path.exists(path) and not os.path.isfile(path):
        # A pipe or a device such as /dev/null must be written to, never replaced.
        with open(path, "wb") as file:
            yield file
    else:
        with _replacing(os.path.realpath(path)) as file:
            yield file


@contextmanager
def _replacing(target: str) -> Iterator[BinaryIO]:
    folder, name = os.path.split(target)
    with suppress(FileExistsError):  # if it is a file, `open` says so more clearly
        os.makedirs(folder)
    _clear_abandoned(folder, name)
    with ExitStack() as stack:
        while True:
            unique = f".{name[:_NAME_CHARACTERS]}.minigpt_{os.urandom(4).hex()}{PARTIAL_SUFFIX}"
            partial = os.path.join(folder, unique)
            stack.callback(_remove, partial)
            file = stack.enter_context(open(partial, "xb"))
            _hold(file, stack)
            if os.path.exists(partial):  # else another writer cleared it before it was held
                break
        with suppress(FileNotFoundError):
            os.chmod(partial, os.stat(target).st_mode)  # a private file stays private
        yield file
        file.flush()
        os.fsync(file.fileno())
        file.close()  # Windows renames no open file
        os.replace(partial, target)


def _hold(file: BinaryIO, stack: ExitStack) -> None:
    """Mark a file as in use until `stack` ends or the process dies. On Windows, any open one is."""
    if sys.platform != "win32":
        descriptor = os.dup(file.fileno())  # so that the mark outlasts closing the file
        stack.callback(os.close, descriptor)
        with suppress(OSError):  # a file system without such marks; nothing is cleared there
            fcntl.flock(descriptor, fcntl.LOCK_EX)


def _clear_abandoned(folder: str, name: str) -> None:
    """Other programs make partial files too, so clear only ours, and any for the file `name`."""
    with suppress(OSError):
        for entry in os.listdir(folder):
            match = entry.endswith(PARTIAL_SUFFIX) and _PARTIAL_NAME.fullmatch(entry)
            if match and (match["ours"] or match["name"] == name):
                _remove_unless_held(os.path.join(folder, entry))


def _remove_unless_held(path: str) -> None:
    if sys.platform == "win32":
        _remove(path)
    elif os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            os.unlink(path)


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
