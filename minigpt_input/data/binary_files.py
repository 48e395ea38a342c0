"""Where the tokens lie in a `.npy` file, in nanoGPT's `.bin` and in llm.c's."""

from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import DTypeLike

from minigpt_input.data.tokens import StoredArray, Tokens
from minigpt_input.errors import FormatError, InputError, Option

NANOGPT_DTYPE = np.dtype("<u2")
UINT16_IDS = 1 << 16
LLMC_HEADER_BYTES = 256 * 4
LLMC_MOST_TOKENS = 2**31 - 1
_LLMC_MAGIC_AND_VERSION = {"uint16": (20240520, 1), "uint32": (20240801, 7)}
# Other files that are named .bin, by their first four bytes as an int32.
_NOT_TOKENS = {
    20240522: "an llm.c evaluation file, which holds multiple-choice questions",
    20240326: "an llm.c model",
    20240803: "an llm.c model",
    20240327: "an llm.c debugging state",
    20240527: "an llm.c training state",
    20240328: "an llm.c tokenizer",
    int.from_bytes(b"PK\x03\x04", "little"): "a zip archive, such as torch.save writes",
}
# No vocabulary has 2**19 tokens, so the upper 16 bits of a wider ID are at most this.
_HIGHEST_UPPER_HALF = 7
_FEWEST_TELLING_IDS = 32  # fewer real IDs could be that small by chance


def integer_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """The type that a `dtype` argument names.

    >>> integer_dtype("uint32").itemsize
    4
    """
    try:
        if (named := np.dtype(dtype)).kind in "iu":
            return named
    except TypeError, ValueError, SyntaxError:
        pass
    raise InputError(Option("dtype"), f" must be an integer type such as uint32, not {dtype!r:.40}")


def locate_npy(path: Path) -> StoredArray:
    """Only the header is read, so nothing is ever unpickled."""
    with open(path, "rb") as file:
        try:
            old = npy.read_magic(file) == (1, 0)  # type: ignore[no-untyped-call, unused-ignore]
            read_header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
            shape, _, dtype = read_header(file)  # type: ignore[no-untyped-call, unused-ignore]
        except (ValueError, TokenError) as error:
            raise FormatError(f"{path}: not a finished .npy file; write it again") from error
        if len(shape) != 1 or dtype.kind not in "iu":
            raise FormatError(
                f"{path}: token IDs must be a 1-D array of integers, not {dtype} of shape {shape}"
            )
        return _checked(StoredArray(path, dtype, file.tell(), shape[0]))


def locate_bin(path: Path, dtype: np.dtype[Any] | None, n_vocab: int | None) -> StoredArray:
    """By the file's header if it has one. Else it is bare IDs of `dtype`, by default nanoGPT's."""
    with open(path, "rb") as file:
        start = file.read(12)
    if start.startswith(npy.MAGIC_PREFIX):
        return locate_npy(path)
    magic, version, count = np.frombuffer(start.ljust(12, b"\0"), "<i4").tolist()
    if magic in _NOT_TOKENS:
        raise FormatError(f"{path}: is {_NOT_TOKENS[magic]}; name a file of training tokens")
    for name, (known_magic, known_version) in _LLMC_MAGIC_AND_VERSION.items():
        if magic == known_magic:
            if version != known_version:
                raise FormatError(
                    f"{path}: llm.c version {version} is unknown; expected {known_version}"
                )
            stated = np.dtype(name).newbyteorder("<")
            return _checked(StoredArray(path, stated, LLMC_HEADER_BYTES, count))

    assumed = NANOGPT_DTYPE if dtype is None else dtype
    length, left_over = divmod(path.stat().st_size, assumed.itemsize)
    if left_over:
        raise FormatError(
            f"{path}: its size is no whole number of {assumed} values; it is cut short, so copy "
            "it again, or it holds another type, so name that with ",
            Option("dtype"),
        )
    array = StoredArray(path, assumed, 0, length)
    if dtype is None and (doubt := _doubt_about_uint16(array, n_vocab)):
        raise FormatError(
            f"{path}: does not say how wide its IDs are, and uint16 seems wrong, since {doubt}; "
            "name the type that it was written with, as in ",
            Option("dtype", "uint32"),
        )
    return array


def _doubt_about_uint16(array: StoredArray, n_vocab: int | None) -> str | None:
    """Why `array` seems to hold wider IDs. As uint16, the uint32 [15496, 11] is [15496, 0, 11, 0].

    A true uint16 file is cleared by its first block.
    """
    if n_vocab is not None and n_vocab > UINT16_IDS:
        return f"the tokenizer has {n_vocab:,} IDs"
    if not len(array) or len(array) % 2:
        return None
    highest = np.zeros(2, int)  # at even places, and at odd places
    for block in Tokens([array]).blocks():
        highest = np.maximum(highest, [block[0::2].max(), block[1::2].max()])
        if highest.min() > _HIGHEST_UPPER_HALF:
            return None
    if highest.min() == 0:
        return "every second value is zero"
    if len(array) >= 2 * _FEWEST_TELLING_IDS and highest.max() > 0xFF:  # no toy alphabet, then
        return f"every second value is at most {highest.min()}"
    return None


def _checked(array: StoredArray) -> StoredArray:
    size = array.path.stat().st_size
    expected = array.header_bytes + array.length * array.dtype.itemsize
    if size != expected or array.length < 0:
        raise FormatError(
            f"{array.path}: has {size:,} bytes, but {array.length:,} values of {array.dtype} need "
            f"{expected:,}; it is cut short or damaged, so copy or write it again"
        )
    return array


def is_llmc(array: StoredArray) -> bool:
    return array.path.suffix.lower() == ".bin" and array.header_bytes == LLMC_HEADER_BYTES


def llmc_header(dtype: np.dtype[Any], count: int) -> bytes:
    fields = np.array([*_LLMC_MAGIC_AND_VERSION[dtype.name], count], "<i4")
    return fields.tobytes().ljust(LLMC_HEADER_BYTES, b"\0")
