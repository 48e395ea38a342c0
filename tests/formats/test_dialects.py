from contextlib import suppress

import pytest

from minigpt_input.errors import InputError
from minigpt_input.formats.dialects import from_oniguruma, literal_pattern, to_oniguruma
from minigpt_input.text.patterns import (
    GPT2_ORIGINAL,
    LLAMA3,
    PATTERNS,
    QWEN,
    check_pattern,
    resolve_pattern,
)
from minigpt_input.text.rules import Split
from minigpt_input.text.steps import splitter_for
from tests.text.pattern.engines import oniguruma_pieces, random_cases, tiktoken_pieces, words

TEXTS = ["aa1111a\n \naa$^ é²é\u200d1\n\n", "ßSs ſt ﬆ a{e}aA Ａf-. 中\xad\n", "b\r\nB c C\n"]
# Both engines accept each of these, and most mean something else in each.
IN_BOTH = words(r"""
    \p{N}{1,3}+ \d{2}?a \d{1,2}?a (?:a1){1,2}+ []a]{1,2}+ a++1 \s++$ ^a+ \n^ \Aa+ a+\z 1\Z.* \w+ \W+
    [\w$]+ [^\W\d]+ \b.. \B.. (?<name>a+)1 (?i:A+) \x{e9}+ (?<=a)1+ [\p{L}&&[^a]]+ \p{Word}+ a{e}
    \p{Graph}+ \p{Print}+ [[:alpha:]]+ (?m:.+) a(?i)a|c. (?i:\p{Lu}+) (?i:[ß]) [a-c--b]+ (.)\1 \h+
    (?<=^|\s)\S+ (?<![()])a+
""")
ONLY_TIKTOKEN = words(
    r"(?<!(a))1+ \pL+ \xe9+ (?P<name>a+) \p{IsHan}. (?s:..) (?R:.+) \<a. (?i:ss) (?:a|$)+1"
)


def imported_pieces(pattern, texts):
    return list(map(splitter_for(Split(from_oniguruma(pattern), keep_gaps=True)), texts))


@pytest.mark.parametrize("pattern", IN_BOTH + ONLY_TIKTOKEN)
def test_an_exported_pattern_means_the_same(pattern):
    pattern += r"|[\s\S]"
    assert oniguruma_pieces(to_oniguruma(pattern), TEXTS) == tiktoken_pieces(pattern, TEXTS)


@pytest.mark.parametrize("pattern", [*IN_BOTH, r"\p{XDigit}+", r"a{,}", r"\s*|\S+", r"(?=a)|aa"])
def test_an_imported_pattern_means_the_same(pattern):
    assert imported_pieces(pattern, TEXTS) == oniguruma_pieces(pattern, TEXTS)


def test_random_patterns_are_exported_to_the_same_pieces():
    compared = 0
    for pattern, texts in random_cases(seed=1, count=150):
        try:
            check_pattern(pattern)
            exported = to_oniguruma(pattern)
        except InputError:
            continue
        expected = list(map(splitter_for(Split(pattern)), texts))
        assert oniguruma_pieces(exported, texts) == expected, pattern
        compared += 1
    assert compared > 60


def test_random_patterns_are_imported_to_the_same_pieces():
    compared = 0
    for pattern, texts in random_cases(seed=2, count=150):
        ours = theirs = None
        with suppress(Exception):  # which is all that tokenizers raises for a bad pattern
            theirs = oniguruma_pieces(pattern, texts)
        with suppress(InputError):
            ours = imported_pieces(pattern, texts)
        if ours and theirs:
            assert ours == theirs, pattern
            compared += 1
    assert compared > 50


def test_the_possessive_count_needs_its_translation():
    assert oniguruma_pieces(r"\p{N}{1,3}+", ["12345"]) == [["12345"]]
    assert oniguruma_pieces(to_oniguruma(r"\p{N}{1,3}+"), ["12345"]) == [["123", "45"]]


@pytest.mark.parametrize("pattern", [*PATTERNS.values(), GPT2_ORIGINAL, LLAMA3, QWEN])
def test_known_patterns_come_back_letter_for_letter(pattern):
    assert from_oniguruma(to_oniguruma(pattern)) == pattern


@pytest.mark.parametrize(
    ("written", "held"),
    [
        (r"[!-/\[\]^_`{|}~][A-Za-z]+|[一-龥]+| ?[\p{P}\p{S}]+[\r\n]*", None),
        (r"(?i:'s|'t)| ?[^(\s|[.,!?…。])]+|\d{1,3}(?=(?:\d{3})*(?!\d))", None),
        (r"^\s*|(?:^|\s)a+$", r"(?<![^\n])\s*|(?:(?<![^\n])|\s)a+(?![^\n])"),
        (r"(?<x>\x{e9}){1,2}+\d{3}?\z", r"(?:(\u00e9){1,2})+(?:\d{3})?$"),
        (r"\w[\w']", r"[\p{Alphabetic}\p{M}\p{Nd}\p{Pc}²³¹¼½¾][\p{Alphabetic}\p{M}\p{Nd}\p{Pc}']"),
    ],
)
def test_the_words_that_fingerprints_hash_stay_the_same(written, held):
    assert from_oniguruma(written) == (held or written)


@pytest.mark.parametrize(
    ("translate", "pattern", "named"),
    [
        (to_oniguruma, r"(?<=a(?=b))b", "(?= at character 6"),
        (to_oniguruma, r"\p{XDigit}", r"\p{XDigit}"),
        (to_oniguruma, r"[\w-.]", r"\w-."),
        (from_oniguruma, r"[\w-.]", r"\w-."),
        (from_oniguruma, r"\p{IsHan}", r"\p{IsHan}"),
        (from_oniguruma, "(?i:ss)", "ss"),
        (from_oniguruma, "(?i:ß)", "ß"),
        (from_oniguruma, r"\xc3\xa9", r"\x"),
        (from_oniguruma, r"\X", r"\X"),
        (from_oniguruma, "(?s).", "(?s)"),
        (from_oniguruma, "a" + "{1}" * 999, "nested"),
        (from_oniguruma, "(?i)a" * 999, "nested"),
    ],
    ids=lambda value: getattr(value, "__name__", value)[:20],
)
def test_what_has_no_translation_is_refused_by_name(translate, pattern, named):
    with pytest.raises(InputError) as caught:
        translate(pattern)
    assert named in str(caught.value)


@pytest.mark.parametrize("text", [*r".[]{}()\^$|?*+- ", "a{2}", "[a-c]", r"\d"])
def test_a_literal_matches_itself(text):
    pattern = resolve_pattern(f"(?:{literal_pattern(text)})")
    assert oniguruma_pieces(pattern, [f"x{text}y"]) == [["x", text, "y"]]
    assert tiktoken_pieces(pattern, [f"x{text}y"]) == [[text]]
    assert splitter_for(Split(pattern, keep_gaps=True))(f"x{text}y") == ["x", text, "y"]
