import math
import tracemalloc
from collections import Counter
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minigpt_input import GloVe
from minigpt_input.errors import InputError
from minigpt_input.models.vectors import cooccurrence
from minigpt_input.models.vectors.cooccurrence import count_cooccurrences
from minigpt_input.models.vectors.glove import cut_into_tiles, weighted_squares
from minigpt_input.models.vectors.sentences import read_sentences
from minigpt_input.nn import Embedding
from minigpt_input.testing.gradients import check_gradients
from tests.models.vectors.topics import share_of_neighbours_on_topic, topic_sentences


def entries(pairs):
    return list(zip(pairs.words.tolist(), pairs.contexts.tolist(), pairs.counts, strict=True))


@given(st.lists(st.text("abcde", max_size=15)), st.integers(1, 6), st.integers(1, 30))
def test_counts_equal_plain_loops_at_any_chunk_size(lines, window, chunk_size):
    sentences = [list(line) for line in ["ab", *lines]]
    expected = Counter()
    for words in sentences:
        for here, word in enumerate(words):
            for there, context in enumerate(words):
                if 0 < abs(here - there) <= window:
                    expected[word, context] += 1 / abs(here - there)

    text = read_sentences(sentences, min_count=1)
    with mock.patch.object(cooccurrence, "CHUNK_SIZE", chunk_size):
        pairs = count_cooccurrences(text, window)
    assert len(pairs) == len(expected)
    found = {(text.words[row], text.words[column]): n for row, column, n in entries(pairs)}
    assert found == pytest.approx(expected)
    tiled = [entry for tile in cut_into_tiles(pairs) for entry in entries(tile)]
    assert sorted(tiled) == sorted(entries(pairs))


def test_memory_follows_the_pairs_that_occur():
    text = read_sentences([map(str, range(100_000))], min_count=1)  # 10**10 cells, past int32
    tracemalloc.start()
    pairs = count_cooccurrences(text, window=2)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.array_equal(1 / pairs.counts, abs(pairs.words - pairs.contexts))
    assert len(pairs) == 2 * (99_999 + 99_998)
    assert peak < 100 * len(pairs)


@pytest.fixture
def example():
    text = read_sentences(topic_sentences(12), min_count=1)
    generator = np.random.default_rng(0)
    widths = {"word": 3, "context": 3, "word_bias": 1, "context_bias": 1}
    tables = {
        name: Embedding(generator.normal(size=(len(text.words), width)))
        for name, width in widths.items()
    }
    return tables, count_cooccurrences(text, window=3), 2.0


def test_gradients_match_finite_differences(example):
    errors = check_gradients(
        lambda: weighted_squares(*example)[0],
        lambda upstream: {name: d * upstream for name, d in weighted_squares(*example)[1].items()},
        {name: table.weight for name, table in example[0].items()},
        samples=100,
    )
    assert max(errors.values()) < 1e-6


def test_the_loss_is_half_the_papers_formula(example):
    tables, pairs, max_count = example
    w, c, w_bias, c_bias = (table.weight for table in tables.values())
    assert pairs.counts.min() < max_count < pairs.counts.max()
    expected = sum(
        min(1, (count / max_count) ** 0.75)
        * (w[i] @ c[j] + w_bias[i, 0] + c_bias[j, 0] - math.log(count)) ** 2
        for i, j, count in entries(pairs)
    )
    assert weighted_squares(*example)[0] == pytest.approx(expected / 2)


def test_words_of_one_topic_become_neighbours():
    model = GloVe(dim=16)
    assert share_of_neighbours_on_topic(model.fit(topic_sentences())) > 0.95
    assert model.losses[-1] < model.losses[0] / 10


def test_the_seed_decides_the_result():
    first, again, other = (
        GloVe(dim=4, epochs=2, seed=seed).fit(topic_sentences(100)).vectors for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    "options", [{"max_count": 0}, {"window": 0}, {"epochs": 0}, {"dim": 1.5}, {"seed": -1}]
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=f"{next(iter(options))} must be"):
        GloVe(**options)
