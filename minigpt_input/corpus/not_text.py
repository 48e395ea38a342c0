"""Telling from a file's first bytes that it is not text, and what it is instead."""

import codecs
import re
from collections.abc import Mapping

from minigpt_input.errors import FormatError, Option


class _InputFormat(Option):
    """Its flag is --input-format, since some commands have a --format for what they write."""

    def spelled(self, flags: Mapping[str, str]) -> str:
        flag = flags.get("input_format")
        return super().spelled({self.name: flag} if flag else {})


AS_TEXT = _InputFormat("format", "text")
HEAD_BYTES = 1 << 13  # how much of a file is looked at
PARQUET_START = b"PAR1\x15"

_UNPACK = "unpack it first"
_ONLY_TEXT = "name only the text files"
_SIGNATURES = {
    rb"(?s:.{257})ustar(\x00|  \x00)": f"a tar archive; {_UNPACK}",
    rb"PK(\x03\x04|\x05\x06)": (
        "a zip archive, or an Excel, Word or EPUB file; unpack it, or save it as CSV or plain text"
    ),
    rb"7z\xbc\xaf\x27\x1c": f"a 7z archive; {_UNPACK}",
    rb"Rar!\x1a\x07": f"a RAR archive; {_UNPACK}",
    rb"\x04\x22\x4d\x18": f"packed with LZ4; {_UNPACK}",
    rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1": "an Excel or Word file; save it as CSV or plain text",
    rb"%PDF-\d\.\d\s*[\r\n]": "a PDF; extract its text first",
    rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a.?.?.?[\x00-\x1f]": f"an image; {_ONLY_TEXT}",
    rb"\x93NUMPY": f"an array, such as prepared tokens; {_ONLY_TEXT}",
    rb'(?s:.{4})\x00{4}\{"': f"a safetensors file of weights; {_ONLY_TEXT}",
    rb"\x80[\x04\x05]\x95": "a pickle; save its texts as JSON Lines",
    rb"Obj\x01": "an Avro table; save it as Parquet or JSON Lines",
    rb"SQLite format 3\x00": "an SQLite database; export its texts as JSON Lines or CSV",
    rb"ARROW1\x00|\xff{4}(?s:..)\x00\x00": "an Arrow table; save it as Parquet or JSON Lines",
    PARQUET_START: "a Parquet table, whose rows are read as a corpus, from a file",
    rb"version https://git-lfs\S+\s+oid ": "a Git LFS pointer; fetch the file with git lfs pull",
}
_ANY_SIGNATURE = re.compile(b"|".join(_SIGNATURES))

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16's, which it starts with
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}

# Left out are those that text has: whitespace, a terminal's bell, backspace and escape, and the
# separators of ASCII.
_CONTROL_BYTES = bytes([*range(0x07), *range(0x0E, 0x1B)])
_STRAY_CONTROLS = 8
_STRAY_SHARE = 0.04  # random bytes have twice as many, and UTF-16 read byte by byte has more


def check_is_text(name: str, head: bytes, encoding: str, separator: str | None = None) -> None:
    """Refuse a file that starts with `head` if its tokens would be those of headers or NULs."""
    check_signature(name, head)
    _check_mark(name, head, encoding)
    text = head.decode(_without_mark(encoding), "replace")
    if _is_full_of_controls(text.replace(separator, " ") if separator else text):
        raise FormatError(
            f"{name}: not text, but binary data or UTF-16: it is full of NULs or other control "
            "characters. For UTF-16, pass ",
            Option("encoding", "utf-16-le"),
            " or utf-16-be; to take it as text all the same, pass ",
            AS_TEXT,
        )


def _without_mark(encoding: str) -> str:
    return encoding.removesuffix("-sig")


def check_signature(name: str, head: bytes) -> None:
    """Refuse a file whose first bytes say that it is an archive, an image or the like."""
    if _ANY_SIGNATURE.match(head):
        kind = next(kind for signature, kind in _SIGNATURES.items() if re.match(signature, head))
        raise FormatError(
            f"{name}: not text, but {kind}. To take it as text all the same, pass ", AS_TEXT
        )


def _check_mark(name: str, head: bytes, encoding: str) -> None:
    """A byte order mark is the file's own word on its encoding."""
    mark = next(filter(head.startswith, _BYTE_ORDER_MARKS), b"")
    if mark.decode(encoding, "replace") not in ("", "\ufeff"):
        marked = _BYTE_ORDER_MARKS[mark]
        raise FormatError(
            f"{name}: not {_without_mark(encoding)} text: it starts with the byte order mark of "
            f"{_without_mark(marked).upper()}; pass ",
            Option("encoding", marked),
        )


def _is_full_of_controls(text: str) -> bool:
    r"""
    >>> _is_full_of_controls("h\0i\0"), _is_full_of_controls("a stray \0, or two \0")
    (True, False)
    """
    data = text.encode(errors="replace")
    controls = len(data) - len(data.translate(None, _CONTROL_BYTES))
    # In a very short text, strays are at most one character in three.
    return controls > max(1, min(_STRAY_CONTROLS, len(text) / 3), _STRAY_SHARE * len(text))
