"""Pairs of texts that are two columns of a CSV or TSV file, with or without a header."""

import re
import warnings
from collections import Counter

from minigpt_input.corpus.decoding import DEFAULT_ENCODING, text_chunks
from minigpt_input.corpus.headers import Header, find_header, first_lines, likeliest_header
from minigpt_input.corpus.tables import lines_of, table_rows
from minigpt_input.errors import FormatError, InputError, MiniGPTWarning, Option
from minigpt_input.files import StrPath

Pair = tuple[str, str]  # a source and its target

_DELIMITERS = "\t;|,"  # from the least to the most likely to be in a text
# A first row of two such words is a header. Any other could as well be a pair.
_USUAL_NAMES = {
    *("source", "target", "src", "tgt", "trg", "input", "output", "text", "translation"),
    *("question", "answer", "word", "spelling", "sounds", "phonemes", "pronunciation"),
    *("english", "french", "german", "spanish", "en", "fr", "de", "es"),
}


def read_pairs(
    path: StrPath, columns: tuple[str, str] | None = None, *, encoding: str = DEFAULT_ENCODING
) -> list[Pair]:
    """The (source, target) of each row, without the spaces around them.

    `columns` has their names in the header or, with no header, their places, as in ("2", "1").
    By default they are those named source and target, or else the only two.
    """
    name, blocks = str(path), list(text_chunks(path, encoding))
    first = first_lines(lines_of(name, blocks))
    header = _header(name, first, columns)
    source, target = _places(name, header, columns)
    rows = table_rows(name, lines_of(name, blocks), header, source, lambda: blocks)
    pairs = [(row[source].strip(), row[target].strip()) for row in rows]
    if not (whole := [pair for pair in pairs if all(pair)]):
        raise FormatError(f"{name}: no row has both a source and a target")
    if len(whole) < len(pairs):
        message = f"{name}: left out {len(pairs) - len(whole):,} row(s) with an empty cell"
        warnings.warn(MiniGPTWarning(message), stacklevel=2)
    return whole


def _header(name: str, lines: list[str], columns: tuple[str, str] | None) -> Header:
    """The file's own, or else one that numbers the columns."""
    if "".join(lines).lstrip("[ \r\n").startswith("{"):
        raise FormatError(f"{name}: looks like JSON; save the pairs as CSV or TSV")
    if columns and not all(map(str.isdecimal, columns)):
        if header := find_header(lines, columns[0]) or likeliest_header(lines):
            return header
    elif (header := find_header(lines, "source")) and header.columns("target"):
        return header
    elif header := likeliest_header(lines):
        names = [cell.lower() for cell in header.names if cell]
        if len(names) > 1 and _USUAL_NAMES.issuperset(names):
            return header
    return _numbered_columns(name, [line for line in lines if line.strip(f" \r\n{_DELIMITERS}")])


def _numbered_columns(name: str, lines: list[str]) -> Header:
    """The delimiter is the first that gives most of the lines the same width."""
    unquoted = [re.sub(r'"[^"]*"', "text", line) for line in lines]
    for delimiter in _DELIMITERS:
        widths = [line.rstrip(f" \r\n{delimiter}").count(delimiter) + 1 for line in unquoted]
        for width, n_lines in Counter(widths).most_common(1):
            if width > 1 and n_lines >= len(lines) / 2:
                numbers = [str(place) for place in range(1, width + 1)]
                spaced = all(f"{delimiter} " in line for line in unquoted)
                return Header(-1, numbers, delimiter, spaced)
    raise FormatError(f"{name}: found no two columns; put a tab between a source and its target")


def _places(name: str, header: Header, columns: tuple[str, str] | None) -> list[int]:
    filled = [place for place, cell in enumerate(header.names) if cell]
    if columns is None:
        if header.columns("source") and header.columns("target"):
            return header.columns("source")[:1] + header.columns("target")[:1]
        if len(filled) == 2:
            return filled
        raise FormatError(
            f"{name}: has the columns {', '.join(header.names):.200}; choose two with ",
            Option("columns"),
        )
    places = []
    for column in columns:
        by_number = filled[int(column) - 1 : int(column)] if column.isdecimal() else []
        if not (found := header.columns(column) or by_number):
            raise FormatError(
                f"{name}: no column is {column!r}; give ",
                Option("columns"),
                f" two of {', '.join(header.names):.200}",
            )
        places.append(found[0])
    if len(set(places)) != len(places) or len(places) != 2:
        raise InputError(Option("columns"), " must be two different ones: a source and a target")
    return places
