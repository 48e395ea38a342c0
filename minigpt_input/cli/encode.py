"""Turn text into token IDs, one line for each file.

Files stream, so they may be of any size. For training data, use prepare.

examples:
  minigpt-input encode --text "Hello, world"
  minigpt-input encode -t cl100k_base story.txt -o story.ids
  echo "Hello" | minigpt-input encode --json
"""

import argparse
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.cli.corpus_options import add_text_options
from minigpt_input.cli.output import add_json_option, binary_output, write_between
from minigpt_input.cli.streamed_files import named_chunks
from minigpt_input.cli.tokenizer_options import add_tokenizer_option
from minigpt_input.errors import InputError, SpecialTokenError
from minigpt_input.text.added_tokens import Specials
from minigpt_input.tokenizers.loading import load_tokenizer

_IDS_AT_ONCE = 1 << 18  # text with no safe cut comes as one array, however long


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="default: standard input")
    parser.add_argument("--text", help="encode this text instead of files")
    add_tokenizer_option(parser)
    parser.add_argument(
        "--special",
        choices=("refuse", "token", "text"),
        default="refuse",
        help="what to make of text such as <|endoftext|> (default: %(default)s)",
    )
    parser.add_argument("--bos", action="store_true", help="start each text with the BOS token")
    parser.add_argument("--eos", action="store_true", help="end each text with the EOS token")
    add_text_options(parser)
    parser.add_argument("-o", "--output", help="the file to write (default: standard output)")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    sources = _sources(arguments)
    if (arguments.output or "").lower().endswith((".npy", ".bin")):
        raise InputError(
            "encode writes IDs as text; for .npy or .bin files, use prepare and export"
        )
    tokenizer = load_tokenizer(arguments.tokenizer)
    allowed: Specials = "all" if arguments.special == "token" else ()
    disallowed: Specials = "all" if arguments.special == "refuse" else ()
    opening, separator, closing = (b"[", b",", b"]\n") if arguments.json else (b"", b" ", b"\n")
    with binary_output(arguments.output) as output:
        for name, chunks in sources:
            arrays = tokenizer.encode_stream(
                chunks,
                allowed_special=allowed,
                disallowed_special=disallowed,
                bos=arguments.bos,
                eos=arguments.eos,
            )
            try:
                body = _spelled(arrays, tokenizer.n_vocab, separator)
                first = next(body, b"").removeprefix(separator)
                write_between(output, opening + first, body, closing)
            except SpecialTokenError as error:
                cause = error.args[0]  # the rest is advice for Python
                raise SpecialTokenError(
                    f"{name}: {cause}; pass --special token to encode it as one token, or "
                    "--special text to encode it as ordinary text"
                ) from None


def _sources(arguments: argparse.Namespace) -> list[tuple[str, Iterable[str]]]:
    if arguments.text is not None:
        if arguments.files:
            raise InputError("give either --text or files, not both")
        return [("--text", [arguments.text])]
    return named_chunks(arguments, if_missing="to encode these words, put --text before them")


def _spelled(arrays: Iterable[Array], n_vocab: int, separator: bytes) -> Iterator[bytes]:
    """The IDs in decimal, with the separator before each."""
    done = 0
    for ids in arrays:
        for start in range(0, len(ids), _IDS_AT_ONCE):
            some = ids[start : start + _IDS_AT_ONCE]
            done += len(some)
            # Spelling the whole vocabulary once pays as soon as there are more IDs than that.
            if done < n_vocab:
                cells = _cells(some, separator)
            else:
                cells = _all_cells(n_vocab, separator).take(some)
            yield cells.tobytes().translate(None, b"\0")


def _cells(ids: Array, separator: bytes) -> Array:
    """Eight bytes for each ID, filled up with NUL. No ID has more than seven digits."""
    return np.strings.add(separator, ids.astype("S7"))


@cache
def _all_cells(n_vocab: int, separator: bytes) -> Array:
    return _cells(np.arange(n_vocab), separator)
