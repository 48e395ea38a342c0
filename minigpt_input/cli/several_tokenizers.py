"""For the commands that show several tokenizers side by side."""

import argparse
from collections.abc import Callable, Sequence

from minigpt_input.cli.tokenizer_options import SOURCES
from minigpt_input.tokenizers.base import Tokenizer


def add_tokenizers_option(
    parser: argparse.ArgumentParser, default: str | None, sources: str = SOURCES
) -> None:
    """A -t that may be repeated. With no `default` to describe, it is required."""
    parser.add_argument(
        "-t",
        "--tokenizer",
        action="append",
        required=default is None,
        help=f"{sources}; repeat for several" + (f" (default: {default})" if default else ""),
    )


def load_each[Loaded: Tokenizer](
    load: Callable[[str], Loaded], sources: Sequence[str]
) -> list[Loaded]:
    """Name each tokenizer as the user did, since two files may hold the same name."""
    tokenizers = [load(source) for source in sources]
    for tokenizer, source in zip(tokenizers, sources, strict=True):
        tokenizer.name = source
    return tokenizers
