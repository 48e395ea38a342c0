"""What stands between the documents of a plain text file."""

import re
from functools import lru_cache

LONGEST_SEPARATOR = 256


def _pattern(separator: str) -> str:
    """A line end in a separator stands for any system's, unless the separator spells out a CR."""
    if "\r" in separator:
        return re.escape(separator)
    return r"(?>\r\n?|\n)".join(map(re.escape, separator.split("\n")))


@lru_cache
def _in_bytes(separator: str) -> re.Pattern[bytes]:
    return re.compile(_pattern(separator).encode(errors="surrogatepass"))


def split_documents(text: str, separator: str | None) -> list[str]:
    r"""The texts between separators, without the empty ones.

    >>> split_documents("a\r\nb\r\n\r\nc\n\n", "\n\n")
    ['a\r\nb', 'c']
    """
    if not separator:
        texts = [text]
    elif "\n" in separator and "\r" in text:
        texts = re.split(_pattern(separator), text)
    else:
        texts = text.split(separator)  # the same, and faster
    return list(filter(None, texts))


def has_separator(window: bytes, separator: str) -> bool:
    return _in_bytes(separator).search(window) is not None


def sure_separator(window: bytes, separator: str) -> int | None:
    """The offset of the first separator that is one whatever came before the window.

    With "==" as the separator, the last two characters of "===" are not one. So a match counts
    only if no earlier one overlaps it, and none could that starts before the window.

    >>> sure_separator(b"a===b==c", "==")
    5
    """
    covered = len(separator.encode(errors="surrogatepass")) + separator.count(
        "\n"
    )  # a line end may take two bytes
    pattern, position = _in_bytes(separator), 0
    while match := pattern.search(window, position):
        if match.start() >= covered:
            return match.start()
        position, covered = match.start() + 1, max(covered, match.end())
    return None
