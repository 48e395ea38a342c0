"""The trace of a training run: the contest of each step, and why training stopped."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from heapq import nlargest
from typing import get_args

from minigpt_input.bpe.textbook import (
    BYTE_IDS,
    Pair,
    TrainingStep,
    Word,
    break_tie,
    single_bytes,
    training_steps,
)
from minigpt_input.bpe.vocabulary import StopReason, TieBreak
from minigpt_input.checks import check_integer
from minigpt_input.corpus import Texts, open_texts
from minigpt_input.errors import InputError, Option
from minigpt_input.explainer.traces.trace import Trace
from minigpt_input.text.cuts import Cutter
from minigpt_input.text.pretokenizer import Pretokenizer, training_rules
from minigpt_input.text.rules import SplitRules

MAX_CHARACTERS = 2_000_000
MAX_PIECE_BYTES = 10_000
MAX_MERGES = 2000
# The textbook reads every byte of every distinct piece again at each merge.
MAX_BYTES_READ = 10_000_000
TOP_PAIRS = 8


@dataclass(frozen=True)
class PairCount:
    pair: Pair
    count: int


@dataclass(frozen=True)
class Merge:
    winner: Pair
    count: int
    id: int
    top: tuple[PairCount, ...]  # the most frequent pairs before the merge, the winner first
    tied: int  # how many pairs have the highest count
    choices: dict[TieBreak, Pair]  # after a tie, the pair that each rule would pick
    changed: tuple[tuple[int, Word], ...]  # a place in the trace's pieces, and its new tokens

    @property
    def token(self) -> bytes:
        return b"".join(self.winner)

    @property
    def rules_disagree(self) -> bool:
        return len(set(self.choices.values())) > 1


@dataclass(frozen=True, repr=False)
class TrainingTrace(Trace):
    """How a corpus became `merges`."""

    vocab_size: int
    special_tokens: tuple[str, ...]
    min_frequency: int
    tie_break: TieBreak
    pieces: tuple[bytes, ...]  # distinct, in order of first occurrence
    counts: tuple[int, ...]  # how often each piece occurs
    merges: tuple[Merge, ...]
    stop_reason: StopReason
    remaining: tuple[PairCount, ...]  # the most frequent pairs that were not merged

    def corpus_after(self, merges: int) -> list[Word]:
        """The tokens of each piece once that many merges are done."""
        words = [single_bytes(piece) for piece in self.pieces]
        for merge in self.merges[: check_integer("merges", merges, 0, len(self.merges))]:
            for place, word in merge.changed:
                words[place] = word
        return words

    def by_frequency(self, places: Iterable[int]) -> list[int]:
        """Places in `pieces`, with the most frequent piece's first."""
        return sorted(places, key=lambda place: -self.counts[place])


def explain_training(
    texts: Texts,
    vocab_size: int,
    *,
    min_frequency: int = 2,
    max_token_length: int | None = None,
    pattern: str = "gpt2",
    special_tokens: Sequence[str] = ("<|endoftext|>",),
    tie_break: TieBreak = "smallest_ids",
    on_merge: Callable[[Merge], object] | None = None,
) -> TrainingTrace:
    """Trace `BPETokenizer.train`, which takes the same arguments.

    `on_merge` is called with each merge as it is made, and may raise an error to end the run.

    >>> trace = explain_training("low lower slow", vocab_size=300)
    >>> [(merge.winner, merge.count, merge.tied) for merge in trace.merges], trace.stop_reason
    ([((b'l', b'o'), 3, 2), ((b'lo', b'w'), 3, 1)], 'min_frequency')
    """
    rules = training_rules(pattern, special_tokens)
    reserved = len(BYTE_IDS) + len(rules.added_tokens)
    max_merges = check_integer("vocab_size", vocab_size, reserved) - reserved
    min_frequency = check_integer("min_frequency", min_frequency, 1)
    if max_token_length is not None:
        check_integer("max_token_length", max_token_length, 1)
    if tie_break not in get_args(TieBreak):
        raise InputError(Option("tie_break"), f" must be one of {', '.join(get_args(TieBreak))}")

    pieces = _count_pieces(texts, rules)
    _check_work(pieces, max_merges, reserved)
    words = {single_bytes(piece): count for piece, count in pieces.items()}
    run = partial(training_steps, max_token_length=max_token_length, tie_break=tie_break)
    steps = run(words, max_merges, min_frequency=min_frequency)
    ids, merges = dict(BYTE_IDS), []
    while True:
        try:
            step = next(steps)
        except StopIteration as stop:
            stop_reason = stop.value
            break
        merges.append(_record(step, words, ids))
        ids[b"".join(step.winner)], words = step.new_id, step.words
        if on_merge:
            on_merge(merges[-1])

    # One more step, with no cutoff, shows what training left behind.
    beyond = next(run(words, 1, min_frequency=1, known=ids), None)
    return TrainingTrace(
        vocab_size=reserved + max_merges,
        special_tokens=tuple(added.text for added in rules.added_tokens),
        min_frequency=min_frequency,
        tie_break=tie_break,
        pieces=tuple(pieces),
        counts=tuple(pieces.values()),
        merges=tuple(merges),
        stop_reason=stop_reason,
        remaining=_top_pairs(beyond, [beyond.winner]) if beyond else (),
    )


def _record(step: TrainingStep, before: dict[Word, int], ids: dict[bytes, int]) -> Merge:
    rules = get_args(TieBreak) if len(step.tied) > 1 else ()
    choices = {rule: break_tie(step.tied, ids, rule) for rule in rules}
    return Merge(
        winner=step.winner,
        count=step.pair_counts[step.winner],
        id=step.new_id,
        top=_top_pairs(step, [step.winner, *choices.values()]),
        tied=len(step.tied),
        choices=choices,
        changed=tuple(
            (place, new)
            for place, (old, new) in enumerate(zip(before, step.words, strict=True))
            if len(new) < len(old)
        ),
    )


def _top_pairs(step: TrainingStep, first: list[Pair]) -> tuple[PairCount, ...]:
    counts = step.pair_counts
    pairs = list(dict.fromkeys(first + nlargest(TOP_PAIRS, counts, key=counts.__getitem__)))
    return tuple(PairCount(pair, counts[pair]) for pair in pairs[:TOP_PAIRS])


def _count_pieces(texts: Texts, rules: SplitRules) -> Counter[bytes]:
    weighted_texts, characters = [], 0
    for text, weight in _weighted_texts(texts, rules):
        weighted_texts.append((text, weight))
        if (characters := characters + max(1, len(text))) > MAX_CHARACTERS:
            raise InputError(
                f"the corpus is too long to explain: the limit is {MAX_CHARACTERS:,} characters; "
                "explain a part of it"
            )
    pretokenizer = Pretokenizer(rules)
    counts: Counter[bytes] = Counter()
    for text, weight in weighted_texts:
        for piece in pretokenizer.pieces(text):
            if isinstance(piece, bytes):
                counts[piece] += weight
    return counts


def _weighted_texts(texts: Texts, rules: SplitRules) -> Iterator[tuple[str, int]]:
    """Each text, and how often it counts. A huge file comes in chunks, so it is refused early."""
    documents = open_texts(texts)
    if isinstance(texts, Mapping):
        return ((text, int(count)) for text, count in texts.items() if count)
    tasks = documents.tasks(MAX_CHARACTERS, Cutter(rules).safe_cut)
    return ((text, 1) for task in tasks for text in task.texts())


def _check_work(pieces: Counter[bytes], max_merges: int, reserved: int) -> None:
    if (longest := max(map(len, pieces), default=0)) > MAX_PIECE_BYTES:
        raise InputError(
            f"a piece of {longest:,} bytes is too long to explain: the limit is "
            f"{MAX_PIECE_BYTES:,}; remove that run of characters"
        )
    size = sum(map(len, pieces))
    allowed = min(MAX_MERGES, MAX_BYTES_READ // max(1, size))
    # Each merge shortens a piece, so a small corpus runs out of pairs whatever was asked.
    if min(max_merges, size - len(pieces)) > allowed:
        raise InputError(
            f"{max_merges:,} merges are too many to explain on {size:,} bytes of distinct pieces; "
            f"use less text, or ask for at most {allowed:,} merges, with ",
            Option("vocab_size", reserved + allowed),
        )
