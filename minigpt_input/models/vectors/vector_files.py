"""The three common files of word vectors.

format      first line      then, for each word
word2vec    `words dim`     a line: the word and its numbers, with spaces between
binary      `words dim`     the word, a space, `dim` little-endian float32, perhaps a newline
glove       none            a line, as in word2vec
"""

import codecs
import io
import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, count, islice
from typing import IO, NamedTuple

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.checks import check_integer
from minigpt_input.corpus.sources import Source
from minigpt_input.errors import FormatError, InputError
from minigpt_input.files import StrPath, atomic_writer

FORMATS = ("word2vec", "binary", "glove")
MAX_DIM = 1 << 16
MAX_RECORD_BYTES = 1 << 22
RECORDS_AT_ONCE = 1024

_HEADER = re.compile(rb"(\d{1,18})\s+(\d{1,18})\s*")
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_NUMBER = re.compile(rb"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_WRITABLE_WORD = re.compile(r"[^\s\ud800-\udfff]+", re.ASCII)


@contextmanager
def vector_writer(path: StrPath, format: str) -> Iterator[Callable[[Sequence[str], Array], None]]:
    """A function that writes words and vectors. A bad path fails before they have to exist."""
    _check_format(format)
    if os.fspath(path).lower().endswith((".gz", ".xz", ".bz2")):  # readers would try to unpack it
        raise InputError(f"{path}: vectors are written uncompressed; drop the last extension")
    with atomic_writer(path) as file:
        yield partial(_write, file, format)


def _write(file: IO[bytes], format: str, words: Sequence[str], vectors: Array) -> None:
    numbers = b" ".join([b"%.9g"] * vectors.shape[1])  # enough digits to restore any float32
    if format != "glove":
        file.write(b"%d %d\n" % vectors.shape)
    for word, vector in zip(words, vectors.astype("<f4", copy=False), strict=True):
        if not _WRITABLE_WORD.fullmatch(word):
            raise InputError(
                f"a vector file cannot hold the word {word!r}: each must be valid text without "
                "whitespace; join the parts of a phrase with _"
            )
        values = vector.tobytes() if format == "binary" else numbers % tuple(vector.tolist())
        file.write(b"%b %b\n" % (word.encode(), values))


def _check_format(format: str) -> None:
    if format not in FORMATS:
        raise InputError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")


def read_vectors(
    path: StrPath, format: str | None = None, limit: int | None = None
) -> tuple[list[str], Array]:
    """The first `limit` words of a file, and their vectors. The content tells the format."""
    if format is not None:
        _check_format(format)
    if limit is not None:
        check_integer("limit", limit, 1)
    source = Source.at(os.fspath(path))
    with source.open() as file:
        try:
            return _read(file, format, limit)
        except _Damage as damage:
            raise FormatError(f"{source}: {damage}") from None


class _Damage(Exception):
    """What is wrong with a file, and where. `read_vectors` adds the file's name."""


class _Record(NamedTuple):
    place: str
    word: bytes
    numbers: bytes


def _read(file: IO[bytes], format: str | None, limit: int | None) -> tuple[list[str], Array]:
    start = file.read(MAX_RECORD_BYTES).removeprefix(codecs.BOM_UTF8)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise _Damage("this is UTF-16 text; save it as UTF-8")
    first_line, _, body = start.lstrip().partition(b"\n")
    if b"\r" in first_line.rstrip():
        raise _Damage("line 1: lines end in CR alone; save the file with LF or CRLF")
    header = None if format == "glove" else _HEADER.fullmatch(first_line)
    if header is None and format in ("word2vec", "binary"):
        raise _Damage("line 1: expected the number of words and the number of dimensions")
    dim = int(header[2]) if header else len(first_line.split()) - 1
    if not 1 <= dim <= MAX_DIM:
        raise _Damage(f"line 1: expected vectors of 1 to {MAX_DIM:,} numbers, with spaces between")

    if header and (format == "binary" or (format is None and _is_binary(body, dim))):
        words, vectors = _collect(islice(_binary_records(body, file, dim), limit), _unpack)
    else:
        lines = islice(_lines(start, file), 1 if header else 0, None)
        words, vectors = _collect(islice((_split(*line, dim) for line in lines), limit), _parse)
    if header and len(words) not in (int(header[1]), limit):
        raise _Damage(
            f"the first line promises {int(header[1]):,} words, but {len(words):,} follow; "
            "the file is cut short, or that line needs correcting"
        )
    return words, vectors


def _is_binary(body: bytes, dim: int) -> bool:
    """Text starts with a line of numbers. If that is damaged, it still holds only plain bytes."""
    fields = body.lstrip().partition(b"\n")[0].split()
    if len(fields) > dim and all(map(_NUMBER.fullmatch, fields[-dim:])):
        return False
    first_vector = body.partition(b" ")[2][: 4 * dim]
    return not first_vector.isascii() or _CONTROL_BYTE.search(body[:4096]) is not None


def _binary_records(buffer: bytes, file: IO[bytes], dim: int) -> Iterator[_Record]:
    position = 0
    for number in count(1):
        if len(buffer) - position < MAX_RECORD_BYTES // 2 and (more := file.read(MAX_RECORD_BYTES)):
            buffer, position = buffer[position:] + more, 0
        space = buffer.find(b" ", position)
        end = space + 1 + 4 * dim
        if space < 0 or end > len(buffer):
            if buffer[position:].strip():
                raise _Damage(f"binary vector {number:,} is cut short or damaged")
            return
        word = buffer[position:space].lstrip(b"\n")
        yield _Record(f"binary vector {number:,}", word, buffer[space + 1 : end])
        position = end


def _unpack(records: Sequence[_Record]) -> Array:
    packed = b"".join(record.numbers for record in records)
    return np.frombuffer(packed, "<f4").reshape(len(records), -1)


def _lines(start: bytes, file: IO[bytes]) -> Iterator[tuple[str, bytes]]:
    """Each line that is not blank, after its place."""
    read_line = partial(file.readline, MAX_RECORD_BYTES)
    for number, line in enumerate(chain(io.BytesIO(start + read_line()), iter(read_line, b"")), 1):
        if len(line) >= MAX_RECORD_BYTES:
            raise _Damage(f"line {number} is longer than {MAX_RECORD_BYTES >> 20} MiB")
        if not line.isspace():
            yield f"line {number}", line


def _split(place: str, line: bytes, dim: int) -> _Record:
    fields = line.split()
    # A few of Stanford's words hold spaces, so whatever precedes the numbers is the word.
    word = fields[:-dim]
    if not word or (len(word) > 1 and _NUMBER.fullmatch(word[-1])):
        raise _Damage(f"{place}: expected a word and {dim} numbers, not {len(fields)} fields")
    return _Record(place, b" ".join(word), b" ".join(fields[-dim:]))


def _parse(records: Sequence[_Record]) -> Array:
    lines = [record.numbers for record in records]
    try:
        return np.loadtxt(lines, np.float32, comments=None, delimiter=" ", ndmin=2)
    except ValueError:
        place, field = next(
            (record.place, field[:40].decode(errors="replace"))
            for record in records
            for field in record.numbers.split()
            if not _NUMBER.fullmatch(field)
        )
        raise _Damage(f"{place}: expected a number such as -0.25, not {field!r}") from None


def _collect(
    records: Iterator[_Record], to_vectors: Callable[[Sequence[_Record]], Array]
) -> tuple[list[str], Array]:
    words: dict[str, None] = {}
    values = bytearray()  # it grows in place, so the vectors are never in memory twice
    while group := list(islice(records, RECORDS_AT_ONCE)):
        vectors = to_vectors(group)
        for record, largest in zip(group, abs(vectors).max(axis=1), strict=True):
            try:
                word = record.word.decode()
            except UnicodeError:
                raise _Damage(f"{record.place}: the word is not UTF-8 text") from None
            if word in words:
                raise _Damage(f"{record.place}: {word[:40]!r} has a vector already; remove one")
            if not math.isfinite(largest):
                raise _Damage(f"{record.place}: the vector holds NaN or an infinity")
            words[word] = None
        values += vectors.tobytes()
    if not words:
        raise _Damage("the file holds no vectors")
    return list(words), np.frombuffer(values, vectors.dtype).reshape(len(words), -1)
