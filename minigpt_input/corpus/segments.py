"""Stretches of a corpus that any process can read with nothing else at hand."""

from dataclasses import dataclass
from typing import NamedTuple

from minigpt_input.corpus.decoding import BLOCK_BYTES, BYTE_ORDER_MARK, undecodable
from minigpt_input.corpus.records import json_documents
from minigpt_input.corpus.sources import Source


class Layout(NamedTuple):
    """How a file's bytes become documents."""

    format: str  # "text", "jsonl" or "parquet"
    field: str
    separator: str | None
    encoding: str


@dataclass
class Span:
    """A range of a file's text, in UTF-8."""

    source: Source
    layout: Layout
    start: int
    end: int
    ends_document: bool  # otherwise the next span goes on with its last text
    # A stream cannot be read again, so its spans carry these. Other spans go to the file.
    data: bytes | None = None
    lines_before: int | None = None

    @property
    def size(self) -> int:
        return self.end - self.start

    @property
    def format(self) -> str:
        return self.layout.format

    def content(self) -> bytes:
        if self.data is None:
            self.data = self.source.read_range(self.start, self.end)
        return self.data

    def texts(self) -> list[str]:
        """Its documents. The first and the last may be parts of longer ones."""
        try:
            text = self.content().decode()
        except UnicodeDecodeError as error:
            place = self.place(count_lines(self.content()[: error.start]))
            raise undecodable(place, "utf-8", error, self.end) from None
        if self.start == 0 and self.layout.encoding == "utf-8-sig":
            text = text.removeprefix(BYTE_ORDER_MARK)
        if self.format == "jsonl":
            return json_documents(text, self.layout.field, self.place)
        parts = text.split(self.layout.separator) if self.layout.separator else [text]
        return [part for part in parts if part]

    def place(self, line: int) -> str:
        """`file:number` of a line of this span. Only errors pay for counting earlier lines."""
        before = self.lines_before
        if before is None:
            before = 0
            for start in range(0, self.start, BLOCK_BYTES):
                # One byte more, to see a CR LF that two blocks share; the next block counts it.
                block = self.source.read_range(start, min(start + BLOCK_BYTES + 1, self.start))
                before += count_lines(block) - count_lines(block[BLOCK_BYTES:])
        return f"{self.source}:{before + line + 1}"


@dataclass
class Documents:
    """Documents that are in memory already."""

    documents: list[str]
    source: Source | None = None
    ends_document: bool = True
    format = "documents"

    @property
    def size(self) -> int:
        return sum(map(len, self.documents))

    def content(self) -> bytes:
        text = "".join(f"{len(document)}:{document}" for document in self.documents)
        return text.encode("utf-8", "surrogatepass")

    def texts(self) -> list[str]:
        return self.documents


Segment = Span | Documents
Portion = list[Segment]  # the work of one task; only its last segment can stop inside a document


def count_lines(data: bytes) -> int:
    r"""
    >>> count_lines(b"a\nb\r\nc\rd")
    3
    """
    returns = data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0
    return data.count(b"\n") + returns


def texts_of(portion: Portion) -> list[str]:
    return [text for segment in portion for text in segment.texts()]


def size_of(portion: Portion) -> int:
    return sum(segment.size for segment in portion)
