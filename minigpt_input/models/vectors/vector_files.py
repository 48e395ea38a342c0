"""The three common files of word vectors.

format      first line      then, for each word
word2vec    `words dim`     a line: the word and its numbers, with spaces between
binary      `words dim`     the word, a space, `dim` little-endian float32, perhaps a newline
glove       none            a line, as in word2vec
"""

import codecs
import io
import os
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.checks import check_choice, check_integer
from minigpt_input.corpus.sources import Source
from minigpt_input.corpus.unpacking import BY_SUFFIX
from minigpt_input.errors import FormatError, InputError, MiniGPTWarning
from minigpt_input.files import StrPath, atomic_writer, plan_output

FORMATS = ("word2vec", "binary", "glove")
MAX_DIM = 1 << 16
MAX_RECORD_BYTES = 1 << 22
RECORDS_AT_ONCE = 1024

_OTHER_FORMATS = (".safetensors", ".npy", ".npz", ".pt", ".parquet", ".json", ".csv")
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))  # in UTF-8, all of a character but its first
_HEADER = re.compile(rb"(\d{1,18})\s+(\d{1,18})\s*")
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_NUMBER = re.compile(rb"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_WRITABLE_WORD = re.compile(r"[^\s\ud800-\udfff]+", re.ASCII)


def format_for(path: StrPath, format: str | None = None) -> str:
    """The format to write: the one that is given, or else the one that the name suggests.

    >>> format_for("v.BIN"), format_for("v.txt"), format_for("v.bin", "glove")
    ('binary', 'word2vec', 'glove')
    """
    if format is not None:
        return check_choice("format", format, FORMATS)
    return "binary" if Path(path).suffix.lower() == ".bin" else "word2vec"


@contextmanager
def vector_writer(
    path: StrPath, format: str | None = None
) -> Iterator[Callable[[Sequence[str], Array], None]]:
    """A function that writes words and vectors. A bad path fails before they have to exist."""
    format, suffix = format_for(path, format), Path(path).suffix.lower()
    if os.fspath(path) == "-":
        raise InputError("vectors are not written to standard output; give a file's name")
    # Readers would go by such a name, and fail.
    if suffix in BY_SUFFIX:
        raise InputError(f"{path}: vectors are written uncompressed; drop the last extension")
    if suffix in _OTHER_FORMATS:
        raise InputError(f"{path}: vectors are not written as {suffix}; name the file .txt or .bin")
    plan_output(path)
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
                "whitespace; join the words of a phrase with _"
            )
        values = vector.tobytes() if format == "binary" else numbers % tuple(vector.tolist())
        file.write(b"%b %b\n" % (word.encode(), values))


def read_vectors(
    path: StrPath, format: str | None = None, limit: int | None = None
) -> tuple[list[str], Array]:
    """The first `limit` words of a file, and their vectors. The content tells the format."""
    if format is not None:
        check_choice("format", format, FORMATS)
    if limit is not None:
        check_integer("limit", limit, 1)
    source = Source.at(os.fspath(path))
    with source.open() as file:
        try:
            table = _read(file, format, limit)
        except _Damage as damage:
            raise FormatError(f"{source}: {damage}") from None
    for note in table.notes():
        warnings.warn(MiniGPTWarning(f"{source}: {note}"), stacklevel=3)
    return list(table.words), table.vectors()


class _Damage(Exception):
    """What is wrong with a file, and where. `read_vectors` adds the file's name."""


class _Record(NamedTuple):
    place: str
    word: bytes
    numbers: bytes


def _read(file: IO[bytes], format: str | None, limit: int | None) -> _Table:
    start = file.read(MAX_RECORD_BYTES).removeprefix(codecs.BOM_UTF8)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise _Damage("this is UTF-16 text; save it as UTF-8")
    if not start.strip():
        raise _Damage("the file is empty")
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
        records, to_vectors = _binary_records(body, file, dim), _unpack
    else:
        lines = islice(_lines(start, file), 1 if header else 0, None)
        records, to_vectors = (_split(*line, dim) for line in lines), _parse
    table, records = _Table(), islice(records, limit)
    while group := list(islice(records, RECORDS_AT_ONCE)):
        table.add(group, to_vectors(group))
    if not table.words:
        raise _Damage("the file holds no vectors")
    if header and table.n_records not in (int(header[1]), limit):
        raise _Damage(
            f"the first line promises {int(header[1]):,} words, but {table.n_records:,} follow; "
            "the file is cut short, or that line needs correcting"
        )
    return table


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


class _Table:
    """The words read so far, and their vectors. Published files have faults that we get past."""

    def __init__(self) -> None:
        self.words: dict[str, None] = {}  # a set that keeps its order
        self.values = bytearray()  # it grows in place, so the vectors are never in memory twice
        self.repeated: list[str] = []  # where each was found
        self.cut: list[str] = []

    @property
    def n_records(self) -> int:
        return len(self.words) + len(self.repeated)

    def add(self, records: Sequence[_Record], vectors: Array) -> None:
        is_finite = np.isfinite(vectors).all(axis=1)
        if not is_finite.all():
            raise _Damage(
                f"{records[int(is_finite.argmin())].place}: the vector holds NaN or an infinity"
            )
        is_new = []
        for record in records:
            word = self._word(record)
            is_new.append(word not in self.words)
            if not is_new[-1]:
                self.repeated.append(f"{word[:40]!r} at {record.place}")
            self.words[word] = None
        self.values += vectors[is_new].astype(np.float32, copy=False).tobytes()

    def _word(self, record: _Record) -> str:
        with suppress(UnicodeError):
            return record.word.decode()
        # The original word2vec cuts a long word at a count of bytes, perhaps inside a character.
        # A wrong byte anywhere but at an end means that the file has another encoding.
        try:
            codecs.utf_8_decode(record.word.lstrip(_CONTINUATION_BYTES), "strict", False)
        except UnicodeError:
            raise _Damage(f"{record.place}: the word is not UTF-8; save the file as that") from None
        word = record.word.decode(errors="replace")
        self.cut.append(f"{word[:40]!r} at {record.place}")
        return word

    def vectors(self) -> Array:
        return np.frombuffer(self.values, np.float32).reshape(len(self.words), -1)

    def notes(self) -> Iterator[str]:
        if self.cut:
            yield (
                f"{len(self.cut):,} word(s) are cut inside a character, which is read as U+FFFD; "
                f"the first is {self.cut[0]}. If the file has another encoding, save it as UTF-8"
            )
        if self.repeated:
            yield (
                f"{len(self.repeated):,} word(s) occur again and keep their first vector; "
                f"the first repeat is {self.repeated[0]}"
            )
