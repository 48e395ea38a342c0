"""What `fit` takes, for both models."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from minigpt_input import BPETokenizer, Corpus, GloVe, Word2Vec, WordTokenizer
from minigpt_input.errors import InputError, SpecialTokenError, WrongTypeError
from minigpt_input.models.vectors import glove
from minigpt_input.models.vectors.sentences import read_sentences
from minigpt_input.text.rules import NFC, AddedToken

TEXT = "the cat saw the dog"


@pytest.fixture(params=[Word2Vec, GloVe])
def model(request):
    return request.param(dim=2, min_count=1, epochs=1)


def test_paths_are_read_and_their_names_are_refused(model, tmp_path):
    (story := tmp_path / "story.txt").write_text(TEXT)
    words = WordTokenizer.train(TEXT)
    expected = model.fit([TEXT], tokenizer=words)
    for texts in (TEXT, story, [story], Corpus(story)):
        assert np.array_equal(model.fit(texts, tokenizer=words).vectors, expected.vectors)
    for texts in (str(story), [str(story)]):
        with pytest.raises(InputError, match=r"Corpus\("):
            model.fit(texts, tokenizer=words)
    with pytest.raises(InputError, match="load_tokenizer"):
        model.fit([TEXT], tokenizer="gpt2")


@pytest.mark.parametrize("sentences", [Counter([("a", "b")]), [{"a", "b"}], [{"text": "a"}], None])
def test_counts_sets_and_records_are_no_sentences(model, sentences):
    with pytest.raises(WrongTypeError, match="of words"):
        model.fit(sentences)


def test_lone_surrogates_are_one_word_that_can_be_saved(model, tmp_path):
    vectors = model.fit([["a", "\ud83d", "\udc00"]])
    assert (vectors.words, vectors.row("\ud83d")) == (["\ufffd", "a"], 0)
    vectors.save(tmp_path / "v.txt")


def test_two_tokens_with_one_name_are_one_word():
    trained = BPETokenizer.train("", 256, special_tokens=[]).vocabulary
    # The added token takes the first "é" but not the second, which NFC makes only afterwards.
    rules = replace(
        trained.rules, added_tokens=(AddedToken("é", 257, special=False),), normalizers=(NFC,)
    )
    tokens = [*trained.tokens, "é".encode()]
    vocabulary = replace(trained, tokens=tokens, rules=rules, whole_pieces=True)
    tokenizer = BPETokenizer.from_vocabulary(vocabulary)
    text = "é.e\u0301"
    assert tokenizer.encode(text) == [257, 46, 256]
    sentences = read_sentences([text], 1, tokenizer)
    assert (sentences.words, sentences.counts.tolist()) == (["é", "."], [2, 1])


def test_chat_records_say_what_their_special_tokens_are(model):
    tokenizer = BPETokenizer.train("", 257, special_tokens=["<turn>"])
    records = ["<turn>hi", "<turn>ho"]
    with pytest.raises(SpecialTokenError, match="special='token'"):
        model.fit(records, tokenizer=tokenizer)
    assert "<turn>" in model.fit(records, tokenizer=tokenizer, special="token")
    assert "<" in model.fit(records, tokenizer=tokenizer, special="text")


def test_training_stops_at_the_epoch_that_diverges(monkeypatch):
    squares = glove.weighted_squares
    monkeypatch.setattr(glove, "weighted_squares", lambda *given: (math.nan, squares(*given)[1]))
    with pytest.raises(InputError, match="diverged in epoch 1; lower learning_rate"):
        GloVe(min_count=1, epochs=10**9).fit([TEXT.split()])
