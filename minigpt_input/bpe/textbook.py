"""Byte-pair encoding in plain loops. This is the specification of the fast code.

A token is a string of bytes. Training starts from single bytes and keeps joining the two
neighbours that occur together most often. Encoding repeats those joins on new text.
SentencePiece starts from characters instead, and all else is the same.

>>> [step.winner for step in training_steps(count_words([b"low", b"lower", b"slow"]), 10)]
[(b'l', b'o'), (b'lo', b'w')]
"""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from random import Random

from minigpt_input.bpe.vocabulary import GPT2_BYTE_ORDER, StopReason, TieBreak, Vocabulary

Pair = tuple[bytes, bytes]
Word = tuple[bytes, ...]  # one piece of text, as the tokens that it consists of so far
Priority = Callable[[bytes, bytes], int | None]  # of a pair; None if it never merges

BYTE_IDS = {bytes([byte]): byte for byte in range(256)}


def single_bytes(piece: bytes) -> Word:
    return tuple(bytes([byte]) for byte in piece)


# Encoding


@dataclass(frozen=True)
class MergeStep:
    before: Word
    candidates: list[tuple[int, int]]  # (priority, position of the left token), the winner first
    after: Word


def merge_steps(piece: bytes | Word, priority: Priority) -> Iterator[MergeStep]:
    """Merge the pair with the lowest priority, the leftmost of equals, until none is left."""
    word = single_bytes(piece) if isinstance(piece, bytes) else piece
    while candidates := sorted(
        (rank, position)
        for position, (left, right) in enumerate(pairwise(word))
        if (rank := priority(left, right)) is not None
    ):
        _, position = candidates[0]
        merged = (*word[:position], word[position] + word[position + 1], *word[position + 2 :])
        yield MergeStep(word, candidates, merged)
        word = merged


def encode_piece(piece: bytes, vocabulary: Vocabulary) -> list[int]:
    """The IDs of one piece of text."""
    ids = vocabulary.token_ids
    if vocabulary.whole_pieces and piece in ids:
        return [ids[piece]]
    word = tuple(vocabulary.first_tokens(piece))  # its bytes, or its characters
    for step in merge_steps(word, vocabulary.priority):
        word = step.after
    return vocabulary.ids_of(word)


def with_dropout(priority: Priority, probability: float, random: Random) -> Priority:
    """BPE-dropout, as a `priority` for `merge_steps`: at each step, a pair may be overlooked."""
    return lambda left, right: None if random.random() < probability else priority(left, right)


# Training


@dataclass(frozen=True)
class TrainingStep:
    pair_counts: Counter[Pair]  # before the merge, in order of first occurrence
    tied: list[Pair]  # every pair with the highest count
    winner: Pair
    new_id: int
    words: dict[Word, int]  # the corpus after the merge


def count_words(pieces: Iterable[bytes]) -> dict[Word, int]:
    """Each distinct piece and how often it occurs, in order of first occurrence."""
    return Counter(single_bytes(piece) for piece in pieces)


def count_pairs(words: dict[Word, int]) -> Counter[Pair]:
    """Overlapping pairs all count: `aaa` holds `aa` twice."""
    counts: Counter[Pair] = Counter()
    for word, count in words.items():
        for pair in pairwise(word):
            counts[pair] += count
    return counts


def replace_pair(word: Word, pair: Pair) -> Word:
    """Join each occurrence, from the left: `aaaaa` becomes `aa aa a`."""
    merged: list[bytes] = []
    for token in word:
        if merged and (merged[-1], token) == pair:
            merged[-1] += token
        else:
            merged.append(token)
    return tuple(merged)


def break_tie(tied: list[Pair], ids: dict[bytes, int], rule: TieBreak) -> Pair:
    """Trainers differ in nothing but this choice."""
    if rule == "first_seen":
        return tied[0]
    if rule == "largest_bytes":
        return max(tied)
    if rule == "huggingface":
        ids = ids | {bytes([byte]): place for place, byte in enumerate(GPT2_BYTE_ORDER)}
    return min(tied, key=lambda pair: (ids[pair[0]], ids[pair[1]]))


def training_steps(
    words: dict[Word, int],
    max_merges: int,
    *,
    min_frequency: int = 2,
    max_token_length: int | None = None,
    tie_break: TieBreak = "smallest_ids",
    known: dict[bytes, int] = BYTE_IDS,
) -> Generator[TrainingStep, None, StopReason]:
    """Yield each merge, and return why training stopped. `known` is the tokens to start from."""
    ids = dict(known)
    first_id = max(ids.values()) + 1
    for new_id in range(first_id, first_id + max_merges):
        counts = count_pairs(words)
        for left, right in list(counts):
            too_long = max_token_length is not None and len(left + right) > max_token_length
            if too_long or left + right in known:
                del counts[left, right]
        if not counts:
            return "no_pairs"
        highest = max(counts.values())
        if highest < min_frequency:
            return "min_frequency"
        tied = [pair for pair, count in counts.items() if count == highest]
        winner = break_tie(tied, ids, tie_break)
        ids[b"".join(winner)] = new_id
        words = {replace_pair(word, winner): count for word, count in words.items()}
        yield TrainingStep(counts, tied, winner, new_id, words)
    return "vocab_size"
