"""Files, folders and globs as one sequence of documents."""

import io
import os
import warnings
from collections.abc import Iterable, Iterator
from copy import copy
from functools import partial
from itertools import groupby
from typing import Self

from minigpt_input.arrays.ragged import grouped
from minigpt_input.corpus.byte_cuts import SafeCut
from minigpt_input.corpus.decoding import (
    BLOCK_BYTES,
    DEFAULT_ENCODING,
    blocks_of,
    codec_name,
    decoded_chunks,
    with_head,
)
from minigpt_input.corpus.file_chunks import chunks_of, is_utf8
from minigpt_input.corpus.folder_kinds import RECORD_SUFFIXES, is_source_code, side_files
from minigpt_input.corpus.json_streams import JsonRecords
from minigpt_input.corpus.layouts import FORMATS, format_of
from minigpt_input.corpus.not_text import HEAD_BYTES
from minigpt_input.corpus.records import parquet_documents
from minigpt_input.corpus.separators import LONGEST_SEPARATOR
from minigpt_input.corpus.sources import Source, find_sources
from minigpt_input.corpus.tables import table_documents
from minigpt_input.corpus.tasks import Chunk, Layout, MemoryChunk, Task, tasks_from
from minigpt_input.errors import InputError, MiniGPTWarning, Option
from minigpt_input.files import StrPath
from minigpt_input.text.rules import END_OF_TEXT

_NAMES_IN_A_NOTE = 5


class SkippedFilesWarning(MiniGPTWarning):
    """A data set's folder holds files that only describe it, such as a README."""


class Corpus:
    """The documents in some files. Looping over it yields each as one string.

    `paths` are read in the order given; a folder's files and a glob's matches, by name. In plain
    text, `separator` stands between documents. In JSON, CSV and Parquet, each record's `field`
    ("text" by default) is one. `format` overrides the extensions.
    """

    def __init__(
        self,
        paths: StrPath | Iterable[StrPath],
        *,
        field: str | None = None,
        encoding: str = DEFAULT_ENCODING,
        separator: str | None = END_OF_TEXT,
        format: str | None = None,
    ) -> None:
        if format not in (None, *FORMATS):
            choices = ", ".join(FORMATS)
            raise InputError(Option("format"), f" must be one of {choices}, not {format!r}")
        if separator and len(separator) > LONGEST_SEPARATOR:
            raise InputError(f"a separator may have at most {LONGEST_SEPARATOR} characters")
        self.field = field
        self.encoding = codec_name(encoding)
        self.separator = separator or None
        self.format = format
        names = [paths] if isinstance(paths, str | os.PathLike) else paths
        self._take(source for name in names for source in find_sources(os.fspath(name)))
        if not self.sources:
            raise InputError("no input: name at least one file, folder or glob")

    def _take(self, sources: Iterable[Source]) -> None:
        """Set `sources`, judging the files of each folder or glob together."""
        self.sources: list[Source] = []
        self._code_folders: set[str] = set()
        expects_records = self.field is not None or self.format is not None
        for folder, group in groupby(sources, lambda source: source.found_by):
            found = list(group)
            if folder and self.format != "text":
                if sides := side_files(found, expects_records):
                    _note_skipped(folder, sides)
                    skipped = set(sides)
                    found = [source for source in found if source not in skipped]
                if is_source_code(found):
                    self._code_folders.add(folder)
            self.sources += found

    def __iter__(self) -> Iterator[str]:
        for task in self.tasks(BLOCK_BYTES, safe_cut=None):
            yield from task.texts()

    @property
    def size(self) -> int | None:
        """Bytes of text, or None if only reading them would tell."""
        sizes = [
            source.size
            for source in self.sources
            if source.size is not None
            and not source.compression
            and (self.format or RECORD_SUFFIXES.get(source.suffix)) in (None, "text", "jsonl")
        ]
        return sum(sizes) if len(sizes) == len(self.sources) else None

    def only(self, sources: Iterable[Source]) -> Self:
        """A corpus of other `sources`, read in the same way, as if their folders held no more."""
        corpus = copy(self)
        corpus._take(sources)
        return corpus

    def tasks(
        self, size: int, safe_cut: SafeCut | None, *, checksums: bool = False
    ) -> Iterator[Task]:
        """The corpus in tasks of about `size` bytes, which depend on nothing but its content.

        A document is cut only where `safe_cut` allows. Without that, it stays whole. With
        `checksums`, workers may read copies of the files, at the cost of reading them here too.
        """
        return tasks_from(self.chunks(size, safe_cut), size, checksums)

    def chunks(self, size: int, safe_cut: SafeCut | None) -> Iterator[Chunk]:
        """Every file's start is looked at first, so that a wrong one is refused before any work."""
        looks = [None if source.size is None else self._look_at(source) for source in self.sources]
        return (
            chunk
            for source, look in zip(self.sources, looks, strict=True)
            for chunk in self._cut(source, look, size, safe_cut)
        )

    def _look_at(self, source: Source) -> tuple[Layout, bool]:
        """A file's layout, and whether its bytes lie on disk as UTF-8, for workers to read."""
        with source.open() as file:
            head, is_packed = file.read(HEAD_BYTES), not isinstance(file, io.BufferedReader)
        return self._layout(source, head), is_utf8(self.encoding) and not is_packed

    def _layout(self, source: Source, head: bytes) -> Layout:
        field = "text" if self.field is None else self.field
        asked = Layout(self.format or "", field, self.separator, self.encoding)
        among_code = source.found_by in self._code_folders and source.size is not None
        format = format_of(source, head, asked, self.field is not None, among_code)
        return asked._replace(format=format)

    def _cut(
        self, source: Source, look: tuple[Layout, bool] | None, size: int, safe_cut: SafeCut | None
    ) -> Iterator[Chunk]:
        blocks = blocks_of(source)
        if look is None:  # a pipe can be looked at only as it is read
            head, blocks = with_head(blocks)
            look = self._layout(source, head), False
        layout, is_plain = look
        if layout.format in ("text", "jsonl"):
            return chunks_of(source, layout, None if is_plain else blocks, size, safe_cut)
        documents = _records_in_order(source, layout, blocks)
        return (MemoryChunk(group, source) for group in grouped(documents, len, size))


def _records_in_order(source: Source, layout: Layout, blocks: Iterator[bytes]) -> Iterator[str]:
    """The documents of a file that cannot be entered in the middle."""
    if layout.format == "parquet":
        return parquet_documents(source, layout.field)
    text = decoded_chunks(source, layout.encoding, blocks)
    if layout.format == "json":
        return JsonRecords(str(source), text).documents(layout.field)
    again = None if source.size is None else partial(decoded_chunks, source, layout.encoding)
    return table_documents(str(source), text, layout.field, again)


def _note_skipped(folder: str, sides: list[Source]) -> None:
    names = ", ".join(os.path.basename(source.name) for source in sides[:_NAMES_IN_A_NOTE])
    if len(sides) > _NAMES_IN_A_NOTE:
        names += f" and {len(sides) - _NAMES_IN_A_NOTE:,} more"
    note = f"{folder}: skipped the data set's side files ({names}); to read one, name it"
    warnings.warn(SkippedFilesWarning(note), stacklevel=4)
