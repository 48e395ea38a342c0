"""Both of our splitters against the patterns themselves, run by `regex`."""

from itertools import pairwise, product

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.split_patterns import ONE_STEP
from minigpt_input.errors import InputError
from minigpt_input.testing import tricky_text
from minigpt_input.text.array_steps import BOUNDARY_PIECE
from minigpt_input.text.blocks import split_into_blocks
from minigpt_input.text.finding import Finder
from minigpt_input.text.patterns import PATTERNS
from minigpt_input.text.pretokenizer import Pretokenizer, training_rules

every_pattern = pytest.mark.parametrize("pattern", ONE_STEP.values(), ids=ONE_STEP)
# `regex` knows a newer Unicode, so the comparison keeps to characters on which both agree.
old_text = tricky_text().map(
    lambda text: regex.sub(r"[\u0295\u088f]|[^\0-\u07ff\u093e中-龥\s]", "€", text)
)


def pretokenizer(pattern, special_tokens=()):
    return Pretokenizer(training_rules(pattern, special_tokens))


def by_regex(pattern, text):
    return [
        piece.encode() for piece in regex.findall(pattern, text, regex.V1 if "&&" in pattern else 0)
    ]


def by_blocks(splitter, texts):
    pieces = []
    for block in split_into_blocks(texts, splitter, splitter.policy("all")):
        data = block.data.tobytes()
        pieces += [data[start:end] for start, end in pairwise(block.offsets.tolist())]
    return [piece for piece in pieces if piece != BOUNDARY_PIECE]


@every_pattern
@given(texts=st.lists(old_text, max_size=4))
def test_pieces_equal_the_regex(pattern, texts):
    expected = [piece for text in texts for piece in by_regex(pattern, text)]
    splitter = pretokenizer(pattern)
    assert by_blocks(splitter, texts) == expected
    assert [piece for text in texts for piece in splitter.pieces(text)] == expected


@pytest.mark.parametrize("name", PATTERNS)
@pytest.mark.parametrize(
    ("alphabet", "length"),
    [
        ("aA中\u0301'! \n/1\t", 4),
        ("sA'\u0301 l", 6),
        ("!\u0301\n/ a", 6),
        ("A中a\u0301", 7),
        (" \n\t1", 7),
    ],
)
def test_every_short_text(name, alphabet, length):
    texts = ["".join(letters) for letters in product(alphabet, repeat=length)]
    find_all = regex.compile(PATTERNS[name]).findall
    expected = [piece.encode() for text in texts for piece in find_all(text)]
    assert by_blocks(pretokenizer(name), texts) == expected


@pytest.mark.parametrize("unit", ["\n/!\u0301", "\n/\u0301", "\n//\u0301", "'s", "1", " \n", "中A"])
@every_pattern
def test_long_chains_of_dependence(pattern, unit):
    text = "a !\u0301" + unit * 301 + "x"
    assert by_blocks(pretokenizer(pattern), [text]) == by_regex(pattern, text)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("o200k", "\u0295Ba", ["ʕ", "Ba"]),
        ("cl100k", "I'\u017ffine", ["I", "'ſ", "fine"]),
        ("o200k", "I'\u017ffine", ["I'ſ", "fine"]),
        ("gpt2", "\u088f's", ["\u088f'", "s"]),
        ("gpt2", "\n\n\x1c", ["\n", "\n", "\x1c"]),
    ],
)
def test_classes_are_those_of_unicode_16(name, text, expected):
    expected = [piece.encode() for piece in expected]
    assert pretokenizer(name).pieces(text) == expected
    assert by_blocks(pretokenizer(name), [text]) == expected


def test_a_pattern_that_skips_text_is_an_error():
    for split in (
        pretokenizer(r"\w+").pieces,
        lambda text: by_blocks(pretokenizer(r"\w+"), [text]),
    ):
        with pytest.raises(InputError, match="skips ', '"):
            split("one, two")


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (r"(a)(b)|.", "abc", ["ab", "c"]),
        (r"b|a*", "aab", ["aa", "b"]),
        (r"ab$|[\s\S]", "ab\n", ["a", "b", "\n"]),
        (r"[\p{L}&&[^\p{Han}]]+|.", "ab中c", ["ab", "中", "c"]),
        (r"[||\x{1F600}]+|.", "|😀a", ["|😀", "a"]),
    ],
)
def test_custom_patterns(pattern, text, expected):
    assert pretokenizer(pattern).pieces(text) == [piece.encode() for piece in expected]
    assert by_blocks(pretokenizer(pattern), [text]) == [piece.encode() for piece in expected]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("single-digits", "Pay| |1|2|3|4|5|6|7|.|8|9"),
        ("digit-pairs", "Pay| |12|34|56|7|.|89"),
        ("digits-from-right", "Pay| |1|234|567|.|89"),
        ("o200k_base+digits-from-right", "Pay| |1|234|567|.|89"),
        ("gpt2+digit-pairs", "Pay| 12|34|56|7|.|89"),
    ],
)
def test_named_choices_for_digits(name, expected):
    assert b"|".join(by_blocks(pretokenizer(name), ["Pay 1234567.89"])).decode() == expected


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("gtp2", "unknown pattern"), ("gpt2+digits", "unknown pattern"), ("(a", "not a valid")],
)
def test_bad_patterns(pattern, message):
    with pytest.raises(InputError, match=message):
        pretokenizer(pattern)


@given(st.sets(st.text("<ab", min_size=1, max_size=4)), st.text("<ab", max_size=12))
def test_the_leftmost_and_longest_added_token_is_found(strings, text):
    spans = [
        (start, -len(each))
        for each in strings
        for start in range(12)
        if text.startswith(each, start)
    ]
    match = Finder(strings).search(text)
    assert (match and (match.start(), -len(match[0]))) == min(spans, default=None)
