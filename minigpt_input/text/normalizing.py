"""Each normalizer as a plain function from a text to a text."""

import re
from collections.abc import Iterable
from functools import partial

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
from minigpt_input.text.unicode_forms import in_form, lower_case, starts_cluster

WHITESPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)


def normalize(text: str, normalizers: Iterable[Normalizer], continues: bool = False) -> str:
    """If the text `continues` from a safe cut, nothing is done to its start.

    >>> normalize(" Ｗe  won", [UnicodeForm("NFKC"), Lowercase(), CollapseSpaces()])
    'we won'
    >>> normalize("we won", [Prepend("▁"), Replace(" ", "▁")])
    '▁we▁won'
    """
    for normalizer in normalizers:
        text = text and _apply(normalizer, text, continues)
    return text


def _apply(normalizer: Normalizer, text: str, continues: bool) -> str:
    match normalizer:
        case UnicodeForm():
            return in_form(normalizer.name, text)
        case Replace():
            return text.replace(normalizer.old, normalizer.new)
        case Prepend():
            return text if continues else normalizer.prefix + text
        case Lowercase():
            return lower_case(text)
        case Strip():
            text = text.lstrip(WHITESPACE) if normalizer.left and not continues else text
            return text.rstrip(WHITESPACE) if normalizer.right else text
        case CollapseSpaces():
            return re.sub("  +", " ", (text if continues else text.lstrip(" ")).rstrip(" ▁"))
        case ReplaceMatches(pattern, new):
            bounds = [0, *(bound for place in match_finder(pattern)(text) for bound in place), None]
            gaps = zip(bounds[::2], bounds[1::2], strict=True)
            return new.join(text[start:end] for start, end in gaps)


def keeps_start(text: str, normalizers: Iterable[Normalizer]) -> bool:
    """Whether the normalised text still begins with what has become of the first character."""
    for normalizer in normalizers:
        match normalizer:
            case Strip(left=True) if text[:1] in WHITESPACE:
                return False
            case CollapseSpaces() if text.startswith(" "):
                return False
            case Replace(old, new) if text.startswith(old) and (not new or len(old) > 1):
                return False  # a replacement stands for the last character that it replaces
            case ReplaceMatches(pattern, new):
                start, end = next(iter(match_finder(pattern)(text)), (0, 0))
                if start == 0 and end > bool(new):
                    return False
        text = normalize(text, [normalizer])
    return True


def normalized_neighbours(
    normalizers: Iterable[Normalizer], before: str, after: str
) -> tuple[str, str] | None:
    r"""The text on either side of a cut once normalised, or None if the cut might change that.

    Whatever lies farther off, the characters next to the cut are right. The far ends may not be.

    >>> normalized_neighbours([UnicodeForm("NFC"), Lowercase()], "CAFE\u0301", " AU")
    ('café', ' au')
    >>> normalized_neighbours([UnicodeForm("NFC")], "CAFE", "\u0301 AU") is None
    True
    """
    for normalizer in normalizers:
        if not (before and after and _is_undisturbed(normalizer, before, after)):
            return None
        if isinstance(normalizer, CollapseSpaces | Strip):
            # Neither far end is an end of the text, so a letter stands for what lies beyond.
            before = _apply(normalizer, before, continues=True)
            after = _apply(normalizer, after + "x", continues=True)[:-1]
        else:
            before, after = (_apply(normalizer, side, continues=True) for side in (before, after))
    return (before, after) if before and after else None


def _is_undisturbed(normalizer: Normalizer, before: str, after: str) -> bool:
    match normalizer:
        case UnicodeForm(name):
            # The clusters at the cut must be seen whole. Nothing combines with whitespace.
            starts = partial(starts_cluster, name)
            is_whole = any(map(starts, after[1:])) or after[0] in " \n"
            return starts(after[0]) and is_whole and any(map(starts, reversed(before)))
        case Replace(old):
            return len(old) == 1 or (before[-1] not in old and after[0] not in old)
        case Strip() | CollapseSpaces():
            return before[-1] not in WHITESPACE + "▁"
        case ReplaceMatches():
            return False
    return True
