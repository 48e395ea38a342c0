"""Count the tokens in files.

The separator between documents is not counted. With several -t, each has its own rows.

examples:
  minigpt-input count story.txt
  minigpt-input count -t o200k_base corpus/ --json
  minigpt-input count -t gpt2 -t o200k_base story.txt
"""

import argparse
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from minigpt_input.cli.corpus_options import (
    add_corpus_options,
    add_worker_options,
    corpus_from,
    executor_from,
)
from minigpt_input.cli.output import add_json_option, print_json, print_table
from minigpt_input.cli.several_tokenizers import add_tokenizers_option, load_each
from minigpt_input.cli.special_option import add_special_option
from minigpt_input.display import one_line
from minigpt_input.tokenizers.counting import count_file_tokens
from minigpt_input.tokenizers.loading import load_tokenizer

COLUMNS = ("documents", "characters", "tokens")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_options(parser)
    add_tokenizers_option(parser, "gpt2")
    add_special_option(parser, default_help="as text")
    add_worker_options(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    sources = arguments.tokenizer or ["gpt2"]
    several = len(sources) > 1
    tokenizers = load_each(load_tokenizer, sources) if several else [load_tokenizer(sources[0])]
    reports = []
    with ExitStack() as stack:
        true_names = stack.enter_context(_pipes_as_files(arguments)) if several else {}
        corpus, executor = corpus_from(arguments), stack.enter_context(executor_from(arguments))
        for tokenizer in tokenizers:
            counts = count_file_tokens(
                corpus,
                tokenizer,
                allowed_special="all" if arguments.special == "token" else frozenset(),
                workers=arguments.workers,
                executor=executor,
            )
            files = [asdict(count) for count in counts]
            for file in files:
                file["name"] = true_names.get(file["name"], file["name"])
            reports.append(_report(tokenizer.name, files))
    if arguments.json:
        print_json(reports if several else reports[0])
    elif several:
        rows = [(one_line(each["tokenizer"]), *row) for each in reports for row in _rows(each)]
        print_table(("tokenizer", "file", *COLUMNS), rows, text_columns=2)
    else:
        print_table(("file", *COLUMNS), _rows(reports[0]))


def _report(tokenizer: str, files: list[dict[str, Any]]) -> dict[str, Any]:
    total = {column: sum(file[column] for file in files) for column in COLUMNS}
    return {"tokenizer": tokenizer, **total, "files": files}


def _rows(report: dict[str, Any]) -> list[tuple[str, ...]]:
    files = report["files"]
    rows = files if len(files) == 1 else [*files, {"name": "total", **report}]
    return [(one_line(row["name"]), *(f"{row[column]:,}" for column in COLUMNS)) for row in rows]


@contextmanager
def _pipes_as_files(arguments: argparse.Namespace) -> Iterator[dict[str, str]]:
    """A pipe can be read only once, so put a copy in its place. Gives each copy's true name."""
    names = {}
    arguments.files = arguments.files or ["-"]
    with TemporaryDirectory() as folder:
        for index, name in enumerate(arguments.files):
            if name == "-" or Path(name).is_fifo() or Path(name).is_char_device():
                ending = "standard-input" if name == "-" else os.path.basename(name)
                copy = os.path.join(folder, f"{index}-{ending}")
                with (
                    nullcontext(sys.stdin.buffer) if name == "-" else open(name, "rb") as pipe,
                    open(copy, "wb") as file,
                ):
                    shutil.copyfileobj(pipe, file)
                arguments.files[index], names[copy] = copy, name
        yield names
