"""Documents that are a column of a CSV or TSV file, as spreadsheets and programs save them."""

import csv
import importlib.util
import io
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, islice
from typing import Any

from minigpt_input.corpus.decoding import BYTE_ORDER_MARK
from minigpt_input.corpus.headers import (
    ONE_COLUMN,
    Header,
    find_header,
    first_lines,
    likeliest_header,
)
from minigpt_input.corpus.not_text import AS_TEXT
from minigpt_input.corpus.records import missing_field
from minigpt_input.errors import FormatError

LONGEST_ROW = 64 << 20  # characters


@cache
def _own_csv() -> Any:
    """The csv module, set for long cells.

    Its limit of 131,072 characters is a setting of the module, so it is raised in a copy of the
    module that the rest of the program does not share.
    """
    spec = importlib.util.find_spec("_csv")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(LONGEST_ROW)
    return module


def lines_of(name: str, blocks: Iterable[str]) -> Iterator[str]:
    r"""
    >>> list(lines_of("a.csv", ["a\r", "\nb\rc"]))
    ['a\r\n', 'b\r', 'c']
    """
    held = ""  # the last line may go on in the next block
    for block in blocks:
        if len(held) > LONGEST_ROW:
            raise FormatError(f"{name}: a line has over {LONGEST_ROW:,} characters; not a table")
        if "\n" in block or "\r" in block:
            *lines, held = io.StringIO(held + block, newline="")
            yield from lines
        else:
            held += block
    yield from io.StringIO(held, newline="")


def table_documents(
    name: str, blocks: Iterable[str], field: str, again: Callable[[], Iterable[str]] | None
) -> Iterator[str]:
    """The `field` of each row, unless it is empty.

    `again` gives the blocks once more, if they are not a pipe's.
    """
    lines = lines_of(name, blocks)
    first = first_lines(lines)
    if not (header := find_header(first, field)):
        if not (other := likeliest_header(first)):
            return iter(())  # every line is blank
        raise FormatError(f"{name}:{other.line + 1}: ", *missing_field(field, other.names))
    if len(header.columns(field)) > 1:
        raise FormatError(f"{name}:{header.line + 1}: two columns are named {field!r}; rename one")
    (column,) = header.columns(field)
    rows = table_rows(name, chain(first, lines), header, column, again)
    return (row[column] for row in rows if row[column])


def table_rows(
    name: str,
    lines: Iterable[str],
    header: Header,
    column: int,
    again: Callable[[], Iterable[str]] | None,
) -> Iterator[list[str]]:
    """The rows below `header` that are not blank. `column` is one that has a name."""
    # Spreadsheets quote cells, but in other files with tabs or one column, quotes are text.
    quoted = True
    if again and header.delimiter in ("\t", ONE_COLUMN):
        quoted = _uses_quoting(lines_of(name, again()), header)
    return _checked(name, _rows(lines, header, quoted), header, column)


def _rows(lines: Iterable[str], header: Header, quoted: bool) -> Any:
    return _own_csv().reader(
        islice(lines, header.line + 1, None),
        delimiter=header.delimiter,
        skipinitialspace=header.spaced,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        strict=True,
    )


def _uses_quoting(lines: Iterable[str], header: Header) -> bool:
    """It does if it reads without an error so, or if it has quoted cells and is only cut short."""
    openings, reached_end = 0, False

    def watched() -> Iterator[str]:
        nonlocal openings, reached_end
        for line in lines:
            openings += line.startswith('"') or f'{header.delimiter}"' in line
            yield line
        reached_end = True

    try:
        for _ in _rows(watched(), header, quoted=True):
            pass
    except _own_csv().Error:
        return reached_end and openings > 1
    return True


def _checked(name: str, rows: Any, header: Header, column: int) -> Iterator[list[str]]:
    """A row of another width has lost its quotes, so its cells may be cut or in the wrong place."""
    width = lines_read = 0
    try:
        for row in rows:
            if any(map(str.strip, row)) and not _is_header_again(row, header, column):
                width = width or _width(header, row)
                if len(row) != width or any(row[len(header.names) :]):
                    raise FormatError(
                        f"{name}:{header.line + lines_read + 2}: the row has {len(row)} cell(s), "
                        f"which does not fit the rows above; remove it, or put quotes around a "
                        f"text that holds {header.delimiter!r} or a line end"
                    )
                yield row
            lines_read = rows.line_num
    except _own_csv().Error as error:
        raise FormatError(
            f"{name}:{header.line + lines_read + 2}: a quoted cell does not end as it should "
            f'({error}); write a quote within it as "", or read the file as plain text with ',
            AS_TEXT,
        ) from None


def _width(header: Header, first_row: list[str]) -> int:
    """How many cells each row must have. The header or the rows may end in a spare delimiter."""
    named = max(column for column, name in enumerate(header.names, 1) if name)
    return max(named, len(first_row))


def _is_header_again(row: list[str], header: Header, column: int) -> bool:
    """Files that were joined end to end repeat it. With one column, it could be a text."""
    return (
        header.line >= 0  # a file may have no header at all
        and 1 < len(row) == len(header.names)
        and header.names[column] in row[column]
        and [cell.removeprefix(BYTE_ORDER_MARK).strip(' "') for cell in row] == header.names
    )
