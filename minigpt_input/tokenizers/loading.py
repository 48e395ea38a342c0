"""One function that loads any tokenizer."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.errors import FormatError, InputError
from minigpt_input.files import StrPath
from minigpt_input.formats.encodings import PUBLISHED_ENCODINGS, load_encoding
from minigpt_input.tokenizers.bpe import BPETokenizer

if TYPE_CHECKING:
    from minigpt_input.tokenizers.words import WordTokenizer


def load_tokenizer(
    source: StrPath, *, pattern: str | None = None, special_tokens: Mapping[str, int] | None = None
) -> "BPETokenizer | WordTokenizer":
    """A new tokenizer from an encoding's name, a vocabulary file, a folder or a hub id.

    `pattern` (a name or a regular expression) and `special_tokens` (text to ID) complete the
    formats that do not hold them: a .tiktoken file, or vocab.json with merges.txt.
    """
    if isinstance(source, str) and source in PUBLISHED_ENCODINGS:
        if pattern is not None or special_tokens is not None:
            raise InputError(f"{source} has its own pattern and special tokens; give neither")
        return BPETokenizer.from_vocabulary(load_encoding(source))

    # An encoding starts sooner without these.
    from minigpt_input.formats.reading import Given, read_source
    from minigpt_input.tokenizers.words import WordTokenizer

    content = read_source(source, Given(pattern, special_tokens))
    if not isinstance(content, Vocabulary):
        return WordTokenizer(content)
    try:
        return BPETokenizer.from_vocabulary(content)
    except InputError as error:  # such as a pattern that does not compile
        raise FormatError(f"{source}: ", *error.args) from error


def load_bpe_tokenizer(source: StrPath) -> BPETokenizer:
    """Like `load_tokenizer`, for work that needs merges."""
    if not isinstance(tokenizer := load_tokenizer(source), BPETokenizer):
        raise InputError(f"{source} is a word-level tokenizer, and this needs a BPE one")
    return tokenizer
