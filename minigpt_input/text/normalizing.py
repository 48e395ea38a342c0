"""The NFC normaliser, as Hugging Face applies it: with the tables of Unicode 9.

Unicode promises that text in the characters of one version normalises alike in every later one.
So Python's tables serve for stretches of such characters, whichever version they have. Newer
characters neither move nor combine in Hugging Face, so they are left out of it.
"""

import re
import unicodedata
from functools import cache

from minigpt_input.text.pattern.printer import PYTHON, Printer
from minigpt_input.text.pattern.properties import unicode_property


def nfc(text: str) -> str:
    r"""
    >>> nfc("e\u0301") == "\xe9"
    True
    >>> nfc("e\u1df9\u0301") == "e\u1df9\u0301"  # the first mark came with Unicode 10
    True
    """
    if unicodedata.is_normalized("NFC", text):
        return text
    return _unicode_9_stretch().sub(lambda old: unicodedata.normalize("NFC", old[0]), text)


@cache
def _unicode_9_stretch() -> re.Pattern[str]:
    return re.compile(Printer(PYTHON).write(unicode_property("age=9.0")) + "+")
