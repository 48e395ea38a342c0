"""More added tokens, and new settings, for a vocabulary that exists. Every ID in it stays."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from minigpt_input.bpe.vocabulary import MAX_VOCABULARY_SIZE, Vocabulary
from minigpt_input.checks import check_integer
from minigpt_input.errors import InputError
from minigpt_input.formats.merge_lists import is_also_ordinary, merged_ids
from minigpt_input.formats.parsing import brief
from minigpt_input.text.pretokenizer import training_rules
from minigpt_input.text.rules import AddedToken


def with_special_tokens(
    vocabulary: Vocabulary, special: Sequence[str] | Mapping[str, int], roles: Mapping[str, str]
) -> Vocabulary:
    """`special` has texts, or each text's ID. `roles` has a text for "eos_token" and its like."""
    if isinstance(special, Mapping):
        vocabulary = with_added_tokens(vocabulary, numbered_tokens(special))
        special = ()
    texts = _checked([*_checked(special), *roles.values()])
    return with_settings(with_added_tokens(vocabulary, next_tokens(vocabulary, texts)), roles)


def numbered_tokens(ids: Mapping[str, int]) -> list[AddedToken]:
    """Special tokens from a user's dict of each text's ID."""
    highest = MAX_VOCABULARY_SIZE - 1
    return [
        AddedToken(text, check_integer(f"the ID of {text!r}", ids[text], 0, highest))
        for text in _checked([*ids])
    ]


def _checked(texts: Sequence[str]) -> list[str]:
    return [token.text for token in training_rules("gpt2", texts).added_tokens]


def next_tokens(vocabulary: Vocabulary, texts: Iterable[str]) -> list[AddedToken]:
    """Special tokens for the texts that are not added tokens yet.

    One that is an ordinary token keeps its ID, as in Hugging Face. The others follow the last ID.
    """
    known = {token.text for token in vocabulary.rules.added_tokens}
    free_ids = count(vocabulary.size)
    tokens = []
    for text in dict.fromkeys(texts):
        if text not in known:
            token_id = vocabulary.token_ids.get(_as_ordinary(vocabulary, text))
            tokens.append(AddedToken(text, next(free_ids) if token_id is None else token_id))
    return tokens


def _as_ordinary(vocabulary: Vocabulary, text: str) -> bytes:
    """The ordinary token that an added token's text would double. Files write ▁ for its spaces."""
    marker = vocabulary.characters and vocabulary.characters.marker
    return (text.replace(marker, " ") if marker else text).encode()


def find_clashes(vocabulary: Vocabulary, new: Sequence[AddedToken]) -> dict[AddedToken, str]:
    """Why a token cannot be added: it has another ID already, or its ID is another token's."""
    id_of = {token.text: token.id for token in vocabulary.rules.added_tokens}
    text_of = {token_id: text.encode() for text, token_id in id_of.items()}
    clashes = {}
    for token in new:
        holder = text_of.get(token.id) or b"".join(vocabulary.tokens[token.id : token.id + 1])
        if id_of.get(token.text, token.id) != token.id:
            clashes[token] = f"{brief(token.text)} has ID {id_of[token.text]}, not {token.id}"
        elif token.text not in id_of and holder not in (b"", _as_ordinary(vocabulary, token.text)):
            clashes[token] = f"ID {token.id} is that of {brief(holder)}, not {brief(token.text)}"
        else:
            id_of[token.text], text_of[token.id] = token.id, token.text.encode()
    return clashes


def with_added_tokens(vocabulary: Vocabulary, new: Sequence[AddedToken]) -> Vocabulary:
    """A token that the vocabulary has already stays as it is."""
    if not new:
        return vocabulary
    for problem in find_clashes(vocabulary, new).values():
        raise InputError(f"{problem}; number new tokens from {vocabulary.size}")
    by_text: dict[str, AddedToken] = {}
    for token in (*vocabulary.rules.added_tokens, *new):
        by_text.setdefault(token.text, token)
    rules = replace(vocabulary.rules, added_tokens=tuple(by_text.values()))
    return replace(vocabulary, tokens=_still_ordinary(vocabulary, new), rules=rules)


def _still_ordinary(vocabulary: Vocabulary, new: Sequence[AddedToken]) -> list[bytes]:
    """The tokens, without those that only stood in for an added one, as the readers have them."""
    if vocabulary.merges is None or vocabulary.characters:  # there any token may come of merging
        return vocabulary.tokens
    tokens = list(vocabulary.tokens)
    is_merged = merged_ids(vocabulary.merges, len(tokens))
    for token in new:
        if token.id < len(tokens) and not is_also_ordinary(
            token.text, is_merged[token.id], vocabulary.whole_pieces
        ):
            tokens[token.id] = b""
    while tokens and not tokens[-1]:
        tokens.pop()
    return tokens


def with_settings(vocabulary: Vocabulary, settings: Mapping[str, Any]) -> Vocabulary:
    """With these keys of tokenizer_config.json, in place of those that it carries."""
    if not settings:
        return vocabulary
    config = {**vocabulary.carried.get("config", {}), **settings}
    return replace(vocabulary, carried={**vocabulary.carried, "config": config})
