"""The options that choose a tokenizer."""

import argparse

SOURCES = "an encoding name such as gpt2, a vocabulary file, a folder or a hub id"
# For the commands that load with `load_any_tokenizer`.
ANY_SOURCES = f"{SOURCES}, or your own code as file.py:name or module:name"


def add_tokenizer_option(parser: argparse.ArgumentParser, sources: str = SOURCES) -> None:
    parser.add_argument(
        "-t", "--tokenizer", default="gpt2", help=f"{sources} (default: %(default)s)"
    )
