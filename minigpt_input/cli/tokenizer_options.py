"""The options that choose a tokenizer."""

import argparse

SOURCES = "an encoding name such as gpt2, a vocabulary file, a folder or a hub id"


def add_tokenizer_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-t", "--tokenizer", default="gpt2", help=f"{SOURCES} (default: %(default)s)"
    )
