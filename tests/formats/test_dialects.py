import functools

import pytest
import tiktoken
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Regex
from tokenizers.pre_tokenizers import Split

from minigpt_input.errors import InputError
from minigpt_input.formats.dialects import from_oniguruma, literal_pattern, to_oniguruma
from minigpt_input.text import rules
from minigpt_input.text.patterns import GPT2_ORIGINAL, LLAMA3, PATTERNS, QWEN
from minigpt_input.text.steps import splitter_for

# Both engines accept each of these, and most mean something else in each.
IN_BOTH = [
    r"\p{N}{1,3}+", r"\d{2}?a", r"\d{1,2}?a", r"(?:a1){1,2}+", r"[]a]{1,2}+", r"a++1", r"\s++$",
    r"^a+", r"\Aa+", r"a+\z", r"[$^]+", r"\$\^", r"\w+", r"\W+", r"[\w$]+", r"[^\W\d]+", r"\b..",
    r"\B..", r"(?<name>a+)1", r"(?i:A+)", r"\x{e9}+", r"[\u00e0-\u00ff]+", r"(?<=a)1+", r"a\{1\}+",
    r"[\p{L}&&[^a]]+",
]  # fmt: skip
ONLY_TIKTOKEN = [r"\pL+", r"\xe9+", r"\U000000e9+", r"(?P<name>a+)"]
texts = st.text("a1 \n$^]é²\u200d{}", max_size=12)


@functools.cache
def rank_per_byte():
    return {bytes([byte]): byte for byte in range(256)}


def tiktoken_pieces(pattern, text):
    """With every part of the text a token, tiktoken's tokens are its pieces."""
    parts = {text[start:end].encode() for end in range(len(text) + 1) for start in range(end)}
    ranks = {part: rank for rank, part in enumerate({*parts, *rank_per_byte()})}
    encoding = tiktoken.Encoding("", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    return [piece.decode() for piece in encoding.decode_tokens_bytes(encoding.encode(text))]


def oniguruma_pieces(pattern, text):
    return [piece for piece, _ in Split(Regex(pattern), "isolated").pre_tokenize_str(text)]


@given(st.sampled_from(IN_BOTH + ONLY_TIKTOKEN), st.lists(texts, min_size=4, max_size=4))
def test_an_exported_pattern_means_the_same(pattern, samples):
    pattern += r"|[\s\S]"
    for text in ["aa1111a\n \n$^ é²é\u200d1", *samples]:
        assert oniguruma_pieces(to_oniguruma(pattern), text) == tiktoken_pieces(pattern, text)


@given(st.sampled_from(IN_BOTH), st.lists(texts, min_size=4, max_size=4))
def test_an_imported_pattern_means_the_same(pattern, samples):
    pattern += r"|[\s\S]"
    ours = from_oniguruma(pattern)
    for text in ["aa1111a\n \naa$^ é²é\u200d1", *samples]:
        expected = oniguruma_pieces(pattern, text)
        assert tiktoken_pieces(ours, text) == expected
        assert splitter_for(rules.Split(ours))(text) == expected


def test_the_possessive_count_needs_its_translation():
    assert oniguruma_pieces(r"\p{N}{1,3}+", "12345") == ["12345"]
    assert oniguruma_pieces(to_oniguruma(r"\p{N}{1,3}+"), "12345") == ["123", "45"]


@pytest.mark.parametrize("pattern", [*PATTERNS.values(), GPT2_ORIGINAL, LLAMA3, QWEN])
def test_known_patterns_come_back_letter_for_letter(pattern):
    assert from_oniguruma(to_oniguruma(pattern)) == pattern


@pytest.mark.parametrize("translate", [to_oniguruma, from_oniguruma])
@pytest.mark.parametrize(
    ("pattern", "named"),
    [
        ("(?m:.)", "(?m:"), ("(?s).", "(?s)"), ("a(?i)b|c", "(?i)"), ("[[:alpha:]]", "[:alpha:]"),
        (r"a\Z", r"\Z"), (r"\h", r"\h"), (r"(a)\1", r"\1"), ("[a-c--b]", "--"), ("(?i:ss)", "ss"),
        (r"(?i)\p{Lu}", r"\p{Lu"), (r"\<a", r"\<"), ("a{1,2}?+", "{1,2}?+"), ("(a", "pair up"),
        ("a)", "pair up"), ("[a", "pair up"), ("(" * 999, "nested"), ("[" * 999, "nested"),
        pytest.param("a" * 100_001, "over 100,000", id="long"),
    ],
)  # fmt: skip
def test_what_has_no_translation_is_refused_by_name(translate, pattern, named):
    with pytest.raises(InputError) as caught:
        translate(pattern)
    assert named in str(caught.value)


@given(st.text(r"a.[]{}()\^$|?*+- ", min_size=1, max_size=6))
def test_a_literal_matches_itself(text):
    assert oniguruma_pieces(literal_pattern(text), f"x{text}y") == ["x", text, "y"]
    assert tiktoken_pieces(literal_pattern(text), f"x{text}y") == [text]
