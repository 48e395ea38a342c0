"""Vocabularies at the limit of what each shortcut's argument for exactness assumes."""

from collections import Counter
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from minigpt_input import BPETokenizer
from minigpt_input.arrays.ragged import Ragged
from minigpt_input.bpe import textbook
from minigpt_input.bpe.characters import SINGLE_BYTES, Characters
from minigpt_input.bpe.encode.dropout import Dropout
from minigpt_input.bpe.encode.merge_one import merge_one_by_one
from minigpt_input.bpe.encode.shortcuts import few_pieces
from minigpt_input.bpe.encode.shortcuts.combined import merge_with_shortcuts
from minigpt_input.bpe.encode.side_by_side import merge_pieces
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.text.rules import OnBytes, Split, SplitRules
from tests.bpe.routes import by_every_route

ONE_PIECE = SplitRules((Split("(?s).+"),))


def test_a_missing_byte_that_merges_away_may_end_a_window():
    vocabulary = Vocabulary([b"a", b"qa"], None, ONE_PIECE, whole_pieces=True)
    tokenizer = BPETokenizer.from_vocabulary(vocabulary)
    assert by_every_route(tokenizer, "a" + "qa" * 200) == [0] + [1] * 200


def test_the_end_of_a_cut_character_is_no_whole_piece():
    end = "中".encode()[1:]
    first_byte_alone = SplitRules((OnBytes(Split("ä", keep_gaps=True)),))
    no_merges = np.zeros((0, 3), np.int32)
    vocabulary = Vocabulary([*SINGLE_BYTES, end], no_merges, first_byte_alone, whole_pieces=True)
    tokenizer = BPETokenizer.from_vocabulary(vocabulary)
    assert by_every_route(tokenizer, "中") == [0xE4, 256]
    assert by_every_route(tokenizer, "中文") == [*"中文".encode()]


@pytest.mark.parametrize("alphabet", ["bytes", "characters"])
@pytest.mark.parametrize("seed", range(8))
def test_shortcuts_under_tied_ranks(seed, alphabet, monkeypatch):
    monkeypatch.setattr(few_pieces, "BYTES_PER_ROUND", 0)
    random = Random(seed)
    texts = ["".join(random.choices("aé中乂", k=6)) for _ in range(40)]
    trained = BPETokenizer.train(
        texts, 290, pattern="(?s).+", special_tokens=[], alphabet=alphabet
    ).vocabulary
    ranks = np.array([random.randrange(4) for _ in trained.tokens], np.int32)
    vocabulary = replace(trained, merges=None, ranks=ranks)
    pieces = [text.encode() for text in [*texts, "😀".join(texts[:18])]]
    expected = [textbook.encode_piece(piece, vocabulary) for piece in pieces]
    assert merge_with_shortcuts(Ragged.from_bytes(pieces), vocabulary).tolist() == expected


@pytest.mark.parametrize("merge", [merge_one_by_one, merge_pieces])
def test_dropout_gives_a_tied_pair_one_chance_a_step(merge):
    """Runs of spaces tie like this in SentencePiece's models."""
    tokens = [b"a" * length for length in range(1, 6)]
    vocabulary = Vocabulary(
        tokens, None, ONE_PIECE, characters=Characters(), ranks=np.zeros(len(tokens), np.int32)
    )
    trials = 6000
    priority = textbook.with_dropout(vocabulary.priority, 0.5, Random(0))
    expected = Counter(5 - len([*textbook.merge_steps(b"aaaaa", priority)]) for _ in range(trials))
    merged = merge(Ragged.from_bytes([b"aaaaa"] * trials), vocabulary, Dropout(0.5, seed=0))
    found = Counter(merged.lengths.tolist())
    for length in range(1, 6):
        assert found[length] / trials == pytest.approx(expected[length] / trials, abs=0.025)
