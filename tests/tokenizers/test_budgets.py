import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minigpt_input as mi
from minigpt_input.errors import InputError, WrongTypeError
from minigpt_input.testing import tricky_text
from minigpt_input.text.unicode import well_formed
from minigpt_input.tokenizers.budgets import split_text, truncate_text
from tests.formats.pipelines import FRAGMENTS, LAYOUTS
from tests.formats.samples import load_both
from tests.support import corpus_text

KINDS = [*LAYOUTS, "gpt2", "words", "characters", "no offsets"]
texts = tricky_text(max_size=200, surrogates=True, extra=[*FRAGMENTS, ". ", "\n\n", "。"])
ROOMY = 24  # tokens; any one character of the texts fits in these, under every layout


class WithoutOffsets:
    """Somebody else's tokenizer, which notes how much text it is given."""

    def __init__(self, tokenizer):
        self.tokenizer, self.characters_read = tokenizer, 0

    def count_tokens(self, text, **specials):
        self.characters_read += len(text)
        return self.tokenizer.count_tokens(text, **specials)

    def encode_with_offsets(self, text, **specials):
        raise InputError("no offsets")


@pytest.fixture(params=KINDS)
def tokenizer(request, tmp_path):
    match request.param:
        case "gpt2":
            return request.getfixturevalue("gpt2")
        case "no offsets":
            return WithoutOffsets(request.getfixturevalue("gpt2"))
        case "words":
            return mi.WordTokenizer.train("a b ab.")
        case "characters":
            return mi.BPETokenizer.train(corpus_text("prose")[:5000], 400, alphabet="characters")
    return load_both(tmp_path, LAYOUTS[request.param])[0]


def count(tokenizer, text):
    return tokenizer.count_tokens(text, disallowed_special=())


def test_excerpts_fit_and_join_to_the_text(tokenizer):
    @settings(max_examples=30)
    @given(texts, st.integers(ROOMY, 40))
    def check(text, max_tokens):
        excerpts = split_text(tokenizer, text, max_tokens, 0)
        assert "".join(excerpts) == text
        assert "".join(map(well_formed, excerpts)) == well_formed(text)
        assert all(each and count(tokenizer, each) <= max_tokens for each in excerpts)
        assert (len(excerpts) > 1) == (count(tokenizer, text) > max_tokens)

    check()


def test_a_truncated_text_is_a_start_that_fits(tokenizer):
    @settings(max_examples=30)
    @given(texts, st.integers(0, 40))
    def check(text, max_tokens):
        start = truncate_text(tokenizer, text, max_tokens)
        assert text.startswith(start)
        assert well_formed(text).startswith(well_formed(start))
        assert count(tokenizer, start) <= max_tokens
        assert (start == text) == (count(tokenizer, text) <= max_tokens)

    check()


@pytest.mark.parametrize("overlap", [8, 29])
def test_overlapping_excerpts_fit_and_leave_nothing_out(tokenizer, overlap):
    text = "".join(f"{number}{chr(0x4E00 + number)} " for number in range(150))  # never repeats
    start, done, repeated = -1, 0, 0
    for excerpt in split_text(tokenizer, text, 30, overlap):
        start = text.index(excerpt, start + 1)
        assert start <= done < start + len(excerpt)
        assert count(tokenizer, excerpt) <= 30
        assert count(tokenizer, text[start:done]) <= overlap
        repeated, done = repeated + done - start, start + len(excerpt)
    assert done == len(text)
    assert repeated > 0


def test_truncating_keeps_the_first_tokens(gpt2):
    text = "The quick brown fox, unbelievably, jumps over the lazy dog. " * 40
    ids = gpt2.encode(text)
    for max_tokens in (0, 1, 7, 300, len(ids), len(ids) + 1):
        assert gpt2.truncate_text(text, max_tokens) == gpt2.decode(ids[:max_tokens])
    assert gpt2.truncate_text("a😀", 2) == "a"


@pytest.mark.parametrize(
    ("excerpts", "max_tokens"),
    [
        (["Title\n\n", "One two three. Four five six.\n\n", "Seven eight nine."], 10),
        (["Title\r\n\r\nOne two three four.", " Five six seven eight nine ten."], 11),
        (["One two\nthree four.", " Five\nsix seven."], 8),
        (["a = 1\nb = 2\n", "c = 3\n"], 10),
        (["one two three", " unbelievablest"], 4),
        (["今日は晴れ。", "明日は雨。"], 14),
        (["aaaa", "e\u0301\u0301"], 5),
    ],
)
def test_excerpts_end_at_the_best_break(gpt2, excerpts, max_tokens):
    assert gpt2.split_text("".join(excerpts), max_tokens) == excerpts


def test_special_tokens_count_as_text_unless_allowed(gpt2):
    text = "a<|endoftext|>b"
    assert truncate_text(gpt2, text, 2) == "a<"
    assert truncate_text(gpt2, text, 2, "all") == "a<|endoftext|>"
    assert split_text(gpt2, text, 3, 0, "all") == [text]


@pytest.mark.parametrize("unit", ["a", " ", "\n", "1", "😀", "a. ", "\u0301"])
def test_the_text_read_grows_as_the_text_does(gpt2, unit):
    def characters_read(size):
        counting = WithoutOffsets(gpt2)
        split_text(counting, unit * size, 20, 5)
        return counting.characters_read

    assert characters_read(3000) < 4 * characters_read(1000)


def test_truncating_reads_little_of_a_long_text(gpt2):
    counting = WithoutOffsets(gpt2)
    assert truncate_text(counting, "word " * 100_000, 3) == "word word word"
    assert counting.characters_read < 1000


def test_bad_budgets_are_refused(gpt2):
    with pytest.raises(InputError, match=r"'😀' at index 1 takes more than 1 .*max_tokens"):
        gpt2.split_text("a😀", 1)
    with pytest.raises(InputError, match="overlap must be an integer from 0 to 4"):
        gpt2.split_text("a", 5, 5)
    with pytest.raises(InputError, match="max_tokens"):
        gpt2.truncate_text("a", -1)
    with pytest.raises(WrongTypeError, match="not bytes"):
        gpt2.split_text(b"a", 5)
