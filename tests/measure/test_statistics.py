import re
from collections import Counter
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import pytest

import minigpt_input as mi
from minigpt_input.errors import InputError, MiniGPTWarning
from minigpt_input.measure import compare, plot_compression, tallies, token_statistics
from minigpt_input.measure.fairness import renyi_efficiency
from tests.explainer.samples import CORPUS, small_tokenizer, tokenizer_of
from tests.support import published_tokenizer

NEVER_IN_UTF8 = [0xC0, 0xC1, *range(0xF5, 0x100)]


def test_counts_ratios_unused_and_unreachable_tokens():
    tokenizer = tokenizer_of(["b c", "a b", "ab c"])  # `b c` always comes first, so no `abc`
    (result,) = token_statistics([tokenizer], ["abc é", "", "bc"])
    assert (result.bytes, result.words, result.tokens) == (8, 3, 6)
    assert (result.bytes_per_token, result.tokens_per_word) == (8 / 6, 2)
    assert result.counts[256] == 2
    assert set(range(259)) - set(result.unused) == {*b"a \xc3\xa9", 256}
    assert result.unreachable.tolist() == [*NEVER_IN_UTF8, 258]


def test_gpt2_on_the_story(gpt2, verdict):
    (result,) = token_statistics([gpt2], verdict)
    assert (result.tokens, result.words) == (5145, len(verdict.split()))
    assert len(result.unused) == 50256 - len(set(gpt2.encode(verdict)))
    assert len(result.unreachable) == 13


def test_special_tokens_are_text_and_never_unused():
    bpe, words = small_tokenizer(), mi.WordTokenizer.train("a b c")
    with pytest.warns(MiniGPTWarning, match="special='token'"):
        first, second = token_statistics([bpe, words], iter(["a <|endoftext|>", "b"]))
    assert first.tokens == len(bpe.encode_ordinary("a <|endoftext|>")) + 1
    assert bpe.eot_token not in first.unused
    assert second.unused.tolist() == words.encode("c")


@pytest.mark.parametrize("unit", ["lowest,newest;12ab", "low, new  est\r\n中文 ", "a1"])
def test_a_file_read_in_chunks_gives_the_figures_of_its_whole_text(unit, tmp_path, monkeypatch):
    monkeypatch.setattr(tallies, "TASK_BYTES", 5000)
    text = unit * 8000
    (tmp_path / "a.txt").write_bytes(f"{text}<|endoftext|>{text}".encode())
    tokenizers = [small_tokenizer(), mi.WordTokenizer.train(CORPUS)]
    for chosen in (tokenizers, tokenizers[:1]):
        results = token_statistics(chosen, mi.Corpus(tmp_path / "a.txt"))
        for tokenizer, result in zip(chosen, results, strict=True):
            assert result.tokens == 2 * len(tokenizer.encode(text))
            assert (result.bytes, result.words) == (2 * len(text.encode()), 2 * len(text.split()))


def test_bad_input():
    with pytest.raises(InputError, match="empty"):
        token_statistics([small_tokenizer()], "")
    with pytest.raises(InputError, match="a list"):
        token_statistics(small_tokenizer(), "text")
    with pytest.raises(InputError, match="strings"):
        token_statistics([small_tokenizer()], [b"text"])
    with pytest.raises(InputError, match=r"cannot encode the text: .*dog"):
        token_statistics([mi.WordTokenizer.train("cat", special_tokens=[])], "dog")


def test_special_tokens_can_be_measured_as_tokens():
    tokenizer, text = small_tokenizer(), "low<|endoftext|>"
    (result,) = token_statistics([tokenizer], text, special="token")
    assert result.tokens == len(tokenizer.encode(text, allowed_special="all"))


@pytest.mark.parametrize("measure", [token_statistics, plot_compression])
def test_the_name_of_a_file_or_of_a_tokenizer_is_not_taken_for_the_thing(measure, tmp_path):
    (news := tmp_path / "news.txt").write_text(CORPUS)
    for texts in (str(news), [str(news)]):
        with pytest.raises(InputError, match=r"Corpus\("):
            measure([small_tokenizer()], texts)
    with pytest.raises(InputError, match="load_tokenizer"):
        measure(["gpt2"], CORPUS)
    with pytest.raises(InputError, match="a list"):
        measure("gpt2", CORPUS)


def test_a_path_is_read_and_a_counter_gives_weights(tmp_path):
    (news := tmp_path / "news.txt").write_text("low lower")
    assert token_statistics([small_tokenizer()], news)[0].bytes == 9
    assert token_statistics([small_tokenizer()], {"low": 3, "a": 1})[0].bytes == 10


def test_cut_characters_equal_a_count_from_the_tokens_bytes(gpt2):
    text = "naïve 吾輩は猫である 👍🏽 ภาษาไทย \U0010fffd"
    cuts = set(accumulate(map(len, gpt2.decode_tokens_bytes(gpt2.encode(text)))))
    starts = [0, *accumulate(len(character.encode()) for character in text)]
    cut = sum(not cuts.isdisjoint(range(start + 1, end)) for start, end in pairwise(starts))
    (result,) = token_statistics([gpt2], text)
    assert 0 < result.cut_characters == cut
    assert result.cut_share == cut / len(text)


def test_renyi_efficiency_is_what_tokenization_scorer_gives():
    counts = np.array([*Counter(["pick", "@@ed", "pick", "@@l", "@@ed", "pick", "@@les"]).values()])
    assert renyi_efficiency(counts, len(counts)) == pytest.approx(0.8265064834225245)


def test_each_file_has_the_figures_that_it_has_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(tallies, "TASK_BYTES", 3000)
    texts = {"a.txt": "low lowest " * 900, "b.csv": "text\n", "c.txt": "é中<|endoftext|>new"}
    for name, text in texts.items():
        (tmp_path / name).write_bytes(text.encode())
    paths = [tmp_path / name for name in ("a.txt", "b.csv", "c.txt", "c.txt")]
    (total,) = token_statistics([small_tokenizer()], paths, per_file=True)
    assert [file.file for file in total.files] == [*map(str, paths)]
    assert total.tokens == token_statistics([small_tokenizer()], paths)[0].tokens
    assert total.files[1].tokens == 0
    for file in (total.files[0], *total.files[2:]):
        (alone,) = token_statistics([small_tokenizer()], Path(file.file))
        assert (file.cells(True), file.words, file.cost) == (alone.cells(True), alone.words, None)
    with pytest.raises(InputError, match=r"b\.csv gives no tokens"):
        token_statistics([small_tokenizer()], paths, parallel=True)


def test_costs_and_their_gini_coefficient():
    lengths = [4, 9, 2, 9, 30]
    (result,) = token_statistics([str.encode], ["x" * n for n in lengths], parallel=True)
    assert [file.cost for file in result.files] == [n / 4 for n in lengths]
    differences = sum(abs(one - other) for one in lengths for other in lengths)
    assert result.gini == pytest.approx(differences / (2 * 5 * sum(lengths)))
    with pytest.raises(InputError, match="each of several"):
        token_statistics([str.encode], "one language", parallel=True)


def test_a_function_has_the_figures_that_need_no_vocabulary(monkeypatch):
    monkeypatch.setattr(tallies, "TASK_BYTES", 2)  # so that higher IDs turn up later
    (result,) = token_statistics([str.encode], ["aa", "é", "a"])
    assert (result.tokens, result.counts[97], result.counts[0xC3]) == (5, 3, 1)
    assert result.n_vocab is result.unused is result.unreachable is result.cut_share is None
    assert "is left out" in result._repr_html_()
    with pytest.raises(InputError, match="number its tokens from 0"):
        token_statistics([lambda text: [4_000_000_000]], "a")


def test_tiktokens_own_object_agrees_with_ours_and_its_gaps_are_not_unused(verdict):
    tiktoken = pytest.importorskip("tiktoken")
    both = [published_tokenizer("cl100k_base"), tiktoken.get_encoding("cl100k_base")]
    ours, theirs = token_statistics(both, verdict)
    assert (theirs.tokens, theirs.renyi_efficiency) == (ours.tokens, ours.renyi_efficiency)
    assert theirs.unused.tolist() == ours.unused.tolist()


def test_unknown_tokens_are_reported():
    results = token_statistics([mi.WordTokenizer.train("a b")], "a x y b")
    assert results[0].unknown_tokens == 2
    assert "50.0%" in results._repr_html_()


def test_in_a_notebook_a_name_stays_text():
    tokenizer = mi.BPETokenizer.train("$<b>$ $<b>$", 260)
    tokenizer.name = "<img src=x> $5-$10\x1b"
    results = token_statistics([tokenizer], ["a", "b"], parallel=True)
    comparison = compare(tokenizer, small_tokenizer())
    for shown in (results, results[0], comparison, comparison.sides[0]):
        page = shown._repr_html_()
        assert r"<code>&lt;img src=x&gt; $5-$10\x1b</code>" in page
        assert "$" not in re.sub("<code>.*?</code>", "", page)
        assert not re.search("<(?!/?(p|table|thead|tbody|tr|th|td|code)>)", page)
