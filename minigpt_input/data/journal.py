"""The record of an unfinished `prepare`: its settings, then one line for each checkpoint.

Only a folder that is empty or has a journal is ever written to.
"""

import json
import os
import re
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from minigpt_input.data.manifest import FORMAT, JOURNAL, MANIFEST, TOKENIZER, VERSION, check_version
from minigpt_input.data.shards import flush_to_disk
from minigpt_input.errors import FormatError, InputError

_ARRAY_FILE = re.compile(r"(train|val)-(\d{5,}|documents)\.npy")
_PARTIAL_FILE = re.compile(r"\.(tokenizer|manifest)\.json\.\w+\.partial")
_STORED_TASKS = "portions"  # what the file calls `Checkpoint.tasks`


def is_ours(name: str) -> bool:
    """Whether `prepare` writes a file of this name."""
    return name in (JOURNAL, MANIFEST, TOKENIZER) or bool(_ARRAY_FILE.fullmatch(name))


@dataclass
class Checkpoint:
    """How far a run has come."""

    tasks: int = 0
    input_bytes: int = 0
    input_digest: str = ""
    special_spellings: int | None = None  # None until they have been counted
    splits: dict[str, tuple[int, int, str]] = field(default_factory=dict)  # tokens, documents, sum

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self)
        return {_STORED_TASKS: fields.pop("tasks"), **fields}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        fields = dict(data)
        return cls(fields.pop(_STORED_TASKS), **fields)


class Journal:
    def __init__(self, folder: Path) -> None:
        """Read what an earlier run left in `folder`. The caller holds its lock."""
        self.folder, self._path = folder, folder / JOURNAL
        names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
        if names and JOURNAL not in names:
            raise InputError(
                f"{folder}: holds other data, such as {names[0]}; choose a new or empty folder"
            )
        self._was_empty = not names
        self._foreign_files = [name for name in names if not is_ours(name)]
        self.settings: dict[str, Any] = {}
        self.checkpoint = Checkpoint()
        self._saver = ThreadPoolExecutor(1)
        self._saving: Future[None] | None = None
        self._file = open(self._path, "a+b", buffering=0)  # noqa: SIM115 - closed in __exit__
        try:
            self._read(alone=len(names) <= 1)
        except BaseException:
            self._file.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._saver.shutdown()
        self._file.close()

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
                self.checkpoint = Checkpoint.from_json(json.loads(lines[-1]))
        except FormatError:
            raise
        except (ValueError, LookupError, TypeError) as error:
            raise FormatError(
                f"{self._path}: damaged, or not written by prepare; choose another folder"
            ) from error
        self._file.truncate(self._file.tell() - len(torn))

    def restart(self, settings: dict[str, Any]) -> None:
        """Forget all earlier work."""
        tokenizer = self.folder / TOKENIZER
        if tokenizer.exists() and self.settings.get("tokenizer") != settings["tokenizer"]:
            if self._foreign_files:  # a model, say, that needs this tokenizer
                raise InputError(
                    f"{self.folder}: holds another tokenizer, and other data such as "
                    f"{self._foreign_files[0]}; choose a new or empty folder"
                )
            tokenizer.unlink()
        self.remove_arrays()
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
        self._append(checkpoint.to_json())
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
            if _ARRAY_FILE.fullmatch(path.name) or _PARTIAL_FILE.fullmatch(path.name):
                path.unlink()

    def abandon_if_unused(self) -> None:
        """Leave the folder empty again, if it was so and there is no work to resume."""
        self._saver.shutdown()
        if self._was_empty and not self.checkpoint.tasks:
            with suppress(OSError):
                self.remove_arrays()
                (self.folder / TOKENIZER).unlink(missing_ok=True)
                self.remove()

    def remove(self) -> None:
        self._file.close()
        self._path.unlink(missing_ok=True)
