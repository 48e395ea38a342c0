from collections import Counter
from functools import partial
from itertools import pairwise
from pathlib import Path

import pytest
import regex

from minigpt_input import BPETokenizer
from minigpt_input.testing import TokenizerCheckError, check_trainer
from minigpt_input.testing.trainer_checks import TIE_RULES
from minigpt_input.text.patterns import GPT2_ORIGINAL

END = "<|endoftext|>"


def joined(word, pair):
    merged = []
    for token in word:
        if merged and (merged[-1], token) == pair:
            merged[-1] += token
        else:
            merged.append(token)
    return tuple(merged)


def student(text, vocab_size, special_tokens=(), *, fault=None):
    """A trainer as CS336 asks for it, perhaps with one fault."""
    stretches = text.split(END) if special_tokens and fault != "learns special tokens" else [text]
    if fault == "drops special tokens":
        stretches = ["".join(stretches)]
    if fault == "cuts the text":
        stretches = [one[at : at + 4096] for one in stretches for at in range(0, len(one), 4096)]
    pieces = Counter(piece for one in stretches for piece in regex.findall(GPT2_ORIGINAL, one))
    words = {tuple(bytes([byte]) for byte in piece.encode()): n for piece, n in pieces.items()}
    merges = []
    while len(merges) < vocab_size - 256 - len(special_tokens) + (fault == "one merge too many"):
        counts = Counter()
        for word, count in words.items():
            for pair in set(pairwise(word)) if fault == "once a word" else pairwise(word):
                counts[pair] += 1 if fault == "ignores word counts" else count
        if not counts:
            break
        if fault == "counts in 16 bits":
            counts = {pair: count % 65_536 for pair, count in counts.items()}
        order = b"".join if fault == "ties by joined bytes" else tuple
        merges.append(best := max(counts, key=lambda pair: (counts[pair], order(pair))))
        if fault == "replaces from the right":
            mirrored = lambda word: tuple(token[::-1] for token in word[::-1])  # noqa: E731
            words = {mirrored(joined(mirrored(w), mirrored(best))): n for w, n in words.items()}
        else:
            words = {joined(word, best): count for word, count in words.items()}
    return {}, merges


@pytest.mark.parametrize("rule", TIE_RULES)
def test_each_of_our_rules_is_recognised(rule):
    train = partial(BPETokenizer.train, tie_break=rule)
    report = check_trainer(train, takes="documents", special_tokens=[END], max_examples=10)
    assert report.tie_break == rule


def test_a_trainer_of_files():
    def train_bpe(input_path, vocab_size, special_tokens):
        return student(Path(input_path).read_bytes().decode(), vocab_size, special_tokens)

    report = check_trainer(train_bpe, takes="path", special_tokens=[END], max_examples=30)
    assert "'largest_bytes'" in str(report)


@pytest.mark.parametrize(
    "fault",
    [
        "learns special tokens",
        "drops special tokens",
        "cuts the text",
        "one merge too many",
        "once a word",
        "ignores word counts",
        "counts in 16 bits",
        "ties by joined bytes",
        "replaces from the right",
    ],
)
def test_a_fault_is_found_with_its_merge_and_a_test(fault, monkeypatch):
    monkeypatch.setattr("minigpt_input.testing.shrinking.SECONDS", 0.5)
    names = {"train": partial(student, fault=fault)}
    with pytest.raises(TokenizerCheckError, match=r"merge \d+ is") as caught:
        check_trainer(names["train"], special_tokens=[END])
    exec(caught.value.failures[0].test, names)
    with pytest.raises(TokenizerCheckError):
        names["test_training"]()


def test_another_tie_rule_than_the_one_asked_for():
    with pytest.raises(TokenizerCheckError, match="a tie that 'first_seen' gives to"):
        check_trainer(student, tie_break="first_seen")
