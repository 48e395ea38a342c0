"""Documents that are a field of a record: JSON Lines and Parquet."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from minigpt_input.corpus.decoding import BYTE_ORDER_MARK
from minigpt_input.corpus.not_text import AS_TEXT
from minigpt_input.corpus.sources import Source
from minigpt_input.errors import FormatError, Option, needs_extra

LONGEST_RECORD = 256 << 20  # bytes in one record of JSON, which has to be parsed whole
_PARQUET_BATCH_BYTES = 1 << 21
parse_json = json.JSONDecoder().raw_decode  # on a short line, half the time of json.loads


def json_documents(text: str, field: str, place: Callable[[int], str]) -> list[str]:
    r"""The `field` of each line. For errors, `place(n)` names the line that has n before it.

    >>> json_documents('{"text": "a"}\r\n\n{"text": "b\\n"}', "text", str)
    ['a', 'b\n']
    """
    # Not splitlines: it also breaks at U+2028 and others, which JSON allows inside strings.
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    documents = []
    for index, line in enumerate(text.split("\n")):
        # Files that were joined end to end can have a byte order mark on any line.
        if not (line := line.strip().removeprefix(BYTE_ORDER_MARK).lstrip()):
            continue
        try:
            record, end = parse_json(line)
            if end < len(line):
                raise json.JSONDecodeError("Extra data", line, end)
        except json.JSONDecodeError as error:
            cause = f"{error.msg}: column {error.colno}; each line must be one whole object"
            raise FormatError(f"{place(index)}: ", *json_problem(cause)) from None
        except ValueError, RecursionError:
            raise FormatError(f"{place(index)}: ", *json_problem(None)) from None
        document = record.get(field) if isinstance(record, dict) else None
        if not isinstance(document, str):
            raise FormatError(f"{place(index)}: ", *record_problem(record, field))
        documents.append(document)
    return documents


def json_problem(cause: str | None) -> list[str | Option]:
    """Without a `cause`, the JSON is valid but past the limits of Python's parser."""
    if cause is None:
        return ["the record is nested too deeply or holds too long a number; flatten or remove it"]
    return [
        f"not valid JSON ({cause}). Mend it, or name the file's format, as in ",
        AS_TEXT,
    ]


def record_problem(record: object, field: str) -> list[str | Option]:
    if not isinstance(record, dict):
        return [f'each record must be one JSON object, such as {{"{field}": "..."}}']
    if field not in record:
        return missing_field(field, record)
    value = f"{json.dumps(record[field]):.40}"
    return [f"the field {field!r} must be a string, not {value}; mend or remove the record"]


def missing_field(field: str, present: Iterable[str]) -> list[str | Option]:
    names = ", ".join(f"{name!r:.40}" for name in islice(present, 20)) or "none"
    return [f"there is no field {field!r}; choose one with ", Option("field"), f" (found: {names})"]


def parquet_documents(source: Source, field: str) -> Iterator[str]:
    """The `field` of each row, read a few megabytes at a time however large a row group is."""
    if source.size is None:
        raise FormatError(f"{source}: Parquet is read from its end; give a file, not a pipe")
    with needs_extra("parquet"):
        import pyarrow
        from pyarrow import parquet

    with source.open() as file:
        try:
            table = parquet.ParquetFile(file, buffer_size=_PARQUET_BATCH_BYTES, pre_buffer=False)
            if field not in table.schema_arrow.names:
                raise FormatError(f"{source}: ", *missing_field(field, table.schema_arrow.names))
            batches = table.iter_batches(
                _rows_per_batch(table.metadata), columns=[field], use_threads=False
            )
            values = (value for batch in batches for value in batch.column(0).to_pylist())
            for row, value in enumerate(values, 1):
                if not isinstance(value, str):
                    raise FormatError(
                        f"{source}: row {row}: the field {field!r} must be a string, "
                        f"not {value!r:.40}"
                    )
                yield value
        except (pyarrow.ArrowException, OSError, UnicodeError) as error:
            raise FormatError(f"{source}: not a readable Parquet file ({error})") from error


def _rows_per_batch(metadata: Any) -> int:
    size = sum(
        metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups)
    )
    return int(max(1, min(1024, _PARQUET_BATCH_BYTES * metadata.num_rows // max(size, 1))))
