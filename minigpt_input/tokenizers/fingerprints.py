"""A hash of all that decides a tokenizer's IDs.

Token files and weights store it, so this recipe is a file format: every string and every order
here stays as it is, whatever the classes and their fields come to be called. A new setting that
changes IDs joins the hash only where it differs from its default.
"""

import hashlib
from typing import TYPE_CHECKING, assert_never

from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.text.rules import (
    NFC,
    CollapseSpaces,
    Delimiter,
    Digits,
    Lowercase,
    Normalizer,
    OnBytes,
    PrefixSpace,
    Prepend,
    Punctuation,
    Replace,
    ReplaceMatches,
    Split,
    Step,
    Strip,
    UnicodeForm,
)

if TYPE_CHECKING:
    from minigpt_input.formats.word_lists import WordList


def vocabulary_fingerprint(vocabulary: Vocabulary) -> str:
    """SHA-256 of the rules as text, then of the tokens and merges as little-endian int32."""
    rules, tokens = vocabulary.rules, vocabulary.token_bytes
    steps = [_step_record(step) for step in rules.steps]
    added = sorted(
        (token.text, token.id, token.special, token.lstrip, token.rstrip, token.normalized)
        + ("verbatim",) * token.verbatim
        for token in rules.added_tokens
    )
    settings = (steps, added, _normalizers_record(rules.normalizers), vocabulary.whole_pieces)
    digest = hashlib.sha256(ascii(settings).encode())
    ids = tokens.lengths.nonzero()[0]  # without the gaps
    digest.update(b"%d tokens" % len(ids))
    digest.update(ids.astype("<i4").tobytes())
    digest.update(tokens.lengths[ids].astype("<i4").tobytes())
    digest.update(tokens.values.tobytes())
    if vocabulary.merges is not None:
        digest.update(b"merges" + vocabulary.merges.astype("<i4").tobytes())
    if characters := vocabulary.characters:
        fallback = (characters.byte_ids, characters.unknown_id, characters.fuse_unknown)
        digest.update(b"characters" + ascii(fallback).encode())
    if vocabulary.ranks is not None:
        digest.update(b"ranks" + vocabulary.ranks[ids].astype("<i4").tobytes())
    return digest.hexdigest()


def _step_record(step: Step) -> tuple[object, ...]:
    match step:
        case Split():
            return ("Split", step.pattern, step.keep_gaps)
        case Digits():
            return ("Digits", step.individual)
        case PrefixSpace(mark=" ", first_only=False):
            return ("PrefixSpace",)
        case PrefixSpace():
            return ("PrefixSpace", step.mark, step.first_only)
        case Delimiter(behavior="Removed", invert=True):  # the pieces are the pattern's matches
            return ("Split", step.pattern, False)
        case Delimiter():
            return ("Delimiter", step.pattern, step.behavior, step.invert)
        case Punctuation():
            return ("Punctuation", step.behavior)
        case Replace():
            return _normalizer_record(step)
        case OnBytes():
            return ("OnBytes", _step_record(step.step))
        case _:
            assert_never(step)


def _normalizers_record(normalizers: tuple[Normalizer, ...]) -> object:
    """False for none, True for NFC alone, and otherwise a list."""
    if set(normalizers) <= {NFC}:
        return bool(normalizers)
    return [_normalizer_record(normalizer) for normalizer in normalizers]


def _normalizer_record(normalizer: Normalizer) -> tuple[object, ...]:
    match normalizer:
        case UnicodeForm():
            return (normalizer.name,)
        case Lowercase():
            return ("Lowercase",)
        case Prepend():
            return ("Prepend", normalizer.prefix)
        case Replace():
            return ("Replace", normalizer.old, normalizer.new)
        case ReplaceMatches():
            return ("ReplaceMatches", normalizer.pattern, normalizer.new)
        case Strip():
            return ("Strip", normalizer.left, normalizer.right)
        case CollapseSpaces():
            return ("CollapseSpaces",)
        case _:
            assert_never(normalizer)


def word_list_fingerprint(words: "WordList") -> str:
    """SHA-256 of the words and the settings as text."""
    roles, special = sorted(words.roles.items()), sorted(words.special_tokens)
    content = ascii((words.tokens, special, roles, words.keep_whitespace))
    return hashlib.sha256(content.encode()).hexdigest()
