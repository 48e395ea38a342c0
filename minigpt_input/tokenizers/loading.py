"""One function that loads any tokenizer."""

from minigpt_input.formats.encodings import load_encoding
from minigpt_input.tokenizers.bpe import BPETokenizer


def load_tokenizer(source: str) -> BPETokenizer:
    """A new tokenizer from the name of an encoding."""
    return BPETokenizer.from_vocabulary(load_encoding(source))
