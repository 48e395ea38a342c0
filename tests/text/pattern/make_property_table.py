"""Writes minigpt_input/text/pattern/properties_16.txt by asking tiktoken about every character.

Run: python -m tests.text.pattern.make_property_table
"""

from collections import defaultdict
from functools import cache

import numpy as np
import tiktoken
from regex import _regex

from minigpt_input.text.pattern.properties import TABLE_PATH

BYTES = {bytes([byte]): byte for byte in range(256)}
DEFINED_IN_CODE = ("ALNUM", "BLANK", "GRAPH", "PRINT", "WORD")
KINDS = {"GC": "gc=", "SC": "sc=", "SCX": "scx="}


@cache
def every_character():
    return "".join(map(chr, [*range(0xD800), *range(0xE000, 0x110000)]))


def matched_by_tiktoken(pattern, text):
    """tiktoken drops the text that its pattern skips."""
    encoding = tiktoken.Encoding("", pat_str=pattern, mergeable_ranks=BYTES, special_tokens={})
    return bytes(encoding.encode_ordinary(text)).decode()


def is_known(name):
    try:
        matched_by_tiktoken(rf"\p{{{name}}}", "")
    except ValueError:
        return False
    return True


def synonyms():
    """The names of each property, from the `regex` package, which knows more than tiktoken."""
    names = defaultdict(list, ascii=["ascii"], age=["age=9.0"])  # NFC needs that age
    for name, (number, values) in _regex.get_properties().items():
        if name in KINDS:
            for value, value_number in values.items():
                names[number, value_number].append(KINDS[name] + value.lower())
        elif "YES" in values and name not in DEFINED_IN_CODE:
            names[number].append(name.lower())
    return [known for group in names.values() if (known := sorted(filter(is_known, group)))]


def property_line(names):
    members = matched_by_tiktoken(rf"\p{{{names[0]}}}{{1,50}}", every_character())
    is_member = np.zeros(0x110000, np.int8)
    is_member[np.frombuffer(members.encode("utf-32-le"), np.uint32)] = 1
    bounds = np.diff(is_member, prepend=0, append=0).nonzero()[0]
    return f"{' '.join(names)}: {' '.join(f'{bound:x}' for bound in bounds)}\n"


def cases_line():
    cased = matched_by_tiktoken(r"[\p{Cased}\p{CWCM}\p{CWCF}]", every_character())
    groups = {matched_by_tiktoken(f"(?i){letter}", cased) for letter in cased}
    listed = sorted(group for group in groups if len(group) > 1)
    return f"(cases): {' '.join(listed)}\n"


if __name__ == "__main__":
    with open(TABLE_PATH, "w", encoding="utf-8", newline="") as file:
        file.writelines([*map(property_line, sorted(synonyms())), cases_line()])
