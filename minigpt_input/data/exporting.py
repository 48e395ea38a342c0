"""Writing tokens in the formats of nanoGPT and llm.c."""

import os
import re
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from minigpt_input.arrays.ragged import Array
from minigpt_input.checks import check_integer
from minigpt_input.data.binary_files import LLMC_MOST_TOKENS, NANOGPT_DTYPE, llmc_header
from minigpt_input.data.export_needs import (
    NANOGPT_META,
    ExportedVocabulary,
    llmc_needs,
    nanogpt_meta,
    nanogpt_needs,
)
from minigpt_input.data.shards import flush_to_disk
from minigpt_input.data.token_files import TokenFiles, open_tokens, output_folder, token_splits
from minigpt_input.data.tokens import BLOCK_TOKENS
from minigpt_input.errors import InputError, MiniGPTWarning, Option
from minigpt_input.files import PARTIAL_SUFFIX, StrPath, locked
from minigpt_input.tokenizers.base import Tokenizer

EXPORT_FORMATS = ("nanogpt", "llmc")
_STAGING = f".export{PARTIAL_SUFFIX}"  # holds the files while they are written
_COMPLETE = f".export-complete{PARTIAL_SUFFIX}"  # its name while they are moved out of it
_STAGED_FILE = re.compile(r"\.?(train|val)(_\d+)?\.bin(\.\w+\.partial)?|meta\.pkl")


def export_tokens(
    source: StrPath,
    output: StrPath,
    format: str,
    *,
    tokenizer: Tokenizer | None = None,
    dtype: DTypeLike | None = None,
    shard_size: int = LLMC_MOST_TOKENS,
) -> dict[Path, int]:
    """Write each split of `source` into the folder `output`, and return each file's token count.

    The files are `train.bin` and `val.bin`. For llm.c, a split of more than `shard_size` tokens is
    shared evenly among `train_000000.bin` and so on. For nanoGPT, a vocabulary other than GPT-2's
    goes into `meta.pkl`. No file is ever replaced, and a warning says what else the other program
    needs. `tokenizer` and `dtype` describe `source`, as in `open_tokens`.
    """
    if format not in EXPORT_FORMATS:
        raise InputError(Option("format"), f" must be 'nanogpt' or 'llmc', not {format!r}")
    for_llmc = format == "llmc"
    check_integer("shard_size", shard_size, 1, LLMC_MOST_TOKENS)
    if not for_llmc and shard_size != LLMC_MOST_TOKENS:
        raise InputError("nanoGPT reads one file for each split; leave out ", Option("shard_size"))
    folder = output_folder(output)

    with locked(folder):
        _clear_stopped_exports(folder)
        _check_free(folder)
        splits = {
            name: open_tokens(source, tokenizer, split=name, dtype=dtype)
            for name in token_splits(source)
        }
        vocabulary = ExportedVocabulary(list(splits.values()))
        if not for_llmc and vocabulary.dtype != NANOGPT_DTYPE:
            raise InputError(
                f"{source}: its vocabulary has IDs above 65,535, which nanoGPT's uint16 files "
                "cannot hold; export with ",
                Option("format", "llmc"),
            )
        counts = {}
        with _staging(folder) as staging:
            for split, tokens in splits.items():
                most = shard_size if for_llmc else len(tokens)
                for name, positions in _files_of(split, len(tokens), most).items():
                    _write(staging / name, tokens, positions, vocabulary.dtype, for_llmc)
                    counts[folder / name] = len(positions)
            if not for_llmc and vocabulary.is_gpt2 is False:
                (staging / NANOGPT_META).write_bytes(nanogpt_meta(vocabulary))

    for need in llmc_needs(vocabulary, counts) if for_llmc else nanogpt_needs(vocabulary, counts):
        warnings.warn(MiniGPTWarning(*need), stacklevel=2)
    return counts


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """No file appears in `folder` until all are written, so nobody takes some for the whole."""
    staging = folder / _STAGING
    staging.mkdir()
    try:
        yield staging
        flush_to_disk(list(staging.iterdir()))
        staging.rename(folder / _COMPLETE)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    _move_out(folder / _COMPLETE)


def _clear_stopped_exports(folder: Path) -> None:
    """The caller holds the lock, so any staging folder was left by a run that was killed."""
    if (folder / _COMPLETE).is_dir():
        _move_out(folder / _COMPLETE)
    for staging in folder.glob(f".*{PARTIAL_SUFFIX}"):
        if staging.is_dir() and all(map(_STAGED_FILE.fullmatch, os.listdir(staging))):
            shutil.rmtree(staging)


def _check_free(folder: Path) -> None:
    """The other program would take an older file for one of the new ones."""
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() == ".bin" or path.name == NANOGPT_META:
            raise _taken(path)


def _taken(path: Path) -> InputError:
    return InputError(f"{path}: exists already; choose another folder, or delete the file")


def _move_out(staging: Path) -> None:
    for path in sorted(staging.iterdir()):
        if (target := staging.parent / path.name).exists():
            raise _taken(target)
        path.rename(target)
    staging.rmdir()


def _files_of(split: str, length: int, most: int) -> dict[str, range]:
    """The name of each file, and its tokens. llm.c needs a whole batch in each, so none is short.

    >>> _files_of("train", 1003, most=1000)
    {'train_000000.bin': range(0, 501), 'train_000001.bin': range(501, 1003)}
    """
    if length <= most:
        return {f"{split}.bin": range(length)}
    count = -(-length // most)
    bounds = pairwise(length * index // count for index in range(count + 1))
    return {f"{split}_{index:06d}.bin": range(*pair) for index, pair in enumerate(bounds)}


def _write(
    path: Path, tokens: TokenFiles, positions: range, dtype: np.dtype[Any], for_llmc: bool
) -> None:
    with open(path, "xb") as file:
        if for_llmc:
            file.write(llmc_header(dtype, len(positions)))
        for start in positions[::BLOCK_TOKENS]:
            end = min(start + BLOCK_TOKENS, positions.stop)
            file.write(_rotated(tokens, start, end, marker_first=for_llmc).astype(dtype).data)


def _rotated(tokens: TokenFiles, start: int, end: int, marker_first: bool) -> Array:
    """`tokens[start:end]`, as if end-of-text stood before each document, or after each.

    The two orders differ only in one marker, at the very start or the very end.
    """
    if marker_first and not tokens.marker_first and tokens[-1] == tokens.end_of_text:
        return np.concatenate([[tokens[start - 1]], tokens[start : end - 1]])
    if tokens.marker_first and not marker_first and tokens[0] == tokens.end_of_text:
        return np.concatenate([tokens[start + 1 : end], [tokens[end % len(tokens)]]])
    ids: Array = tokens[start:end]
    return ids
