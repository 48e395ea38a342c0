"""Finding the header of a CSV or TSV file, and with it the delimiter."""

import csv
from collections.abc import Iterator
from typing import NamedTuple

from minigpt_input.corpus.decoding import BYTE_ORDER_MARK

HEADER_LINES = 30  # the header is among the first lines that are not blank
ONE_COLUMN = "\uffff"  # a delimiter that no text has, so that commas stay in the text

_DELIMITERS = ",\t;|"
_LONGEST_HEADER = 100_000  # characters; the csv module's own limit for a cell is a little higher


class Header(NamedTuple):
    line: int  # counted from 0
    names: list[str]
    delimiter: str
    spaced: bool = False  # a space follows each delimiter, as in "id, text"

    def columns(self, field: str) -> list[int]:
        """Where `field` is. Case counts only if it tells two columns apart."""
        exact = [column for column, name in enumerate(self.names) if name == field]
        return exact or [
            column for column, name in enumerate(self.names) if name.lower() == field.lower()
        ]


def first_lines(lines: Iterator[str]) -> list[str]:
    """Take those that may hold the header."""
    taken: list[str] = []
    filled = 0
    while filled < HEADER_LINES and (line := next(lines, "")):
        taken.append(line)
        filled += not line.isspace()
    return taken


def find_header(lines: list[str], field: str) -> Header | None:
    r"""The line that names `field` and has only titles above it.

    >>> find_header(["Reviews\n", "id;text\n", "1;Good, really\n"], "text")
    Header(line=1, names=['id', 'text'], delimiter=';', spaced=False)
    >>> find_header(["id,kind\n", "1,text\n"], "text") is None
    True
    """
    return next((header for header in _possible_headers(lines) if header.columns(field)), None)


def _possible_headers(lines: list[str]) -> Iterator[Header]:
    """From the top, each line that has only titles above it, split in each way that it allows."""
    for index, line in enumerate(lines):
        if not _is_blank(line):
            for header in _splits_of(line, index):
                if _ends_preamble(lines, index) or _has_only_titles_above(header, lines):
                    yield header


def likeliest_header(lines: list[str]) -> Header | None:
    """For an error that lists the columns: the first of those that the next row fits best."""

    def fit(header: Header) -> tuple[bool, bool]:
        below = [line for line in lines[header.line + 1 :] if not _is_blank(line)]
        fits = bool(below) and len(_cells(below[0], header.delimiter)) == len(header.names)
        return fits, sum(map(bool, header.names)) > 1

    return max(_possible_headers(lines), key=fit, default=None)


def _splits_of(line: str, index: int) -> list[Header]:
    headers = [
        Header(index, names, delimiter, line.count(f"{delimiter} ") >= len(names) - 1)
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True)
        if len(names := _cells(line, delimiter)) > 1
    ]
    return headers or [Header(index, _cells(line, ONE_COLUMN), ONE_COLUMN)]


def _cells(line: str, delimiter: str) -> list[str]:
    line = line[:_LONGEST_HEADER].removeprefix(BYTE_ORDER_MARK)
    (cells,) = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in cells] or [""]


def _is_blank(line: str) -> bool:
    return not line.strip(f'" \r\n{_DELIMITERS}{BYTE_ORDER_MARK}')


def _ends_preamble(lines: list[str], index: int) -> bool:
    """Whether the file's first blank lines come just before this one, and outside any quotes."""
    # One character for each line: "xx xx" is two titles, a blank line, this line and the next.
    layout = "".join(" " if _is_blank(line) else "x" for line in lines[: index + 2]).lstrip()
    in_quotes = sum(line.count('"') for line in lines[:index]) % 2
    return layout.endswith(" xx") and " " not in layout[:-2].rstrip() and not in_quotes


def _has_only_titles_above(header: Header, lines: list[str]) -> bool:
    """If the table has begun further up, `header` is a row that holds a field's name by chance."""
    above = [
        line
        for line in lines[: header.line]
        if not (_is_blank(line) or line.startswith(("#", "sep=")))
    ]
    if header.delimiter == ONE_COLUMN:  # a title has several words, and a column's name has one
        return all(" " in line.strip() and not _fits_next(line, lines) for line in above)
    return all(_is_title(line, header, lines) for line in above)


def _is_title(line: str, header: Header, lines: list[str]) -> bool:
    cells = _cells(line, header.delimiter)
    if len(cells) == len(header.names):  # a spreadsheet fills a title's row with empty cells
        return cells[0] != "" and sum(map(bool, cells)) < sum(map(bool, header.names))
    return not _fits_next(line, lines)


def _fits_next(line: str, lines: list[str]) -> bool:
    """Whether it has several cells, and the next line that is not blank has as many."""
    below = (later for later in lines[lines.index(line) + 1 :] if not _is_blank(later))
    following = next(below)
    return any(
        1 < len(_cells(line, delimiter)) == len(_cells(following, delimiter))
        for delimiter in _DELIMITERS
    )
