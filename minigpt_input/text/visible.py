"""Users' text and token bytes, made safe to print."""

import unicodedata

_SHORT_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t", "\\": "\\\\", " ": "␣"}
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
    return "".join(
        _SHORT_ESCAPES.get(character)
        or (character if character.isprintable() and character != "␣" else _escape(character))
        for character in text
    )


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
