"""Users' text and token bytes, made safe to print."""

import re
import unicodedata

_SHORT_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t", "\\": "\\\\", " ": "␣"}
# Printable, but blank (fillers, variation selectors) or in use as part of an escape.
_UNCLEAR = (
    r"[ \\␣\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    r"\U000e0100-\U000e01ef]"
)
_ESCAPE = re.compile(r"␣|\\(?:[\\nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00[0-9a-f]{6})")
_RIGHT_TO_LEFT = ("R", "AL", "AN")


def _escape(character: str) -> str:
    code = ord(character)
    if code < 0x80 or 0xDC80 <= code <= 0xDCFF:  # a control byte, or part of a character
        return f"\\x{code & 0xFF:02x}"
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def visible(token: bytes | str) -> str:
    r"""A token with nothing hidden. Different bytes never give the same string.

    >>> print(visible(b" caf\xc3\xa9\n"), visible(b"\xe4\xb8"), visible("\x1b[0m\u202e"))
    ␣café\n \xe4\xb8 \x1b[0m\u202e
    """
    text = token if isinstance(token, str) else token.decode("utf-8", "surrogateescape")
    shown: list[str] = []
    has_base = False  # a mark would otherwise sit on an escape, or on the token before
    for character in text:
        is_stray = not has_base and unicodedata.category(character).startswith("M")
        has_base = character.isprintable() and not is_stray and not re.match(_UNCLEAR, character)
        shown.append(character if has_base else _SHORT_ESCAPES.get(character) or _escape(character))
    return "".join(shown)


def from_visible(spelling: str) -> bytes | None:
    r"""The bytes that `visible` spells like this, or None if it spells none so.

    >>> from_visible(r"␣caf\xc3"), from_visible("a b")
    (b' caf\xc3', None)
    """
    try:
        token = _ESCAPE.sub(_unescape, spelling).encode("utf-8", "surrogateescape")
    except ValueError:  # an escape of no character
        return None
    return token if visible(token) == spelling else None


def _unescape(match: re.Match[str]) -> str:
    escape = match[0]
    if escape in _SHORT_ESCAPES.values():
        return next(character for character, short in _SHORT_ESCAPES.items() if short == escape)
    code = int(escape[2:], 16)
    return bytes([code]).decode("ascii", "surrogateescape") if escape[1] == "x" else chr(code)


def isolated(text: str) -> str:
    """Fence right-to-left text in, so that it cannot reorder its neighbours in a terminal."""
    if any(unicodedata.bidirectional(character) in _RIGHT_TO_LEFT for character in text):
        return f"\u2068{text}\u2069"
    return text


def printable(text: str) -> str:
    r"""Running text for a terminal: lines and tabs stay, control codes are spelled out.

    >>> print(printable("a b\x1b[2J"))
    a b\x1b[2J
    """
    return "".join(
        _escape(character) if _is_control(character) else character for character in text
    )


def _is_control(character: str) -> bool:
    is_direction_code = "\u202a" <= character <= "\u202e" or "\u2066" <= character <= "\u2069"
    is_code = unicodedata.category(character) in ("Cc", "Cs") and character not in "\n\t"
    return is_code or is_direction_code


def one_line(name: str) -> str:
    r"""A name for a table's cell or a short message.

    >>> print(one_line("a\nb.txt"))
    a\nb.txt
    """
    return isolated(printable(name).replace("\n", "\\n").replace("\t", "\\t"))
