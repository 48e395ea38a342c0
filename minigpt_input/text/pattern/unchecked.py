r"""Patterns in stored tokenizers that the parser refuses, such as those with `\X`.

Version 1 of our tokenizer.json may hold any pattern that the `regex` package reads. Models were
trained on the pieces that this gave, so it must go on giving them.
"""

import re
import warnings
from collections.abc import Callable
from typing import Any

from minigpt_input.errors import InputError, MiniGPTWarning
from minigpt_input.text.pattern.matching import matches_of
from minigpt_input.text.pattern.printer import PYTHON, Printer
from minigpt_input.text.pattern.properties import unicode_property


def unchecked_splitter(
    pattern: str, keep_gaps: bool, refusal: InputError
) -> Callable[[str], list[str]]:
    """Raises `refusal` if the `regex` package cannot read the pattern either."""
    import regex  # slow to import, and other patterns do without

    try:
        # V1 has nested sets and `&&`, and -f keeps ß from matching ss.
        compiled: Any = regex.compile("(?V1-f)" + _for_regex_package(pattern))
    except regex.error, RecursionError:
        raise refusal from None
    warnings.warn(
        MiniGPTWarning(f"{refusal}. It splits as when it was saved, but tiktoken may differ"),
        stacklevel=2,
    )
    uses_classes = bool(re.search(r"\\[pPwWdDbB]", pattern))
    unassigned = re.compile(Printer(PYTHON).write(unicode_property("gc=cn")))

    def split(text: str) -> list[str]:
        searched = text
        if uses_classes and not text.isascii():
            # Hide what `regex` knows of later Unicode: new characters, and ʕ losing its case.
            searched = unassigned.sub("\U0010ffff", text).replace("\u0295", "\u0296")
        return matches_of(compiled, searched, text, keep_gaps)

    return split


def _for_regex_package(pattern: str) -> str:
    r"""The respelling that is part of what such a pattern means.

    >>> print(_for_regex_package(r"[$||]\x{e9}$"))
    [$\|\|]\U000000e9\Z
    """
    anywhere = {r"\h": "[0-9A-Fa-f]", r"\H": "[^0-9A-Fa-f]"}
    in_sets = anywhere | {"|": r"\|"}
    outside_sets = anywhere | {r"\<": r"\m", r"\>": r"\M"}
    if not re.search(r"\(\?[a-z]*m", pattern):
        outside_sets["$"] = r"\Z"
    pattern = re.sub(r"\[:(\^?)([a-z]+):\]", r"[\1[[:\2:]]&&\\p{ASCII}]", pattern)
    respelled, depth = [], 0  # of sets
    for symbol in re.findall(r"\\[xuU]\{[0-9a-fA-F]+\}|\\.|\[\^?\]?|.", pattern, re.DOTALL):
        if symbol.startswith("[") or (symbol == "]" and depth):
            depth += -1 if symbol == "]" else 1
        elif symbol[2:3] == "{":
            symbol = "\\U" + symbol[3:-1].zfill(8)
        respelled.append((in_sets if depth else outside_sets).get(symbol, symbol))
    return "".join(respelled)
