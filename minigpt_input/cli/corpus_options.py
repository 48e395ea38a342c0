"""The options that choose a corpus, and the workers that read it."""

import argparse
import re
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from minigpt_input.cli.cluster import cluster_at
from minigpt_input.corpus import DEFAULT_ENCODING, Corpus
from minigpt_input.corpus.layouts import FORMATS
from minigpt_input.corpus.sources import STANDARD_INPUT
from minigpt_input.text.rules import END_OF_TEXT

_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|[nrtf][a-z]*|0|\\)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "f": "\f", "0": "\0", "\\": "\\"}


def add_encoding_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding",
        default=DEFAULT_ENCODING,
        help="the text's encoding (default: UTF-8, with or without a byte order mark)",
    )


def add_text_options(parser: argparse.ArgumentParser) -> None:
    """For a command that reads a file as one text, with `text_chunks`."""
    add_encoding_option(parser)
    parser.add_argument(
        "--input-format", choices=["text"], help="read a file even if it does not look like text"
    )


def add_corpus_options(parser: argparse.ArgumentParser, default: str = "standard input") -> None:
    """The positional `files`, and the options that say how to read them."""
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="files, folders or globs: text, JSON, JSON Lines, CSV or Parquet, packed or not "
        f"(default: {default})",
    )
    parser.add_argument("--field", help="the field or column that holds a document (default: text)")
    add_encoding_option(parser)
    parser.add_argument(
        "--separator",
        default=END_OF_TEXT,
        type=unescaped,
        help=r"what separates documents in plain text: '\n' for line ends, '' for nothing "
        "(default: %(default)s)",
    )
    parser.add_argument(
        "--input-format", choices=FORMATS, help="read every file as this, whatever its extension"
    )


def unescaped(separator: str) -> str:
    r"""A shell passes '\n' on as two characters.

    >>> unescaped(r"\n--\x1e"), unescaped(r"\section")
    ('\n--\x1e', '\\section')
    """

    def character(escape: re.Match[str]) -> str:
        name = escape[1]
        if name.startswith("x"):
            return chr(int(name[1:], 16))
        if name not in _ESCAPED:  # such as LaTeX's \newpage
            raise argparse.ArgumentTypeError(
                rf"\{name} can be read in two ways; write \\{name} for a backslash, or "
                rf"\x{ord(_ESCAPED[name[0]]):02x}{name[1:]} for \{name[0]} and then {name[1:]}"
            )
        return _ESCAPED[name]

    return _ESCAPE.sub(character, separator)


def corpus_from(arguments: argparse.Namespace) -> Corpus:
    return Corpus(
        arguments.files or [STANDARD_INPUT],
        field=arguments.field,
        encoding=arguments.encoding,
        separator=arguments.separator,
        format=arguments.input_format,
    )


def add_worker_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workers",
        type=int,
        metavar="N",
        help="processes to use (default: all cores, once the input is large enough to gain)",
    )
    parser.add_argument(
        "--dask",
        metavar="ADDRESS",
        help="run on the Dask cluster with this scheduler; its workers must see the same files",
    )


@contextmanager
def executor_from(arguments: argparse.Namespace) -> Iterator[Executor | None]:
    """The cluster that --dask names, if any. Its size becomes the default of `--workers`."""
    if arguments.dask is None:
        yield None
        return
    with cluster_at(arguments.dask) as (executor, threads):
        if arguments.workers is None:
            arguments.workers = threads or None
        yield executor
