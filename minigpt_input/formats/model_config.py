"""Reading tokenizer_config.json, and the older and newer files that stand in for some of it.

It names BOS, EOS and PAD, may list tokens that the vocabulary's own file lacks, and holds settings
such as the chat template, which are only carried along.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.errors import MiniGPTWarning
from minigpt_input.files.results import CHAT_TEMPLATE, TOKENIZER_CONFIG
from minigpt_input.formats.added_token_entries import read_entries, token_text
from minigpt_input.formats.extending import (
    find_clashes,
    next_tokens,
    with_added_tokens,
    with_settings,
)
from minigpt_input.formats.merge_lists import read_ids
from minigpt_input.formats.parsing import Node, TextFile
from minigpt_input.formats.roles import ALL_ROLES, usual_roles
from minigpt_input.text.rules import AddedToken

FindFile = Callable[[str], Path | None]  # a file of the model, by its name

LISTED_TOKENS = "added_tokens_decoder"
_TOKEN_LISTS = ("additional_special_tokens", "extra_special_tokens")
# These describe the files that were read, so they would be untrue beside the files that we write.
_NOT_CARRIED = {
    LISTED_TOKENS,
    "add_prefix_space",
    "auto_map",
    "backend",
    "merges_file",
    "name_or_path",
    "special_tokens_map_file",
    "tokenizer_class",
    "tokenizer_file",
    "vocab_file",
    "vocab_size",
}


@dataclass(frozen=True)
class ModelConfig:
    """The files beside a vocabulary. Any of them may be missing."""

    config: Node | None = None
    special_map: Node | None = None  # special_tokens_map.json
    extra_ids: Node | None = None  # added_tokens.json
    chat_template: str | list[dict[str, str]] | None = None

    @classmethod
    def read(cls, find: FindFile) -> Self:
        def read_object(name: str) -> Node | None:
            if (path := find(name)) is None:
                return None
            root = TextFile.read(path).json()
            root.shallow().expect(dict)
            return root

        config, template = read_object(TOKENIZER_CONFIG), _read_templates(find(CHAT_TEMPLATE))
        if config is not None and config[LISTED_TOKENS].value is not None:
            return cls(config, chat_template=template)  # transformers ignores the older files then
        special_map = read_object("special_tokens_map.json")
        return cls(config, special_map, read_object("added_tokens.json"), template)

    def settings(self) -> dict[str, Any]:
        """The keys to carry, with each token as its text."""
        entries = self._entries()
        settings = {key: node.value for key, node in entries.items()}
        for key in ALL_ROLES:
            if settings.get(key) is not None:
                settings[key] = _text_of(entries[key]) or None
        for key in _TOKEN_LISTS:
            if isinstance(settings.get(key), list):
                settings[key] = [*map(_text_of, entries[key])]
        if self.chat_template is not None:
            settings["chat_template"] = self.chat_template
        return settings

    def _entries(self) -> dict[str, Node]:
        roots = [root for root in (self.config, self.special_map) if root is not None]
        entries = {key: root[key] for root in roots for key in root.expect(dict)}
        return {key: node for key, node in entries.items() if key not in _NOT_CARRIED}

    def named_tokens(self) -> list[str]:
        """The texts that have a role or are called special, in transformers' order."""
        entries = self._entries()
        nodes = [entries[role] for role in ALL_ROLES if role in entries]
        for listed in (entries[key] for key in _TOKEN_LISTS if key in entries):
            nodes += map(listed.__getitem__, listed.value) if type(listed.value) is dict else listed
        return [text for node in nodes if node.value is not None and (text := _text_of(node))]

    def listed_tokens(self, known: set[str]) -> Iterator[tuple[Node, AddedToken]]:
        """The tokens that come with an ID, but for the `known` texts, and where each stands."""
        if self.config is not None:
            listed = self.config[LISTED_TOKENS]
            entries = zip(
                listed.expect(dict, {}).items(), listed.column("content", str), strict=True
            )
            new = replace(listed, value=dict(item for item, text in entries if text not in known))
            places = new.entries()
            yield from zip(places, read_entries(new, map(_id_in_key, places)), strict=True)
        if self.extra_ids is not None and self.extra_ids.value:
            special = set(self.named_tokens())
            for text, token_id in read_ids(self.extra_ids).items():
                if text not in known:
                    place = self.extra_ids[text]
                    yield place, AddedToken(token_text(place, text), token_id, text in special)


def _id_in_key(entry: Node) -> int:
    """A key in JSON is a string, so ID 7 is written as "7"."""
    key = str(entry.path[-1])
    return replace(entry, value=int(key) if key.isdecimal() and len(key) < 10 else key).token_id()


def _text_of(token: Node) -> str:
    """A token is given as its text, or as an object that holds the text."""
    text = (token["content"] if isinstance(token.value, dict) else token).expect(str)
    return text and token_text(token, text)


def _read_templates(default: Path | None) -> str | list[dict[str, str]] | None:
    if default is None:
        return None
    others = sorted(default.with_name("additional_chat_templates").glob("*.jinja"))
    named = [
        {"name": name, "template": TextFile.read(path).text.replace("\r\n", "\n")}
        for name, path in [("default", default), *((path.stem, path) for path in others)]
    ]
    return named if others else named[0]["template"]


def configured(vocabulary: Vocabulary, model: ModelConfig) -> Vocabulary:
    """The vocabulary with the model's settings, and the tokens that only those list."""
    if model == ModelConfig():
        return vocabulary
    vocabulary = _with_listed_tokens(vocabulary, model)
    vocabulary = with_added_tokens(vocabulary, next_tokens(vocabulary, model.named_tokens()))
    own = vocabulary.carried.get("config", {})
    settings = {role: own[role] for role in ALL_ROLES if role in own} | model.settings()
    if settings.keys().isdisjoint(ALL_ROLES):  # then the model's class knows them itself
        settings |= usual_roles(vocabulary)
    carried = {key: value for key, value in vocabulary.carried.items() if key != "config"}
    return with_settings(replace(vocabulary, carried=carried), settings)


def _with_listed_tokens(vocabulary: Vocabulary, model: ModelConfig) -> Vocabulary:
    """Where the two disagree on an ID, the vocabulary's own file wins."""
    known = {token.text for token in vocabulary.rules.added_tokens}
    places = {token: node for node, token in model.listed_tokens(known)}
    if clashes := find_clashes(vocabulary, [*places]):
        token, why = next(iter(clashes.items()))
        more = f", with {len(clashes) - 1:,} more" if len(clashes) > 1 else ""
        problem = places[token].error(f"{why}, so this entry is left out{more}; correct the file")
        warnings.warn(MiniGPTWarning(*problem.args), stacklevel=2)
    return with_added_tokens(vocabulary, [token for token in places if token not in clashes])
