"""What a path stands for: a file, a folder to put one in, or a stream that is already open."""

import os
import stat
from pathlib import Path

from minigpt_input.errors import InputError

StrPath = str | os.PathLike[str]
Identity = tuple[int, int]  # the device, and the file's number on it

STANDARD_INPUT_DESCRIPTOR, STANDARD_OUTPUT_DESCRIPTOR = 0, 1
_MOST_LINKS = 40  # in one chain; Linux follows no more either


def file_in(path: StrPath, default_name: str) -> Path:
    """The file to write: `path`, or one inside it if it is a folder or ends in a slash.

    >>> file_in("run/", "tokenizer.json").as_posix(), file_in("t.json", "tokenizer.json").name
    ('run/tokenizer.json', 't.json')
    """
    if (name := os.fspath(path)) in ("", "-"):
        raise InputError(f"the output needs the name of a file or a folder, not {name!r}")
    return Path(path, default_name) if names_a_folder(path) else Path(path)


def names_a_folder(path: StrPath) -> bool:
    return os.path.isdir(path) or os.fspath(path).endswith(("/", os.sep))


def identity(file: StrPath | int) -> Identity | None:
    """What all names of one file share, links included. None unless it is a regular file."""
    try:
        status = os.stat(file)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def descriptor_of(path: StrPath) -> int | None:
    """The open stream that a name such as /dev/stdout or /dev/fd/3 stands for, if it does."""
    path = os.path.abspath(path)
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        folder = os.path.realpath(folder)
        if folder in ("/dev/fd", os.path.realpath("/proc/self/fd")) and name.isdecimal():
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None
