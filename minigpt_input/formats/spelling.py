"""GPT-2's way to write any bytes as printable text, one character for each byte."""

from collections.abc import Sequence

import numpy as np

from minigpt_input.arrays.ragged import Ragged
from minigpt_input.text.byte_spelling import CHARACTER_OF_BYTE

_CODE_OF_BYTE = np.array([*map(ord, CHARACTER_OF_BYTE)], "<u4")
_BYTE_OF_CODE = np.full(_CODE_OF_BYTE.max() + 2, -1, np.int16)  # the last is for all higher codes
_BYTE_OF_CODE[_CODE_OF_BYTE] = np.arange(256)


def spell(tokens: Sequence[bytes]) -> list[str]:
    r"""
    >>> spell([b" the", b"\n", "é".encode()])
    ['Ġthe', 'Ċ', 'Ã©']
    """
    codes = _CODE_OF_BYTE[np.frombuffer(b"".join(tokens), dtype=np.uint8)]
    ends = np.fromiter(map(len, tokens), np.intp, len(tokens)).cumsum()
    # No byte is spelled as a space, so spaces can part the tokens.
    return np.insert(codes, ends, ord(" ")).tobytes().decode("utf-32-le").split(" ")[:-1]


def unspell(words: Sequence[str]) -> list[bytes]:
    r"""The bytes of each word, or b"" for a word with a character that stands for no byte.

    >>> unspell(["Ġthe", "Ċ", "a b"])
    [b' the', b'\n', b'']
    """
    codes = np.frombuffer("".join(words).encode("utf-32-le", "surrogatepass"), dtype="<u4")
    values = _BYTE_OF_CODE.take(codes, mode="clip")
    lengths = np.fromiter(map(len, words), np.intp, len(words))
    tokens = Ragged.from_lengths(values.astype(np.uint8), lengths)
    unspelled = tokens.tobytes()
    for index in tokens.holds(values < 0).nonzero()[0].tolist():
        unspelled[index] = b""
    return unspelled
