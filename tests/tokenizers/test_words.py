import pickle
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minigpt_input as mi
from minigpt_input.errors import FormatError, InputError, UnknownTokenError
from minigpt_input.testing.strategies import tricky_text
from minigpt_input.tokenizers import word_splitting
from minigpt_input.tokenizers.loading import load_bpe_tokenizer
from minigpt_input.tokenizers.words import split_words
from tests.formats.samples import assert_same_ids, hugging_face

texts = tricky_text(extra=[*",.:;?_!\"()'", "--", "---", "<|endoftext|>", "<end of_it>"])


def framed():
    return mi.WordTokenizer.train(
        "a b c", special_tokens=[], bos_token="[BOS]", eos_token="[EOS]", pad_token="[PAD]"
    )


def test_the_books_answers(verdict):
    plain = mi.WordTokenizer.train(verdict, special_tokens=[])
    assert (len(plain.encode(verdict)), plain.n_vocab) == (4690, 1130)
    with pytest.raises(UnknownTokenError, match="'Hello'"):
        plain.encode("Hello, do you like tea?")

    words = mi.WordTokenizer.train(verdict)
    assert (words.eot_token, words.unk_id) == (1130, 1131)
    ids = words.encode("Hello, do you like tea? <|endoftext|>", allowed_special="all")
    assert ids == [1131, 5, 355, 1126, 628, 975, 10, 1130]
    assert words.decode(ids) == "<|unk|>, do you like tea? <|endoftext|>"


@given(texts)
def test_words_are_those_of_a_plain_regex(text):
    parts = [part for part in re.split(r"""(\s|--|[,.:;?_!"()'])""", text) if part]
    assert split_words(text, keep_whitespace=True) == parts
    assert split_words(text) == [part for part in parts if not part.isspace()]


@given(texts)
def test_with_whitespace_kept_decoding_is_exact(text):
    words = mi.WordTokenizer.train([text, "a"], keep_whitespace=True)
    assert words.decode(words.encode(text, allowed_special="all")) == text


@given(texts, st.booleans(), st.integers(1, 9))
def test_ids_do_not_depend_on_chunks(text, keep_whitespace, size):
    options = {"special_tokens": ["<end of_it>"], "keep_whitespace": keep_whitespace}
    words = mi.WordTokenizer.train([text, "a"], **options)
    expected = words.encode(text, allowed_special="all")
    chunks = [text[start : start + size] for start in range(0, len(text), size)]
    streamed = words.encode_stream(chunks, allowed_special="all")
    assert [token for part in streamed for token in part.tolist()] == expected
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(word_splitting, "_CHUNK_SIZE", size)
        assert words.encode(text, allowed_special="all") == expected


@settings(max_examples=50)
@given(texts, texts, st.booleans())
def test_saving_is_lossless_and_hugging_face_agrees(tmp_path, corpus, text, keep_whitespace):
    options = {"keep_whitespace": keep_whitespace, "eos_token": "<end of_it>"}
    words = mi.WordTokenizer.train([corpus, "a"], **options)
    words.save(tmp_path)
    for again in (mi.load_tokenizer(tmp_path), pickle.loads(pickle.dumps(words))):
        assert (again.word_list, again.fingerprint) == (words.word_list, words.fingerprint)
    assert_same_ids(words, hugging_face(tmp_path / "tokenizer.json"), corpus + text)


def test_special_tokens_follow_the_rules_of_every_tokenizer():
    words = mi.WordTokenizer.train("b<|endoftext|>a")
    assert words.tokens == ("a", "b", "<|endoftext|>", "<|unk|>")
    with pytest.raises(ValueError, match="allowed_special"):
        words.encode("a <|endoftext|>")
    assert words.pieces("new a<|unk|>", allowed_special="all")[:2] == [b"new", b"a"]
    assert words.encode_ordinary("a <|endoftext|>") == [0, words.unk_id]


@pytest.mark.parametrize(
    ("side", "expected"),
    [("right", [[3, 0, 4], [3, 4, 5]]), ("left", [[3, 2, 4], [5, 3, 4]])],
)
def test_truncation_keeps_bos_and_eos(side, expected):
    words = mi.WordTokenizer.train(
        "a b c", special_tokens=[], bos_token="[BOS]", eos_token="[EOS]", pad_token="[PAD]"
    )
    options = {"bos": True, "eos": True, "truncation_side": side, "padding_side": side}
    assert words.encode_padded(["a b c", ""], max_length=3, **options)[0].tolist() == expected
    assert words.encode_padded([], max_length=3, **options)[0].size == 0
    with pytest.raises(ValueError, match="counts BOS and EOS"):
        words.encode_padded(["a"], max_length=1, **options)


def test_bos_eos_and_pad():
    words = framed()
    assert (words.bos_id, words.eos_id, words.pad_id, words.eot_token) == (3, 4, 5, 4)
    assert words.encode("a c") == [0, 2]
    assert words.encode("a c", bos=True, eos=True) == [3, 0, 2, 4]
    ids, mask = words.encode_padded(["a b", "c"], eos=True)
    assert (ids.tolist(), mask.tolist()) == ([[0, 1, 4], [2, 4, 5]], [[1, 1, 1], [1, 1, 0]])
    streamed = words.encode_stream(["a b c "] * 9, bos=True, eos=True)
    assert np.concatenate(list(streamed)).tolist() == [3, *[0, 1, 2] * 9, 4]
    with pytest.raises(InputError, match="bos_token"):
        mi.WordTokenizer.train("a").encode("a", bos=True)


def test_rare_words_can_be_left_out():
    documents = ["d d d c c", "b b a"]
    options = {"special_tokens": [], "unk_token": "?"}
    assert mi.WordTokenizer.train(documents, min_frequency=2, **options).tokens == tuple("bcd?")
    words = mi.WordTokenizer.train(iter(documents), vocab_size=3, **options)
    assert words.tokens == tuple("bd?")
    assert words.encode("a b c d") == [2, 0, 2, 1]


@pytest.mark.parametrize(
    ("text", "options", "problem"),
    [
        (" \n", {}, "no word"),
        ("a", {"vocab_size": 2}, "vocab_size"),
        ("a", {"min_frequency": 0}, "min_frequency"),
        ("a", {"special_tokens": "<s>"}, "must be a list"),
        ("a", {"pad_token": ""}, "special token"),
    ],
)
def test_bad_training_input_is_named(text, options, problem):
    with pytest.raises(InputError, match=problem):
        mi.WordTokenizer.train(text, **options)


@pytest.mark.parametrize("ids", [[6], [-1], np.array([0, -1])], ids=str)
def test_an_unknown_id_is_named(ids):
    with pytest.raises(KeyError, match=f"ID {ids[-1]} "):
        framed().decode(ids)


VERSION_1 = r"""{"version": "1.0", "normalizer": null, "decoder": null,
"added_tokens": [{"id": 2, "content": "<u>", "single_word": false, "lstrip": false,
  "rstrip": false, "normalized": false, "special": true}],
"pre_tokenizer": {"type": "Sequence", "pretokenizers": [
  {"type": "Split", "pattern": {"Regex": "[\\s\\x1c-\\x1f]"}, "behavior": "Removed",
   "invert": false},
  {"type": "Split", "pattern": {"Regex": "--|[,.:;?_!\"()']"}, "behavior": "Isolated",
   "invert": false}]},
"model": {"type": "WordLevel", "vocab": {"!": 0, "hi": 1, "<u>": 2}, "unk_token": "<u>",
  "minigpt": {"version": 1, "keep_whitespace": false, "unk_token": "<u>"}}}"""


def test_a_version_1_file_opens(tmp_path):
    (tmp_path / "t.json").write_text(VERSION_1)
    words = mi.load_tokenizer(tmp_path / "t.json")
    assert words.encode("hi you!") == [1, 2, 0]
    assert words.fingerprint.startswith("87afad0d96a3363b")
    with pytest.raises(InputError, match="word-level"):
        load_bpe_tokenizer(tmp_path / "t.json")


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('"version": 1,', '"version": 2,', "upgrade"),
        ('"normalizer": null', '"normalizer": {"type": "Lowercase"}', "normalizer"),
        ('"hi": 1', '"hi": 5', "gap"),
    ],
)
def test_a_file_that_means_something_else_is_refused(old, new, problem, tmp_path):
    (tmp_path / "t.json").write_text(VERSION_1.replace(old, new))
    with pytest.raises(FormatError, match=f"line .*{problem}"):
        mi.load_tokenizer(tmp_path / "t.json")


@given(tricky_text(extra=["well-known", "x1y", "--", "<|endoftext|>"]), st.booleans())
def test_every_safe_cut_keeps_the_ids(text, keep_whitespace):
    words = mi.WordTokenizer.train(text + " a", keep_whitespace=keep_whitespace)
    text, cut = text + " " * 20, 0
    while cut := words.safe_cut(text, cut + 1):
        parts = words.encode_batch([text[:cut], text[cut:], text], allowed_special="all")
        assert parts[0] + parts[1] == parts[2]
