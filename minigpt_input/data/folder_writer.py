"""Writing a job's tokens into its folder, from the start or from the last checkpoint."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from minigpt_input.corpus import Task
from minigpt_input.data.encoded_tasks import EncodedTask, encode_task
from minigpt_input.data.job import TASK_BYTES, Job
from minigpt_input.data.journal import Checkpoint, Journal
from minigpt_input.data.manifest import TOKENIZER, Manifest
from minigpt_input.data.shards import SplitWriter, dtype_for, flush_to_disk
from minigpt_input.errors import InputError
from minigpt_input.parallel import map_in_order
from minigpt_input.progress import progress_bar

CHECKPOINT_SECONDS = 0.5


def write_folder(job: Job) -> None:
    """Take `job` to its end. The caller holds the folder's lock."""
    with Journal(job.folder) as journal:
        writer = _FolderWriter(job, journal)
        if writer.return_to_checkpoint():
            tasks = job.tasks()
            writer.skip_finished(tasks)
            writer.write(tasks)
        else:
            try:
                with job.checked_tasks() as tasks:
                    writer.start_afresh()
                    writer.write(tasks)
            except InputError:
                journal.abandon_if_unused()
                raise
        writer.finish()


class _FolderWriter:
    def __init__(self, job: Job, journal: Journal) -> None:
        self.job, self.journal = job, journal
        self.dtype = dtype_for(job.tokenizer.n_vocab)
        self.done = journal.checkpoint
        self.splits: dict[str, SplitWriter] = {}

    def start_afresh(self) -> None:
        self.journal.restart(self.job.settings)
        self.done = self.journal.checkpoint
        self.splits = {name: self._split_writer(name, 0, 0) for name in self.job.splits}

    def return_to_checkpoint(self) -> bool:
        """Cut the files back to the last checkpoint. False without one, or if they are damaged."""
        if not self.done.tasks:
            return False
        self.job.check_settings(self.journal.settings)
        # A journal with no count of spellings is from 0.1.0, where a line end in a separator did
        # not match CR LF. Going on from it could cut one corpus by two rules.
        if self.done.special_spellings is None and "\n" in (self.job.corpus.separator or ""):
            return False
        for name, (tokens, documents, digest) in self.done.splits.items():
            self.splits[name] = self._split_writer(name, tokens, documents)
            if self.splits[name].digest() != digest:
                return False
        self.journal.remove_arrays(keep=self._changed_files())
        return True

    def skip_finished(self, tasks: Iterator[Task]) -> None:
        """Move `tasks` up to the checkpoint, and make sure that they are what was encoded."""
        finished: Iterator[Task] = islice(tasks, self.done.tasks)
        if self.done.special_spellings is None:
            finished = self._counting_spellings(finished)
        self.job.check_input(finished, self.done.input_digest, self.done.input_bytes)

    def _counting_spellings(self, tasks: Iterator[Task]) -> Iterator[Task]:
        """For a journal that has no such count."""
        count = 0
        for task in tasks:
            count += self.job.spellings.count(task.texts())
            yield task
        self.done = replace(self.done, special_spellings=count)

    def _split_writer(self, name: str, tokens: int, documents: int) -> SplitWriter:
        job = self.job
        return SplitWriter(job.folder, name, self.dtype, job.shard_size, tokens, documents)

    def write(self, tasks: Iterator[Task]) -> None:
        job, saved_at = self.job, time.monotonic()
        size = job.corpus.size
        bytes_left = None if size is None else size - self.done.input_bytes
        results = map_in_order(
            partial(encode_task, job.spellings, job.end_of_text),
            tasks,
            workers=job.workers,
            executor=job.executor,
            expected=None if bytes_left is None else bytes_left // TASK_BYTES + 1,
        )
        with closing(results), ExitStack() as stack:
            first = list(islice(results, 1))  # this starts the workers, who go on during the save
            job.tokenizer.save(job.folder / TOKENIZER)
            advance = stack.enter_context(progress_bar("Encoding", bytes_left, "B", job.progress))
            for encoded in chain(first, results):
                self._distribute(encoded)
                self.done = _after(self.done, encoded)
                tokens = sum(split.tokens for split in self.splits.values())
                advance(encoded.receipt.size, f"{tokens:,} tokens")
                if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                    self._save_checkpoint()
                    saved_at = time.monotonic()
        self.journal.wait()

    def _distribute(self, encoded: EncodedTask) -> None:
        """Give each document to its split."""
        rows, finished = encoded.rows, encoded.finished
        if not (self.job.validation and len(rows)):
            self.splits["train"].append(rows.values, rows.offsets[1 : finished + 1])
            return
        first_document = sum(split.documents for split in self.splits.values())
        held = self.job.goes_to_validation(first_document + np.arange(len(rows)))
        lengths = rows.lengths
        for name, chosen in (("train", ~held), ("val", held)):
            document_ends = lengths[:finished][chosen[:finished]].cumsum()
            self.splits[name].append(rows.values[chosen.repeat(lengths)], document_ends)

    def _save_checkpoint(self) -> None:
        splits = {
            name: (split.tokens, split.documents, split.digest())
            for name, split in self.splits.items()
        }
        self.journal.save(replace(self.done, splits=splits), self._changed_files)

    def _changed_files(self) -> list[Path]:
        return [path for split in self.splits.values() for path in split.changed_files()]

    def finish(self) -> None:
        job = self.job
        flush_to_disk([path for split in self.splits.values() for path in split.finish()])
        Manifest(
            dtype=self.dtype.name,
            tokenizer_fingerprint=job.tokenizer.fingerprint,
            tokenizer_name=job.tokenizer.name,
            n_vocab=job.tokenizer.n_vocab,
            end_of_text=job.end_of_text,
            settings=job.settings,
            input_bytes=self.done.input_bytes,
            input_digest=self.done.input_digest,
            splits={name: split.entry() for name, split in self.splits.items()},
            special_spellings=self.done.special_spellings,
        ).write(job.folder)
        self.journal.remove()


def _after(done: Checkpoint, encoded: EncodedTask) -> Checkpoint:
    return Checkpoint(
        tasks=done.tasks + 1,
        input_bytes=done.input_bytes + encoded.receipt.size,
        input_digest=encoded.receipt.chained_to(done.input_digest),
        special_spellings=(done.special_spellings or 0) + encoded.special_spellings,
    )
