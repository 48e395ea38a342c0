"""What models need from a tokenizer of any kind."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.data.special_spellings import encode_documents
from minigpt_input.models.ngram_counts import blocks

if TYPE_CHECKING:
    from minigpt_input.tokenizers.base import Tokenizer


def tokens_by_id(tokenizer: "Tokenizer") -> dict[int, bytes]:
    """Every token. Some vocabularies, such as cl100k_base, leave IDs unused."""
    tokens = {}
    for token_id in range(tokenizer.n_vocab):
        with suppress(KeyError):
            tokens[token_id] = tokenizer.decode_single_token_bytes(token_id)
    return tokens


def decoded_size(ids: Array, tokenizer: "Tokenizer") -> int:
    """The bytes of text behind some IDs. What stands between documents is not text."""
    # Import here, so that programs which use only the models start faster.
    from minigpt_input.tokenizers.bpe import BPETokenizer

    is_end = np.zeros(len(ids), bool)
    with suppress(KeyError):
        is_end = ids == tokenizer.eot_token
    text_ids = ids[~is_end]
    if not isinstance(tokenizer, BPETokenizer):  # the spaces between words are in no token
        texts = (tokenizer.decode(text_ids[block]) for block in blocks(len(text_ids)))
        return sum(len(text.encode()) for text in texts)
    # Some tokenizers put a space before each document, which decoding takes off again.
    firsts = ids[1:][is_end[:-1] & ~is_end[1:]]
    whole = tokenizer.decode_single_token_bytes
    prefixes = _size(firsts, whole) - _size(firsts, lambda first: tokenizer.decode_bytes([first]))
    return _size(text_ids, whole) - prefixes


def _size(ids: Array, to_bytes: Callable[[int], bytes]) -> int:
    tokens, counts = (array.tolist() for array in np.unique(ids, return_counts=True))
    return sum(count * len(to_bytes(token)) for token, count in zip(tokens, counts, strict=True))


def joined_ids(documents: list[str], tokenizer: "Tokenizer", special: str | None = None) -> Array:
    """The documents' IDs, with end-of-text between them if the tokenizer has one.

    `special` says what the text of a special token means, as it does for `prepare`.
    """
    rows = encode_documents(documents, tokenizer, special)
    with suppress(KeyError):
        return np.insert(rows.values, rows.offsets[1:-1], tokenizer.eot_token)
    return rows.values
