"""The options that name a vector file to write."""

import argparse

from minigpt_input.models.vectors.vector_files import FORMATS


def add_output_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, help="the vector file to write")
    parser.add_argument(
        "--format", choices=FORMATS, help="(default: binary for a .bin file, else word2vec)"
    )
