"""Unicode 16's properties and cases, as in tiktoken, whatever Python and `regex` know."""

import os
from bisect import bisect_left
from functools import cache, lru_cache

from minigpt_input.text.pattern.character_sets import CharacterSet, one_of

# Each line holds the names of a property, and the bounds of its ranges in hexadecimal. The last
# lists the groups of characters that differ only in case. The facts are those of the Unicode
# Character Database, and tests/text/pattern/make_property_table.py writes them.
TABLE_PATH = os.path.join(os.path.dirname(__file__), "properties_16.txt")


@cache
def _table() -> dict[str, str]:
    """The rest of each name's line, which stays text until a pattern needs it."""
    with open(TABLE_PATH, encoding="utf-8") as file:
        lines = [line.split(":") for line in file]
    return {name: members for names, members in lines for name in names.split()}


def find_property(name: str) -> str | None:
    """The table's name for a yes-or-no property, a general category or a script.

    >>> find_property("Uppercase_Letter"), find_property("Han"), find_property("Elvish")
    ('gc=uppercaseletter', 'sc=han', None)
    """
    loose = name.lower().translate(str.maketrans("", "", " _-"))
    names = (loose, f"gc={loose}", f"sc={loose}")
    return next((name for name in names if name in _table() and name != "(cases)"), None)


@cache
def unicode_property(name: str) -> CharacterSet:
    """
    >>> ord("中") in unicode_property("sc=han")
    True
    """
    return CharacterSet(tuple(int(bound, 16) for bound in _table()[name].split()))


@cache
def _cases() -> tuple[list[str], dict[str, str]]:
    """The characters that have another case, in order, and all the cases of each."""
    groups = _table()["(cases)"].split()
    cases_of = {character: group for group in groups for character in group}
    return sorted(cases_of), cases_of


def _cased_members(members: CharacterSet) -> list[str]:
    cased, _ = _cases()
    return [
        character
        for start, stop in members.ranges()
        for character in cased[
            bisect_left(cased, start, key=ord) : bisect_left(cased, stop, key=ord)
        ]
    ]


@lru_cache(maxsize=256)
def in_any_case(members: CharacterSet) -> CharacterSet:
    """`members` and their other cases, one character for one: ß is not ss, and İ is not i.

    >>> in_any_case(one_of("k")) == one_of("kK\\N{KELVIN SIGN}")
    True
    """
    _, cases_of = _cases()
    own = _cased_members(members)
    return members | one_of(set("".join(map(cases_of.__getitem__, own))).difference(own))
