"""Each strategy keeps its promises, and does reach the cases that it is meant for."""

import pytest
from hypothesis import Phase, find, given, settings

from minigpt_input.errors import InputError
from minigpt_input.explainer import explain_training
from minigpt_input.testing import (
    id_batches,
    merge_tables,
    tie_heavy_corpora,
    trained_tokenizers,
    tricky_text,
)


def first_example(strategy, condition):
    return find(strategy, condition, settings=settings(max_examples=1000, phases=[Phase.generate]))


@given(tricky_text(max_size=9))
def test_tricky_text_is_short_and_valid(text):
    assert len(text.encode().decode()) <= 9


def test_tricky_text_holds_surrogates_and_extras_on_request():
    assert "\ud800" in first_example(tricky_text(surrogates=True), lambda text: "\ud800" in text)
    assert "<a>" in first_example(tricky_text(extra=["<a>"]), lambda text: "<a>" in text)


def test_tie_heavy_corpora_make_all_four_tie_rules_disagree():
    def most_choices(corpus):
        merges = explain_training(corpus, 270, min_frequency=1).merges
        return max((len(set(merge.choices.values())) for merge in merges), default=0)

    assert most_choices(first_example(tie_heavy_corpora(), lambda one: most_choices(one) == 4)) == 4


@given(merge_tables(rule="merges"))
def test_merge_tables_are_valid(vocabulary):
    tokens = vocabulary.tokens
    assert len(set(tokens)) == len(tokens)
    assert sum(len(token) == 1 for token in tokens) == 256
    for left, right, joined in vocabulary.merges:
        assert tokens[left] + tokens[right] == tokens[joined]


@given(trained_tokenizers(max_merges=5, special_tokens=["<a>"]))
def test_trained_tokenizers_keep_to_their_settings(tokenizer):
    assert len(tokenizer.merges) <= 5
    assert tokenizer.encode("<a>", allowed_special="all") == [256 + len(tokenizer.merges)]


@given(id_batches(7, max_batch_size=2, max_context_size=3))
def test_id_batches_fit_the_vocabulary(ids):
    assert ids.shape[0] <= 2
    assert ids.shape[1] <= 3
    assert 0 <= ids.min() <= ids.max() < 7


def test_an_unknown_rule():
    with pytest.raises(InputError, match="rule must be"):
        first_example(merge_tables(rule="other"), bool)
