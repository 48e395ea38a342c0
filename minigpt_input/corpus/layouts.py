"""Deciding how a file is read, from the options, its name and its first bytes."""

import io
import json
import re
from contextlib import suppress

from minigpt_input.corpus.decoding import BYTE_ORDER_MARK, decoded_chunks
from minigpt_input.corpus.folder_kinds import RECORD_SUFFIXES
from minigpt_input.corpus.headers import find_header, first_lines
from minigpt_input.corpus.json_streams import JsonRecords, is_cut_short
from minigpt_input.corpus.not_text import AS_TEXT, PARQUET_START, check_is_text, check_signature
from minigpt_input.corpus.records import parse_json
from minigpt_input.corpus.sources import Source
from minigpt_input.corpus.tables import lines_of
from minigpt_input.corpus.tasks import Layout
from minigpt_input.errors import FormatError, Option

FORMATS = ("text", "jsonl", "json", "csv", "tsv", "parquet")

_FIRST_RECORD = re.compile(r'(\[\s*)?(?=\{\s*"(?:[^"\\]|\\.)*"\s*:)')


def format_of(
    source: Source, head: bytes, asked: Layout, field_given: bool, among_code: bool
) -> str:
    """One of "text", "jsonl", "json", "csv" and "parquet", for a file that starts with `head`.

    `asked.format` is the user's, or "". `among_code` says that it lies in a folder of source code.
    """
    if asked.format == "text":
        return "text"
    named = asked.format or RECORD_SUFFIXES.get(source.suffix)
    if head.startswith(PARQUET_START):
        return "parquet"
    if named == "parquet":
        check_signature(str(source), head)  # it says more than "not Parquet" would
        return "parquet"
    check_is_text(str(source), head, asked.encoding, asked.separator)
    start = head.decode(asked.encoding, "replace").removeprefix(BYTE_ORDER_MARK).lstrip()

    may_be_text = among_code and not (field_given or asked.format)
    if named in ("csv", "tsv"):
        return "text" if may_be_text and not _has_column(source, asked) else "csv"
    if named == "json" and may_be_text and not _has_field(source, asked):
        return "text"
    if named:
        return _kind_of_json(start)
    return _format_by_content(source, start, asked.field, field_given, may_be_text)


def _format_by_content(
    source: Source, start: str, field: str, field_given: bool, among_code: bool
) -> str:
    """A pipe or a name that tells nothing is text, unless a field is given.

    Records are never guessed at: if it looks like them, the user has to say which it is.
    """
    is_json = _starts_with_records(start)
    is_table = not is_json and _starts_with_table(start, field)
    if source.suffix == ".txt" or among_code:  # it takes more to doubt these
        is_json = is_json and bool(re.search(rf'"{re.escape(field)}"\s*:\s*"', start))
        is_table = is_table and field_given
        if not (is_json or is_table):
            return "text"
    if field_given:
        return "csv" if is_table else _kind_of_json(start)
    if is_json or is_table:
        raise FormatError(
            f"{source}: looks like {'a table' if is_table else 'JSON records'}. To read one field "
            "of each record, name it, as in ",
            Option("field", field),
            "; to read it all as plain text, pass ",
            AS_TEXT,
        )
    return "text"


def _kind_of_json(start: str) -> str:
    r"""Lines can be shared out among workers. Any other JSON has to be read in order.

    >>> [_kind_of_json(start) for start in ('{"a": 1}\n', '[{"a": 1}]', '{\n  "a": 1\n}')]
    ['jsonl', 'json', 'json']
    """
    line = start.partition("\n")[0].partition("\r")[0]
    goes_on = line != start and line.startswith("{") and not line.rstrip().endswith("}")
    return "json" if start.startswith("[") or goes_on else "jsonl"


def _starts_with_records(start: str) -> bool:
    """Whether it is an array of objects, or objects in a row. One indented object is neither."""
    if not (match := _FIRST_RECORD.match(start)):
        return False
    in_array, on_lines = bool(match[1]), _kind_of_json(start) == "jsonl"
    try:
        _, end = parse_json(start, match.end())
    except json.JSONDecodeError as error:
        return is_cut_short(error) and (in_array or on_lines)
    except ValueError, RecursionError:
        return False
    following = start[end:].lstrip()[:1]
    return following in ",]" if in_array else following == "{" or (on_lines and not following)


def _starts_with_table(start: str, field: str) -> bool:
    """Whether the first line names `field` among other columns, with no spaces as prose has."""
    lines = io.StringIO(start, newline="")
    first = lines.readline()
    header = find_header([first], field) if field in first else None
    return bool(
        header
        and len(header.names) > 1
        and not header.spaced
        and field in header.names
        and header.delimiter in lines.readline()
    )


def _has_field(source: Source, asked: Layout) -> bool:
    with suppress(FormatError):
        records = JsonRecords(str(source), decoded_chunks(source, asked.encoding))
        return any(
            isinstance(record, dict) and isinstance(record.get(asked.field), str)
            for record in records
        )
    return False


def _has_column(source: Source, asked: Layout) -> bool:
    lines = lines_of(str(source), decoded_chunks(source, asked.encoding))
    return find_header(first_lines(lines), asked.field) is not None
