"""The files that Mistral and Meta ship, against their makers' own code."""

import functools
from base64 import b64encode
from importlib import import_module, resources

import pytest
from hypothesis import given

import minigpt_input as mi
from minigpt_input.errors import FormatError
from minigpt_input.testing.strategies import tricky_text
from tests.formats.samples import write_json
from tests.support import CORPORA, corpus_text


@functools.cache
def tekken(file="tekken_240911.json"):
    pytest.importorskip("mistral_common")
    from mistral_common.tokens.tokenizers.tekken import Tekkenizer

    path = resources.files("mistral_common") / "data" / file
    return mi.load_tokenizer(path), Tekkenizer.from_file(path)


def mixed_text():
    return "".join(corpus_text(name)[500_000:530_000] for name in CORPORA)


@pytest.mark.parametrize("file", ["tekken_240718.json", "tekken_240911.json"])
def test_tekken_equals_mistrals_own(file):
    ours, theirs = tekken(file)
    ids = ours.encode(mixed_text(), bos=True, eos=True, disallowed_special=())
    assert ids == theirs.encode(mixed_text(), bos=True, eos=True)
    assert ours.decode(ids, skip_special_tokens=True) == theirs.decode(ids)
    assert (ours.n_vocab, ours.pad_id) == (theirs.n_words, theirs.pad_id)
    assert [ours.decode([i]) for i in range(1000)] == [*map(theirs.id_to_piece, range(1000))]


@given(tricky_text(extra=["[INST]", "<s>"]))
def test_tekken_on_tricky_text(text):
    ours, theirs = tekken()
    ids = ours.encode_ordinary(text)
    assert ids == theirs.encode(text, bos=False, eos=False)
    assert ours.decode(ids) == theirs.decode(ids)


def tiny_tekken(**changes):
    tokens = [b"a", b"b", b"ab", b"ba"]
    return {
        "config": {
            "pattern": r"[\s\S]+",
            "default_vocab_size": 6,
            "default_num_special_tokens": 3,
            "version": "v13",
        },
        "vocab": [{"rank": i, "token_bytes": b64encode(t).decode()} for i, t in enumerate(tokens)],
        "special_tokens": [{"rank": 0, "token_str": "<s>"}, {"rank": 1, "token_str": "</s>"}],
    } | changes


def test_a_later_tekken_lists_its_special_tokens(tmp_path):
    write_json(tmp_path / "tekken.json", tiny_tekken())
    tokenizer = mi.load_tokenizer(tmp_path)
    assert tokenizer.encode("baab<SPECIAL_2>", allowed_special="all", eos=True) == [4, 3, 5, 2, 1]


@pytest.mark.parametrize(
    "changes",
    [
        {"special_tokens": None},
        {"special_tokens": [{"rank": 1, "token_str": "<s>"}]},
        {"vocab": [{"rank": 0, "token_bytes": "?"}] * 3},
        {"vocab": [{"rank": i, "token_bytes": "YQ=="} for i in range(3)]},
        {"vocab": [7] * 3},
    ],
)
def test_a_damaged_tekken_is_named(changes, tmp_path):
    with pytest.raises(FormatError, match=rf"tekken.json, line \d+: {next(iter(changes))}"):
        mi.load_tokenizer(write_json(tmp_path / "tekken.json", tiny_tekken(**changes)))


@pytest.mark.parametrize("model", ["llama3", "llama4"])
def test_llama_equals_metas_own(model):
    pytest.importorskip("llama_models")
    theirs = import_module(f"llama_models.{model}.tokenizer").Tokenizer.get_instance()
    ours = mi.load_tokenizer(resources.files("llama_models") / model / "tokenizer.model")
    text = mixed_text() + " ".join(theirs.special_tokens)
    options = {"bos": True, "eos": True, "allowed_special": "all"}
    assert ours.encode(text, **options) == theirs.encode(text, **options)
    assert (ours.n_vocab, ours.pad_id) == (theirs.n_words, theirs.pad_id)
