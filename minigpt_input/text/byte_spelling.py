"""GPT-2's way to write any bytes as printable text, as the steps after ByteLevel see it."""

import codecs

_PRINTABLE = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
_OTHERS = [byte for byte in range(256) if byte not in _PRINTABLE]
# A printable byte is its own Latin-1 character. The other 68 take U+0100 onwards, in order.
CHARACTER_OF_BYTE = "".join(
    chr(byte if byte in _PRINTABLE else 0x100 + _OTHERS.index(byte)) for byte in range(256)
)
_BYTE_OF_CHARACTER = codecs.charmap_build(CHARACTER_OF_BYTE)


def piece_bytes(piece: str) -> bytes:
    r"""UTF-8. A piece that ends or starts within a character holds those bytes as surrogates.

    >>> piece_bytes("é\udcc3")
    b'\xc3\xa9\xc3'
    """
    return piece.encode("utf-8", "surrogateescape")


def spelled(piece: str) -> str:
    """
    >>> spelled(" é")
    'ĠÃ©'
    """
    return piece_bytes(piece).decode("latin-1").translate(CHARACTER_OF_BYTE)


def unspelled(spelling: str) -> str:
    """
    >>> unspelled("ĠÃ©")
    ' é'
    """
    data, _ = codecs.charmap_encode(spelling, "strict", _BYTE_OF_CHARACTER)
    return data.decode("utf-8", "surrogateescape")
