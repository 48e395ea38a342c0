"""Every fast way to merge against the textbook, on tables that no training need produce."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minigpt_input import BPETokenizer
from minigpt_input.arrays.piece_table import padded
from minigpt_input.arrays.ragged import Ragged
from minigpt_input.bpe import textbook
from minigpt_input.bpe.conversion import check_same_ids, merges_of, reachable
from minigpt_input.bpe.encode import side_by_side
from minigpt_input.bpe.encode.merge_one import merge_piece
from minigpt_input.bpe.encode.shortcuts import (
    few_pieces,
    inner_cuts,
    long_pieces,
)
from minigpt_input.bpe.encode.shortcuts.combined import merge_with_shortcuts
from minigpt_input.bpe.encode.shortcuts.inner_cuts import neighbour_table
from minigpt_input.bpe.vocabulary import Vocabulary, vocabulary_from_ranks
from minigpt_input.errors import InputError
from minigpt_input.testing import merge_tables
from minigpt_input.text.patterns import PATTERNS
from minigpt_input.text.pretokenizer import training_rules
from tests.bpe.routes import by_every_route

words = st.text("abc ", min_size=1, max_size=14).map(str.encode)
long_words = st.lists(st.builds(bytes.__mul__, words, st.integers(1, 70)), min_size=1, max_size=5)
long_words = long_words.map(b"".join)


def merge_with_arrays(pieces, vocabulary):
    """The core's result, which the shortcuts must give too, however few the pieces are."""
    rows = Ragged.from_bytes(pieces)
    by_core = side_by_side.merge_pieces(rows, vocabulary).tolist()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(few_pieces, "BYTES_PER_ROUND", 0)
        assert merge_with_shortcuts(rows, vocabulary).tolist() == by_core
    return by_core


@given(merge_tables(), st.lists(words, max_size=12))
def test_matrix_and_heap_equal_the_textbook(vocabulary, pieces):
    merging_only = replace(vocabulary, whole_pieces=False)
    expected = [textbook.encode_piece(piece, merging_only) for piece in pieces]
    assert [merge_piece(piece, vocabulary) for piece in pieces] == expected
    assert merge_with_arrays(pieces, vocabulary) == expected


@settings(max_examples=300)
@given(merge_tables(alphabet="aéа中乂", max_merges=60), st.lists(st.text("aéа中乂😀", min_size=1)))
def test_shortcuts_for_other_scripts_change_nothing(vocabulary, texts):
    pieces = [text[:60].encode() for text in [*texts, "aéа中乂a中а乂éa乂中中aаé"]]
    expected = [merge_piece(piece, vocabulary) for piece in pieces]
    assert merge_with_arrays(pieces, vocabulary) == expected


@pytest.mark.parametrize("seed", range(40))
def test_characters_under_shuffled_priorities(seed):
    """Training gives merges that occur, across characters too. Swaps then put them out of order."""
    random = np.random.default_rng(seed)
    texts = ["".join(random.choice([*"aéа中乂乭"], 6)) for _ in range(60)]
    trained = BPETokenizer.train(texts, 300, pattern="(?s).+", special_tokens=[]).vocabulary
    order = np.argsort(
        np.arange(len(trained.merges)) + random.normal(0, seed / 2, len(trained.merges))
    )
    vocabulary = replace(trained, merges=trained.merges[order])
    pieces = [text.encode() for text in texts]
    expected = [merge_piece(piece, vocabulary) for piece in pieces]
    assert merge_with_arrays(pieces, vocabulary) == expected


@given(merge_tables(alphabet="ab"), st.lists(long_words | words, max_size=3))
def test_mended_windows_equal_one_pass(vocabulary, pieces):
    pieces = [piece.replace(b"c", b"a").replace(b" ", b"b")[:2000] for piece in pieces]
    expected = [merge_piece(piece, vocabulary) for piece in pieces]
    assert merge_with_arrays(pieces, vocabulary) == expected


@pytest.mark.parametrize("budget", [0, 4, 1000])
@given(
    merge_tables(alphabet="ab中"), st.lists(st.text("ab中", min_size=1, max_size=90), min_size=1)
)
def test_windows_of_any_size_mend_to_one_pass(budget, vocabulary, texts):
    pieces = [text.encode() for text in texts]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(long_pieces, "WINDOW_BYTES", 1 + len(texts[0]) % 7)
        patch.setattr(long_pieces, "MOST_MENDING", budget)
        merged = long_pieces.merge_long_pieces(
            Ragged.from_bytes(pieces),
            vocabulary,
            lambda windows: side_by_side.merge_pieces(windows, vocabulary),
        )
    assert merged.tolist() == [merge_piece(piece, vocabulary) for piece in pieces]


@settings(max_examples=200)
@given(merge_tables(alphabet="aа中乂😀", max_merges=60), st.text("aа中乂😀 ", max_size=40))
def test_inner_cuts_change_nothing(vocabulary, text):
    """Every token is tried as a fragment too, among characters that no token holds."""
    whole = [token.decode(errors="ignore") for token in vocabulary.tokens if len(token) > 1]
    text += "".join(f"字{token}字" for token in whole)
    tokenizer = BPETokenizer.from_vocabulary(vocabulary)
    pieces = tokenizer.pieces(text)
    expected = [i for piece in pieces for i in textbook.encode_piece(piece, vocabulary)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(inner_cuts, "FEWEST_CHARACTERS", 0)
        assert tokenizer.encode_batch(iter([text])) == [expected]


def test_a_fragment_is_no_whole_piece():
    ranks = textbook.BYTE_IDS | {"文件".encode(): 256}
    tokenizer = BPETokenizer("x", pat_str="gpt2", mergeable_ranks=ranks, special_tokens={})
    assert by_every_route(tokenizer, "文件,显示文件") == [256, *",显示文件".encode()]


def test_inner_cuts_do_shorten_the_work():
    tokenizer = BPETokenizer.train(["文件", "显示"] * 2, 270, special_tokens=[])
    pieces = Ragged.from_bytes(["显示文件".encode()])
    assert neighbour_table(tokenizer.vocabulary).cuts(padded(pieces.values)).tolist() == [6]


@given(merge_tables(), st.text("abc ", max_size=60))
def test_a_tokenizer_equals_the_textbook(vocabulary, text):
    tokenizer = BPETokenizer.from_vocabulary(vocabulary)
    text += "".join(f"\n{token.decode()}" for token in vocabulary.tokens if len(token) > 1)
    expected = [
        i for piece in tokenizer.pieces(text) for i in textbook.encode_piece(piece, vocabulary)
    ]
    assert by_every_route(tokenizer, text) == expected


def test_tokens_longer_than_any_window():
    tokenizer = BPETokenizer.train("a" * 16_384, 270, special_tokens=[], min_frequency=1)
    ids = tokenizer.encode("a" * 50_001)
    assert [len(token) for token in tokenizer.decode_tokens_bytes(ids)] == [
        16384, 16384, 16384, 512, 256, 64, 16, 1
    ]  # fmt: skip


def listed_and_ranked():
    tokens = [*textbook.BYTE_IDS, b"bc", b"ab", b"abc"]
    merges = np.array([[98, 99, 256], [97, 98, 257], [257, 99, 258]], np.int32)
    listed = Vocabulary(tokens, merges, training_rules("gpt2", []))
    return listed, replace(listed, merges=None, whole_pieces=True)


def test_the_two_merge_rules_differ():
    listed, ranked = listed_and_ranked()
    for vocabulary, expected in ((listed, [97, 256, 100]), (ranked, [258, 100])):
        assert BPETokenizer.from_vocabulary(vocabulary).encode("abcd") == expected
        assert merge_with_arrays([b"abcd"], vocabulary) == [expected]
    assert reachable(listed)[256:].tolist() == [True, True, False]
    with pytest.raises(InputError, match=r"change IDs.*abc"):
        check_same_ids(listed, ranked)


def test_a_whole_piece_needs_no_merges():
    ranks = textbook.BYTE_IDS | {b"xyz": 256}
    tokenizer = BPETokenizer.from_vocabulary(
        vocabulary_from_ranks("x", PATTERNS["gpt2"], ranks, {})
    )
    assert tokenizer.encode("xyz") == [256]
    # Cutting the second piece where no token crosses leaves xyz, which is then no whole piece.
    assert tokenizer.encode_batch(iter(["xyz", "xyzq" * 999])) == [[256], list(b"xyzq" * 999)]


@settings(max_examples=200)
@given(merge_tables(), st.lists(words, max_size=20))
def test_conversions_that_pass_the_check_keep_the_ids(vocabulary, pieces):
    if vocabulary.merges is None:
        converted = replace(vocabulary, merges=merges_of(vocabulary))
        check_same_ids(vocabulary, converted)  # merges recovered from ranks always pass
    else:
        converted = replace(vocabulary, merges=None, whole_pieces=True)
        try:
            check_same_ids(vocabulary, converted)
        except InputError:
            return
    for piece in pieces + [token * 2 for token in vocabulary.tokens if len(token) > 1]:
        assert textbook.encode_piece(piece, converted) == textbook.encode_piece(piece, vocabulary)


def test_a_missing_byte_is_an_error_and_spoils_nothing():
    ranks = {token: rank for token, rank in textbook.BYTE_IDS.items() if token != b"q"}
    tokenizer = BPETokenizer(
        "no q", pat_str=PATTERNS["gpt2"], mergeable_ranks=ranks, special_tokens={}
    )
    for text in ("a quay", "a quay " * 999):
        with pytest.raises(InputError, match="0x71"):
            tokenizer.encode(text)
    assert tokenizer.encode("a bay " * 999) == list(b"a bay " * 999)


def test_more_merges_than_a_priority_can_count_are_refused():
    merges = np.broadcast_to(np.int32(0), (8_000_001, 3))
    with pytest.raises(InputError, match="8,000,001 merges are too many"):
        Vocabulary([b"a"], merges, training_rules("gpt2", []))
