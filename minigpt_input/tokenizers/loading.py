"""One function that loads any tokenizer."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.errors import FormatError, InputError
from minigpt_input.files import StrPath
from minigpt_input.formats.encodings import PUBLISHED_ENCODINGS, load_encoding
from minigpt_input.formats.model_names import encoding_of_model
from minigpt_input.tokenizers.bpe import BPETokenizer

if TYPE_CHECKING:
    from minigpt_input.tokenizers.words import WordTokenizer


def load_tokenizer(
    source: StrPath, *, pattern: str | None = None, special_tokens: Mapping[str, int] | None = None
) -> "BPETokenizer | WordTokenizer":
    """A new tokenizer from an encoding's or an OpenAI model's name, a file, a folder or a hub id.

    `pattern` (a name or a regular expression) and `special_tokens` (text to ID) complete the
    formats that do not hold them: a .tiktoken file, or vocab.json with merges.txt.
    """
    if encoding := _encoding_named(source):
        if pattern is not None or special_tokens is not None:
            raise InputError(f"{source} has its own pattern and special tokens; give neither")
        return BPETokenizer.from_vocabulary(load_encoding(encoding))

    # An encoding starts sooner without the readers.
    from minigpt_input.formats.reading import Given, read_source

    content, unconfigured = read_source(source, Given(pattern, special_tokens))
    if not isinstance(content, Vocabulary):
        from minigpt_input.tokenizers.words import WordTokenizer

        return WordTokenizer(content)
    try:
        tokenizer = BPETokenizer.from_vocabulary(content)
    except InputError as error:  # such as a pattern that does not compile
        raise FormatError(f"{source}: ", *error.args) from error
    tokenizer.unconfigured = unconfigured
    return tokenizer


def _encoding_named(source: StrPath) -> str | None:
    """An encoding's name comes before a file of that name, and a model's name after it."""
    if not isinstance(source, str):
        return None
    if source in PUBLISHED_ENCODINGS:
        return source

    from minigpt_input.formats.hub import is_hub_id

    # Models go by prefix, so "gpt-4o-mine.json" and "gpt-4o-fans/model" must be ruled out.
    is_bare_name = "/" not in source and is_hub_id(source.replace(":", "-"))
    return encoding_of_model(source) if is_bare_name and not os.path.exists(source) else None


def load_bpe_tokenizer(source: StrPath) -> BPETokenizer:
    """Like `load_tokenizer`, for work that needs merges."""
    if not isinstance(tokenizer := load_tokenizer(source), BPETokenizer):
        raise InputError(f"{source} is a word-level tokenizer, and this needs a BPE one")
    return tokenizer
