"""Files, folders and globs as one sequence of documents."""

import os
from collections.abc import Iterable, Iterator
from copy import copy
from typing import Self

from minigpt_input.arrays.ragged import grouped
from minigpt_input.corpus.byte_cuts import LONGEST_SEPARATOR, SafeCut
from minigpt_input.corpus.decoding import BLOCK_BYTES, DEFAULT_ENCODING, codec_name
from minigpt_input.corpus.file_chunks import chunks_of
from minigpt_input.corpus.records import parquet_documents
from minigpt_input.corpus.sources import Source, find_sources
from minigpt_input.corpus.tasks import Chunk, Layout, MemoryChunk, Task, tasks_from
from minigpt_input.errors import InputError
from minigpt_input.files import StrPath
from minigpt_input.text.rules import END_OF_TEXT

FORMATS = ("text", "jsonl", "parquet")
_SUFFIXES = {
    ".txt": "text", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".parquet": "parquet",
}  # fmt: skip


class Corpus:
    """The documents in some files. Looping over it yields each as one string.

    `paths` are read in the order given; a folder's files and a glob's matches, by name. In plain
    text, `separator` stands between documents. In JSON Lines and Parquet, each record's `field`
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
            raise InputError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
        if separator and len(separator) > LONGEST_SEPARATOR:
            raise InputError(f"a separator may have at most {LONGEST_SEPARATOR} characters")
        self.field = field
        self.encoding = codec_name(encoding)
        self.separator = separator or None
        self.format = format
        names = [paths] if isinstance(paths, str | os.PathLike) else paths
        self.sources = [source for name in names for source in find_sources(os.fspath(name))]
        if not self.sources:
            raise InputError("no input: name at least one file, folder or glob")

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
            and self._format(source) != "parquet"
        ]
        return sum(sizes) if len(sizes) == len(self.sources) else None

    def only(self, sources: Iterable[Source]) -> Self:
        """A corpus of other `sources`, read in the same way."""
        corpus = copy(self)
        corpus.sources = list(sources)
        return corpus

    def tasks(
        self, size: int, safe_cut: SafeCut | None, *, checksums: bool = False
    ) -> Iterator[Task]:
        """The corpus in tasks of about `size` bytes, which depend on nothing but its content.

        A document is cut only where `safe_cut` allows. Without that, it stays whole. With
        `checksums`, workers may read copies of the files, at the cost of reading them here too.
        """
        return tasks_from(self.chunks(size, safe_cut), size, checksums)

    def portions(self, size: int, safe_cut: SafeCut | None) -> Iterator[list[Chunk]]:
        return (task.chunks for task in self.tasks(size, safe_cut))

    def chunks(self, size: int, safe_cut: SafeCut | None) -> Iterator[Chunk]:
        for source in self.sources:
            if source.suffix == ".npy" and self.format is None:
                raise InputError(
                    f"{source}: holds an array, such as prepared tokens, and text is needed here; "
                    "name only the text files"
                )
        return (chunk for source in self.sources for chunk in self._cut(source, size, safe_cut))

    def _cut(self, source: Source, size: int, safe_cut: SafeCut | None) -> Iterator[Chunk]:
        field = "text" if self.field is None else self.field
        layout = Layout(self._format(source), field, self.separator, self.encoding)
        if layout.format != "parquet":
            return chunks_of(source, layout, size, safe_cut)
        rows = parquet_documents(source, layout.field)
        return (MemoryChunk(documents, source) for documents in grouped(rows, len, size))

    def _format(self, source: Source) -> str:
        unknown = "text" if self.field is None else "jsonl"  # only records have fields
        return self.format or _SUFFIXES.get(source.suffix, unknown)
