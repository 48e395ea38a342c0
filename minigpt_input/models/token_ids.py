"""What models need from a tokenizer of any kind."""

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.data.special_spellings import encode_documents

if TYPE_CHECKING:
    from minigpt_input.tokenizers.base import Tokenizer


def tokens_by_id(tokenizer: "Tokenizer") -> dict[int, bytes]:
    """Every token. Some vocabularies, such as cl100k_base, leave IDs unused."""
    tokens = {}
    for token_id in range(tokenizer.n_vocab):
        with suppress(KeyError):
            tokens[token_id] = tokenizer.decode_single_token_bytes(token_id)
    return tokens


def joined_ids(documents: list[str], tokenizer: "Tokenizer", special: str | None = None) -> Array:
    """The documents' IDs, with end-of-text between them if the tokenizer has one.

    `special` says what the text of a special token means, as it does for `prepare`.
    """
    rows = encode_documents(documents, tokenizer, special)
    with suppress(KeyError):
        return np.insert(rows.values, rows.offsets[1:-1], tokenizer.eot_token)
    return rows.values
