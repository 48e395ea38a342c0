import json
import os
import subprocess
import sys
import tracemalloc
from collections import Counter
from itertools import count
from pathlib import Path
from types import MappingProxyType
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minigpt_input import BPETokenizer, memory
from minigpt_input.arrays.ragged import Ragged
from minigpt_input.bpe import textbook
from minigpt_input.bpe.train import footprint, pair_index, ranking, rounds
from minigpt_input.bpe.train.rounds import Trainer
from minigpt_input.bpe.vocabulary import TieBreak
from minigpt_input.corpus import Documents
from minigpt_input.errors import InputError, StoppedEarlyWarning
from minigpt_input.formats.spelling import spell
from minigpt_input.testing import merge_tables, tie_heavy_corpora, trained_tokenizers, tricky_text
from minigpt_input.text import blocks
from minigpt_input.text.patterns import PATTERNS
from minigpt_input.tokenizers import counting
from tests.support import CORPORA, corpus_text, documents_of

every_rule = pytest.mark.parametrize("rule", get_args(TieBreak))
limits = st.fixed_dictionaries(
    {"min_frequency": st.integers(1, 3), "max_token_length": st.none() | st.integers(1, 6)}
)


def by_textbook(words, merges, **options):
    steps = textbook.training_steps(words, merges, **options)
    made = []
    try:
        while step := next(steps):
            made.append((step.winner, step.pair_counts[step.winner]))
    except StopIteration as stop:
        return made, stop.value


def summary(tokenizer):
    record = tokenizer.vocabulary.training
    new_merges = tokenizer.merges[len(tokenizer.merges) - len(record.merge_counts) :]
    return list(zip(new_merges, record.merge_counts, strict=True)), record.stop_reason


def pieces_of(tokenizer, documents):
    return [piece for document in documents for piece in tokenizer.pieces(document)]


@every_rule
@given(
    documents=tie_heavy_corpora() | st.lists(tricky_text(), max_size=4),
    merges=st.integers(0, 80),
    options=limits,
    shortlist=st.sampled_from([1, 3, 1024]),
    batch=st.sampled_from([5, 8000]),
)
def test_fast_equals_textbook(rule, documents, merges, options, shortlist, batch):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ranking, "SHORTLIST_SIZE", shortlist)
        patch.setattr(rounds, "MAX_POSITIONS", batch)
        patch.setattr(pair_index, "_SMALLEST_BATCH", batch)
        tokenizer = BPETokenizer.train(documents, 257 + merges, tie_break=rule, **options)
    words = textbook.count_words(pieces_of(tokenizer, documents))
    assert summary(tokenizer) == by_textbook(words, merges, tie_break=rule, **options)


@every_rule
def test_fast_equals_textbook_on_a_story(rule, verdict):
    tokenizer = BPETokenizer.train(verdict[:3000], 900, min_frequency=1, tie_break=rule)
    words = textbook.count_words(tokenizer.pieces(verdict[:3000]))
    assert summary(tokenizer) == by_textbook(words, 643, min_frequency=1, tie_break=rule)


@every_rule
@given(vocabulary=merge_tables(), documents=tie_heavy_corpora(letters="abc"), options=limits)
def test_going_on_equals_textbook_and_keeps_ids(rule, vocabulary, documents, options):
    base = BPETokenizer.from_vocabulary(vocabulary)
    tokenizer = BPETokenizer.train(
        documents, base.n_vocab + 30, base=base, tie_break=rule, **options
    )
    words = {}
    for piece in pieces_of(base, documents):
        word = tuple(vocabulary.tokens[i] for i in textbook.encode_piece(piece, vocabulary))
        words[word] = words.get(word, 0) + 1
    known = vocabulary.token_ids
    if rule != "huggingface" or len(vocabulary.tokens[0]) == 1:  # else bytes have no IDs to swap
        assert summary(tokenizer) == by_textbook(words, 30, tie_break=rule, known=known, **options)
    assert tokenizer.vocabulary.tokens[: base.n_vocab] == vocabulary.tokens
    assert len(set(tokenizer.vocabulary.tokens)) == tokenizer.n_vocab


def test_going_on_from_gpt2(gpt2):
    text = "The zorblax and the quuxitude.<|endoftext|>" * 50
    extended = BPETokenizer.train(text, 50263, base=gpt2, special_tokens=["<|endoftext|>", "<pad>"])
    assert extended.eot_token == 50256
    assert extended.encode_single_token("<pad>") == extended.n_vocab - 1
    assert extended.encode("Hello, world") == gpt2.encode("Hello, world")
    assert len(extended.encode(" zorblax quuxitude")) < len(gpt2.encode(" zorblax quuxitude"))


@given(tie_heavy_corpora(), st.integers(0, 30))
def test_truncating_equals_training_less(documents, merges):
    options = {"min_frequency": 1, "special_tokens": ["<a>", "<b>"]}
    large = BPETokenizer.train(documents, 300, **options)
    size = min(258 + merges, large.n_vocab)
    small = BPETokenizer.train(documents, size, **options)
    assert large.truncated(size).fingerprint == small.fingerprint
    assert summary(large.truncated(size))[0] == summary(small)[0]


def test_truncating_ranks(gpt2):
    small = gpt2.truncated(1000)
    assert (small.n_vocab, small.eot_token) == (1000, 999)
    assert small.merges == gpt2.merges[:743]
    with pytest.raises(InputError, match="from 257 to 50,257"):
        gpt2.truncated(256)


@pytest.mark.parametrize(
    ("rule", "first"),
    [
        ("smallest_ids", b" a"),
        ("huggingface", b"ab"),
        ("first_seen", b"mn"),
        ("largest_bytes", b"yz"),
    ],
)
def test_first_merge_under_each_rule(rule, first):
    tokenizer = BPETokenizer.train("mn ab\nyz", 258, min_frequency=1, tie_break=rule)
    assert [b"".join(pair) for pair in tokenizer.merges] == [first]


def test_overlapping_pairs_count_and_merge_from_the_left():
    tokenizer = BPETokenizer.train("aaaaa", 258)
    assert summary(tokenizer)[0] == [((b"a", b"a"), 4)]
    assert tokenizer.encode("aaaaa") == [256, 256, 97]


@pytest.mark.parametrize(
    ("min_frequency", "message"),
    [(2, "257 of 300.*min_frequency"), (1, "258 of 300.*no pair is left")],
)
def test_stopping_early_says_why(min_frequency, message):
    with pytest.warns(StoppedEarlyWarning, match=message):
        BPETokenizer.train("hi", 300, min_frequency=min_frequency)


def test_counts_above_32_bits():
    words, counts = Ragged.from_bytes([b"ab", b"yz"]), np.array([5, 2**32 + 1])
    learned = Trainer(words, counts, list(textbook.BYTE_IDS), 2).run()
    assert (learned.tokens[256:], learned.counts) == ([b"yz", b"ab"], [2**32 + 1, 5])


@pytest.mark.parametrize("kind", [Counter, dict, MappingProxyType])
def test_a_mapping_gives_weights(kind):
    tokenizer = BPETokenizer.train(kind({"ab": 1000, "cd": 1, "cde": 1}), 258)
    assert summary(tokenizer)[0] == [((b"a", b"b"), 1000)]


@every_rule
@given(st.dictionaries(tricky_text(max_size=12), st.integers(0, 4), max_size=6))
def test_weights_equal_repeating_the_texts(rule, weights):
    repeated = Documents(list(Counter(weights).elements()))
    by_weights, by_repeats = (
        BPETokenizer.train(texts, 290, tie_break=rule) for texts in (weights, repeated)
    )
    assert summary(by_weights) == summary(by_repeats)


def test_a_path_is_read_and_a_files_name_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("story.txt").write_text("xyxy")
    for texts in (Path("story.txt"), [Path("story.txt")]):
        assert BPETokenizer.train(texts, 258).merges == [(b"x", b"y")]
    for texts in ("story.txt", ["story.txt"]):
        with pytest.raises(InputError, match=r"Corpus\(.*story\.txt"):
            BPETokenizer.train(texts, 258)


@pytest.mark.parametrize("letters", [1, 4, 26])
def test_the_memory_estimate_is_enough_and_not_double(letters, monkeypatch):
    symbols = np.random.default_rng(0).integers(letters, size=600_000, dtype=np.uint8)
    pieces = Ragged(symbols, np.array([0, len(symbols)]))
    tracemalloc.start()
    try:
        Trainer(pieces, np.array([1]), list(textbook.BYTE_IDS), 3000).run()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    monkeypatch.setattr(memory, "ALWAYS_FITS", 0)
    monkeypatch.setattr(memory, "free_memory", lambda: 2 * peak)
    footprint.check_pieces(pieces, footprint.training_budget())
    monkeypatch.setattr(memory, "free_memory", lambda: peak)
    with pytest.raises(memory.NotEnoughMemoryError, match="train on a sample"):
        footprint.check_pieces(pieces, footprint.training_budget())


def test_too_large_a_corpus_is_refused_before_it_is_all_read(monkeypatch):
    monkeypatch.setattr(counting, "PIECE_TASK_BYTES", 100_000)
    monkeypatch.setattr(memory, "free_memory", lambda: 100_000_000)
    endless = (f"{n:01000}" for n in count())
    with pytest.raises(memory.NotEnoughMemoryError, match="100 MB is free; train on a sample"):
        BPETokenizer.train(endless, 300, workers=1)
    monkeypatch.setattr(footprint, "MAX_SYMBOLS", 300_000)
    with pytest.raises(InputError, match="the limit is 300,000"):
        BPETokenizer.train(endless, 300, workers=1)


def test_keys_too_wide_to_pack():
    keys, positions = pair_index.sorted_together(np.array([2**43, 5, 5]), np.array([1, 2**29, 7]))
    assert (keys.tolist(), positions.tolist()) == ([5, 5, 2**43], [7, 2**29, 1])


def test_no_merge_holds_or_crosses_a_special_token_or_a_document_end():
    tokenizer = BPETokenizer.train(["ab<|endoftext|>cd<|endoftext|>" * 50 + "ab", "cd"] * 9, 400)
    assert tokenizer.merges == [(b"a", b"b"), (b"c", b"d")]


@every_rule
def test_block_size_changes_nothing(rule, verdict, monkeypatch):
    expected = BPETokenizer.train(verdict, 600, tie_break=rule).fingerprint
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 100)
    assert BPETokenizer.train(iter([verdict]), 600, tie_break=rule).fingerprint == expected


def test_hash_seed_changes_no_byte_of_the_file(tmp_path):
    script = (
        "import sys, pydoc_data.topics as t, minigpt_input as mi; mi.BPETokenizer.train("
        "t.topics.values(), 900, special_tokens=['<a>', '<b>', '<c>']).save(sys.argv[1])"
    )
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        subprocess.run([sys.executable, "-c", script, tmp_path / seed], env=environment, check=True)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


@given(trained_tokenizers(), tricky_text() | st.text())
def test_any_text_round_trips(tokenizer, text):
    assert tokenizer.decode(tokenizer.encode_ordinary(text)) == text
    assert tokenizer.decode(tokenizer.encode_ordinary_batch(iter([text]))[0]) == text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vocab_size": 256}, "257 tokens before any merge"),
        ({"vocab_size": 10**9}, "4,194,304"),
        ({"min_frequency": 0}, "min_frequency"),
        ({"max_token_length": 1.5}, "max_token_length"),
        ({"tie_break": "random"}, "smallest_ids"),
        ({"special_tokens": "<s>"}, "must be a list"),
        ({"special_tokens": {"<a>", "<b>"}}, "must be a list"),
        ({"base": "gpt2"}, "load_tokenizer"),
        ({"pattern": "gpt-2"}, "unknown pattern"),
        ({"special_tokens": [""]}, "special token must be"),
        ({"special_tokens": ["a"]}, "ordinary token already"),
        ({"texts": [b"bytes"]}, "must be strings"),
        ({"texts": {"ab": -1}}, "count"),
        ({"texts": {"ab": 0.5}}, "count"),
        ({"texts": {"title": "a text"}}, "count"),
        ({"texts": {"ab": 2**70}}, "divide them"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(InputError, match=message):
        BPETokenizer.train(**{"texts": "text", "vocab_size": 300} | options)


@pytest.mark.parametrize(
    ("corpus", "pattern"),
    [*((corpus, "gpt2") for corpus in CORPORA), ("code", "cl100k"), ("multilingual", "o200k")],
)
def test_32768_tokens_equal_rustbpe(corpus, pattern):
    rustbpe = pytest.importorskip("rustbpe")
    documents = documents_of(corpus_text(corpus))
    theirs = rustbpe.Tokenizer()
    theirs.train_from_iterator(iter(documents), 32768, pattern=PATTERNS[pattern])
    ours = BPETokenizer.train(documents, 32768, min_frequency=1, pattern=pattern, special_tokens=[])
    assert ours.vocabulary.tokens == [bytes(token) for token, _ in theirs.get_mergeable_ranks()]


@pytest.mark.parametrize("corpus", CORPORA)
def test_the_huggingface_rule_equals_tokenizers(corpus):
    tokenizers = pytest.importorskip("tokenizers")
    documents = documents_of(corpus_text(corpus))[::8]
    byte_level = tokenizers.pre_tokenizers.ByteLevel
    theirs = tokenizers.Tokenizer(tokenizers.models.BPE())
    theirs.pre_tokenizer = byte_level(add_prefix_space=False)
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=16384, min_frequency=2, initial_alphabet=byte_level.alphabet()
    )
    theirs.train_from_iterator(documents, trainer)
    ours = BPETokenizer.train(documents, 16384, special_tokens=[], tie_break="huggingface")
    assert [spell(pair) for pair in ours.merges] == json.loads(theirs.to_str())["model"]["merges"]
