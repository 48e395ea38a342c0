"""What one `prepare` is to make, and the checks that come before its long work."""

import pickle
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np

from minigpt_input.arrays.ragged import Indices, Mask
from minigpt_input.corpus import Corpus, Task
from minigpt_input.data.encoded_tasks import receipt_for
from minigpt_input.data.special_spellings import SpecialSpellings
from minigpt_input.data.validation import cut_at, held_out, tail_start
from minigpt_input.errors import InputError, Option
from minigpt_input.progress import progress_bar
from minigpt_input.tokenizers.base import Tokenizer

TASK_BYTES = 1 << 21  # the input's digest depends on it, so it is part of the format
_KEPT_IN_MEMORY = 8 * TASK_BYTES
_UNSTATED_SETTINGS = {"special": "text"}  # what a folder that lacks the setting was made with


@dataclass
class Job:
    """The checked arguments of `prepare`."""

    corpus: Corpus
    tokenizer: Tokenizer
    folder: Path
    end_of_text: int | None
    spellings: SpecialSpellings
    validation: float
    by_tail: bool
    seed: int
    shard_size: int
    workers: int | None
    executor: Executor | None
    progress: bool | None

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All that decides the output, besides the input."""
        return {
            "tokenizer": self.tokenizer.fingerprint,
            "end_of_text": self.end_of_text,
            "special": self.spellings.special or "text",
            "validation": self.validation,
            "tail_start": self._tail_start,
            "seed": self.seed if self.validation and not self.by_tail else None,
            "shard_size": self.shard_size,
            "field": "text" if self.corpus.field is None else self.corpus.field,
            "encoding": self.corpus.encoding,
            "separator": self.corpus.separator,
        }

    @property
    def splits(self) -> list[str]:
        return ["train", "val"] if self.validation else ["train"]

    def goes_to_validation(self, documents: Indices) -> Mask:
        """For each of some neighbouring documents, by its place in the corpus."""
        return documents > 0 if self.by_tail else held_out(documents, self.validation, self.seed)

    # Reading

    def tasks(self) -> Iterator[Task]:
        """The whole corpus. For the tail split, its one text comes as two documents."""
        # An executor's workers may be on other machines, with copies of the files.
        checksums = self.executor is not None
        tasks = self.corpus.tasks(TASK_BYTES, self.tokenizer.chunk_cut, checksums=checksums)
        return tasks if self._tail_start is None else cut_at(tasks, self._tail_start)

    @cached_property
    def _tail_start(self) -> int | None:
        if not self.by_tail:
            return None
        if any(source.size is None for source in self.corpus.sources):
            raise InputError("the tail split reads its text twice; give a file, not a pipe")
        return tail_start(self.corpus.tasks(TASK_BYTES, self.tokenizer.chunk_cut), self.validation)

    # Checks for a new folder

    @contextmanager
    def checked_tasks(self) -> Iterator[Iterator[Task]]:
        """`tasks()`, once a look at the first of them has shown that the job can succeed."""
        tasks = self.tasks()
        # A pipe can be read only once, so the tasks that were looked at are kept. That may be many.
        # One from a plain file takes no room: until it is read, it only says where its text lies.
        with SpooledTemporaryFile(_KEPT_IN_MEMORY, dir=str(self.folder)) as kept:

            def keep(task: Task) -> Task:
                pickle.dump(task, kept)
                return task

            count = self._look_ahead(map(keep, tasks))
            kept.seek(0)
            yield chain((pickle.load(kept) for _ in range(count)), tasks)

    def _look_ahead(self, tasks: Iterable[Task]) -> int:
        """Read until every split is sure of a document, and return how many tasks that took."""
        empty = set(self.splits)
        finished = 0  # documents
        for count, task in enumerate(tasks, 1):
            if not (texts := task.texts()):
                continue
            if empty == set(self.splits):  # so these are the first texts
                self.spellings.check(["".join(texts)] if self.by_tail else texts)
            if self.by_tail or not self.validation:
                return count
            held = self.goes_to_validation(finished + np.arange(len(texts)))
            empty -= set(np.where(held, "val", "train").tolist())
            if not empty:
                return count
            finished += len(texts) - (not task.ends_document)
        if not finished:
            raise InputError("the corpus holds no text; check its files")
        remedy: tuple[object, ...] = ("change the share, or give more documents",)
        if finished == 1:
            remedy = ("to hold out the end of a single text, pass ", Option("split_by", "tail"))
        raise InputError(
            Option("validation", self.validation),
            f" of {finished:,} document(s) leaves {empty.pop()} empty; ",
            *remedy,
        )

    # Checks against what a folder holds already

    def check_settings(self, stored: dict[str, Any]) -> None:
        for name, value in self.settings.items():
            earlier = (_UNSTATED_SETTINGS | stored).get(name)
            if earlier != value:
                if name == "tokenizer":  # the start of a fingerprint tells them apart
                    earlier, value = f"{earlier!s:.12}", f"{value:.12}"
                without = "no " if earlier is None else ""
                raise self._other_data(without, Option(name, earlier), f", not {value!r}")

    def check_input(self, tasks: Iterable[Task], digest: str, size: int) -> None:
        """Compare content, since times and sizes miss some edits and a move changes nothing."""
        read_digest, read_size = "", 0
        with progress_bar("Checking", size, "B", self.progress) as advance:
            for receipt in map(receipt_for, tasks):
                read_digest = receipt.chained_to(read_digest)
                read_size += receipt.size
                advance(receipt.size)
                if read_size > size:
                    break
        if read_digest != digest:
            raise self._other_data("other input: a file has changed, or the list of files has")

    def _other_data(self, *difference: object) -> InputError:
        return InputError(
            f"{self.folder}: holds tokens made with ",
            *difference,
            "; choose another folder, or delete this one to start again",
        )
