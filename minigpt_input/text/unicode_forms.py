"""Normal forms and lower case as Hugging Face has them, whatever Unicode Python knows.

Its normal forms are those of Unicode 9. Unicode promises that text in the characters of one version
normalises alike in every later one. So Python's tables serve for stretches of such characters.
Newer characters neither move nor combine in Hugging Face, so they are left out of it.
"""

import re
import unicodedata
from collections import defaultdict, deque
from functools import cache, lru_cache, partial
from itertools import groupby
from typing import get_args

from minigpt_input.text.clusters import ClusterRewriter
from minigpt_input.text.pattern.printer import PYTHON, Printer
from minigpt_input.text.pattern.properties import unicode_property
from minigpt_input.text.rules import FormName

LONG_TEXT = 3000  # characters; from here on, arrays are quicker than Python's own functions

# What composes with the character before it although it is no accent: Korean vowels and final
# consonants, and the second halves of some vowel signs of South Asia.
_SECOND_HALVES = {
    *map(chr, [*range(0x1161, 0x1176), *range(0x11A8, 0x11C3)]),
    *"\u09be\u09d7\u0b3e\u0b56\u0b57\u0bbe\u0bd7\u0cc2\u0cd5\u0cd6\u0d3e\u0d57\u0dcf\u0ddf",
    *"\u102e\u1b35\U00011127\U0001133e\U00011357\U000114b0\U000114ba\U000114bd\U000115af",
}

# Its lower case is that of Unicode 17. These pairs are newer than the tables of Python 3.14.
_LATER_LOWER_CASE = {
    **{upper: upper + 1 for upper in (0xA7CE, 0xA7D2, 0xA7D4)},
    **{upper: upper + 27 for upper in range(0x16EA0, 0x16EB9)},  # Beria Erfe
}


def in_form(form: FormName, text: str) -> str:
    r"""
    >>> in_form("NFC", "e\u0301") == "\xe9"
    True
    >>> in_form("NFC", "e\u1df9\u0301") == "e\u1df9\u0301"  # the first mark came with Unicode 10
    True
    """
    if text.isascii():
        return text
    return FORMS[form].apply(text) if len(text) > LONG_TEXT else _in_form(form, text)


def _decomposed(form: FormName) -> FormName:
    return "NFKD" if "K" in form else "NFD"


def _in_form(form: FormName, text: str) -> str:
    if unicodedata.is_normalized(form, text):
        return text
    return _unicode_9_stretch().sub(lambda old: unicodedata.normalize(form, old[0]), text)


def _cluster_in_form(form: FormName, cluster: str) -> str:
    """Python sorts accents by insertion, in quadratic time, so very many are sorted beforehand."""
    if len(cluster) > LONG_TEXT:
        decomposed = "".join(_in_form(_decomposed(form), each) for each in cluster)
        runs = groupby(decomposed, key=lambda character: _accent_class(character) > 0)
        cluster = "".join("".join(sorted(run, key=_accent_class)) for _, run in runs)
    return _in_form(form, cluster)


def _accent_class(character: str) -> int:
    return unicodedata.combining(character) if ord(character) in unicode_property("age=9.0") else 0


@lru_cache(maxsize=1 << 16)
def starts_cluster(form: FormName, character: str) -> bool:
    r"""Whether a character neither moves before the one in front of it nor combines with it.

    >>> [starts_cluster("NFC", character) for character in "e\u0301\u1100\u1161"]
    [True, False, True, False]
    """
    if ord(character) not in unicode_property("age=9.0"):
        return True
    first = unicodedata.normalize(_decomposed(form), character)[0]
    return not unicodedata.combining(first) and not ("C" in form and first in _SECOND_HALVES)


@lru_cache(maxsize=1 << 15)
def shares_in_form(form: FormName, cluster: str) -> list[int]:
    r"""How many characters of the normalised cluster stand for each of the cluster's own.

    It is Hugging Face's reckoning: characters are dealt out in order, however accents have moved,
    and a composed one stands for the first of those that it was made from.

    >>> shares_in_form("NFKC", "ﬁ"), shares_in_form("NFC", "e\u0301")
    ([2], [1, 0])
    """
    decompose = partial(_in_form, _decomposed(form))
    # For each character of the decomposed cluster, whether it is the first of an original one.
    leads: defaultdict[str, deque[bool]] = defaultdict(deque)
    for original in cluster:
        for place, character in enumerate(decompose(original)):
            leads[character].append(place == 0)
    shares, dealt = [0] * len(cluster), 0
    for composed in _cluster_in_form(form, cluster):
        originals = sum(leads[character].popleft() for character in decompose(composed))
        shares[dealt if originals else max(dealt - 1, 0)] += 1
        dealt += originals
    return shares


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


_LOWER_CASE_TABLE = _LowerCase()


def lower_case(text: str) -> str:
    """
    >>> lower_case("ΟΔΟΣ"), "ΟΔΟΣ".lower()
    ('οδοσ', 'οδος')
    """
    if text.isascii():
        return text.lower()
    return LOWER_CASE.apply(text) if len(text) > LONG_TEXT else text.translate(_LOWER_CASE_TABLE)


FORMS = {
    form: ClusterRewriter(partial(_cluster_in_form, form), partial(starts_cluster, form))
    for form in get_args(FormName)
}
LOWER_CASE = ClusterRewriter(
    lambda cluster: cluster.translate(_LOWER_CASE_TABLE), starts_cluster=lambda character: True
)
