"""Sends one text down each of the encoder's routes, whatever its length would choose."""

import pytest

from minigpt_input.bpe.encode.encoder import Encoder
from minigpt_input.bpe.encode.shortcuts import few_pieces, inner_cuts, short_texts


def by_every_method(tokenizer, text, **options):
    tokenizer = type(tokenizer).from_vocabulary(tokenizer.vocabulary)  # with empty caches
    ids = tokenizer.encode(text, **options)
    assert tokenizer.encode_to_numpy(text, **options).tolist() == ids
    assert tokenizer.count_tokens(text, **options) == len(ids)
    assert tokenizer.encode_batch(["", text, "a"], **options)[1] == ids
    assert tokenizer.encode_padded([text], pad_id=0, **options)[0][0].tolist() == ids
    assert [i for array in tokenizer.encode_stream(list(text), **options) for i in array] == ids
    return ids


def by_every_route(tokenizer, text, **options):
    """The IDs, after checking that the plain route, the arrays and the bare core all give them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(short_texts, "SHORT_TEXT", 10**9)
        plain = by_every_method(tokenizer, text, **options)
        patch.setattr(short_texts, "SHORT_TEXT", -1)
        patch.setattr(few_pieces, "BYTES_PER_ROUND", 0)
        patch.setattr(inner_cuts, "FEWEST_CHARACTERS", 0)
        assert by_every_method(tokenizer, text, **options) == plain, "arrays with shortcuts"
    core = Encoder(tokenizer.vocabulary, tokenizer._routes.pretokenizer, shortcuts=False)
    ids = core.encode_ragged([text], core.pretokenizer.policy(**options)).values
    assert ids.tolist() == plain, "the core alone"
    return plain
