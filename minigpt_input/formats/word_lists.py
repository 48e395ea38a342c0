"""A word-level vocabulary, and its tokenizer.json: a WordLevel model to Hugging Face."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from minigpt_input.checks import check_id
from minigpt_input.errors import InputError, WrongTypeError
from minigpt_input.formats.added_token_entries import added_token_entry, read_added_tokens
from minigpt_input.formats.merge_lists import read_ids
from minigpt_input.formats.parsing import Node, brief
from minigpt_input.formats.pre_tokenizers import split_component
from minigpt_input.formats.tokenizer_json import FORMAT_VERSION, document_of, own_data
from minigpt_input.text.rules import AddedToken
from minigpt_input.text.unicode import well_formed

DEFAULT_NAME = "words"
UNKNOWN = "<|unk|>"
ROLES = ("unk_token", "bos_token", "eos_token", "pad_token")
_ONE_CHARACTER_MARKS = ",.:;?_!\"()'"
MARKS = ("--", *_ONE_CHARACTER_MARKS)  # each is a token by itself
MARK_PATTERN = f"--|[{_ONE_CHARACTER_MARKS}]"

_WHITESPACE = r"[\s\x1c-\x1f]"  # as str.split has it


@dataclass(frozen=True)
class WordList:
    tokens: tuple[str, ...]  # by ID, all different
    special_tokens: tuple[str, ...]  # among the tokens
    roles: dict[str, str]  # for some of ROLES, a special token
    keep_whitespace: bool
    name: str = field(default=DEFAULT_NAME, compare=False)


def word_list_from_ids(ids: Mapping[str, int]) -> WordList:
    """From a dict of each word's ID. Words written as `<|...|>` are special tokens.

    >>> word_list_from_ids({"<|unk|>": 1, "a": 0}).tokens
    ('a', '<|unk|>')
    """
    if not isinstance(ids, Mapping) or not all(isinstance(word, str) for word in ids):
        raise WrongTypeError(
            'WordTokenizer takes a dict from each word to its ID, such as {"a": 0}; '
            "to collect the words of a text, write WordTokenizer.train(text)"
        )
    if not ids or sorted(map(check_id, ids.values())) != list(range(len(ids))):
        raise InputError(
            "the IDs must run from 0 with no gap or repeat; "
            "write {word: i for i, word in enumerate(words)}"
        )
    for word in ids:
        if not word or well_formed(word) != word:
            raise InputError(f"a word cannot be empty or hold a lone surrogate; remove {word!r}")
    tokens = tuple(sorted(ids, key=ids.__getitem__))
    special = tuple(word for word in tokens if word.startswith("<|") and word.endswith("|>"))
    roles = {"unk_token": UNKNOWN} if UNKNOWN in ids else {}
    return WordList(tokens, special, roles, keep_whitespace=any(map(str.isspace, tokens)))


def write_word_list(words: WordList) -> dict[str, Any]:
    ids = {token: token_id for token_id, token in enumerate(words.tokens)}
    added = [added_token_entry(AddedToken(text, ids[text])) for text in words.special_tokens]
    own = {"version": FORMAT_VERSION, "keep_whitespace": words.keep_whitespace, **words.roles}
    if words.name != DEFAULT_NAME:
        own["name"] = words.name
    model = {
        "type": "WordLevel",
        "vocab": ids,
        "unk_token": words.roles.get("unk_token", ""),  # no token is empty, so that is an error
        "minigpt": own,
    }
    decoder = {"type": "Fuse"} if words.keep_whitespace else None
    return document_of(added, model, pre_tokenizer=_splits(words.keep_whitespace), decoder=decoder)


def _splits(keep_whitespace: bool) -> dict[str, Any]:
    at_whitespace = split_component(_WHITESPACE, "Isolated" if keep_whitespace else "Removed")
    at_marks = split_component(MARK_PATTERN, "Isolated")
    return {"type": "Sequence", "pretokenizers": [at_whitespace, at_marks]}


def read_word_list(root: Node) -> WordList:
    model, own = root["model"], own_data(root)
    if not own.value:
        raise model["type"].error("a WordLevel model is supported only if WordTokenizer saved it")
    ids = read_ids(model["vocab"])
    special = [token.text for token in read_added_tokens(root["added_tokens"], ids)]
    if max(ids.values()) >= len(ids) or "" in ids or not ids.keys() >= set(special):
        raise model["vocab"].error("it needs every token, none empty, and no gap in the IDs")
    if well_formed(joined := " ".join(ids)) != joined:
        raise model["vocab"].error("a word holds a lone surrogate")
    roles = {role: own[role].expect(str) for role in ROLES if own[role].value is not None}
    for role, token in roles.items():
        if token not in special:
            raise own[role].error(f"{brief(token)} is not among the added tokens")
    tokens = tuple(sorted(ids, key=ids.__getitem__))
    name = own["name"].expect(str, DEFAULT_NAME)
    words = WordList(tokens, tuple(special), roles, own["keep_whitespace"].expect(bool), name)
    # The rest of the file only describes a WordTokenizer to others, so an edit there is an error.
    for key, expected in write_word_list(words).items():
        if key not in ("model", "truncation", "padding") and root[key].value != expected:
            raise root[key].error("a WordTokenizer does not support changes to this part")
    return words
