"""A hash of all that decides a tokenizer's IDs.

Token files and weights store it, so this recipe is a file format: every string and every order
here stays as it is, whatever the classes and their fields come to be called. A new setting that
changes IDs joins the hash only where it differs from its default.
"""

import hashlib
from typing import TYPE_CHECKING, assert_never

from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.text.rules import Digits, PrefixSpace, Split, Step

if TYPE_CHECKING:
    from minigpt_input.formats.word_lists import WordList


def vocabulary_fingerprint(vocabulary: Vocabulary) -> str:
    """SHA-256 of the rules as text, then of the tokens and merges as little-endian int32."""
    rules, tokens = vocabulary.rules, vocabulary.token_bytes
    steps = [_step_record(step) for step in rules.steps]
    added = sorted(
        (token.text, token.id, token.special, token.lstrip, token.rstrip, token.normalized)
        for token in rules.added_tokens
    )
    digest = hashlib.sha256(ascii((steps, added, rules.nfc, vocabulary.whole_pieces)).encode())
    ids = tokens.lengths.nonzero()[0]  # without the gaps
    digest.update(b"%d tokens" % len(ids))
    digest.update(ids.astype("<i4").tobytes())
    digest.update(tokens.lengths[ids].astype("<i4").tobytes())
    digest.update(tokens.values.tobytes())
    if vocabulary.merges is not None:
        digest.update(b"merges" + vocabulary.merges.astype("<i4").tobytes())
    return digest.hexdigest()


def _step_record(step: Step) -> tuple[object, ...]:
    match step:
        case Split():
            return ("Split", step.pattern, step.keep_gaps)
        case Digits():
            return ("Digits", step.individual)
        case PrefixSpace():
            return ("PrefixSpace",)
        case _:
            assert_never(step)


def word_list_fingerprint(words: "WordList") -> str:
    """SHA-256 of the words and the settings as text."""
    roles, special = sorted(words.roles.items()), sorted(words.special_tokens)
    content = ascii((words.tokens, special, roles, words.keep_whitespace))
    return hashlib.sha256(content.encode()).hexdigest()
