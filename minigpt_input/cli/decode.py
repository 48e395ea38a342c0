"""Turn token IDs back into text.

IDs may be parted by whitespace or commas, with or without brackets, as encode prints them. A file
or a pipe gets the exact bytes. On a terminal, control codes are spelled out.

examples:
  minigpt-input decode --ids 15496 11 995
  minigpt-input encode story.txt | minigpt-input decode
"""

import argparse
import codecs
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.cli.corpus_options import add_text_options
from minigpt_input.cli.output import add_json_option, binary_output, write_between
from minigpt_input.cli.streamed_files import named_chunks
from minigpt_input.cli.tokenizer_options import add_tokenizer_option
from minigpt_input.display import printable
from minigpt_input.errors import FormatError, InputError
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.bpe import BPETokenizer
from minigpt_input.tokenizers.loading import load_tokenizer

_DIGITS = "0123456789"
_SEPARATORS = " \t\r\n,[]\xa0"
_TO_SPACES = str.maketrans(_SEPARATORS, " " * len(_SEPARATORS))
_MAX_DIGITS = 18  # what always fits in int64


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="default: standard input")
    parser.add_argument("--ids", nargs="+", metavar="ID", help="decode these instead of files")
    add_tokenizer_option(parser)
    parser.add_argument(
        "--skip-special-tokens", action="store_true", help="leave out <|endoftext|> and its like"
    )
    add_text_options(parser)
    parser.add_argument("-o", "--output", help="the file to write (default: standard output)")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    sources = _sources(arguments)
    tokenizer = load_tokenizer(arguments.tokenizer)
    arrays = (ids for name, chunks in sources for ids in _parse(name, chunks))
    if arguments.skip_special_tokens:
        arrays = (np.array(tokenizer._without_special(ids), np.int64) for ids in arrays)
    if isinstance(tokenizer, BPETokenizer):
        data: Iterator[bytes] = tokenizer.decode_bytes_stream(arrays)
    else:
        data = map(str.encode, _words(tokenizer, arrays))
    texts = codecs.iterdecode(data, "utf-8", "replace")  # a character may straddle two arrays
    with binary_output(arguments.output) as output:
        if arguments.json:
            escaped = (json.dumps(text)[1:-1].encode() for text in texts)
            write_between(output, b'"', escaped, b'"\n')
        elif output.isatty():
            write_between(output, b"", _for_a_terminal(texts), b"")
        else:
            write_between(output, b"", data, b"")


def _words(tokenizer: Tokenizer, arrays: Iterable[Array]) -> Iterator[str]:
    """Whether a space goes between two words depends on both, so decode the one before again."""
    previous = np.zeros(0, np.int64)
    for ids in arrays:
        text = tokenizer.decode(np.concatenate([previous, ids]))
        yield text[len(tokenizer.decode(previous)) :]
        previous = ids[-1:] if len(ids) else previous


def _for_a_terminal(texts: Iterable[str]) -> Iterator[bytes]:
    """With control codes spelled out, and a line end so that the prompt does not follow on."""
    text = ""
    for text in texts:
        yield printable(text).encode()
    if not text.endswith("\n"):
        yield b"\n"


def _sources(arguments: argparse.Namespace) -> list[tuple[str, Iterable[str]]]:
    if arguments.ids:
        if arguments.files:
            raise InputError("give either --ids or files, not both")
        return [("--ids", [" ".join(arguments.ids)])]
    return named_chunks(arguments, if_missing="to decode these IDs, put --ids before them")


def _parse(name: str, chunks: Iterable[str]) -> Iterator[Array]:
    held, line = "", 1  # digits at the end of a chunk may go on in the next
    for chunk in chain(chunks, "\n"):
        text = held + chunk
        spaced = text.translate(_TO_SPACES)
        digits_as_zeros = spaced.encode().translate(bytes.maketrans(b"123456789", b"0" * 9))
        if digits_as_zeros.translate(None, b"0 ") or b"0" * (_MAX_DIGITS + 1) in digits_as_zeros:
            wrong = re.search(rf"(?<![^ ])(?![0-9]{{1,{_MAX_DIGITS}}}(?![^ ]))[^ ]+", spaced)
            assert wrong
            line += text.count("\n", 0, wrong.start())
            raise FormatError(
                f"{name}:{line}: {wrong[0][:30]!r} is not a token ID; "
                "give whole numbers from 0 up, as encode prints them"
            )
        whole = spaced.rstrip(_DIGITS)
        held, line = spaced[len(whole) :], line + text.count("\n")
        if whole.strip():
            yield np.fromstring(whole, np.int64, sep=" ")
