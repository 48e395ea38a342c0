"""Opening token files: our own folders, `.npy`, nanoGPT's and llm.c's."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from numpy.typing import DTypeLike

from minigpt_input.data.binary_files import integer_dtype, is_llmc, locate_bin, locate_npy
from minigpt_input.data.manifest import JOURNAL, MANIFEST, TOKENIZER, ArrayEntry, Manifest
from minigpt_input.data.shards import hash_values
from minigpt_input.data.tokens import StoredArray, Tokens
from minigpt_input.errors import FormatError, InputError, Option
from minigpt_input.files import StrPath, note_input
from minigpt_input.tokenizers.base import Tokenizer, check_is_tokenizer

SPLITS = ("train", "val")


class TokenFiles(Tokens):
    """Memory-mapped tokens, with what is known of the tokenizer that made them."""

    def __init__(
        self,
        path: Path,
        shards: Sequence[StoredArray],
        manifest: Manifest | None = None,
        document_offsets: StoredArray | None = None,
    ) -> None:
        for shard in shards:
            note_input(shard.path)
            if shard.dtype != shards[0].dtype:
                raise FormatError(f"{shard.path}: holds {shard.dtype}, unlike {shards[0].path}")
        super().__init__(
            shards,
            document_offsets=document_offsets,
            end_of_text=manifest.end_of_text if manifest else None,
            marker_first=is_llmc(shards[0]),
        )
        self.path = path
        self.manifest = manifest
        self.n_vocab = manifest.n_vocab if manifest else None
        self._folder = shards[0].path.parent

    @cached_property
    def tokenizer(self) -> Tokenizer | None:
        """The one given to `open_tokens`, or else the one that `prepare` stored, if any."""
        if self.manifest is None:
            return None
        from minigpt_input.tokenizers.loading import load_tokenizer  # slow, and seldom needed

        tokenizer = load_tokenizer(str(self._folder / TOKENIZER))
        self.check_tokenizer(tokenizer)
        return tokenizer

    def check_tokenizer(self, tokenizer: Tokenizer) -> None:
        """Raise InputError unless `tokenizer` made these tokens.

        Other tools' files do not say what made them, so there every ID is checked for range.
        """
        check_is_tokenizer(tokenizer)
        if self.manifest is None:
            lowest, highest = self.id_range()
            if lowest < 0 or highest >= tokenizer.n_vocab:
                raise InputError(
                    f"{self.path}: holds IDs from {lowest:,} to {highest:,}, but the tokenizer has "
                    f"{tokenizer.n_vocab:,}; use the tokenizer that made them"
                )
        elif not tokenizer.has_fingerprint(self.manifest.tokenizer_fingerprint):
            raise InputError(
                f"{self.path}: was made by another tokenizer ({self.manifest.tokenizer_name}, "
                f"fingerprint {self.manifest.tokenizer_fingerprint:.12}, not "
                f"{tokenizer.fingerprint:.12}); use that one, or prepare the corpus again"
            )


def output_folder(output: StrPath) -> Path:
    """An unset shell variable gives "", which as a Path would be the current folder."""
    if os.fspath(output) in ("", "-"):
        raise InputError(Option("output"), f" must name a folder, not {os.fspath(output)!r}")
    return Path(output)


def open_tokens(
    path: StrPath,
    tokenizer: Tokenizer | None = None,
    *,
    split: str = "train",
    dtype: DTypeLike | None = None,
    verify: bool = False,
) -> TokenFiles:
    """Memory-map a token file, or one split of a folder.

    A `tokenizer` that did not make the tokens is an error. `dtype` says how to read a `.bin` file
    that has no header; by default it is uint16, unless that cannot be right. Sizes are always
    checked; `verify` also reads a prepared folder through and compares its checksums.
    """
    path = Path(path)
    if tokenizer is not None:
        check_is_tokenizer(tokenizer)
    wanted = None if dtype is None else integer_dtype(dtype)
    n_vocab = None if tokenizer is None else tokenizer.n_vocab
    locate = partial(locate_bin, dtype=wanted, n_vocab=n_vocab)
    if path.is_dir():
        tokens = _open_folder(path, split, locate, verify)
    else:
        tokens = _open_file(path, split, locate)
    if wanted is not None and tokens.dtype.name != wanted.name:
        raise InputError(
            f"{path}: says itself that it holds {tokens.dtype.name}, not {wanted.name}; leave out ",
            Option("dtype"),
        )
    if verify and not (tokens.manifest and path.is_dir()):
        raise InputError(f"{path}: has no checksums to verify; only prepared folders do")
    if tokenizer is not None:
        tokens.check_tokenizer(tokenizer)
        tokens.tokenizer, tokens.n_vocab = tokenizer, tokenizer.n_vocab
        if tokens.manifest is None:
            with suppress(KeyError):
                tokens.end_of_text = tokenizer.eot_token
    return tokens


def token_splits(path: StrPath) -> list[str]:
    """The splits that `open_tokens` finds at `path`. A single file counts as "train"."""
    path = Path(path)
    if not path.is_dir():
        return ["train"]
    if (path / MANIFEST).exists():
        return list(Manifest.read(path).splits)
    if (path / JOURNAL).exists():
        raise FormatError(f"{path}: is unfinished; run the same prepare again to resume it")
    if splits := [split for split in SPLITS if _bin_files(path, split)]:
        return splits
    raise FormatError(f"{path}: holds neither {MANIFEST} nor train.bin; make tokens with prepare")


def _open_folder(
    folder: Path, split: str, locate: Callable[[Path], StoredArray], verify: bool
) -> TokenFiles:
    if split not in (splits := token_splits(folder)):
        raise InputError(
            f"{folder}: has no split {split!r}, only {', '.join(splits)}; "
            "prepare makes 'val' when it is given a validation share"
        )
    if not (folder / MANIFEST).exists():
        return TokenFiles(folder, [locate(file) for file in _bin_files(folder, split)])
    manifest = Manifest.read(folder)
    entry = manifest.splits[split]
    shards = [_locate_entry(folder, shard, verify) for shard in entry.shards]
    return TokenFiles(
        folder, shards, manifest, _locate_entry(folder, entry.document_offsets, verify)
    )


def _bin_files(folder: Path, split: str) -> list[Path]:
    """nanoGPT's `train.bin`, or llm.c's `NAME_train.bin` and `NAME_train_000001.bin`."""
    files = folder.absolute().glob("*.[bB][iI][nN]")
    found = [file for file in files if split in file.stem.lower().split("_")]
    series = sorted({file.stem.rstrip("0123456789") for file in found})
    if len(series) > 1:
        raise InputError(f"{folder}: has both {series[0]} and {series[1]} files; name one file")
    return sorted(found, key=lambda file: (len(file.stem), file.stem))  # 9 comes before 10


def _locate_entry(folder: Path, entry: ArrayEntry, verify: bool) -> StoredArray:
    note_input(folder / entry.file)
    array = locate_npy(folder.absolute() / entry.file)
    if array.length != entry.length or (verify and hash_values(array).hexdigest() != entry.sha256):
        raise FormatError(
            f"{array.path}: does not match {MANIFEST}; copy it again, or delete the folder and "
            "prepare it again"
        )
    return array


def _open_file(path: Path, split: str, locate: Callable[[Path], StoredArray]) -> TokenFiles:
    path.stat()  # a missing file is named as such, whatever its extension
    if split != "train":
        raise InputError(f"{path}: a single file has no split {split!r}; name its folder")
    if path.suffix.lower() == ".bin":
        return TokenFiles(path, [locate(path.absolute())])
    if path.suffix.lower() != ".npy":
        raise FormatError(f"{path}: expected a folder of tokens, a .npy file or a .bin file")
    return TokenFiles(path, [locate_npy(path.absolute())], _manifest_listing(path))


def _manifest_listing(shard: Path) -> Manifest | None:
    """One shard of a prepared folder still knows its tokenizer."""
    with suppress(FileNotFoundError, FormatError):
        manifest = Manifest.read(shard.parent)
        for split in manifest.splits.values():
            if any(entry.file == shard.name for entry in split.shards):
                return manifest
            if split.document_offsets.file == shard.name:
                raise InputError(f"{shard}: holds where documents start, not IDs; name its folder")
    return None
