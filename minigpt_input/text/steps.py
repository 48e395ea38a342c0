"""Each split step as a plain function from a text to its pieces."""

from collections.abc import Callable
from functools import lru_cache

from minigpt_input.errors import InputError
from minigpt_input.text.pattern.matching import TreeSplitter
from minigpt_input.text.pattern.parser import parse
from minigpt_input.text.pattern.unchecked import unchecked_splitter
from minigpt_input.text.patterns import KNOWN_PATTERNS
from minigpt_input.text.rules import Digits, PrefixSpace, Split, Step

Splitter = Callable[[str], list[str]]

# Hugging Face's Digits step knows these numbers of Unicode 17 as well.
_NUMBERS = r"\p{N}\x{11de0}-\x{11de9}\x{16ff4}-\x{16ff6}"


@lru_cache(maxsize=64)
def splitter_for(step: Step) -> Splitter:
    r"""
    >>> splitter_for(Split(r"\p{L}+|."))("Él won 30")
    ['Él', ' ', 'won', ' ', '3', '0']
    >>> splitter_for(Digits(individual=False))("Él won 30")
    ['Él won ', '30']
    """
    match step:
        case Split(pattern, keep_gaps):
            try:
                tree = parse(pattern)
            except InputError as refusal:  # only a stored tokenizer can hold such a pattern
                return unchecked_splitter(pattern, keep_gaps, refusal)
            return TreeSplitter(tree, keep_gaps, pattern in KNOWN_PATTERNS).split
        case Digits(individual):
            return splitter_for(Split(f"[^{_NUMBERS}]+|[{_NUMBERS}]{'' if individual else '+'}"))
        case PrefixSpace():
            return lambda text: [text if text.startswith(" ") else " " + text] if text else []
