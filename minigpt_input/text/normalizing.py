"""Each normalizer as a plain function from a text to a text."""

import re
from collections.abc import Iterable

from minigpt_input.text.match_places import match_finder
from minigpt_input.text.rules import (
    CollapseSpaces,
    Lowercase,
    Normalizer,
    Prepend,
    Replace,
    ReplaceMatches,
    Strip,
    UnicodeForm,
)
from minigpt_input.text.unicode_forms import in_form, lower_case

WHITESPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)


def nfc(text: str) -> str:
    return in_form("NFC", text)


def normalize(text: str, normalizers: Iterable[Normalizer]) -> str:
    """
    >>> normalize(" Ｗe  won", [UnicodeForm("NFKC"), Lowercase(), CollapseSpaces()])
    'we won'
    >>> normalize("we won", [Prepend("▁"), Replace(" ", "▁")])
    '▁we▁won'
    """
    for normalizer in normalizers:
        text = text and _apply(normalizer, text)
    return text


def _apply(normalizer: Normalizer, text: str) -> str:
    match normalizer:
        case UnicodeForm(name):
            return in_form(name, text)
        case Replace(old, new):
            return text.replace(old, new)
        case Prepend(prefix):
            return prefix + text
        case Lowercase():
            return lower_case(text)
        case Strip(left, right):
            return text.lstrip(WHITESPACE * left).rstrip(WHITESPACE * right)
        case CollapseSpaces():
            return re.sub("  +", " ", text.lstrip(" ").rstrip(" ▁"))
        case ReplaceMatches(pattern, new):
            bounds = [0, *(bound for place in match_finder(pattern)(text) for bound in place), None]
            gaps = zip(bounds[::2], bounds[1::2], strict=True)
            return new.join(text[start:end] for start, end in gaps)
