"""The options that name a vector file to write."""

import argparse
from pathlib import Path

from minigpt_input.cli.output import check_not_an_input
from minigpt_input.errors import InputError
from minigpt_input.models.vectors.vector_files import FORMATS

_MODEL_FILES = ("model.safetensors", "config.json", "tokenizer.json", "vocab.json", "merges.txt")


def add_output_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, help="the vector file to write")
    parser.add_argument(
        "--format", choices=FORMATS, help="(default: binary for a .bin file, else word2vec)"
    )


def check_output(arguments: argparse.Namespace, inputs: list[str]) -> None:
    """Refuse to write over an input, the tokenizer, or the files of a model that is read."""
    if arguments.output == "-":
        raise InputError("vectors are not written to standard output; give -o a file's name")
    paths = [*inputs, *filter(None, [arguments.tokenizer])]
    folders = [path for path in map(Path, paths) if path.is_dir()]
    folders += [path.parent for path in map(Path, paths) if path.name in _MODEL_FILES]
    within = [str(folder / name) for folder in folders for name in _MODEL_FILES]
    check_not_an_input(arguments.output, paths + within)


def output_format(arguments: argparse.Namespace) -> str:
    by_name = "binary" if arguments.output.lower().endswith(".bin") else "word2vec"
    return str(arguments.format or by_name)
