"""The guard that keeps a command's outputs off its inputs, and off the results of other runs.

The command line plans its -o before the command starts, and each reader notes the files that it
is given. Files are compared by identity, so it makes no difference how one was named: through a
link, a folder, a glob or standard input. Outside `guarding` nothing is recorded, since a program
may well load a file, change it and save it again.
"""

import errno
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from minigpt_input.errors import InputError, Option
from minigpt_input.files.locks import LOCK_FILE, locked
from minigpt_input.files.paths import (
    STANDARD_INPUT_DESCRIPTOR,
    Identity,
    StrPath,
    descriptor_of,
    identity,
)
from minigpt_input.files.results import is_result_name, result_in


@dataclass
class _Files:
    """The name by which each was first met."""

    inputs: dict[Identity, str] = field(default_factory=dict)
    outputs: dict[Identity, str] = field(default_factory=dict)


_running: ContextVar[_Files | None] = ContextVar("the files of the running command", default=None)


def guarding() -> AbstractContextManager[None]:
    """Within this block, no file can be both an input and an output."""
    files = _Files()
    if redirected := identity(STANDARD_INPUT_DESCRIPTOR):
        files.inputs[redirected] = "standard input"
    return _recording(files)


def unguarded() -> AbstractContextManager[None]:
    """For a look at an earlier output, which does not make it an input."""
    return _recording(None)


@contextmanager
def _recording(files: _Files | None) -> Iterator[None]:
    token = _running.set(files)
    try:
        yield
    finally:
        _running.reset(token)


def note_input(path: StrPath) -> None:
    """Readers call this as soon as they know a file that the user named, directly or not."""
    if (files := _running.get()) and (file := identity(path)):
        if file in files.outputs:
            raise _collision(files.outputs[file], os.fspath(path))
        files.inputs.setdefault(file, os.fspath(path))


def forget_input(path: StrPath) -> None:
    """Take back `note_input`, for a file that was found in an input folder but is not read."""
    if (files := _running.get()) and (file := identity(path)):
        files.inputs.pop(file, None)


def plan_output(path: StrPath, *, own_result: bool = False) -> None:
    """Before the long work, refuse an output that would be, or would cause, a loss.

    Other runs' results are protected outside `guarding` too. With `own_result` the caller has
    checked that the model or the tokens in the folder are its own.
    """
    check_not_an_input(path)
    _check_writable(path)
    if not own_result:
        for name in {Path(path), Path(os.path.realpath(path))}:
            _check_not_a_result(name)
    if (files := _running.get()) and (file := identity(path)):
        files.outputs[file] = os.fspath(path)


def check_not_an_input(path: StrPath) -> None:
    if (files := _running.get()) and (file := identity(path)) in files.inputs:
        raise _collision(os.fspath(path), files.inputs[file])


def _check_writable(path: StrPath) -> None:
    if descriptor_of(path) is not None or (os.path.exists(path) and not os.path.isfile(path)):
        return  # nothing is made beside a stream, a device or a folder
    folder = next(filter(os.path.exists, Path(os.path.realpath(path)).parents))
    if not folder.is_dir():
        raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), os.fspath(path))
    if not os.access(folder, os.W_OK | os.X_OK):
        raise OSError(errno.EACCES, "its folder cannot be written to", os.fspath(path))


def _check_not_a_result(path: Path) -> None:
    if not is_result_name(path.name):
        return
    if (path.parent / LOCK_FILE).exists():
        with locked(path.parent):  # a run that is at work may have saved nothing yet
            pass
    if path.exists() and (result := result_in(path.parent)):
        raise InputError(
            f"{path} belongs with {result} in its folder, and would be lost; "
            "write somewhere else, or empty that folder first"
        )


def _collision(output: str, source: str) -> InputError:
    other_name = "" if Path(source) == Path(output) else f" ({source})"
    return InputError(
        f"{output} is an input too{other_name}, and would be lost; choose another ",
        Option("output"),
    )
