import pytest

import minigpt_input as mi
from minigpt_input.errors import InputError
from minigpt_input.measure import compare
from tests.explainer.samples import CORPUS, small_tokenizer, tokenizer_of


def test_the_first_difference_and_where_the_other_has_that_merge():
    result = compare(tokenizer_of(["a b", "c d", "e f"]), tokenizer_of(["a b", "e f", "x y"]))
    assert result.first_difference == 1
    assert [(side.next_merge, side.place_in_other) for side in result.sides] == [
        ((b"c", b"d"), None),
        ((b"e", b"f"), 2),
    ]
    assert (result.shared_tokens, result.shared_ids) == (258, 257)


def test_one_list_may_be_the_start_of_the_other():
    result = compare(mi.BPETokenizer.train(CORPUS, 259), small_tokenizer())
    assert result.first_difference == 2
    short, full = result.sides
    assert (short.next_merge, short.next_count) == (None, None)
    assert full.next_count == small_tokenizer().vocabulary.training.merge_counts[2]
    assert not result.same_added_tokens


def test_equal_merges_under_another_pattern():
    result = compare(small_tokenizer(), mi.BPETokenizer.train(CORPUS, 300, pattern="o200k"))
    assert (result.first_difference, result.same_splitting) == (None, False)


def test_p50k_is_gpt2_with_24_runs_of_spaces(gpt2):
    result = compare(gpt2, mi.load_tokenizer("p50k_base"))
    assert (result.first_difference, result.shared_ids) == (50_000, 50_256)
    assert result.sides[1].next_merge == (b" ", b" ")
    assert result.sides[1].merges == 50_024


def test_without_merges_only_sizes_are_compared():
    words = mi.WordTokenizer.train(CORPUS)
    result = compare(words, str.encode)
    assert (result.has_merges, result.shared_tokens) == (False, None)
    assert [side.tokens for side in result.sides] == [words.n_vocab, None]
    assert "left out" in result._repr_html_()
    with pytest.raises(InputError, match="load_tokenizer"):
        compare("gpt2", words)
