"""Where a file may be cut, judged from a small window of its UTF-8 bytes."""

import re
from collections.abc import Callable
from typing import NamedTuple

from minigpt_input.corpus.separators import has_separator, sure_separator

# (text, start) -> the first index from `start` on where a cut changes no token, if there is one
SafeCut = Callable[[str, int], int | None]

WINDOW_BYTES = 1 << 15
MARGIN = 512  # characters at a window's ends, where half a special token could hide
WINDOW_STEP = WINDOW_BYTES - 2 * 4 * MARGIN  # so the next window covers this one's margin

_LINE_END = re.compile(rb"\n|\r(?=[^\n])")


class Cut(NamedTuple):
    offset: int
    ends_document: bool


def cut_after_line(window: bytes) -> Cut | None:
    r"""
    >>> cut_after_line(b'nd"}\r\n{"te')
    Cut(offset=6, ends_document=True)
    """
    line_end = _LINE_END.search(window)
    return Cut(line_end.end(), True) if line_end else None


def cut_in_text(window: bytes, separator: str | None, safe_cut: SafeCut | None) -> Cut | None:
    """Before a separator if the window has one, so that any other cut is well inside a document.

    >>> cut_in_text(b"the end<eot>next", "<eot>", None)
    Cut(offset=7, ends_document=True)
    """
    if separator and has_separator(window, separator):
        offset = sure_separator(window, separator)
        return None if offset is None else Cut(offset, True)
    if safe_cut is None:
        return None
    text = window.decode("utf-8", "surrogateescape")  # its ends may split a character
    index = safe_cut(text, MARGIN) if len(text) > 2 * MARGIN else None
    if index is None or index > len(text) - MARGIN:
        return None
    return Cut(len(text[:index].encode("utf-8", "surrogateescape")), False)
