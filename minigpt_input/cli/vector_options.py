"""The options that name a vector file to write."""

import argparse

from minigpt_input.models.vector_files import FORMATS


def add_output_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, help="the vector file to write")
    parser.add_argument(
        "--format", choices=FORMATS, help="(default: binary for a .bin file, else word2vec)"
    )


def output_format(arguments: argparse.Namespace) -> str:
    by_name = "binary" if arguments.output.lower().endswith(".bin") else "word2vec"
    return str(arguments.format or by_name)
