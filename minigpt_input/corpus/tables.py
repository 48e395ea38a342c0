"""Documents that are a column of a CSV or TSV file, as spreadsheets and programs save them."""

import csv
import importlib.util
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from typing import Any, NamedTuple

from minigpt_input.corpus.not_text import AS_TEXT
from minigpt_input.corpus.records import missing_field
from minigpt_input.errors import FormatError

LONGEST_ROW = 64 << 20  # characters
HEADER_LINES = 30  # the header is among the first lines that are not blank

_DELIMITERS = ",\t;|"
_ONE_COLUMN = "\uffff"  # a delimiter that no text has, so that commas stay in the text


class Header(NamedTuple):
    line: int  # counted from 0
    names: list[str]
    delimiter: str
    spaced: bool  # a space follows each delimiter, as in "id, text"

    def columns(self, field: str) -> list[int]:
        """Where `field` is. Case counts only if it tells two columns apart."""
        exact = [column for column, name in enumerate(self.names) if name == field]
        return exact or [
            column for column, name in enumerate(self.names) if name.lower() == field.lower()
        ]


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


def _cells(line: str, delimiter: str) -> list[str]:
    (cells,) = _own_csv().reader([line], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in cells]


def _is_title(line: str, header: Header) -> bool:
    """Whether a line above `header` is less than a row of the same table.

    If it is such a row, then it is the true header, and `header` is data that holds the field's
    name by chance.
    """
    if len(header.names) == 1 or line.startswith(("#", "sep=")):
        return line.startswith(("#", "sep=")) or " " in line.strip()
    cells = _cells(line, header.delimiter)
    filled = sum(map(bool, cells))
    is_padded = filled < sum(map(bool, header.names)) and (cells[0] != "" or not filled)
    return len(cells) != len(header.names) or is_padded


def _possible_headers(lines: list[str]) -> Iterator[Header]:
    """Each line, split by each delimiter that it holds. The likeliest come first."""
    filled = [(index, line) for index, line in enumerate(lines) if line.strip()]
    for index, line in filled:
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
            if len(names := _cells(line, delimiter)) > 1:
                spaced = line.count(f"{delimiter} ") >= len(names) - 1
                yield Header(index, names, delimiter, spaced)
    for index, line in filled:
        yield Header(index, _cells(line, _ONE_COLUMN), _ONE_COLUMN, False)


def find_header(lines: list[str], field: str) -> Header | None:
    r"""The line that names `field`, with only titles above it.

    >>> find_header(["Reviews\n", "\n", "id;text\n", "1;Good, really\n"], "text")
    Header(line=2, names=['id', 'text'], delimiter=';', spaced=False)
    """
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if lines and lines[first].strip().strip('"') == field:  # whatever its rows look like
        return Header(first, [field], _ONE_COLUMN, False)
    for header in _possible_headers(lines):
        above = (line for line in lines[: header.line] if line.strip())
        if header.columns(field) and all(_is_title(line, header) for line in above):
            return header
    return None


def first_lines(lines: Iterator[str]) -> list[str]:
    """Those that may hold the header."""
    taken: list[str] = []
    filled = 0
    while filled < HEADER_LINES and (line := next(lines, "")):
        taken.append(line)
        filled += not line.isspace()
    return taken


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
    """The `field` of each row. `again` gives the blocks once more, unless they are a pipe's."""
    lines = lines_of(name, blocks)
    first = first_lines(lines)
    if not any(map(str.strip, first)):
        return iter(())
    if not (header := find_header(first, field)):
        headers = islice(_possible_headers(first), HEADER_LINES)
        widest = max(headers, key=lambda header: _likelihood(header, first))
        raise FormatError(f"{name}:{widest.line + 1}: ", *missing_field(field, widest.names))
    if len(header.columns(field)) > 1:
        raise FormatError(f"{name}:{header.line + 1}: two columns are named {field!r}; rename one")

    # Spreadsheets quote cells, but in other files with tabs or one column, quotes are text.
    quoted = True
    if again and header.delimiter in ("\t", _ONE_COLUMN):
        quoted = _has_valid_quotes(lines_of(name, again()), header)
    return _column(name, _rows(chain(first, lines), header, quoted), header, field)


def _likelihood(header: Header, lines: list[str]) -> tuple[bool, int]:
    """Ranks the lines that may be the header, for an error that lists its names."""
    above = (line for line in lines[: header.line] if line.strip())
    below = (line for line in lines[header.line + 1 :] if line.strip())
    fits = len(_cells(next(below, lines[header.line]), header.delimiter)) == len(header.names)
    return fits and all(_is_title(line, header) for line in above), sum(map(bool, header.names))


def _rows(lines: Iterable[str], header: Header, quoted: bool) -> Any:
    return _own_csv().reader(
        islice(lines, header.line + 1, None),
        delimiter=header.delimiter,
        skipinitialspace=header.spaced,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        strict=True,
    )


def _has_valid_quotes(lines: Iterable[str], header: Header) -> bool:
    with suppress(_own_csv().Error):
        for _ in _rows(lines, header, quoted=True):
            pass
        return True
    return False


def _column(name: str, rows: Any, header: Header, field: str) -> Iterator[str]:
    """A row of another width has lost its quotes, so its cells may be cut or in the wrong place."""
    (column,) = header.columns(field)
    names = list(header.names)
    while not names[-1]:  # from a delimiter at the end of the line
        names.pop()
    widths = {len(names), len(header.names)}
    lines_read, is_first = 0, True
    try:
        for row in rows:
            is_blank = not any(map(str.strip, row))
            is_header_again = len(names) > 1 and row == header.names  # in files that were joined
            if not (is_blank or is_header_again):
                if is_first and len(row) > len(names) and not any(row[len(names) :]):
                    widths.add(len(row))  # every row ends in a delimiter
                if len(row) not in widths or any(row[len(header.names) :]):
                    raise FormatError(
                        f"{name}:{header.line + lines_read + 2}: the row has {len(row)} cell(s) "
                        f"and the header {len(names)}; remove it, or put quotes around a text "
                        f"that holds {header.delimiter!r} or a line end"
                    )
                is_first = False
                yield row[column]
            lines_read = rows.line_num
    except _own_csv().Error as error:
        raise FormatError(
            f"{name}:{header.line + lines_read + 2}: a quoted cell does not end as it should "
            f'({error}); write a quote within it as "", or read the file as plain text with ',
            AS_TEXT,
        ) from None
