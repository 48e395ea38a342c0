"""Which token ends each document."""

from contextlib import suppress
from itertools import chain
from numbers import Integral

import numpy as np

from minigpt_input.errors import InputError, Option
from minigpt_input.tokenizers.base import Tokenizer


def end_of_text_id(tokenizer: Tokenizer, end_of_text: object) -> int | None:
    """The ID that `prepare`'s argument stands for: a token's text, its ID, True or False."""
    if isinstance(end_of_text, bool | np.bool_):
        return _own_end_of_text(tokenizer) if end_of_text else None
    if isinstance(end_of_text, str):
        token_id = _id_of_text(tokenizer, end_of_text)
    elif isinstance(end_of_text, Integral):
        token_id = int(end_of_text) if token_bytes(tokenizer, int(end_of_text)) else None
    else:
        raise InputError(
            Option("end_of_text"),
            f" must be a token's text or ID, True or False, not {end_of_text!r:.40}",
        )
    if token_id is None:
        raise InputError(
            Option("end_of_text"),
            f" must be one token of {tokenizer.name!r}, and {end_of_text!r:.40} is not",
            _some_special_tokens(tokenizer),
        )
    return token_id


def _own_end_of_text(tokenizer: Tokenizer) -> int:
    try:
        return tokenizer.eot_token
    except KeyError:
        raise InputError(
            "the tokenizer has no end-of-text token to put after each document; name another with ",
            Option("end_of_text"),
            ", or pass ",
            Option("end_of_text", False),
            _some_special_tokens(tokenizer),
        ) from None


def _id_of_text(tokenizer: Tokenizer, text: str) -> int | None:
    """Encoding may add a space, or give an unknown token, so each ID's own bytes decide."""
    likely: list[int] = []
    with suppress(KeyError, ValueError):
        likely = tokenizer.encode(text, allowed_special="all")
    wanted = text.encode(errors="surrogatepass")
    for token_id in chain(likely, range(tokenizer.n_vocab)):
        if token_bytes(tokenizer, token_id) == wanted:
            return token_id
    return None


def token_bytes(tokenizer: Tokenizer, token_id: int) -> bytes | None:
    """None outside the vocabulary, and for an ID that it leaves unused."""
    with suppress(KeyError):
        if 0 <= token_id < tokenizer.n_vocab:
            return tokenizer.decode_single_token_bytes(token_id)
    return None


def _some_special_tokens(tokenizer: Tokenizer) -> str:
    shortest = sorted(sorted(getattr(tokenizer, "special_tokens_set", ())), key=len)[:8]
    return f" (its special tokens include {', '.join(map(repr, shortest))})" if shortest else ""
