"""The files that `encode` and `decode` read while they are already writing."""

import argparse
import os
from collections.abc import Iterable

from minigpt_input.corpus import text_chunks
from minigpt_input.errors import InputError
from minigpt_input.files import note_input
from minigpt_input.files.paths import (
    STANDARD_INPUT_DESCRIPTOR,
    STANDARD_OUTPUT_DESCRIPTOR,
    identity,
)


def named_chunks(arguments: argparse.Namespace, if_missing: str) -> list[tuple[str, Iterable[str]]]:
    """The name and the text of each file. Every name is checked before any file is read."""
    printed_to = identity(STANDARD_OUTPUT_DESCRIPTOR) if arguments.output in (None, "-") else None
    sources: list[tuple[str, Iterable[str]]] = []
    for path in arguments.files or ["-"]:
        if path == "-":
            name, file = "standard input", identity(STANDARD_INPUT_DESCRIPTOR)
        elif os.path.exists(path):
            name, file = path, identity(path)
            note_input(path)
        else:
            raise InputError(f"{path}: no such file; {if_missing}")
        if file is not None and file == printed_to:  # it would grow until the disk is full
            raise InputError(f"{name} is where the output goes too; send that to another file")
        sources.append((name, text_chunks(path, arguments.encoding, arguments.input_format)))
    return sources
