import re
from dataclasses import replace
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from minigpt_input import BPETokenizer
from minigpt_input.text import finding, string_trie
from minigpt_input.text.added_tokens import TokenFinder
from minigpt_input.text.finding import Finder
from minigpt_input.text.rules import NFC, AddedToken

LETTERS = "ab]^\0é😀😃"
ROUTES = {
    "pattern": {"FEW_STRINGS": 100},
    "set": {"FEW_STRINGS": 0},
    "trie": {"FEW_STRINGS": 0, "LONG_TEXT": 0},
}


@pytest.mark.parametrize("route", ROUTES)
@given(data=st.data(), prefix=st.sampled_from(["", "a", "ab"]), window=st.integers(1, 30))
def test_each_route_finds_the_leftmost_and_longest(route, data, prefix, window):
    letters = st.sampled_from(LETTERS[: data.draw(st.integers(2, len(LETTERS)))])
    endings = data.draw(st.sets(st.text(letters, min_size=1, max_size=5), min_size=1))
    strings = sorted(prefix + ending for ending in endings)
    text = "".join(data.draw(st.lists(letters | st.sampled_from(strings))))
    longest_first = sorted(strings, key=len, reverse=True)
    reference = re.compile(f"({'|'.join(map(re.escape, longest_first))})")
    with patch.multiple(finding, **ROUTES[route]), patch.object(string_trie, "_WINDOW", window):
        finder = Finder(strings)
        assert finder.split(text) == reference.split(text)
        found, expected = finder.search(text, 1), reference.search(text, 1)
        assert (found and found.span()) == (expected and expected.span())
        assert finder.may_be_in(text) or not reference.search(text)


def test_swallowed_whitespace_is_no_token_that_strips_left():
    mask, line = AddedToken("<m>", 1, rstrip=True), AddedToken("\n", 2, lstrip=True)
    stretches, tokens = TokenFinder([mask, line]).take_out("<m>\nb\n")
    assert (stretches, tokens) == (["", "<m>\n", "b", "\n", ""], [mask, line])


@given(st.lists(st.text("abc", max_size=6), min_size=1))
def test_arrays_take_tokens_out_of_several_texts_alike(texts):
    tokens = [AddedToken(text, token_id) for token_id, text in enumerate(["a", "abc", "bb"])]
    followers = [tokens[0] if index % 2 else None for index in range(len(texts))]
    expected = TokenFinder(tokens).take_out_of_all(texts, followers)
    with patch.multiple(finding, **ROUTES["trie"]):
        assert TokenFinder(tokens).take_out_of_all(texts, followers) == expected


@pytest.mark.parametrize("normalizers", [(), (NFC,)])
def test_build_tables_leaves_no_table_of_added_tokens_for_later(normalizers):
    bytes_only = BPETokenizer.train("", 256, special_tokens=[]).vocabulary
    added = tuple(AddedToken(f"<t{n}>", 256 + n, normalized=True) for n in range(500))
    rules = replace(bytes_only.rules, added_tokens=added, normalizers=normalizers)
    tokenizer = BPETokenizer.from_vocabulary(replace(bytes_only, rules=rules)).build_tables()
    text = "<t7> a b " * 100_000
    with patch.object(finding, "_StringSet", None), patch.object(string_trie, "StringTrie", None):
        assert tokenizer.encode(text, allowed_special="all").count(256 + 7) == 100_000
