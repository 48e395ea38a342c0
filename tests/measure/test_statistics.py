import pytest

import minigpt_input as mi
from minigpt_input.errors import InputError, MiniGPTWarning
from minigpt_input.measure import plot_compression, statistics, token_statistics
from tests.explainer.samples import CORPUS, small_tokenizer, tokenizer_of


def test_counts_ratios_unused_and_unreachable_tokens():
    tokenizer = tokenizer_of(["b c", "a b", "ab c"])  # `b c` always comes first, so no `abc`
    (result,) = token_statistics([tokenizer], ["abc é", "", "bc"])
    assert (result.bytes, result.words, result.tokens) == (8, 3, 6)
    assert (result.bytes_per_token, result.tokens_per_word) == (8 / 6, 2)
    assert result.counts[256] == 2
    assert set(range(259)) - set(result.unused) == {*b"a \xc3\xa9", 256}
    assert result.unreachable.tolist() == [258]


def test_gpt2_on_the_story(gpt2, verdict):
    (result,) = token_statistics([gpt2], verdict)
    assert (result.tokens, result.words) == (5145, len(verdict.split()))
    assert len(result.unused) == 50256 - len(set(gpt2.encode(verdict)))
    assert len(result.unreachable) == 0


def test_special_tokens_are_text_and_never_unused():
    bpe, words = small_tokenizer(), mi.WordTokenizer.train("a b c")
    with pytest.warns(MiniGPTWarning, match="special='token'"):
        first, second = token_statistics([bpe, words], iter(["a <|endoftext|>", "b"]))
    assert first.tokens == len(bpe.encode_ordinary("a <|endoftext|>")) + 1
    assert bpe.eot_token not in first.unused
    assert second.unused.tolist() == words.encode("c")


@pytest.mark.parametrize("unit", ["lowest,newest;12ab", "low, new  est\r\n中文 ", "a1"])
def test_a_file_read_in_chunks_gives_the_figures_of_its_whole_text(unit, tmp_path, monkeypatch):
    monkeypatch.setattr(statistics, "TASK_BYTES", 5000)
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
