"""From a corpus to a folder of token files.

Workers only read and encode. The calling process alone writes, in corpus order, so the output
cannot depend on the workers, and a checkpoint is no more than a few lengths.
"""

from __future__ import annotations

import errno
import hashlib
import os
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, islice
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from minigpt_input.arrays.ragged import Ragged
from minigpt_input.checks import check_integer
from minigpt_input.corpus import Corpus
from minigpt_input.corpus.segments import Portion, size_of, texts_of
from minigpt_input.data.journal import Checkpoint, Journal
from minigpt_input.data.manifest import JOURNAL, MANIFEST, TOKENIZER, Manifest
from minigpt_input.data.shards import SplitWriter, dtype_for, flush_to_disk
from minigpt_input.data.token_files import TokenFiles, check_is_tokenizer, open_tokens
from minigpt_input.data.validation import SMALLEST_SHARE, cut_at, held_out, tail_start
from minigpt_input.errors import InputError
from minigpt_input.files import StrPath
from minigpt_input.parallel import map_in_order
from minigpt_input.progress import progress_bar

if TYPE_CHECKING:
    from minigpt_input.tokenizers.base import Tokenizer

SHARD_TOKENS = 1 << 28
SPLIT_RULES = ("documents", "tail")
PORTION_BYTES = 1 << 21  # the input's digest depends on it, so it is part of the format
CHECKPOINT_SECONDS = 0.5


def prepare(
    inputs: StrPath | Iterable[StrPath] | Corpus,
    tokenizer: Tokenizer,
    output: StrPath,
    *,
    field: str | None = None,
    end_of_text: bool = True,
    validation: float = 0.0,
    split_by: str = "documents",
    seed: int = 0,
    shard_size: int = SHARD_TOKENS,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> TokenFiles:
    """Encode a corpus into the folder `output`, and open its training split.

    `inputs` are files, folders or globs; a Corpus gives more ways to read them. The share
    `validation` is held out: whole documents picked by `seed`, or with `split_by="tail"` the last
    characters of a single text. The same call resumes a run that was stopped, and only checks a
    finished one.
    """
    check_is_tokenizer(tokenizer)
    if not isinstance(validation, Real) or not (
        validation == 0 or SMALLEST_SHARE <= validation <= 1 - SMALLEST_SHARE
    ):
        raise InputError(f"validation must be a share such as 0.1, or 0, not {validation!r}")
    if split_by not in SPLIT_RULES:
        raise InputError(f"split_by must be 'documents' or 'tail', not {split_by!r}")
    if split_by == "tail" and not validation:
        raise InputError("the tail split needs a share to hold out, as in --validation 0.1")
    folder = Path(output)
    job = _Job(
        corpus=_corpus_outside(folder, inputs, field),
        tokenizer=tokenizer,
        folder=folder,
        end_of_text=_end_of_text_id(tokenizer) if end_of_text else None,
        validation=float(validation),
        by_tail=split_by == "tail",
        seed=check_integer("seed", seed, 0),
        shard_size=check_integer("shard_size", shard_size, 1),
        map=partial(map_in_order, workers=workers, executor=executor),
        progress=progress,
    )
    try:
        job.check_finished() if (folder / MANIFEST).exists() else job.run()
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            advice = f"{error.strerror}; make room, then run the same command to resume"
            raise OSError(error.errno, advice, str(folder)) from error
        raise
    return open_tokens(folder, tokenizer)


def _corpus_outside(
    folder: Path, inputs: StrPath | Iterable[StrPath] | Corpus, field: str | None
) -> Corpus:
    """The output may lie within an input folder, and a second run must not read it as text."""
    if isinstance(inputs, Corpus) and field is not None:
        raise InputError("give the field to the Corpus, as Corpus(paths, field=...)")
    corpus = inputs if isinstance(inputs, Corpus) else Corpus(inputs, field=field)
    real = folder.resolve()
    is_outside = cache(lambda parent: Path(parent).resolve() != real)
    return corpus.only(
        source
        for source in corpus.sources
        if source.size is None or is_outside(os.path.dirname(source.path))
    )


def _end_of_text_id(tokenizer: Tokenizer) -> int:
    try:
        return tokenizer.eot_token
    except KeyError:
        raise InputError(
            "the tokenizer has no end-of-text token to put after each document; use one that "
            "has, or end_of_text=False (--no-end-of-text)"
        ) from None


@dataclass(frozen=True)
class _Receipt:
    """What a task read."""

    size: int
    digest: bytes

    def added_to(self, done: Checkpoint) -> Checkpoint:
        digest = hashlib.sha256(done.input_digest.encode() + self.digest).hexdigest()
        return Checkpoint(done.portions + 1, done.input_bytes + self.size, digest)


def _receipt(portion: Portion) -> _Receipt:
    digest = hashlib.sha256()
    for segment in portion:
        content = segment.content()
        digest.update(f"{segment.format} {len(content)} {segment.ends_document} ".encode())
        digest.update(content)
    return _Receipt(size_of(portion), digest.digest())


@dataclass(frozen=True)
class _Encoded:
    rows: Ragged  # one for each document, with its end-of-text
    finished: int  # rows that end their document: all of them, or all but the last
    receipt: _Receipt


def _encode(tokenizer: Tokenizer, end_of_text: int | None, portion: Portion) -> _Encoded:
    rows = tokenizer.encode_ragged(texts_of(portion), disallowed_special=())
    finished = len(rows) - (not portion[-1].ends_document)
    ids, lengths = rows.values.astype(dtype_for(tokenizer.n_vocab), copy=False), rows.lengths
    if end_of_text is not None and finished:
        ids = np.insert(ids, rows.offsets[1 : finished + 1], end_of_text)
        lengths[:finished] += 1
    return _Encoded(Ragged.from_lengths(ids, lengths), finished, _receipt(portion))


@dataclass
class _Job:
    corpus: Corpus
    tokenizer: Tokenizer
    folder: Path
    end_of_text: int | None
    validation: float
    by_tail: bool
    seed: int
    shard_size: int
    map: Callable[..., Any]
    progress: bool | None

    def __post_init__(self) -> None:
        self._read = partial(self.corpus.portions, PORTION_BYTES, self.tokenizer.safe_cut)
        if self.by_tail and any(source.size is None for source in self.corpus.sources):
            raise InputError("the tail split reads its text twice; give a file, not a pipe")
        self.tail_start = tail_start(self._read(), self.validation) if self.by_tail else None
        self.settings = {
            "tokenizer": self.tokenizer.fingerprint,
            "end_of_text": self.end_of_text,
            "validation": self.validation,
            "tail_start": self.tail_start,
            "seed": self.seed if self.validation and not self.by_tail else None,
            "shard_size": self.shard_size,
            "field": "text" if self.corpus.field is None else self.corpus.field,
            "encoding": self.corpus.encoding,
            "separator": self.corpus.separator,
        }

    def _portions(self) -> Iterator[Portion]:
        return self._read() if self.tail_start is None else cut_at(self._read(), self.tail_start)

    def check_finished(self) -> None:
        manifest = Manifest.read(self.folder)
        self._check_settings(manifest.settings)
        self._check_input(self._portions(), manifest.input_digest, manifest.input_bytes)
        for split in manifest.splits:
            open_tokens(self.folder, split=split, verify=True)
        (self.folder / JOURNAL).unlink(missing_ok=True)  # if the run was killed at its very end

    def _check_settings(self, earlier: dict[str, Any]) -> None:
        for name, value in self.settings.items():
            if earlier.get(name) != value:
                raise self._other_data(f"{name}={earlier.get(name)!r}, not {value!r}")

    def _check_input(self, portions: Iterator[Portion], digest: str, size: int) -> None:
        """Compare content, since times and sizes miss some edits and a move changes nothing."""
        read = Checkpoint()
        with progress_bar("Checking", size, "B", self.progress) as advance:
            for receipt in map(_receipt, portions):
                read = receipt.added_to(read)
                advance(receipt.size)
                if read.input_bytes > size:
                    break
        if read.input_digest != digest:
            raise self._other_data("other input: a file has changed, or the list of files has")

    def _other_data(self, difference: str) -> InputError:
        return InputError(
            f"{self.folder}: holds tokens made with {difference}; choose another folder, or "
            "delete this one to start again"
        )

    def run(self) -> None:
        with Journal(self.folder) as journal:
            portions = self._portions()
            writers = self._resume(journal, portions)
            try:
                done = self._write(journal, writers, portions)
            except InputError:
                if not journal.checkpoint.portions:
                    journal.abandon()
                raise
            self._finish(journal, writers, done)

    def _resume(self, journal: Journal, portions: Iterator[Portion]) -> dict[str, SplitWriter]:
        """Go back to the last checkpoint, and move `portions` up to it."""
        done = journal.checkpoint
        if done.portions:
            self._check_settings(journal.settings)
            writers = {name: self._writer(name, *state[:2]) for name, state in done.splits.items()}
            if all(writer.digest() == done.splits[name][2] for name, writer in writers.items()):
                journal.remove_arrays(keep=_changed_files(writers))
                earlier = islice(portions, done.portions)
                self._check_input(earlier, done.input_digest, done.input_bytes)
                return writers
        journal.restart(self.settings)  # there is no checkpoint, or its files are damaged
        names = ["train", "val"] if self.validation else ["train"]
        return {name: self._writer(name, 0, 0) for name in names}

    def _writer(self, name: str, tokens: int, documents: int) -> SplitWriter:
        dtype = dtype_for(self.tokenizer.n_vocab)
        return SplitWriter(self.folder, name, dtype, self.shard_size, tokens, documents)

    def _write(
        self, journal: Journal, writers: dict[str, SplitWriter], portions: Iterator[Portion]
    ) -> Checkpoint:
        done, size, saved = journal.checkpoint, self.corpus.size, time.monotonic()
        left = size and size - done.input_bytes
        encode = partial(_encode, self.tokenizer, self.end_of_text)
        results = self.map(encode, portions, expected=left and left // PORTION_BYTES + 1)
        with closing(results), ExitStack() as stack:
            first = list(islice(results, 1))  # this starts the workers, who go on during the save
            self.tokenizer.save(self.folder / TOKENIZER)
            advance = stack.enter_context(progress_bar("Encoding", left, "B", self.progress))
            for encoded in chain(first, results):
                self._distribute(encoded, writers)
                done = encoded.receipt.added_to(done)
                tokens = sum(writer.tokens for writer in writers.values())
                advance(encoded.receipt.size, f"{tokens:,} tokens")
                if time.monotonic() - saved >= CHECKPOINT_SECONDS:
                    splits = {
                        name: (writer.tokens, writer.documents, writer.digest())
                        for name, writer in writers.items()
                    }
                    journal.save(replace(done, splits=splits), partial(_changed_files, writers))
                    saved = time.monotonic()
        journal.wait()
        return done

    def _distribute(self, encoded: _Encoded, writers: dict[str, SplitWriter]) -> None:
        """Give each document to its split."""
        rows = encoded.rows
        if not (self.validation and len(rows)):
            writers["train"].append(rows.values, rows.offsets[1 : encoded.finished + 1])
            return
        numbers = np.arange(len(rows)) + sum(writer.documents for writer in writers.values())
        held = numbers > 0 if self.by_tail else held_out(numbers, self.validation, self.seed)
        lengths = rows.lengths
        for name, chosen in (("train", ~held), ("val", held)):
            ends = lengths[: encoded.finished][chosen[: encoded.finished]].cumsum()
            writers[name].append(rows.values[chosen.repeat(lengths)], ends)

    def _finish(self, journal: Journal, writers: dict[str, SplitWriter], done: Checkpoint) -> None:
        if empty := [name for name, writer in writers.items() if not writer.documents]:
            journal.abandon()
            if not (documents := sum(writer.documents for writer in writers.values())):
                raise InputError("the corpus holds no text; check its files")
            raise InputError(
                f"validation={self.validation} of {documents:,} document(s) leaves {empty[0]} "
                "empty; change the share, or for a single text use split_by='tail' "
                "(--split-by tail)"
            )
        flush_to_disk([path for writer in writers.values() for path in writer.finish()])
        Manifest(
            dtype=dtype_for(self.tokenizer.n_vocab).name,
            tokenizer_fingerprint=self.tokenizer.fingerprint,
            tokenizer_name=self.tokenizer.name,
            n_vocab=self.tokenizer.n_vocab,
            end_of_text=self.end_of_text,
            settings=self.settings,
            input_bytes=done.input_bytes,
            input_digest=done.input_digest,
            splits={name: writer.entry() for name, writer in writers.items()},
        ).write(self.folder)
        journal.remove()


def _changed_files(writers: dict[str, SplitWriter]) -> list[Path]:
    return [path for writer in writers.values() for path in writer.changed_files()]
