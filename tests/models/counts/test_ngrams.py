import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minigpt_input import NGramModel, memory
from minigpt_input.errors import InputError
from minigpt_input.models import ngram_counts
from minigpt_input.models.counts.ngrams import SMOOTHINGS
from minigpt_input.models.ngram_counts import NGramCounts, ngrams

VOCAB_SIZE = 5
texts = st.lists(st.integers(0, VOCAB_SIZE - 1), max_size=60)
training_texts = texts.filter(lambda tokens: len(tokens) >= 4)
orders = st.integers(1, 4)


def plain_counts(tokens, size):
    return Counter(tuple(tokens[start : start + size]) for start in range(len(tokens) - size + 1))


def zipf_text(length, vocab_size, seed):
    return (np.random.default_rng(seed).zipf(1.3, length) % vocab_size).tolist()


@given(training_texts, orders)
def test_counts_equal_a_counter(tokens, size):
    expected = plain_counts(tokens, size)
    counts = NGramCounts(tokens, VOCAB_SIZE + 1, order=4)
    assert counts.most_common(size, 1000) == sorted(expected.items(), key=lambda x: (-x[1], x[0]))
    assert {ngram: counts[ngram] for ngram in expected} == expected
    assert counts[(VOCAB_SIZE, *tokens[: size - 1])] == 0
    assert Counter(map(tuple, ngrams(tokens, size).tolist())) == expected


def test_a_short_text_has_no_ngrams():
    assert ngrams([1, 2], 3).shape == (0, 3)


def test_keys_do_not_wrap_in_a_narrow_dtype_or_a_huge_vocabulary():
    tokens = np.array([65535, 65534, 65535, 65534, 65535, 0], np.uint16)
    assert NGramCounts(tokens, 2**31, order=5).most_common(3, 1) == [((65535, 65534, 65535), 2)]


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@given(training_texts, orders, texts, st.integers(0, 2))
def test_every_distribution_is_positive_and_sums_to_one(smoothing, tokens, order, context, spare):
    model = NGramModel(VOCAB_SIZE + spare, order, smoothing=smoothing, k=0.3).fit(tokens)
    for history in (context, tokens, tokens[:2], []):
        distribution = model.distribution(history)
        assert distribution.sum() == pytest.approx(1, abs=1e-12)
        assert distribution.min() > 0


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@given(training_texts, orders, texts)
def test_scoring_agrees_with_the_distributions(smoothing, tokens, order, text):
    model = NGramModel(VOCAB_SIZE, order, smoothing=smoothing).fit(tokens)
    expected = [model.distribution(text[:end])[token] for end, token in enumerate(text[:12])]
    assert model.probabilities(text[:12]).tolist() == pytest.approx(expected)


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("k", [1, 0.05])
def test_add_k_equals_nltk(order, k):
    lm = pytest.importorskip("nltk.lm")
    from nltk import everygrams

    train, test = zipf_text(3000, 40, seed=0), zipf_text(300, 40, seed=1)
    reference = lm.Lidstone(k, order)
    reference.fit([everygrams(list(map(str, train)), max_len=order)], map(str, range(40)))
    expected = [
        reference.score(str(token), list(map(str, test[max(end - order + 1, 0) : end])))
        for end, token in enumerate(test)
    ]
    # NLTK's vocabulary holds one more entry, for unknown words.
    model = NGramModel(len(reference.vocab), order, smoothing="add_k", k=k).fit(train)
    np.testing.assert_allclose(model.probabilities(test), expected, rtol=1e-12)


def plain_kneser_ney(train, order, vocab_size):
    """Chen and Goodman's formulas, over dicts."""
    tables = {order: plain_counts(train, order)}
    for size in range(1, order):
        tables[size] = Counter(ngram[1:] for ngram in plain_counts(["<s>", *train], size + 1))

    def probability(context, token):
        table = tables[len(context) + 1]
        shorter = probability(context[1:], token) if context else 1 / vocab_size
        n = Counter(table.values())
        y = n[1] / (n[1] + 2 * n[2])
        discount = [0] + [r - (r + 1) * y * n[r + 1] / n[r] for r in (1, 2, 3)]
        followers = [count for ngram, count in table.items() if ngram[:-1] == context]
        if not followers:
            return shorter
        count = table[(*context, token)]
        freed = sum(discount[min(count, 3)] for count in followers)
        return (count - discount[min(count, 3)] + freed * shorter) / sum(followers)

    return probability


def test_kneser_ney_equals_the_formulas():
    train, test = zipf_text(3000, 2000, seed=0), zipf_text(80, 2000, seed=1)
    reference = plain_kneser_ney(train, 3, 2000)
    expected = [reference(tuple(test[max(i - 2, 0) : i]), token) for i, token in enumerate(test)]
    np.testing.assert_allclose(NGramModel(2000).fit(train).probabilities(test), expected)


def test_good_turing_lowers_counts_by_turings_formula():
    train = zipf_text(3000, 2000, seed=0)
    model = NGramModel(2000, 2, smoothing="good_turing").fit(train)
    bigrams = plain_counts(train, 2)
    n = Counter(bigrams.values())
    after_one, unigram = model.distribution([1]), model.distribution()
    for count in (1, 2):
        token = next(pair[1] for pair in bigrams if pair[0] == 1 and bigrams[pair] == count)
        adjusted = (count + 1) * n[count + 1] / n[count]
        assert after_one[token] == pytest.approx(adjusted / train[:-1].count(1))
    unseen = [token for token in range(2000) if (1, token) not in bigrams]
    ratios = after_one[unseen] / unigram[unseen]
    np.testing.assert_allclose(ratios, ratios[0])


def test_on_real_text_kneser_ney_wins_and_add_k_loses(verdict):
    tokens = np.frombuffer(verdict.encode(), np.uint8)
    losses = [
        NGramModel(256, 4, smoothing=smoothing).fit(tokens[:18000]).loss(tokens[18000:])
        for smoothing in ("kneser_ney", "good_turing", "add_k")
    ]
    assert losses == sorted(losses)


def test_the_three_measures_of_a_fair_four_sided_die():
    model = NGramModel(4, 1, smoothing="add_k").fit([0, 1, 2, 3])
    assert model.loss([3, 3]) == pytest.approx(math.log(4))
    assert model.perplexity([3, 3]) == pytest.approx(4)
    assert model.bits_per_byte([3, 3], byte_count=8) == pytest.approx(0.5)


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
def test_samples_follow_the_model_and_the_seed(smoothing):
    model = NGramModel(4, 2, smoothing=smoothing).fit([0, 1, 0, 1, 0, 2, 0, 1, 2, 2, 0, 0])
    tokens = model.sample(4000, prompt=[3], seed=1, seen_only=False)
    assert model.sample(50, seed=1) == model.sample(50, seed=1) != model.sample(50, seed=2)
    assert set(model.sample(500, [3])) == {0, 1, 2}
    pairs = ngrams(tokens, 2)
    after_zero = np.bincount(pairs[pairs[:, 0] == 0, 1], minlength=4)
    np.testing.assert_allclose(after_zero / after_zero.sum(), model.distribution([0]), atol=0.04)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: NGramModel(5, 0), "order must be"),
        (lambda: NGramModel(5, smoothing="laplace"), "one of kneser_ney"),
        (lambda: NGramModel(5, k=0), "k must be"),
        (lambda: NGramModel(5, k="1"), "k must be"),
        (lambda: NGramModel(5).fit(Counter([1, 2, 3])), "not Counter"),
        (lambda: NGramModel(5).fit(b"\1\2\3"), "not bytes"),
        (lambda: NGramModel(5).fit([True, False, 1]), "True or False"),
        (lambda: NGramModel(5).fit([1, 2, 3]).sample(1, "a prompt"), "encode a text"),
        (lambda: NGramModel(5).loss([1]), "call fit"),
        (lambda: NGramModel(5).fit([1, 2]), "2 tokens hold no 3-gram"),
        (lambda: NGramModel(5).fit([1, 2, 5]), "ID 5 at position 2"),
        (lambda: NGramModel(5).fit([1, -1, 2]), "ID -1 at position 1"),
        (lambda: NGramModel(5).fit("some text"), "encode a text"),
        (lambda: NGramModel(5).fit([1.0, 2.0, 3.0]), "float"),
        (lambda: NGramModel(5).fit([1, 2, 3]).loss([]), "no tokens"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@pytest.mark.parametrize("dtype", [np.uint8, np.uint64, np.int16])
def test_block_size_and_id_type_change_nothing(smoothing, dtype, monkeypatch):
    train, test = np.random.default_rng(0).geometric(0.3, (2, 600))
    expected = NGramModel(50_000, 4, smoothing=smoothing).fit(train)
    probabilities, bits = expected.probabilities(test), expected.bits_per_byte(test, 9)
    monkeypatch.setattr(ngram_counts, "BLOCK_SIZE", 2)
    model = NGramModel(50_000, 4, smoothing=smoothing).fit(train.astype(dtype))
    np.testing.assert_allclose(model.probabilities(test.astype(dtype)), probabilities)
    assert model.bits_per_byte(iter(test), 9) == pytest.approx(bits)


def test_an_order_that_will_not_fit_is_refused_after_the_first_levels(monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: 70_000_000)
    tokens = np.random.default_rng(0).integers(1000, size=100_000)
    NGramModel(1000, 3).fit(tokens)
    with pytest.raises(memory.NotEnoughMemoryError, match="a lower order"):
        NGramModel(1000, 32).fit(tokens)
