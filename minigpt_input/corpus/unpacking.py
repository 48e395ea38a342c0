"""Compressed files, known by their first bytes, so that a pipe or a renamed file works too."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager
from typing import IO, Any, NamedTuple

from minigpt_input.errors import FormatError

MOST_LAYERS = 4  # a download can be packed once more on its way
_SIGNATURE_BYTES = 10
_ZSTD_WINDOW_BITS = 31  # large dumps are packed with `zstd --long=31`


def _open_zstd(file: IO[bytes]) -> Any:
    return zstd.open(file, options={zstd.DecompressionParameter.window_log_max: _ZSTD_WINDOW_BITS})


class _Compression(NamedTuple):
    suffixes: tuple[str, ...]
    signature: re.Pattern[bytes]
    open: Callable[[IO[bytes]], Any]


_COMPRESSIONS = (
    _Compression((".gz", ".gzip"), re.compile(rb"\x1f\x8b\x08"), gzip.open),
    _Compression((".xz", ".lzma"), re.compile(rb"\xfd7zXZ\x00"), lzma.open),
    _Compression((".bz2",), re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)"), bz2.open),
    _Compression((".zst", ".zstd"), re.compile(rb"\x28\xb5\x2f\xfd|[P-_]\*M\x18"), _open_zstd),
)
BY_SUFFIX = {suffix: kind for kind in _COMPRESSIONS for suffix in kind.suffixes}


@contextmanager
def unpacked(file: IO[bytes], name: str, suffix: str, can_seek: bool) -> Iterator[IO[bytes]]:
    """`file` with all compression undone. One whose `suffix` promises compression must have it."""
    with ExitStack() as stack:
        layers, promised = 0, BY_SUFFIX.get(suffix)
        try:
            while True:
                start = file.read(_SIGNATURE_BYTES)
                if can_seek:
                    file.seek(0)
                else:
                    file = io.BufferedReader(_Replay(start, file))
                found = (kind for kind in _COMPRESSIONS if kind.signature.match(start))
                if not (compression := next(found, promised)):
                    break
                if layers == MOST_LAYERS:
                    raise FormatError(f"{name}: packed over {layers} times; unpack it first")
                file = stack.enter_context(compression.open(file))
                layers, promised = layers + 1, None
            yield file
        except (EOFError, OSError, lzma.LZMAError, zlib.error, zstd.ZstdError) as error:
            if not layers:
                raise
            raise FormatError(
                f"{name}: cannot be unpacked ({error}); it is damaged, cut short or misnamed"
            ) from error


class _Replay(io.RawIOBase):
    """A pipe from its beginning, although `start` has been read from it."""

    def __init__(self, start: bytes, rest: IO[bytes]) -> None:
        self._start, self._rest = io.BytesIO(start), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._start.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
