"""Where the tokens lie in a `.npy` file, in nanoGPT's `.bin` and in llm.c's."""

from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy

from minigpt_input.data.tokens import StoredArray
from minigpt_input.errors import FormatError

NANOGPT_DTYPE = np.dtype("<u2")
LLMC_HEADER_BYTES = 256 * 4
LLMC_MOST_TOKENS = 2**31 - 1
_LLMC_MAGIC_AND_VERSION = {"uint16": (20240520, 1), "uint32": (20240801, 7)}


def locate_npy(path: Path) -> StoredArray:
    """Only the header is read, so nothing is ever unpickled."""
    with open(path, "rb") as file:
        try:
            old = npy.read_magic(file) == (1, 0)
            shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(
                file
            )
        except (ValueError, TokenError) as error:
            raise FormatError(f"{path}: not a finished .npy file; write it again") from error
        if len(shape) != 1 or dtype.kind not in "iu":
            raise FormatError(
                f"{path}: token IDs must be a 1-D array of integers, not {dtype} of shape {shape}"
            )
        return _checked(StoredArray(path, dtype, file.tell(), shape[0]))


def locate_bin(path: Path) -> StoredArray:
    """An llm.c file if it starts with that format's magic number, and otherwise nanoGPT's."""
    with open(path, "rb") as file:
        magic, version, count = np.frombuffer(file.read(12).ljust(12, b"\0"), "<i4").tolist()
    for name, known in _LLMC_MAGIC_AND_VERSION.items():
        if magic == known[0]:
            if version != known[1]:
                raise FormatError(
                    f"{path}: llm.c version {version} is unknown; expected {known[1]}"
                )
            dtype = np.dtype(name).newbyteorder("<")
            return _checked(StoredArray(path, dtype, LLMC_HEADER_BYTES, count))
    return _checked(StoredArray(path, NANOGPT_DTYPE, 0, -(-path.stat().st_size // 2)))


def _checked(array: StoredArray) -> StoredArray:
    size = array.path.stat().st_size
    expected = array.header_bytes + array.length * array.dtype.itemsize
    if size != expected or array.length < 0:
        raise FormatError(
            f"{array.path}: has {size:,} bytes, but {array.length:,} values of {array.dtype} need "
            f"{expected:,}; it is cut short or damaged, so copy or write it again"
        )
    return array


def llmc_header(dtype: np.dtype[Any], count: int) -> bytes:
    fields = np.array([*_LLMC_MAGIC_AND_VERSION[dtype.name], count], "<i4")
    return fields.tobytes().ljust(LLMC_HEADER_BYTES, b"\0")
