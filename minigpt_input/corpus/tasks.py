"""What a worker gets: chunks of text that any process can read with nothing else at hand."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from minigpt_input.arrays.ragged import grouped
from minigpt_input.corpus.decoding import BLOCK_BYTES, BYTE_ORDER_MARK, undecodable
from minigpt_input.corpus.records import json_documents
from minigpt_input.corpus.separators import split_documents
from minigpt_input.corpus.sources import Source
from minigpt_input.text.rules import Continued

_FILE_COST = 1024  # opening a file takes about as long as this many bytes of text


class Layout(NamedTuple):
    """How a file's bytes become documents."""

    format: str  # "text", "jsonl", "json", "csv" or "parquet"
    field: str
    separator: str | None
    encoding: str


@dataclass
class FileChunk:
    """A range of a file's text, in UTF-8."""

    source: Source
    layout: Layout
    start: int
    end: int
    ends_document: bool  # otherwise the next chunk goes on with its last text
    # A stream cannot be read again, so its chunks carry these. Other chunks go to the file.
    data: bytes | None = None
    lines_before: int | None = None
    checksum: int | None = None  # lets a copy of the file stand in for it
    starts_document: bool = True

    @property
    def size(self) -> int:
        return self.end - self.start

    @property
    def format(self) -> str:
        return self.layout.format

    def content(self) -> bytes:
        if self.data is None:
            self.data = self.source.read_range(self.start, self.end, self.checksum)
        return self.data

    def add_checksum(self) -> None:
        if self.data is None:
            self.checksum = zlib.crc32(self.source.read_range(self.start, self.end))

    def texts(self) -> list[str]:
        """Its documents. The first and the last may be cut from longer ones."""
        try:
            text = self.content().decode()
        except UnicodeDecodeError as error:
            place = self.place(count_lines(self.content()[: error.start]))
            raise undecodable(place, "utf-8", error, self.end) from None
        if self.start == 0 and self.layout.encoding == "utf-8-sig":
            text = text.removeprefix(BYTE_ORDER_MARK)
        if self.format == "jsonl":
            return json_documents(text, self.layout.field, self.place)
        return _marked(split_documents(text, self.layout.separator), self.starts_document)

    def place(self, line: int) -> str:
        """`file:line` of a line of this chunk. Only errors pay for counting earlier lines."""
        before = self.lines_before
        if before is None:
            before = 0
            for start in range(0, self.start, BLOCK_BYTES):
                # One byte more, to see a CR LF that two blocks share; the next block counts it.
                block = self.source.read_range(start, min(start + BLOCK_BYTES + 1, self.start))
                before += count_lines(block) - count_lines(block[BLOCK_BYTES:])
        return f"{self.source}:{before + line + 1}"


@dataclass
class MemoryChunk:
    """Documents that are in memory already."""

    documents: list[str]
    source: Source | None = None
    ends_document: bool = True
    starts_document: bool = True
    format = "documents"

    @property
    def size(self) -> int:
        return sum(map(len, self.documents))

    def content(self) -> bytes:
        text = "".join(f"{len(document)}:{document}" for document in self.documents)
        return text.encode("utf-8", "surrogatepass")

    def texts(self) -> list[str]:
        return _marked(self.documents, self.starts_document)


Chunk = FileChunk | MemoryChunk


def _marked(texts: list[str], starts_document: bool) -> list[str]:
    """Some tokenizers put a space before a document, but must not before the rest of one."""
    return texts if starts_document or not texts else [Continued(texts[0]), *texts[1:]]


@dataclass
class Task:
    """Neighbouring chunks. Only the last can stop inside a document."""

    chunks: list[Chunk]

    @property
    def size(self) -> int:
        """Bytes of files, and characters of texts in memory."""
        return sum(chunk.size for chunk in self.chunks)

    @property
    def ends_document(self) -> bool:
        """If not, the first text of the next task goes on with the last of this one."""
        return self.chunks[-1].ends_document

    def texts(self) -> list[str]:
        return [text for chunk in self.chunks for text in chunk.texts()]


def tasks_from(chunks: Iterable[Chunk], size: int, checksums: bool) -> Iterator[Task]:
    """Small chunks share a task. One that stops inside a document has `size`, so it comes last."""
    starts_document = True
    for group in grouped(chunks, lambda chunk: chunk.size + _FILE_COST, size):
        for chunk in group:
            chunk.starts_document, starts_document = starts_document, chunk.ends_document
            if checksums and isinstance(chunk, FileChunk):
                chunk.add_checksum()
        yield Task(group)


def count_lines(data: bytes) -> int:
    r"""
    >>> count_lines(b"a\nb\r\nc\rd")
    3
    """
    returns = data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0
    return data.count(b"\n") + returns
