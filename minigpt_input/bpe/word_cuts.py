"""Where to cut text for a vocabulary that has no split pattern.

SentencePiece merges a whole text as one piece. But a merge across two characters makes a token that
holds them side by side. If no token does, the text can be cut there, and the IDs stay the same.
In Llama 2 and Mistral only a space is ever followed by a space, so the text falls into words, which
repeat and can be looked up. Gemma 3 has the token `> </`, so it is not cut after `>`.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.text.rules import Delimiter, Split


def word_cut(tokens: Iterable[bytes]) -> Split:
    r"""Cuts before a run of spaces, unless some token holds a space after that character.

    >>> word_cut([b" the", b"  "]).pattern
    ' *[^ ]+| +'
    >>> print(word_cut([b" the", b"> </"]).pattern)
     *(?:[\x{3e}] +|[^ ])+| +
    """
    crossing = (token.decode() for token in tokens if b" " in token.lstrip(b" "))
    held = {character for text in crossing for character in re.findall("[^ ](?= )", text)}
    if not held:
        return Split(" *[^ ]+| +")
    listed = "".join(f"\\x{{{ord(character):x}}}" for character in sorted(held))
    return Split(f" *(?:[{listed}] +|[^ ])+| +")


def with_word_cut(vocabulary: Vocabulary) -> Vocabulary:
    """The vocabulary with `word_cut` as its last step, if it needs one and no ID changes."""
    rules, characters = vocabulary.rules, vocabulary.characters
    has_pattern = any(isinstance(step, Split | Delimiter) for step in rules.steps)
    fuses_spaces = characters and characters.fuse_unknown and b" " not in vocabulary.tokens
    if has_pattern or fuses_spaces or vocabulary.whole_pieces:
        return vocabulary
    steps = (*rules.steps, word_cut(vocabulary.tokens))
    return replace(vocabulary, rules=replace(rules, steps=steps))


def without_word_cut(vocabulary: Vocabulary) -> Vocabulary:
    """The reverse of `with_word_cut`."""
    rules = vocabulary.rules
    shorter = replace(vocabulary, rules=replace(rules, steps=rules.steps[:-1]))
    return shorter if with_word_cut(shorter).rules == rules else vocabulary
