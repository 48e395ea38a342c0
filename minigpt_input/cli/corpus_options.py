"""The options that choose a corpus, and the workers that read it."""

import argparse
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from minigpt_input.corpus import DEFAULT_ENCODING, Corpus
from minigpt_input.corpus.corpus import FORMATS
from minigpt_input.corpus.sources import STANDARD_INPUT
from minigpt_input.errors import InputError, needs_extra
from minigpt_input.text.rules import END_OF_TEXT

_CONNECT_SECONDS = 10


def add_encoding_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding",
        default=DEFAULT_ENCODING,
        help="the text's encoding (default: UTF-8, with or without a byte order mark)",
    )


def add_corpus_options(parser: argparse.ArgumentParser, default: str = "standard input") -> None:
    """The positional `files`, and the options that say how to read them."""
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="files, folders or globs: text or JSON Lines (also .gz, .xz, .bz2), or Parquet "
        f"(default: {default})",
    )
    parser.add_argument(
        "--field", help="the JSON or Parquet field that holds a document (default: text)"
    )
    add_encoding_option(parser)
    parser.add_argument(
        "--separator",
        default=END_OF_TEXT,
        help="what separates documents in plain text; '' for nothing (default: %(default)s)",
    )
    parser.add_argument(
        "--input-format", choices=FORMATS, help="read every file as this, whatever its extension"
    )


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
    with needs_extra("dask"):
        from distributed import Client
        from distributed.comm.addressing import normalize_address, resolve_address

    try:
        # A client that is given a malformed address hangs as it closes.
        resolve_address(normalize_address(arguments.dask))
        client = Client(arguments.dask, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"no Dask scheduler answers at {arguments.dask} ({error}); "
            "give its address as tcp://HOST:PORT"
        ) from error
    with client:
        if arguments.workers is None:
            arguments.workers = sum(client.nthreads().values()) or None  # type: ignore[no-untyped-call]
        yield client.get_executor(pure=False)  # type: ignore[no-untyped-call]
