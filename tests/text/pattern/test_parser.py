import pytest

from minigpt_input import load_tokenizer
from minigpt_input.errors import InputError
from minigpt_input.text.pattern.parser import parse
from minigpt_input.text.patterns import check_pattern, resolve_pattern
from minigpt_input.text.rules import Split
from minigpt_input.text.steps import splitter_for
from minigpt_input.tokenizers.bpe import BPETokenizer
from tests.support import shared_path
from tests.text.pattern.engines import random_cases, tiktoken_pieces, words

TEXTS = [" İstanbul ıI\u0345ι", "ab\n\nab\r\nab\n\n", "N:lé\xad\xa0\u2028\ue000\u0378", "aa{e}11ʕa"]


def pieces(pattern, texts):
    return list(map(splitter_for(Split(resolve_pattern(pattern))), texts))


@pytest.mark.parametrize(
    "pattern",
    words(r"""
        (?i)\x20?[a-z]+ (?i)\p{L}+ (?i)[^i]+ (?i)ι+ ab\Z ab$|(?m:x) (?m)ab$ \N+ \p{Graph}+
        \p{Print}+ [:alpha:]+ (?R).+ (?mR)^ab$ (?R)ab\Z a{e} \p{Word}+ \p{IsLatin}+ \p{Ll}+ \R\R
        (.)\1 (?<x>.)\k<x> (?<=b\n+)ab (?<!\S)ab (?>a|ab)\n ((?i)x)|AB (?U)\w{2,} (?x)a\x62#c
        [\p{L}&&[^a-l]]+ [\p{L}--a~~1]+ [^\x00-\x{d7ff}]+
    """),
)
def test_a_pattern_means_what_it_means_in_tiktoken(pattern):
    pattern += "\n" * ("#" in pattern) + r"|[\s\S]"
    assert pieces(pattern, TEXTS) == tiktoken_pieces(pattern, TEXTS)


def test_random_patterns_give_tiktokens_pieces():
    compared = 0
    for pattern, texts in random_cases(seed=0, count=250):
        try:
            check_pattern(pattern)
        except InputError:
            continue
        for ours, theirs in zip(
            pieces(pattern, texts), tiktoken_pieces(pattern, texts), strict=True
        ):
            assert theirs is None or ours == theirs, pattern
            compared += theirs is not None
    assert compared > 800


def test_a_dotted_capital_i_is_no_case_of_i(monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(shared_path("tiktoken-cache")))
    ranks = load_tokenizer("o200k_base")._mergeable_ranks
    tokenizer = BPETokenizer(
        "x", pat_str=r"(?i) ?[a-z]+|[\s\S]", mergeable_ranks=ranks, special_tokens={}
    )
    assert tokenizer.encode(" İstanbul") == [220, 4599, 42754]


@pytest.mark.parametrize(
    ("one", "other"),
    [("a++", "(?>a{1,})"), ("(a)(?:bc)", "abc"), ("(?i:a)", "[Aa]"), ("$", r"(?![\d\D])")],
)
def test_spelling_leaves_no_trace_in_the_tree(one, other):
    assert parse(one) == parse(other)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        (r"a|\X", r"\X at character 3, which is not supported"),
        (r"a\Kb", r"\K"),
        (r"(a)(?1)", "(?1"),
        (r"(?V1).", "(?V"),
        (r"(*FAIL)", "(*F"),
        (r"\p{XDigit}", "names no Unicode property"),
        (r"\p{Sidetic}", "names no Unicode property"),
        (r"[\w-.]", r"for a hyphen, write \-"),
        ("[&&]", "nothing on one side"),
        (r"[[:Alpha:]]", "not a POSIX class"),
        (r"\x{d800}", "not a character"),
        (r"(a\1)", "no group that is closed"),
        (r"(?i)(a)\1", "where case is ignored"),
        (r"(?<=a++)b", "looks behind"),
        (r"(?:|a)+b", "may match no text"),
        (r"a*|b", "can match no text"),
        ("a{2}{2}", "nothing to repeat"),
        ("a{3,2}", "counts backwards"),
        ("(a", "no closing )"),
        ("a)", "no opening ("),
        ("[a", "no closing ]"),
        ("a\\", "not finished"),
        ("[\x1b", r"'[\x1b'"),
        ("(" * 999, "nested over 50"),
        ("[" * 999, "nested over 50"),
        ("." * 100_001, "over 100,000 characters"),
        ("a{%s}" % ("9" * 5000), "over 100,000"),
        ("(?:a{1000}){1000}", "over 100,000"),
        (r"\b" * 1000, "ranges of characters"),
        ("|".join(map(chr, range(0x4E00, 0x8000))), "different characters"),
    ],
    ids=lambda text: ascii(text[:12]),
)
def test_what_is_not_known_to_agree_is_refused_by_name(pattern, message):
    with pytest.raises(InputError) as caught:
        resolve_pattern(pattern)
    assert message in str(caught.value)


def test_the_deepest_nesting_allowed_works():
    assert pieces("(?:a|b" * 50 + ")?" * 49 + ")", ["bbba"]) == [["bbba"]]
