import math
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minigpt_input import BPETokenizer, Word2Vec, WordTokenizer
from minigpt_input.errors import InputError
from minigpt_input.models.vectors import word2vec_losses
from minigpt_input.models.vectors.sentences import read_sentences
from minigpt_input.models.vectors.word2vec import MODES
from minigpt_input.models.vectors.word2vec_batches import (
    draw_noise,
    epoch_batches,
    keep_probabilities,
)
from minigpt_input.nn import Embedding
from minigpt_input.testing.gradients import check_gradients
from tests.models.vectors.topics import share_of_neighbours_on_topic, topic_sentences
from tests.support import corpus_text


def batches_of(text, window, sample=0, seed=0):
    generator = np.random.default_rng(seed)
    batches = epoch_batches(
        text, generator, window=window, sample=sample, n_centres=16, n_noise=4, n_blocks=3
    )
    return [batch for _, batch in batches]


def contexts_in(batch):
    """Each centre with its context and its noise words."""
    for frame, centres, masks, noise in zip(
        batch.frames, batch.centres, batch.is_context, batch.noise, strict=True
    ):
        for centre, mask in zip(centres, masks, strict=True):
            if mask.any():
                yield centre, frame[mask].tolist(), noise


@pytest.fixture
def example():
    text = read_sentences([*topic_sentences(4), ["a0"], ["a1", "a1"]], min_count=1)
    generator = np.random.default_rng(0)
    inputs, outputs = (Embedding(generator.normal(size=(len(text.words), 5))) for _ in range(2))
    return inputs, outputs, batches_of(text, window=3)[0], 3


@pytest.mark.parametrize("mode", MODES)
def test_gradients_match_finite_differences(mode, example):
    objective = getattr(word2vec_losses, mode)
    errors = check_gradients(
        lambda: objective(*example)[0].loss(),
        lambda upstream: {name: grad * upstream for name, grad in objective(*example)[1].items()},
        {"input": example[0].weight, "output": example[1].weight},
        samples=200,
    )
    assert max(errors.values()) < 1e-6


@pytest.mark.parametrize("mode", MODES)
def test_the_loss_equals_the_papers_formula_pair_by_pair(mode, example):
    inputs, outputs, batch, negative = example

    def pair_loss(vector, target, noise):
        against = [math.log1p(math.exp(vector @ outputs.weight[word])) for word in noise]
        return math.log1p(math.exp(-vector @ outputs.weight[target])) + negative * np.mean(against)

    expected = 0
    for centre, context, noise in contexts_in(batch):
        if mode == "cbow":
            expected += pair_loss(inputs.weight[context].mean(axis=0), centre, noise)
        else:
            expected += sum(pair_loss(inputs.weight[centre], word, noise) for word in context)
    assert getattr(word2vec_losses, mode)(*example)[0].loss() == pytest.approx(expected)


@given(st.lists(st.integers(0, 40), max_size=6), st.integers(1, 20))
def test_each_word_is_a_centre_once_with_a_window_inside_its_sentence(lengths, window):
    numbers = iter(range(1000))  # all words differ, so a word's ID is its position
    sentences = [[next(numbers) for _ in range(length)] for length in [2, *lengths]]
    text = read_sentences([map(str, sentence) for sentence in sentences], min_count=1)
    found = [pair[:2] for batch in batches_of(text, window) for pair in contexts_in(batch)]
    sentence_of = {word: words for words in sentences if len(words) > 1 for word in words}
    assert sorted(centre for centre, _ in found) == sorted(sentence_of)
    for centre, context in found:
        reach = max(abs(word - centre) for word in context)
        assert reach <= window
        assert context == [word for word in sentence_of[centre] if 0 < abs(word - centre) <= reach]


def test_near_words_count_more_often():
    text = read_sentences([map(str, range(5000))], min_count=1)
    distances = Counter(
        abs(word - centre)
        for batch in batches_of(text, window=4)
        for centre, context, _ in contexts_in(batch)
        for word in context
    )
    shares = [distances[distance] / 10_000 for distance in (1, 2, 3, 4)]
    assert shares == pytest.approx([1, 0.75, 0.5, 0.25], abs=0.03)


def test_subsampling_and_noise_equal_gensims(verdict, gensim):
    sentences = [line.split() for line in verdict.splitlines()]
    words, chances, totals = gensim.ask(gensim.sampling_tables, sentences, min_count=2, sample=1e-3)
    text = read_sentences(sentences, min_count=2)
    assert sorted(text.words) == sorted(words)
    rows = [words.index(word) for word in text.words]

    keep = keep_probabilities(text.counts, 1e-3)
    np.testing.assert_allclose(keep, chances[rows] / 2**32, atol=1e-6)
    centres = [pair[0] for batch in batches_of(text, 5, 1e-3) for pair in contexts_in(batch)]
    assert len(centres) == pytest.approx((keep * text.counts).sum(), rel=0.05)

    shares = np.diff(totals, prepend=0)[rows] / totals[-1]
    noise = draw_noise(text.counts, 100_000, np.random.default_rng(0))
    np.testing.assert_allclose(np.bincount(noise), shares * 100_000, atol=1.01)


@pytest.mark.parametrize("sample", [0, 1e-3])
@pytest.mark.parametrize("mode", MODES)
def test_words_of_one_topic_become_neighbours(mode, sample):
    model = Word2Vec(dim=16, mode=mode, sample=sample)
    assert share_of_neighbours_on_topic(model.fit(topic_sentences())) > 0.95
    assert len(model.losses) == 5
    assert model.losses[-1] < model.losses[0]


@pytest.mark.parametrize("mode", MODES)
def test_it_stays_stable_on_real_text_when_frequent_words_collide(mode, monkeypatch):
    monkeypatch.setattr("minigpt_input.models.vectors.word2vec.MIN_STEPS", 1)  # full-size batches
    words = re.findall("[a-z]+", corpus_text("prose")[:800_000].lower())
    model = Word2Vec(dim=32, epochs=3, mode=mode, sample=0)
    vectors = model.fit([words])
    assert model.losses == sorted(model.losses, reverse=True)
    assert model.losses[-1] < 2.7  # what scores that know nothing of the words can reach
    assert np.linalg.norm(vectors.vectors, axis=1).max() < 10


@pytest.mark.parametrize("mode", MODES)
def test_the_seed_decides_the_result_and_one_pass_is_enough(mode):
    sentences = topic_sentences(100)
    model = Word2Vec(dim=4, mode=mode, seed=1)
    first, again = model.fit(sentences), model.fit(iter(words) for words in sentences)
    assert np.array_equal(first.vectors, again.vectors)
    other = Word2Vec(dim=4, mode=mode, seed=2).fit(sentences)
    assert not np.array_equal(first.vectors, other.vectors)


def test_a_text_that_subsampling_empties_still_gives_vectors():
    vectors = Word2Vec(min_count=1, sample=1e-12).fit([["a", "b"]])
    assert vectors.vectors.shape == (2, 100)


def test_training_on_tokens_equals_training_on_their_names():
    texts = [" ".join(words) for words in topic_sentences(100)]
    model = Word2Vec(dim=4, min_count=1)
    by_words = model.fit(texts, tokenizer=WordTokenizer.train(texts))
    assert sorted(by_words) == sorted({word for text in texts for word in text.split()})

    tokenizer = BPETokenizer.train(["x y", "x y"], vocab_size=258)
    by_tokens = model.fit(["x y y y\n\n"] * 9, tokenizer=tokenizer)
    by_names = model.fit([["x", "␣y", "␣y", "␣y", "\\n", "\\n"]] * 9)
    assert by_tokens.words == by_names.words
    assert np.array_equal(by_tokens[" y"], by_names["␣y"])


def test_the_progress_bar_goes_to_standard_error(capsys):
    Word2Vec(dim=4).fit(topic_sentences(50), progress=True)
    captured = capsys.readouterr()
    assert "skipgram" in captured.err
    assert not captured.out


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Word2Vec(mode="sg"), "one of skipgram, cbow"),
        (lambda: Word2Vec(dim=0), "dim must be"),
        (lambda: Word2Vec(window=101), "window must be"),
        (lambda: Word2Vec(negative=0), "negative must be"),
        (lambda: Word2Vec(sample=-1), "sample must be"),
        (lambda: Word2Vec(learning_rate=math.nan), "learning_rate must be"),
        (lambda: Word2Vec().fit([]), "0 words"),
        (lambda: Word2Vec().fit([["a", "b"]]), "lower min_count"),
        (lambda: Word2Vec().fit([["a"], ["b"]] * 5), "no word has a context"),
        (lambda: Word2Vec().fit(["the cat sat"]), "sentence 0 is of type str"),
        (lambda: Word2Vec().fit("the cat sat"), "expected lists of words"),
        (lambda: Word2Vec().fit([[1, 2]]), "must be strings"),
        (
            lambda: Word2Vec().fit([["a"]], tokenizer=WordTokenizer.train("a")),
            "must be (a str|strings)",
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
