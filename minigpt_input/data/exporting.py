"""Writing tokens in the formats of nanoGPT and llm.c."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from minigpt_input.arrays.ragged import Array
from minigpt_input.checks import check_integer
from minigpt_input.data.binary_files import LLMC_MOST_TOKENS, NANOGPT_DTYPE, llmc_header
from minigpt_input.data.shards import dtype_for
from minigpt_input.data.token_files import TokenFiles, open_tokens, token_splits
from minigpt_input.data.tokens import BLOCK_TOKENS
from minigpt_input.errors import InputError
from minigpt_input.files import PARTIAL_SUFFIX, StrPath, atomic_writer

if TYPE_CHECKING:
    from minigpt_input.tokenizers.base import Tokenizer

EXPORT_FORMATS = ("nanogpt", "llmc")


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

    The files are `train.bin` and `val.bin`. For llm.c, a split of more than `shard_size` tokens
    becomes `train_000000.bin` and so on. No file is ever replaced.
    """
    if format not in EXPORT_FORMATS:
        raise InputError(f"format must be 'nanogpt' or 'llmc', not {format!r}")
    check_integer("shard_size", shard_size, 1, LLMC_MOST_TOKENS)
    if format != "llmc" and shard_size != LLMC_MOST_TOKENS:
        raise InputError("nanoGPT reads one file for each split; leave out the shard size")
    if Path(output).is_file():
        raise InputError(f"{output}: is a file; choose a folder for train.bin")
    splits = {
        name: open_tokens(source, tokenizer, split=name, dtype=dtype)
        for name in token_splits(source)
    }
    dtype = dtype_for(max(map(_vocabulary_size, splits.values())))
    for_llmc = format == "llmc"
    if not for_llmc and dtype != NANOGPT_DTYPE:
        raise InputError(
            f"{source}: its vocabulary has IDs above 65,535, which nanoGPT's uint16 files cannot "
            "hold; export for llmc"
        )
    if taken := sorted(Path(output).glob("*.bin")):
        raise InputError(f"{taken[0]}: exists already; choose another folder, or delete the file")

    counts = {}
    Path(output).mkdir(parents=True, exist_ok=True)
    # No file appears until all are written, so a reader cannot take some for the whole.
    with TemporaryDirectory(PARTIAL_SUFFIX, ".", output) as staging:
        for split, tokens in splits.items():
            size = shard_size if for_llmc else len(tokens) + 1
            starts = range(0, len(tokens) or 1, size)
            for number, start in enumerate(starts):
                name = f"{split}_{number:06d}.bin" if len(starts) > 1 else f"{split}.bin"
                part = range(start, min(start + size, len(tokens)))
                _write(Path(staging, name), tokens, part, dtype, for_llmc)
                counts[Path(output, name)] = len(part)
        for path in counts:
            Path(staging, path.name).rename(path)
    return counts


def _write(path: Path, tokens: TokenFiles, part: range, dtype: np.dtype[Any], llmc: bool) -> None:
    with atomic_writer(path) as file:
        if llmc:
            file.write(llmc_header(dtype, len(part)))
        for start in part[::BLOCK_TOKENS]:
            block = _rotated(tokens, start, min(start + BLOCK_TOKENS, part.stop), llmc)
            file.write(block.astype(dtype, copy=False).data)


def _vocabulary_size(tokens: TokenFiles) -> int:
    if tokens.n_vocab is not None:
        return tokens.n_vocab
    lowest, highest = tokens.id_range()
    if lowest < 0 or highest >= 1 << 32:
        raise InputError(f"{tokens.path}: values from {lowest:,} to {highest:,} are not token IDs")
    return highest + 1


def _rotated(tokens: TokenFiles, start: int, end: int, marker_first: bool) -> Array:
    """`tokens[start:end]`, as if end-of-text stood before each document, or after each.

    The two orders differ only in one marker, at the very start or the very end.
    """
    parts = [tokens[start:end]]
    if marker_first and not tokens.marker_first and tokens[-1] == tokens.end_of_text:
        parts = [[tokens[start - 1]], tokens[start : end - 1]]
    elif tokens.marker_first and not marker_first and tokens[0] == tokens.end_of_text:
        parts = [tokens[start + 1 : end], [tokens[end % len(tokens)]]]
    return np.concatenate(parts)
