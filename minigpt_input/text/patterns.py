"""The named split patterns, spelled exactly as tiktoken spells them."""

import re

from minigpt_input.errors import InputError
from minigpt_input.text.pattern.parser import parse
from minigpt_input.text.pattern.tree import prefers_empty

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_PREFIX = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"

PATTERNS = {
    "gpt2": "|".join([
        r"'(?:[sdmt]|ll|ve|re)",  # an English contraction
        r" ?\p{L}++",  # letters, with the space before them
        r" ?\p{N}++",  # digits
        r" ?[^\s\p{L}\p{N}]++",  # anything else but whitespace
        r"\s++$",  # whitespace at the end of the text
        r"\s+(?!\S)",  # whitespace, leaving its last character to what follows
        r"\s",
    ]),
    "cl100k": "|".join([
        r"'(?i:[sdmt]|ll|ve|re)",  # a contraction in any case
        r"[^\r\n\p{L}\p{N}]?+\p{L}++",  # letters, after one space or punctuation mark
        r"\p{N}{1,3}+",  # up to three digits
        r" ?[^\s\p{L}\p{N}]++[\r\n]*+",  # punctuation, with the line ends after it
        r"\s++$",
        r"\s*[\r\n]",  # whitespace up to its last line end
        r"\s+(?!\S)",
        r"\s",
    ]),
    "o200k": "|".join([
        f"{_PREFIX}{_UPPER}*{_LOWER}+{_CONTRACTION}",  # a word that ends in lower case
        f"{_PREFIX}{_UPPER}+{_LOWER}*{_CONTRACTION}",  # a word in capitals
        r"\p{N}{1,3}",
        r" ?[^\s\p{L}\p{N}]+[\r\n/]*",  # punctuation, with line ends and slashes after it
        r"\s*[\r\n]+",
        r"\s+(?!\S)",
        r"\s+",
    ]),
}  # fmt: skip

# Other spellings in wide use. The first means the same as "gpt2". The other two differ from
# "cl100k" in whitespace at the end of a text, and Qwen's takes digits one at a time.
GPT2_ORIGINAL = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN = LLAMA3.replace(r"\p{N}{1,3}", r"\p{N}")
# minbpe's and rustbpe's default, which means the same as LLAMA3.
GPT4_ORIGINAL = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]++[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s+"
)
# Each of these matches at every character.
KNOWN_PATTERNS = (*PATTERNS.values(), GPT2_ORIGINAL, LLAMA3, QWEN, GPT4_ORIGINAL)

# Other ways to group digits. Alone, such a name changes cl100k; after +, any of the `PATTERNS`.
DIGIT_RULES = {
    "single-digits": r"\p{N}",  # 1 2 3 4 5
    "digit-pairs": r"\p{N}{1,2}",  # 12 34 5
    "digits-from-right": r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))",  # 12 345
}
_OWN_DIGIT_RULE = {"gpt2": r"\p{N}++", "cl100k": r"\p{N}{1,3}+", "o200k": r"\p{N}{1,3}"}
PATTERN_NAMES = (*PATTERNS, *DIGIT_RULES)

# An encoding's name stands for its pattern too.
_PATTERN_OF_ENCODING = {
    "r50k_base": "gpt2",
    "p50k_base": "gpt2",
    "p50k_edit": "gpt2",
    "cl100k_base": "cl100k",
    "o200k_base": "o200k",
    "o200k_harmony": "o200k",
}


def resolve_pattern(name_or_regex: str) -> str:
    r"""The regular expression that a pattern's or an encoding's name stands for.

    Anything but a bare word, or two joined by +, is a regular expression already, and is checked.
    Such words would match next to nothing, so they can only be misspelled names.

    >>> resolve_pattern("cl100k_base") == resolve_pattern("cl100k") == PATTERNS["cl100k"]
    True
    >>> resolve_pattern("o200k+digit-pairs") == PATTERNS["o200k"].replace("{1,3}", "{1,2}")
    True
    >>> print(resolve_pattern(r"\S+|\s+"))
    \S+|\s+
    """
    if isinstance(name_or_regex, str):
        name = f"cl100k+{name_or_regex}" if name_or_regex in DIGIT_RULES else name_or_regex
        base, plus, digits = name.partition("+")
        base = _PATTERN_OF_ENCODING.get(base, base)
        if base in PATTERNS:
            if not plus:
                return PATTERNS[base]
            if digits in DIGIT_RULES:
                return PATTERNS[base].replace(_OWN_DIGIT_RULE[base], DIGIT_RULES[digits])
        if not re.fullmatch(r"\s*(\w[\w.-]*(\+[\w-]+)?)?\s*", name):
            check_pattern(name)
            return name
    raise InputError(
        f"unknown pattern {name_or_regex!r}; use {', '.join(PATTERN_NAMES)}, two of them as in "
        "o200k+single-digits, the name of one of OpenAI's encodings, or a regular expression"
    )


def check_pattern(pattern: str) -> None:
    """Refuse a regular expression unless it is known to give the pieces that tiktoken gives."""
    if prefers_empty(parse(pattern)):
        raise InputError(
            "the split pattern can match no text where it could match some, and there tiktoken "
            "fails or loses text; make each alternative take a character, as with + in place of *"
        )
