"""Cutting one file into chunks of about equal size."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from minigpt_input.corpus.byte_cuts import (
    WINDOW_BYTES,
    WINDOW_STEP,
    Cut,
    SafeCut,
    cut_after_line,
    cut_in_text,
)
from minigpt_input.corpus.decoding import decoded_chunks
from minigpt_input.corpus.records import LONGEST_RECORD
from minigpt_input.corpus.sources import Source
from minigpt_input.corpus.tasks import FileChunk, Layout, count_lines
from minigpt_input.errors import FormatError


class _FileReader:
    """Looks at a few windows of a plain UTF-8 file, and leaves the rest to the workers."""

    def __init__(self, source: Source, layout: Layout) -> None:
        self._source, self._layout, self._size = source, layout, source.size or 0
        self._start = 0

    def peek(self, offset: int) -> bytes:
        start = self._start + offset
        return self._source.read_range(start, start + WINDOW_BYTES) if start < self._size else b""

    def take(self, cut: Cut) -> FileChunk:
        start, self._start = self._start, min(self._start + cut.offset, self._size)
        return FileChunk(self._source, self._layout, start, self._start, cut.ends_document)


class _StreamReader:
    """Reads straight through what cannot be entered in the middle, and hands its bytes on."""

    def __init__(self, source: Source, layout: Layout, blocks: Iterator[bytes]) -> None:
        self._source, self._layout = source, layout
        self._blocks = blocks if is_utf8(layout.encoding) else _as_utf8(source, layout, blocks)
        self._buffer = bytearray()
        self._start = self._lines = 0

    def peek(self, offset: int) -> bytes:
        with suppress(StopIteration):
            while len(self._buffer) < offset + WINDOW_BYTES:
                self._buffer += next(self._blocks)
        return bytes(self._buffer[offset : offset + WINDOW_BYTES])

    def take(self, cut: Cut) -> FileChunk:
        data = bytes(memoryview(self._buffer)[: cut.offset])
        del self._buffer[: cut.offset]
        start, lines = self._start, self._lines
        self._start += len(data)
        self._lines += count_lines(data)
        return FileChunk(
            self._source, self._layout, start, self._start, cut.ends_document, data, lines
        )


def is_utf8(encoding: str) -> bool:
    return encoding in ("utf-8", "utf-8-sig")


def _as_utf8(source: Source, layout: Layout, blocks: Iterator[bytes]) -> Iterator[bytes]:
    for text in decoded_chunks(source, layout.encoding, blocks):
        yield text.encode(errors="surrogatepass")


def chunks_of(
    source: Source,
    layout: Layout,
    blocks: Iterator[bytes] | None,
    size: int,
    safe_cut: SafeCut | None,
) -> Iterator[FileChunk]:
    """Each chunk ends at the first cut that is found `size` bytes or more after its start.

    Without `blocks`, the file is plain UTF-8 that workers can read for themselves.
    """
    reader = _StreamReader(source, layout, blocks) if blocks else _FileReader(source, layout)
    find_cut: Callable[[bytes], Cut | None] = (
        cut_after_line
        if layout.format == "jsonl"
        else lambda window: cut_in_text(window, layout.separator, safe_cut)
    )

    offset = size
    while window := reader.peek(offset):
        if cut := find_cut(window):
            yield reader.take(Cut(offset + cut.offset, cut.ends_document))
            offset = size
        elif layout.format == "jsonl" and offset > size + LONGEST_RECORD:
            before = reader.take(Cut(size, True))
            raise FormatError(
                f"{before.place(count_lines(before.content()))}: the line is longer than "
                f"{LONGEST_RECORD >> 20} MB; write one JSON object on each line"
            )
        else:
            offset += WINDOW_STEP
    yield reader.take(Cut(offset, True))
