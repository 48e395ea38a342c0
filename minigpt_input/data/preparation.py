"""From a corpus to a folder of token files.

Workers only read and encode (`encoded_tasks`). The calling process alone writes, in corpus order
(`folder_writer`), so the output cannot depend on the workers, and a checkpoint is no more than a
few lengths (`journal`). What is to be made, and whether it can be, is settled first (`job`).
"""

import errno
import os
from collections.abc import Iterable
from concurrent.futures import Executor
from functools import cache
from numbers import Real
from pathlib import Path

from minigpt_input.checks import check_integer
from minigpt_input.corpus import Corpus
from minigpt_input.corpus.sources import Source
from minigpt_input.data.end_of_text import end_of_text_id
from minigpt_input.data.folder_writer import write_folder
from minigpt_input.data.job import Job
from minigpt_input.data.journal import is_ours
from minigpt_input.data.manifest import JOURNAL, MANIFEST, Manifest
from minigpt_input.data.special_spellings import SpecialSpellings
from minigpt_input.data.token_files import TokenFiles, open_tokens, output_folder
from minigpt_input.data.validation import SMALLEST_SHARE
from minigpt_input.errors import InputError, Option
from minigpt_input.files import StrPath, forget_input, locked, unguarded
from minigpt_input.files.locks import LOCK_FILE
from minigpt_input.tokenizers.base import Tokenizer, check_is_tokenizer

SHARD_TOKENS = 1 << 28
SPLIT_RULES = ("documents", "tail")


def prepare(
    inputs: StrPath | Iterable[StrPath] | Corpus,
    tokenizer: Tokenizer,
    output: StrPath,
    *,
    field: str | None = None,
    end_of_text: bool | str | int = True,
    special: str | None = None,
    validation: float = 0.0,
    split_by: str = "documents",
    seed: int = 0,
    shard_size: int = SHARD_TOKENS,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> TokenFiles:
    """Encode a corpus into the folder `output`, and open its training split.

    The same call resumes a run that was stopped, and only checks a finished one.

    inputs: files, folders or globs. A Corpus gives more ways to read them.
    end_of_text: the token after each document, as its text or its ID. True is the tokenizer's
        `<|endoftext|>`, or else its EOS, and False is none.
    special: whether a special token's text in a document is that "token" or ordinary "text". By
        default it is text, but the run stops at once if most of the first documents hold one.
    validation: the share to hold out. That is whole documents picked by `seed`, or with
        `split_by="tail"` the last characters of a single text.
    """
    check_is_tokenizer(tokenizer)
    folder = output_folder(output)
    job = Job(
        corpus=_corpus_outside(folder, inputs, field),
        tokenizer=tokenizer,
        folder=folder,
        end_of_text=end_of_text_id(tokenizer, end_of_text),
        spellings=SpecialSpellings(tokenizer, special),
        validation=_check_validation(validation, split_by),
        by_tail=split_by == "tail",
        seed=check_integer("seed", seed, 0),
        shard_size=check_integer("shard_size", shard_size, 1),
        workers=workers,
        executor=executor,
        progress=progress,
    )
    with unguarded():  # what is read from the folder is this job's own output
        try:
            _finish(job)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                advice = f"{error.strerror}; make room, then run the same command to resume"
                raise OSError(error.errno, advice, str(folder)) from error
            raise
        return open_tokens(folder, tokenizer)


def _finish(job: Job) -> None:
    """Write what the folder lacks. A finished one needs no lock, so it may be read-only."""
    manifest, journal, lock = (job.folder / name for name in (MANIFEST, JOURNAL, LOCK_FILE))
    if manifest.exists() and not (journal.exists() or lock.exists()):
        _check_finished(job)
        return
    with locked(job.folder):
        if manifest.exists():  # a run was killed at its very end
            _check_finished(job)
            journal.unlink(missing_ok=True)
        else:
            write_folder(job)


def _check_finished(job: Job) -> None:
    manifest = Manifest.read(job.folder)
    settings = manifest.settings
    if job.tokenizer.has_fingerprint(manifest.tokenizer_fingerprint):
        settings = settings | {"tokenizer": job.tokenizer.fingerprint}
    job.check_settings(settings)
    job.check_input(job.tasks(), manifest.input_digest, manifest.input_bytes)
    for split in manifest.splits:
        open_tokens(job.folder, split=split, verify=True)


def _check_validation(validation: float, split_by: str) -> float:
    if not isinstance(validation, Real) or not (
        validation == 0 or SMALLEST_SHARE <= validation <= 1 - SMALLEST_SHARE
    ):
        raise InputError(
            Option("validation"), f" must be a share such as 0.1, or 0, not {validation!r}"
        )
    if split_by not in SPLIT_RULES:
        raise InputError(Option("split_by"), f" must be 'documents' or 'tail', not {split_by!r}")
    if split_by == "tail" and not validation:
        raise InputError(
            "the tail split needs a share to hold out, as in ", Option("validation", 0.1)
        )
    return float(validation)


def _corpus_outside(
    folder: Path, inputs: StrPath | Iterable[StrPath] | Corpus, field: str | None
) -> Corpus:
    """The output may lie within an input folder, and a second run must not read it as text."""
    if isinstance(inputs, Corpus) and field is not None:
        raise InputError("give the field to the Corpus, as Corpus(paths, field=...)")
    corpus = inputs if isinstance(inputs, Corpus) else Corpus(inputs, field=field)
    real_path = cache(os.path.realpath)

    def is_output(source: Source) -> bool:
        parent, name = os.path.split(source.path)
        return is_ours(name) and real_path(parent) == real_path(folder)

    for source in filter(is_output, corpus.sources):
        forget_input(source.path)
    return corpus.only(source for source in corpus.sources if not is_output(source))
