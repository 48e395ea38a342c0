"""Both of our splitters against the patterns themselves, run by `regex`."""

from itertools import pairwise, product

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from minigpt_input.errors import InputError
from minigpt_input.testing import tricky_text
from minigpt_input.text.added_tokens import Finder, TokenFinder
from minigpt_input.text.blocks import BOUNDARY_PIECE, split_into_blocks
from minigpt_input.text.masks import MASK_RULES
from minigpt_input.text.patterns import PATTERNS
from minigpt_input.text.pretokenizer import Pretokenizer, training_rules
from minigpt_input.text.rules import AddedToken, Digits, PrefixSpace, Split, SplitRules
from minigpt_input.text.unicode import TABLE_PATH

every_spelling = pytest.mark.parametrize("pattern", MASK_RULES, ids=range(len(MASK_RULES)))
# `regex` knows a newer Unicode, so the comparison keeps to characters on which both agree.
old_text = tricky_text().map(
    lambda text: regex.sub(r"[\u0295\u088f]|[^\0-\u07ff\u093e中-龥\s]", "€", text)
)


def pretokenizer(pattern, special_tokens=()):
    return Pretokenizer(training_rules(pattern, special_tokens))


def by_regex(pattern, text):
    return [piece.encode() for piece in regex.findall(pattern, text)]


def by_blocks(splitter, texts):
    pieces = []
    for block in split_into_blocks(texts, splitter, splitter.policy("all")):
        data = block.data.tobytes()
        pieces += [data[start:end] for start, end in pairwise(block.offsets.tolist())]
    return [piece for piece in pieces if piece != BOUNDARY_PIECE]


@every_spelling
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
@pytest.mark.parametrize("name", PATTERNS)
def test_long_chains_of_dependence(name, unit):
    text = "a !\u0301" + unit * 301 + "x"
    assert by_blocks(pretokenizer(name), [text]) == by_regex(PATTERNS[name], text)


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
    for pattern in (name, f"(?:{PATTERNS[name]})"):  # the second goes through `regex`
        assert pretokenizer(pattern).pieces(text) == expected
        assert by_blocks(pretokenizer(pattern), [text]) == expected


def test_the_shipped_table_is_what_the_script_writes():
    pytest.importorskip("unicodedata2")
    from tests.text.make_unicode_table import table_text

    with open(TABLE_PATH) as file:
        assert file.read() == table_text()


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


@pytest.mark.parametrize(
    ("pattern", "message"), [("gtp2", "unknown pattern"), ("(a", "not a valid")]
)
def test_bad_patterns(pattern, message):
    with pytest.raises(InputError, match=message):
        pretokenizer(pattern)


ADDED = (
    AddedToken("<a 1>", 1),
    AddedToken("<a 1>b c", 2),
    AddedToken("<l>", 3, lstrip=True),
    AddedToken("<r", 4, rstrip=True),
    AddedToken("é x", 5, special=False, normalized=True),
)
rule_sets = st.builds(
    SplitRules,
    steps=st.builds(
        lambda others, pattern, place: (*others[:place], Split(pattern), *others[place:]),
        st.lists(st.sampled_from([PrefixSpace(), Digits(True), Digits(False)]), max_size=2),
        st.sampled_from(list(MASK_RULES)),
        st.integers(0, 2),
    ),
    added_tokens=st.sampled_from([(), ADDED]),
    nfc=st.booleans(),
)
fragments = [token.text for token in ADDED] + ["e\u0301 x", "b c"]


@given(rule_sets, tricky_text(max_size=120, surrogates=True, extra=fragments))
def test_every_safe_cut_keeps_the_pieces(rules, text):
    splitter = Pretokenizer(rules)
    whole = splitter.pieces(text)
    cut = 0
    while cut := splitter.cutter.safe_cut(text, cut + 1):
        assert splitter.pieces(text[:cut]) + splitter.pieces(text[cut:]) == whole
    assert by_blocks(splitter, [text]) == [piece for piece in whole if isinstance(piece, bytes)]


def test_where_cuts_fall():
    text = "one's\n\ntwo,12x <a 1> 中文。end and more text"
    splitter = pretokenizer("cl100k", ["<a 1>"])
    cuts = sorted({splitter.cutter.safe_cut(text, start) for start in range(25)})
    assert [text[:cut][-3:] for cut in cuts] == ["e's", "two", ",12", "12x", " 1>", " 中文", "end"]
    assert pretokenizer(r"[\s\S]").cutter.safe_cut(text, 0) is None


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


def test_swallowed_whitespace_is_no_token_that_strips_left():
    mask, line = AddedToken("<m>", 1, rstrip=True), AddedToken("\n", 2, lstrip=True)
    assert TokenFinder([mask, line]).split("<m>\nb\n") == [mask, "b", line]
