"""SentencePiece models give sentencepiece's IDs and text, and keep them when they are saved."""

import functools
import pickle
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minigpt_input import BPETokenizer, load_tokenizer
from minigpt_input.bpe.encode.encoder import Encoder
from minigpt_input.bpe.textbook import encode_piece
from minigpt_input.errors import FormatError, InputError
from minigpt_input.formats.sentencepiece_model import read_sentencepiece
from minigpt_input.measure import tallies
from minigpt_input.text.pretokenizer import Pretokenizer
from tests.formats.character_models import (
    MISTRAL_MODELS,
    made_up_model,
    mistral_path,
    on_every_route,
    texts,
    trained_model,
)
from tests.support import CORPORA, corpus_text

sentencepiece = pytest.importorskip("sentencepiece")
tokenizers = pytest.importorskip("tokenizers")
pytest.importorskip("mistral_common")

TRAINED = {
    "unknown": {},
    "fallback": {"byte_fallback": True},
    "no prefix": {"byte_fallback": True, "add_dummy_prefix": False},
    "like Gemma": {
        "byte_fallback": True,
        "add_dummy_prefix": False,
        "remove_extra_whitespaces": False,
        "user_defined_symbols": ("<tag>", "▁▁", "\n"),
    },
    "user-defined": {"remove_extra_whitespaces": False, "user_defined_symbols": ("<tag>", "a▁b")},
    "across words": {"split_by_whitespace": False, "remove_extra_whitespaces": False},
}


def both_from(data):
    ours = BPETokenizer.from_vocabulary(read_sentencepiece(data, "test.model", "test"))
    return ours, sentencepiece.SentencePieceProcessor(model_proto=data)


@functools.cache
def both(name):
    if name in TRAINED:
        return both_from(trained_model(**TRAINED[name]))
    path = str(mistral_path(name))
    return load_tokenizer(path), sentencepiece.SentencePieceProcessor(path)


@pytest.mark.parametrize("name", [*MISTRAL_MODELS, *TRAINED])
@given(text=texts)
def test_ids_and_text_are_those_of_sentencepiece(name, text):
    ours, theirs = both(name)
    ids = on_every_route(ours, text, disallowed_special=())
    assert ids == theirs.encode(text)
    assert ours.decode(ids) == "".join(ours.decode_stream(ids))
    # After `remove_extra_whitespaces`, sentencepiece drops every literal ▁ at the start too.
    if name in MISTRAL_MODELS or not text.lstrip(" ").startswith("▁"):
        assert ours.decode(ids) == theirs.decode(ids)


@pytest.mark.parametrize("name", [*MISTRAL_MODELS, "unknown", "across words"])
@pytest.mark.parametrize("corpus", CORPORA)
def test_corpora(name, corpus):
    ours, theirs = both(name)
    text = corpus_text(corpus)[: 400_000 if name == MISTRAL_MODELS[0] else 30_000]
    ids = theirs.encode(text)
    assert ours.encode_ordinary(text) == ids
    assert ours.decode(ids) == theirs.decode(ids)


@pytest.mark.parametrize("alphabet", [" ", " a", "ACGT", "中文𠀀é🙂a", "-="])
def test_long_pieces_are_not_cut_within_a_character(alphabet):
    ours, theirs = both(MISTRAL_MODELS[0])
    text = "".join(random.Random(0).choices(alphabet, k=9000))
    assert ours.encode(text) == theirs.encode(text)


@given(
    scores=st.dictionaries(st.text("ab中▁", min_size=2, max_size=4), st.integers(-2, 0)),
    words=st.lists(st.text("ab中 x", max_size=12), min_size=1, max_size=30),
)
def test_tied_scores_in_the_textbook_and_in_both_loops(scores, words):
    ours, theirs = both_from(made_up_model(scores | dict.fromkeys("ab中▁", -3)))
    expected = theirs.encode(words)
    assert ours.encode_batch(words) == expected
    core = Encoder(ours.vocabulary, Pretokenizer(ours.vocabulary.rules), shortcuts=False)
    assert core.encode_ragged(words, core.pretokenizer.policy()).tolist() == expected
    if word := words[0]:
        assert encode_piece(f" {word}".encode(), ours.vocabulary) == expected[0]


@pytest.mark.parametrize("name", [MISTRAL_MODELS[0], *TRAINED])
def test_an_unknown_token_at_the_start_keeps_its_space(name):
    ours, theirs = both(name)
    ids = [theirs.unk_id(), *theirs.encode("a b")]
    assert ours.decode(ids) == "".join(ours.decode_stream(ids)) == theirs.decode(ids)


def test_a_long_text_is_measured_a_chunk_at_a_time(monkeypatch):
    ours, theirs = both(MISTRAL_MODELS[0])
    monkeypatch.setattr(tallies, "TASK_BYTES", 2000)
    text, sizes = corpus_text("prose")[:20_000], []
    tallier = tallies.Tallier([ours], special=None)
    encode = tallier.encoders[0].encode
    tallier.encoders[0].encode = lambda batch: sizes.append(len(batch[0])) or encode(batch)
    counts = tallier.read(text, progress=False).counts[0]
    assert counts.tolist() == np.bincount(theirs.encode(text), minlength=ours.n_vocab).tolist()
    assert max(sizes) < 4000


def test_control_pieces_are_special_tokens():
    ours, theirs = both(MISTRAL_MODELS[3])
    assert (ours.bos_id, ours.eos_id, ours.pad_id) == (theirs.bos_id(), theirs.eos_id(), None)
    expected = [theirs.piece_to_id("[INST]"), *theirs.encode("Hi")]
    assert ours.encode("[INST]Hi", allowed_special="all") == expected
    assert ours.decode([1, *expected], skip_special_tokens=True) == theirs.decode([1, *expected])
    assert ours.decode_single_token_bytes(theirs.piece_to_id("<0x41>")) == b"A"
    assert pickle.loads(pickle.dumps(ours)).encode("a  b") == theirs.encode("a  b")


@pytest.mark.parametrize("name", ["like Gemma", "user-defined"])
def test_user_defined_pieces_are_matched_whole(name):
    ours, theirs = both(name)
    assert theirs.piece_to_id("<tag>") in ours.encode("a<tag>b")


def test_completions_get_no_second_prefix():
    ours, _ = both(MISTRAL_MODELS[0])
    _, completions = ours.encode_with_unstable("Hello worl")
    assert all(b"".join(ours.decode_tokens_bytes(ids)).startswith(b" worl") for ids in completions)
    assert ours.encode("world") in completions


def test_a_public_safe_cut_is_safe_for_plain_strings():
    ours, _ = both(MISTRAL_MODELS[0])
    text = "one two three " * 9
    assert ours.safe_cut(text, 1) is None  # the second half would get a prefix of its own
    assert len(list(ours.encode_stream(iter(text)))) > 1


@pytest.mark.parametrize("name", [MISTRAL_MODELS[0], MISTRAL_MODELS[3], *TRAINED])
def test_saved_for_hugging_face_and_for_us(name, tmp_path):
    ours, theirs = both(name)
    ours.save(path := tmp_path / "saved.json")
    again, hugging_face = load_tokenizer(path), tokenizers.Tokenizer.from_file(str(path))
    assert again.fingerprint == ours.fingerprint
    assert again.vocabulary.characters == ours.vocabulary.characters

    @given(texts)
    def check(text):
        ids = ours.encode(text, allowed_special="all")
        assert hugging_face.encode(text).ids == ids
        if theirs.unk_id() not in ids:
            assert hugging_face.decode(ids, skip_special_tokens=False) == ours.decode(ids)

    check()


def test_ties_that_no_list_can_hold_are_saved_for_us_alone(tmp_path):
    ours, _ = both_from(made_up_model({"ab": 0, "ba": 0, "a": -1, "b": -1, "▁": -1}))
    ours.save(path := tmp_path / "saved.json")
    assert load_tokenizer(path).encode_batch(["aba", "bab"]) == [[5, 1, 3], [5, 2, 4]]
    with pytest.raises(Exception, match=r"MiniGPTBPE|did not match"):
        tokenizers.Tokenizer.from_file(str(path))
    with pytest.raises(InputError, match="have the same score"):
        BPETokenizer.train("abab", 20, base=ours)


@pytest.mark.parametrize("format", ["tiktoken", "gpt2"])
def test_formats_over_bytes_are_refused(format, tmp_path):
    with pytest.raises(InputError, match="BPE over characters"):
        both("fallback")[0].save(tmp_path / "out", format)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: trained_model(model_type="unigram", vocab_size=300), "Unigram.*stats, compare"),
        (
            lambda: trained_model(normalization_rule_name="nmt_nfkc"),
            "'nmt_nfkc'.*normalization_rule_name=.identity.*stats, compare",
        ),
        (lambda: trained_model(treat_whitespace_as_suffix=True), "treat_whitespace_as_suffix"),
        (lambda: trained_model()[:1000], "cut short"),
        (lambda: made_up_model({"a": 0}, b="UNUSED"), "'b' is marked as unused"),
        (lambda: made_up_model({"a": 0, "ab": 0}), "'ab' holds 'b', which is no piece"),
        (lambda: made_up_model({"a": 0}, a="CONTROL"), "'a' is listed twice"),
    ],
)
def test_refusals_name_the_file_and_the_cause(make, message, tmp_path):
    (path := tmp_path / "tokenizer.model").write_bytes(make())
    with pytest.raises(FormatError, match=f"tokenizer.model: .*{message}"):
        load_tokenizer(path)
