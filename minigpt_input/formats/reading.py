"""From a file, a folder or a hub id to a vocabulary. A file's content tells its format."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from minigpt_input.bpe.vocabulary import Vocabulary, vocabulary_from_ranks
from minigpt_input.errors import DownloadError, FormatError, InputError, MissingExtraError, Option
from minigpt_input.files import StrPath
from minigpt_input.files.results import MAIN_TOKENIZER_FILES, VOCABULARY_FILES
from minigpt_input.formats.encodings import PUBLISHED_ENCODINGS, encoding_with_hash
from minigpt_input.formats.extending import numbered_tokens, with_settings
from minigpt_input.formats.gpt2_files import configured_steps, configured_tokens, parse_pair
from minigpt_input.formats.hub import find_config_file, find_model_file, is_hub_id
from minigpt_input.formats.llama import llama_with_hash
from minigpt_input.formats.merge_lines import with_merges_as_lines
from minigpt_input.formats.model_config import ModelConfig, configured
from minigpt_input.formats.normalizers import refuse_vanishing_tokens
from minigpt_input.formats.parsing import Node, TextFile, read_bytes
from minigpt_input.formats.post_processors import with_post_processor
from minigpt_input.formats.ranks import format_ranks, parse_ranks
from minigpt_input.formats.sentencepiece_model import (
    is_sentencepiece,
    read_sentencepiece,
    without_prefix,
)
from minigpt_input.formats.tekken import is_tekken, read_tekken
from minigpt_input.formats.tokenizer_json import read_document
from minigpt_input.formats.word_lists import WordList, read_word_list
from minigpt_input.text.patterns import resolve_pattern
from minigpt_input.text.pretokenizer import training_rules
from minigpt_input.text.rules import AddedToken, Step

_PAIRS = (("vocab.json", "merges.txt"), ("encoder.json", "vocab.bpe"))
_JSON_START = re.compile(r'\s*\{\s*"[^\r\n]')  # the line `{ "` alone is a merge


@dataclass(frozen=True)
class Given:
    """What the user adds to a format that holds neither a pattern nor special tokens."""

    pattern: str | None = None
    special_tokens: Mapping[str, int] | None = None

    @property
    def steps(self) -> tuple[Step, ...]:
        return () if self.pattern is None else training_rules(self.pattern, ()).steps

    @property
    def added_tokens(self) -> list[AddedToken]:
        special = {} if self.special_tokens is None else self.special_tokens
        if not isinstance(special, Mapping):
            raise InputError(
                Option("special_tokens"), ' must map texts to IDs, as in {"<|endoftext|>": 50256}'
            )
        return numbered_tokens(special)

    def refuse_for(self, name: str) -> None:
        if self != Given():
            raise InputError(f"{name} holds its own pattern and special tokens; give neither")


class Loaded(NamedTuple):
    content: Vocabulary | WordList
    unconfigured: Vocabulary | None = None  # the content before its configuration added tokens


def read_source(source: StrPath, given: Given) -> Loaded:
    if os.path.isdir(source):
        return _read(_main_file(source), source, Path(os.path.abspath(source)).name, given)
    if os.path.exists(source):
        path = Path(source)
        is_standard = path.name.lower() in VOCABULARY_FILES or _partner(path)
        return _read(path, path.parent if is_standard else None, path.stem, given)
    choices = f"The encodings are {', '.join(PUBLISHED_ENCODINGS)}"
    if not is_hub_id(source):
        raise InputError(f"{source}: no such file or folder. {choices}")
    try:
        path = _main_file(source)
    except (DownloadError, MissingExtraError, InputError) as error:
        problem = f"{source} is no file, folder or encoding, so it was taken for a hub id: {error}"
        raise type(error)(f"{problem}. {choices}") from error
    return _read(path, source, os.fspath(source), given)


def _main_file(source: StrPath) -> Path:
    """The file to read in a folder or a repository. The other half of a pair is fetched too."""
    for name in MAIN_TOKENIZER_FILES:
        if path := find_model_file(source, name):
            if name == "vocab.json":
                find_model_file(source, "merges.txt")
            return path
    raise InputError(
        f"{source} holds none of {', '.join(MAIN_TOKENIZER_FILES)}; give a file's path"
    )


def _read(path: Path, home: StrPath | None, name: str, given: Given) -> Loaded:
    """`home` is the folder or the repository whose configuration applies, if any does."""
    model = ModelConfig() if home is None else ModelConfig.read(partial(find_config_file, home))
    plain = _read_file(path, name, given, model)
    if isinstance(plain, WordList):
        return Loaded(plain)
    vocabulary = configured(plain, model)
    refuse_vanishing_tokens(vocabulary.rules, str(path))
    if home is not None and path.name.lower() != "tokenizer.json":  # that has its own, or none
        vocabulary = with_post_processor(vocabulary)
    return Loaded(vocabulary, None if vocabulary.rules == plain.rules else plain)


def _read_file(path: Path, name: str, given: Given, model: ModelConfig) -> Vocabulary | WordList:
    if is_sentencepiece(data := read_bytes(path)):
        given.refuse_for(str(path))
        vocabulary = read_sentencepiece(data, str(path), name)
        has_prefix = model.config is None or model.config["add_prefix_space"].expect(bool, True)
        return vocabulary if has_prefix else without_prefix(vocabulary)
    if respelled := with_merges_as_lines(data):
        with suppress(FormatError):  # the file as it is gives an error's right line
            return _read_json(TextFile.decode(str(path), respelled).json(), name, given)
    file = TextFile.decode(str(path), data)
    if file.text.startswith("version https://git-lfs"):
        raise file.error(1, "a Git LFS pointer, not the file itself; run: git lfs pull")
    if path.suffix.lower() == ".json" or _JSON_START.match(file.text):
        root = file.json()
        if not isinstance(root["model"].value, dict) and _partner(path):
            return _read_pair(root, TextFile.read(_existing_partner(path)), name, given, model)
        return _read_json(root, name, given)
    if _partner(path):
        return _read_pair(TextFile.read(_existing_partner(path)).json(), file, name, given, model)
    return _read_ranks(file, name, given)


def _read_json(root: Node, name: str, given: Given) -> Vocabulary | WordList:
    if not isinstance(root["model"].value, dict) and not is_tekken(root):
        raise root.error("it has no model, so it is no tokenizer.json, and is not named vocab.json")
    given.refuse_for(root.file.name)
    if is_tekken(root):
        return read_tekken(root, name)
    if root["model"]["type"].value == "WordLevel":
        return read_word_list(root)
    return read_document(root, name)


def _partner(path: Path) -> Path | None:
    """The other file of a pair, if this is named like one: my-vocab.json has my-merges.txt."""
    for one, other in (*_PAIRS, *(pair[::-1] for pair in _PAIRS)):
        if path.name.lower().endswith(one):
            return path.with_name(path.name[: -len(one)] + other)
    return None


def _existing_partner(path: Path) -> Path:
    wanted = _partner(path)
    assert wanted
    for candidate in (wanted, *sorted(path.parent.iterdir())):
        if candidate.name.lower() == wanted.name.lower() and candidate.exists():
            return candidate
    raise InputError(f"{path} is half of a pair; put {wanted.name} beside it")


def _read_pair(
    vocab: Node, merges: TextFile, name: str, given: Given, model: ModelConfig
) -> Vocabulary:
    steps = configured_steps(model.config, given.steps)
    pair = parse_pair(vocab, merges, name, configured_tokens(model) + given.added_tokens)
    return replace(pair, rules=replace(pair.rules, steps=steps))


def _read_ranks(file: TextFile, name: str, given: Given) -> Vocabulary:
    ranks = parse_ranks(file)
    # Hash the content, not the file, which may have gained a BOM or other line ends.
    digest = sha256(format_ranks(ranks.items())).hexdigest()
    special = given.special_tokens
    if given.pattern is None and (llama := llama_with_hash(digest)):
        if special is not None:
            return _ranked(file, llama.name, ranks, Given(llama.pattern, special))
        whole = _ranked(file, llama.name, ranks, Given(llama.pattern, llama.special_tokens))
        return with_settings(whole, llama.roles)
    known = encoding_with_hash(digest)
    published = PUBLISHED_ENCODINGS[known] if known else None
    pattern = published.pattern if published and given.pattern is None else given.pattern
    if pattern is None:
        raise InputError(
            f"{file.name}: a .tiktoken file does not say how to split text, and this is none of "
            "OpenAI's or Meta's, so give ",
            Option("pattern"),
            " and, if it has any, ",
            Option("special_tokens"),
            ". load_tokenizer takes both, and so does minigpt-input convert, which makes a "
            "tokenizer.json for the other commands",
        )
    if published and special is None:
        special = published.special_tokens
    name = known if known and given == Given() else name
    return _ranked(file, name, ranks, Given(pattern, special))


def _ranked(file: TextFile, name: str, ranks: dict[bytes, int], given: Given) -> Vocabulary:
    assert given.pattern is not None
    pattern = resolve_pattern(given.pattern)
    special_tokens = {token.text: token.id for token in given.added_tokens}
    try:
        return vocabulary_from_ranks(name, pattern, ranks, special_tokens)
    except InputError as error:
        raise InputError(f"{file.name}: ", *error.args) from error
