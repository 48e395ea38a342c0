"""Count the tokens in files.

The separator between documents is not counted. Other special tokens count as ordinary text.

examples:
  minigpt-input count story.txt
  minigpt-input count -t o200k_base corpus/ --json
"""

import argparse
from dataclasses import asdict

from minigpt_input.cli.corpus_options import (
    add_corpus_options,
    add_worker_options,
    corpus_from,
    executor_from,
)
from minigpt_input.cli.output import add_json_option, print_json, print_table
from minigpt_input.cli.tokenizer_options import add_tokenizer_option
from minigpt_input.display import one_line
from minigpt_input.tokenizers.counting import count_file_tokens
from minigpt_input.tokenizers.loading import load_tokenizer

COLUMNS = ("documents", "characters", "tokens")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_options(parser)
    add_tokenizer_option(parser)
    add_worker_options(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    corpus, tokenizer = corpus_from(arguments), load_tokenizer(arguments.tokenizer)
    with executor_from(arguments) as executor:
        counts = count_file_tokens(corpus, tokenizer, workers=arguments.workers, executor=executor)
    files = [asdict(count) for count in counts]
    total = {column: sum(file[column] for file in files) for column in COLUMNS}
    if arguments.json:
        print_json({"tokenizer": tokenizer.name, **total, "files": files})
        return
    rows = files if len(files) == 1 else [*files, {"name": "total", **total}]
    print_table(
        ("file", *COLUMNS),
        [(one_line(row["name"]), *(f"{row[column]:,}" for column in COLUMNS)) for row in rows],
    )
