"""Documents that are a field of a record: JSON Lines and Parquet."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from minigpt_input.corpus.decoding import BYTE_ORDER_MARK
from minigpt_input.corpus.sources import Source
from minigpt_input.errors import FormatError, needs_extra

_PARQUET_BATCH_BYTES = 1 << 21
_parse = json.JSONDecoder().raw_decode  # on a short line, half the time of json.loads


def json_documents(text: str, field: str, place: Callable[[int], str]) -> list[str]:
    r"""The `field` of each line. For errors, `place(n)` names the line that has n before it.

    >>> json_documents('{"text": "a"}\r\n\n{"text": "b\\n"}', "text", str)
    ['a', 'b\n']
    """
    # Not splitlines: it also breaks at U+2028 and others, which JSON allows inside strings.
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    documents = []
    for number, line in enumerate(text.split("\n")):
        # Files that were joined end to end can have a byte order mark on any line.
        if not (line := line.strip().removeprefix(BYTE_ORDER_MARK).lstrip()):
            continue
        try:
            record, end = _parse(line)
            if end < len(line):
                raise json.JSONDecodeError("Extra data", line, end)
        except (ValueError, RecursionError) as error:
            raise FormatError(f"{place(number)}: {_json_problem(error)}") from None
        document = record.get(field) if isinstance(record, dict) else None
        if not isinstance(document, str):
            raise FormatError(f"{place(number)}: {_record_problem(record, field)}")
        documents.append(document)
    return documents


def _json_problem(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return (
            f"not valid JSON ({error.msg}: column {error.colno}); each line must be one whole "
            "object. To read the file as plain text, use --input-format text"
        )
    return "the record is nested too deeply or holds too long a number; flatten or remove it"


def _record_problem(record: object, field: str) -> str:
    if not isinstance(record, dict):
        return f'each line must be one JSON object, such as {{"{field}": "..."}}'
    if field not in record:
        return _missing_field(field, record)
    value = f"{json.dumps(record[field]):.40}"
    return f"the field {field!r} must be a string, not {value}; mend or remove the record"


def _missing_field(field: str, present: Iterable[str]) -> str:
    names = ", ".join(f"{name!r:.40}" for name in islice(present, 20)) or "none"
    return f"there is no field {field!r}; choose one with --field (found: {names})"


def parquet_documents(source: Source, field: str) -> Iterator[str]:
    """The `field` of each row, read a few megabytes at a time however large a row group is."""
    with needs_extra("parquet"):
        import pyarrow
        from pyarrow import parquet

    with source.open() as file:
        try:
            table = parquet.ParquetFile(file, buffer_size=_PARQUET_BATCH_BYTES, pre_buffer=False)
            if field not in table.schema_arrow.names:
                raise FormatError(f"{source}: {_missing_field(field, table.schema_arrow.names)}")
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
