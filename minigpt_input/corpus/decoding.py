"""From a file's bytes to its text, with line ends kept as they are."""

import codecs
import os
from collections.abc import Iterable, Iterator
from itertools import chain

from minigpt_input.corpus.not_text import HEAD_BYTES, check_is_text
from minigpt_input.corpus.sources import Source
from minigpt_input.errors import FormatError, InputError, Option
from minigpt_input.files import StrPath

DEFAULT_ENCODING = "utf-8-sig"
BYTE_ORDER_MARK = "\ufeff"
BLOCK_BYTES = 1 << 20


def codec_name(encoding: str) -> str:
    """The standard name of a text encoding.

    >>> codec_name("UTF8")
    'utf-8'
    """
    try:
        "a".encode(encoding, "replace")  # also refuses codecs that are not for text, such as hex
    except LookupError, ValueError:
        raise InputError(
            f"unknown encoding {encoding!r}; use one such as utf-8, utf-16 or cp1252"
        ) from None
    return codecs.lookup(encoding).name


def text_chunks(
    path: StrPath, encoding: str = DEFAULT_ENCODING, format: str | None = None
) -> Iterator[str]:
    """A file's text, a megabyte at a time. "-" is standard input; compressed files are unpacked.

    A leading byte order mark is dropped, unless the encoding is plain "utf-8". A file that is not
    text is refused, unless `format` is "text".
    """
    source, encoding = Source.at(os.fspath(path)), codec_name(encoding)

    def checked_blocks() -> Iterator[bytes]:
        head, blocks = with_head(blocks_of(source))
        if format != "text":
            check_is_text(str(source), head, encoding)
        yield from blocks

    return decoded_chunks(source, encoding, checked_blocks())


def blocks_of(source: Source) -> Iterator[bytes]:
    with source.open() as file:
        while block := file.read(BLOCK_BYTES):
            yield block


def with_head(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """The first bytes, and all the blocks still, since a pipe can be read only once."""
    first = next(blocks, b"")
    return first[:HEAD_BYTES], chain([first] if first else [], blocks)


def decoded_chunks(
    source: Source, encoding: str, blocks: Iterable[bytes] | None = None
) -> Iterator[str]:
    """The text of `source`, or of its `blocks` if it is open already."""
    codec = encoding.removesuffix("-sig")
    decoder = codecs.getincrementaldecoder(codec)()
    position = 0
    for block in chain(blocks or blocks_of(source), [b""]):
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeError as error:
            raise undecodable(source, codec, error, position + len(block)) from None
        if position == 0 and encoding != "utf-8":
            text = text.removeprefix(BYTE_ORDER_MARK)
        if text:
            yield text
        position += len(block)


def undecodable(place: object, codec: str, error: UnicodeError, end: int) -> FormatError:
    """The error for bad bytes in a block that stops at offset `end`."""
    cause = str(error)
    if isinstance(error, UnicodeDecodeError):
        offset = end - len(error.object) + error.start
        cause = f"byte 0x{error.object[error.start]:02x} at offset {offset}"
    return FormatError(
        f"{place}: not {codec} text ({cause}); name the file's encoding with ",
        Option("encoding"),
        ", such as cp1252 or utf-16-le",
    )
