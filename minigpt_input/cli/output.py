"""What the commands print: JSON for programs, tables for people."""

import argparse
import json
import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from typing import BinaryIO

from minigpt_input.files import atomic_writer

_WRITES_HELD_BACK = 3  # a short input gives its bulk and its end; asking for more finishes it


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def print_json(value: object) -> None:
    print(json.dumps(_finite(value), allow_nan=False))


def _finite(value: object) -> object:
    """JSON has no NaN and no infinity, so they become null.

    >>> _finite({"losses": [2.5, float("nan")]})
    {'losses': [2.5, None]}
    """
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int = 1
) -> None:
    """Print cells that are already safe to show. Columns after the text ones align right."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        cells = (
            cell.ljust(width) if column < text_columns else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print("  ".join(cells).rstrip())


def binary_output(path: str | None) -> AbstractContextManager[BinaryIO]:
    """The file that -o names, written atomically, or else standard output."""
    return nullcontext(sys.stdout.buffer) if path is None or path == "-" else atomic_writer(path)


def write_between(output: BinaryIO, opening: bytes, body: Iterator[bytes], closing: bytes) -> None:
    """Stream `body`. A short input is read to its end first, so that an error prints nothing."""
    output.write(opening + b"".join(islice(body, _WRITES_HELD_BACK)))
    output.writelines(body)
    output.write(closing)
