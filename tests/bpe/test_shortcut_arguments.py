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
from minigpt_input.bpe.encode.encoder import Encoder
from minigpt_input.bpe.encode.merge_one import merge_one_by_one
from minigpt_input.bpe.encode.shortcuts import few_pieces, long_pieces
from minigpt_input.bpe.encode.shortcuts.combined import merge_with_shortcuts
from minigpt_input.bpe.encode.side_by_side import merge_pieces
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.errors import InputError
from minigpt_input.text.pretokenizer import Pretokenizer
from minigpt_input.text.rules import Delimiter, OnBytes, Split, SplitRules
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


def tokens_over_bytes(random, text):
    """One byte may be missing, and a step may cut within characters."""
    data = text.encode()
    missing = bytes([random.choice(data)]) if random.random() < 0.3 else None
    starts = random.choices(range(len(data) - 1), k=40)
    longer = [data[start : start + random.randint(2, 6)] for start in starts]
    byte = random.choice("ä¸æ¹")  # as GPT-2 spells bytes of the text's characters
    steps = [Split("(?s).+"), OnBytes(Split(byte, True)), OnBytes(Delimiter(byte, "Removed"))]
    single = [token for token in SINGLE_BYTES if token != missing]
    return single + longer, SplitRules((random.choice(steps),)), None


def tokens_over_characters(random, text):
    """Some characters are unknown, and fall back to their bytes or to the ID 0."""
    known = [character.encode() for character in sorted(set(text)) if random.random() < 0.8]
    starts = random.choices(range(len(text) - 1), k=40)
    longer = [text[start : start + random.randint(2, 4)].encode() for start in starts]
    if random.random() < 0.5:
        return SINGLE_BYTES + known + longer, ONE_PIECE, Characters(tuple(range(256)))
    return [b"", *known, *longer], ONE_PIECE, Characters((), 0, random.random() < 0.5)


def ids_or_error(encode):
    try:
        return encode()
    except InputError:
        return "a byte is missing"


@pytest.mark.parametrize("make_tokens", [tokens_over_bytes, tokens_over_characters])
@pytest.mark.parametrize("seed", range(25))
def test_all_of_these_together(seed, make_tokens, monkeypatch):
    random = Random(seed)
    monkeypatch.setattr(few_pieces, "BYTES_PER_ROUND", 0)
    monkeypatch.setattr(long_pieces, "WINDOW_BYTES", random.choice([5, 9, 256]))
    text = "".join(random.choices("aé中文乂😀", k=random.choice([30, 150])))
    tokens, rules, characters = make_tokens(random, text)
    tokens = list(dict.fromkeys(tokens))
    ranks = np.array([random.randrange(5) for _ in tokens], np.int32) if seed % 2 else None
    whole_pieces = random.random() < 0.5
    vocabulary = Vocabulary(tokens, None, rules, whole_pieces, characters=characters, ranks=ranks)

    pieces = BPETokenizer.from_vocabulary(vocabulary).pieces(text)
    pretokenizer = Pretokenizer(rules)
    encoder = Encoder(vocabulary, pretokenizer)
    expected = ids_or_error(
        lambda: [i for piece in pieces for i in textbook.encode_piece(piece, vocabulary)]
    )
    found = ids_or_error(lambda: encoder.encode_ragged([text], pretokenizer.policy()).tolist()[0])
    assert found == expected
