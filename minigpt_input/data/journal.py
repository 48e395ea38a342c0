"""The record of an unfinished `prepare`: its settings, then one line for each checkpoint.

The file also claims the folder. Only a folder that is empty or has a journal is ever written to.
"""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from minigpt_input.data.manifest import FORMAT, JOURNAL, TOKENIZER, VERSION, check_version
from minigpt_input.data.shards import flush_to_disk
from minigpt_input.errors import FormatError, InputError

_OUR_FILES = re.compile(
    r"(train|val)-(\d{5,}|documents)\.npy|\.(tokenizer|manifest)\.json\.\w+\.partial"
)


@dataclass
class Checkpoint:
    """How far a run has come."""

    portions: int = 0
    input_bytes: int = 0
    input_digest: str = ""
    splits: dict[str, tuple[int, int, str]] = field(default_factory=dict)  # tokens, documents, sum


class Journal:
    def __init__(self, folder: Path) -> None:
        """Claim `folder`, and read what an earlier run left in it."""
        self.folder, self._path = folder, folder / JOURNAL
        if folder.is_file():
            raise InputError(f"{folder}: is a file; choose a new or empty folder")
        folder.mkdir(parents=True, exist_ok=True)
        others = sorted(name for name in os.listdir(folder) if not name.startswith("."))
        if others and JOURNAL not in others:
            raise InputError(
                f"{folder}: holds other data, such as {others[0]}; choose a new or empty folder"
            )
        self.settings: dict[str, Any] = {}
        self.checkpoint = Checkpoint()
        self._saver = ThreadPoolExecutor(1)
        self._saving: Future[None] | None = None
        self._file = open(self._path, "a+b", buffering=0)  # noqa: SIM115 - closed in __exit__
        try:
            self._lock()
            self._read(alone=len(others) <= 1)
        except BaseException:
            self._file.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._saver.shutdown()
        self._file.close()

    def _lock(self) -> None:
        """The system drops the lock with the process, however that ends."""
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                raise InputError(
                    f"{self.folder}: another prepare is writing here; wait for it, or stop it"
                ) from None

    def _read(self, alone: bool) -> None:
        self._file.seek(0)
        *lines, torn = self._file.readall().split(b"\n")  # a crash may have cut the last one short
        start = json.dumps({"format": FORMAT})[:-1].encode()
        if not lines and alone and start.startswith(torn[: len(start)]):
            return  # a run that stopped before it had written anything
        try:
            header = json.loads(lines[0])
            check_version(header, self._path)
            self.settings = header["settings"]
            if len(lines) > 1:
                self.checkpoint = Checkpoint(**json.loads(lines[-1]))
        except FormatError:
            raise
        except (ValueError, LookupError, TypeError) as error:
            raise FormatError(
                f"{self._path}: damaged, or not written by prepare; choose another folder"
            ) from error
        self._file.truncate(self._file.tell() - len(torn))

    def restart(self, settings: dict[str, Any]) -> None:
        """Forget all earlier work."""
        self._remove_output()
        self._file.truncate(0)
        self._append({"format": FORMAT, "version": VERSION, "settings": settings})
        self.settings, self.checkpoint = settings, Checkpoint()

    def save(self, checkpoint: Checkpoint, files: Callable[[], list[Path]]) -> None:
        """Record `checkpoint` once `files` are on disk. Waiting for the disk holds nothing up."""
        if self._saving is None or self._saving.done():
            self.wait()
            self._saving = self._saver.submit(self._save, checkpoint, files())

    def _save(self, checkpoint: Checkpoint, files: list[Path]) -> None:
        flush_to_disk(files)
        self._append(asdict(checkpoint))
        self.checkpoint = checkpoint

    def wait(self) -> None:
        """Wait for the checkpoint that is being saved, and raise its error if it has one."""
        if self._saving:
            self._saving.result()

    def _append(self, record: dict[str, Any]) -> None:
        line = f"{json.dumps(record)}\n".encode()
        while line:
            line = line[self._file.write(line) :]

    def remove_arrays(self, keep: Iterable[Path] = ()) -> None:
        """Remove shards, offsets and half-written files."""
        for path in set(self.folder.iterdir()).difference(keep):
            if _OUR_FILES.fullmatch(path.name):
                path.unlink()

    def _remove_output(self) -> None:
        self.remove_arrays()
        (self.folder / TOKENIZER).unlink(missing_ok=True)

    def abandon(self) -> None:
        """Leave the folder empty, as it was."""
        self._saver.shutdown()
        with suppress(OSError):
            self._remove_output()
            self.remove()

    def remove(self) -> None:
        self._file.close()
        self._path.unlink(missing_ok=True)
