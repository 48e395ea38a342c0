"""Normal forms and lower case as Hugging Face has them, whatever Unicode Python knows.

Its normal forms are those of Unicode 9. Unicode promises that text in the characters of one version
normalises alike in every later one. So Python's tables serve for stretches of such characters.
Newer characters neither move nor combine in Hugging Face, so they are left out of it.
"""

import re
import unicodedata
from functools import cache

from minigpt_input.text.pattern.printer import PYTHON, Printer
from minigpt_input.text.pattern.properties import unicode_property
from minigpt_input.text.rules import FormName

# Its lower case is that of Unicode 17. These pairs are newer than the tables of Python 3.11.
_LATER_LOWER_CASE = {
    0x1C89: 0x1C8A,
    0xA7CB: 0x0264,
    0xA7DC: 0x019B,
    **{upper: upper + 1 for upper in (0xA7CC, 0xA7CE, 0xA7D2, 0xA7D4, 0xA7DA)},
    **{upper: upper + 32 for upper in range(0x10D50, 0x10D66)},  # Garay
    **{upper: upper + 27 for upper in range(0x16EA0, 0x16EB9)},  # Beria Erfe
}


def in_form(form: FormName, text: str) -> str:
    r"""
    >>> in_form("NFC", "e\u0301") == "\xe9"
    True
    >>> in_form("NFC", "e\u1df9\u0301") == "e\u1df9\u0301"  # the first mark came with Unicode 10
    True
    """
    if unicodedata.is_normalized(form, text):
        return text
    return _unicode_9_stretch().sub(lambda old: unicodedata.normalize(form, old[0]), text)


@cache
def _unicode_9_stretch() -> re.Pattern[str]:
    return re.compile(Printer(PYTHON).write(unicode_property("age=9.0")) + "+")


class _LowerCase(dict[int, str]):
    """A table for `str.translate`, which is filled as characters are met."""

    def __missing__(self, code_point: int) -> str:
        character = chr(_LATER_LOWER_CASE.get(code_point, code_point))
        if code_point in unicode_property("gc=cn"):  # a later Python may know a case for it
            return character
        lower = self[code_point] = character.lower()
        return lower


_LOWER_CASE = _LowerCase()


def lower_case(text: str) -> str:
    """
    >>> lower_case("ΟΔΟΣ"), "ΟΔΟΣ".lower()
    ('οδοσ', 'οδος')
    """
    return text.lower() if text.isascii() else text.translate(_LOWER_CASE)
