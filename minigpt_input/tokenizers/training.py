"""From texts to a vocabulary, and from a vocabulary to a smaller one."""

import warnings
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import get_args

import numpy as np

from minigpt_input.bpe.alphabet import between_fallbacks, with_characters
from minigpt_input.bpe.characters import BYTE_NAMES, Alphabet, Characters
from minigpt_input.bpe.conversion import merges_of
from minigpt_input.bpe.encode.character_ids import CharacterIds
from minigpt_input.bpe.encode.encoder import encode_pieces
from minigpt_input.bpe.textbook import BYTE_IDS
from minigpt_input.bpe.tied_ranks import without_ranks
from minigpt_input.bpe.train import footprint
from minigpt_input.bpe.train.rounds import Trainer
from minigpt_input.bpe.vocabulary import MAX_VOCABULARY_SIZE, TieBreak, TrainingRecord, Vocabulary
from minigpt_input.checks import check_integer
from minigpt_input.corpus import Texts
from minigpt_input.display import visible
from minigpt_input.errors import InputError, Option, StoppedEarlyWarning
from minigpt_input.formats.space_marker import replacing_early
from minigpt_input.progress import progress_bar
from minigpt_input.text.pretokenizer import training_rules
from minigpt_input.text.rules import (
    END_OF_TEXT,
    AddedToken,
    PrefixSpace,
    Replace,
    SplitRules,
)
from minigpt_input.tokenizers.counting import count_corpus

# Before pieces are encoded with a base, their symbols are guessed at. Few tokenizers do better.
_BYTES_PER_BASE_TOKEN = 5


def train_vocabulary(
    texts: Texts,
    vocab_size: int,
    min_frequency: int,
    pattern: str | None,
    special_tokens: Sequence[str] | None,
    tie_break: TieBreak,
    max_token_length: int | None,
    base: Vocabulary | None,
    workers: int | None,
    executor: Executor | None,
    progress: bool | None,
    alphabet: Alphabet | None = None,
) -> Vocabulary:
    """See `BPETokenizer.train`."""
    min_frequency = check_integer("min_frequency", min_frequency, 1)
    if max_token_length is not None:
        max_token_length = check_integer("max_token_length", max_token_length, 1)
    if tie_break not in get_args(TieBreak):
        rules_known = ", ".join(get_args(TieBreak))
        raise InputError("unknown ", Option("tie_break"), f" {tie_break!r}; use {rules_known}")
    start, new_specials = _starting_point(pattern, special_tokens, base, alphabet)
    smallest = start.size + len(new_specials)
    vocab_size = check_integer("vocab_size", vocab_size, 1, MAX_VOCABULARY_SIZE)
    if vocab_size < smallest:
        raise InputError(
            Option("vocab_size"),
            f" counts {smallest:,} tokens before any merge, so it must be at least that, "
            f"not {vocab_size:,}",
        )

    rules = replace(start.rules, added_tokens=(*start.rules.added_tokens, *new_specials))
    budget = footprint.training_budget()
    bytes_per_symbol = _BYTES_PER_BASE_TOKEN if base else 1
    with budget.explaining_failure():
        counted = count_corpus(
            texts,
            rules,
            workers=workers,
            executor=executor,
            progress=progress,
            check_size=lambda size: footprint.check_positions(size // bytes_per_symbol, budget),
        )
        pieces, counts = counted.pieces, counted.counts
        if start.characters:
            start = with_characters(start, pieces, counts, min_frequency, vocab_size - smallest)
            pieces, counts = between_fallbacks(encode_pieces(pieces, start), counts, start)
        elif base:
            pieces = encode_pieces(pieces, base)
        max_merges = vocab_size - start.size - len(new_specials)
        footprint.check_pieces(pieces, budget)
        with progress_bar("Merging", max_merges, "merge", progress) as advance:
            trainer = Trainer(
                pieces,
                counts,
                start.tokens + [b""] * (start.size - len(start.tokens)),
                max_merges,
                min_frequency=min_frequency,
                max_token_length=max_token_length,
                tie_break=tie_break,
            )
            if start.characters:  # a file could not tell such a token from the byte's
                trainer.known_tokens.update(map(str.encode, BYTE_NAMES))
            learned = trainer.run(advance)

    size = len(learned.tokens)
    pairs = np.array(learned.merges, np.int32).reshape(-1, 2)
    merges = np.column_stack([pairs, np.arange(start.size, size, dtype=np.int32)])
    added = start.rules.added_tokens + _numbered_from(size, new_specials)
    record = TrainingRecord(
        vocab_size,
        min_frequency,
        max_token_length,
        tie_break,
        learned.stop_reason,
        tuple(learned.counts),
    )
    vocabulary = replace(
        start,
        tokens=learned.tokens,
        merges=np.concatenate([merges_of(start), merges]),
        rules=replace(rules, added_tokens=added),
        training=record,
        name=f"{base.name}_extended" if base else start.name,
    )
    if learned.stop_reason != "vocab_size":
        warnings.warn(_why_stopped(record, vocabulary.size), stacklevel=3)
    return vocabulary


def _starting_point(
    pattern: str | None,
    special_tokens: Sequence[str] | None,
    base: Vocabulary | None,
    alphabet: Alphabet | None,
) -> tuple[Vocabulary, tuple[AddedToken, ...]]:
    """The vocabulary before any new merge, and the special tokens to add after them."""
    if special_tokens is None:
        special_tokens = [] if base else [END_OF_TEXT]
    rules = training_rules("gpt2" if pattern is None else pattern, special_tokens)
    if alphabet not in (None, *get_args(Alphabet)):
        raise InputError("unknown ", Option("alphabet"), f" {alphabet!r}; use bytes or characters")
    if base is None:
        start = Vocabulary(
            list(BYTE_IDS),
            np.zeros((0, 3), np.int32),
            replace(rules, added_tokens=()),
            characters=Characters(tuple(range(256))) if alphabet == "characters" else None,
        )
    else:
        _check_alphabet(base, alphabet)
        base = without_ranks(base)
        start = base if pattern is None else replace(base, rules=_with_steps_of(rules, base.rules))
    present = {added.text for added in start.rules.added_tokens}
    new_specials = tuple(added for added in rules.added_tokens if added.text not in present)
    for added in new_specials:
        if added.text.encode() in start.token_ids:
            raise InputError(
                f"the special token {visible(added.text)} is an ordinary token already; "
                "choose a longer name, such as <|name|>"
            )
    return start, new_specials


def _check_alphabet(base: Vocabulary, alphabet: Alphabet | None) -> None:
    own = "characters" if base.characters else "bytes"
    if alphabet not in (None, own):
        raise InputError(
            f"training goes on from {own}, as {base.name!r} does; leave ",
            Option("alphabet"),
            " out",
        )


def _with_steps_of(new: SplitRules, old: SplitRules) -> SplitRules:
    """The old rules, but cutting where the new ones do. What they do to spaces stays."""
    if new.steps == old.steps:
        return old
    old = replacing_early(old)
    for_spaces = [step for step in old.steps if isinstance(step, PrefixSpace | Replace)]
    return replace(old, steps=(*for_spaces, *new.steps))


def _numbered_from(first_id: int, tokens: Iterable[AddedToken]) -> tuple[AddedToken, ...]:
    """The tokens with consecutive IDs. Those that shared an ID still do."""
    tokens = list(tokens)
    new_ids = {old: new for new, old in enumerate(sorted({token.id for token in tokens}), first_id)}
    return tuple(replace(token, id=new_ids[token.id]) for token in tokens)


def _why_stopped(record: TrainingRecord, size: int) -> StoppedEarlyWarning:
    stopped = f"training stopped at {size:,} of {record.vocab_size:,} tokens"
    if record.stop_reason == "no_pairs":
        return StoppedEarlyWarning(f"{stopped}: no pair is left to merge; train on more text")
    return StoppedEarlyWarning(
        f"{stopped}: no pair occurs {record.min_frequency} times or more; "
        "train on more text, or lower ",
        Option("min_frequency"),
    )


def _last_of_the_alphabet(vocabulary: Vocabulary) -> int:
    """The highest ID of a token that merging starts from, or that stands in for one."""
    if not (characters := vocabulary.characters):
        return int((vocabulary.token_bytes.lengths == 1).nonzero()[0].max(initial=-1))
    single = CharacterIds(vocabulary.token_bytes).ids
    return max(int(single.max()), characters.unknown_id or 0, *characters.byte_ids)


def truncate_vocabulary(vocabulary: Vocabulary, vocab_size: int) -> Vocabulary:
    """See `BPETokenizer.truncated`."""
    added = vocabulary.rules.added_tokens
    added_ids = np.unique([token.id for token in added]).astype(np.intp)
    last_unmerged = _last_of_the_alphabet(vocabulary)
    ends_in_a_character = vocabulary.characters and last_unmerged + 1 == len(vocabulary.tokens)
    if ends_in_a_character and vocab_size != vocabulary.size:
        raise InputError(
            f"in {vocabulary.name!r} no merge comes after the last character, so none can be taken "
            "off the end; train a smaller tokenizer with ",
            Option("alphabet", "characters"),
        )
    # Keeping the IDs below n gives n tokens, and the added tokens from n up.
    kept = np.arange(last_unmerged + 1, vocabulary.size + 1)
    sizes = kept + len(added_ids) - added_ids.searchsorted(kept)
    vocab_size = check_integer("vocab_size", vocab_size, int(sizes[0]), vocabulary.size)
    if vocab_size == vocabulary.size:
        return vocabulary
    end = int(kept[sizes.searchsorted(vocab_size)])

    merges, record = vocabulary.merges, vocabulary.training
    if merges is not None:
        is_kept = merges.max(axis=1) < end
        if record:
            counts = np.array(record.merge_counts)[
                is_kept[len(merges) - len(record.merge_counts) :]
            ]
            record = replace(
                record,
                vocab_size=vocab_size,
                stop_reason="vocab_size",
                merge_counts=tuple(counts.tolist()),
            )
        merges = merges[is_kept]
    moved = _numbered_from(end, (token for token in added if token.id >= end))
    added = tuple(token for token in added if token.id < end) + moved
    return replace(
        vocabulary,
        tokens=vocabulary.tokens[:end],
        merges=merges,
        ranks=None if vocabulary.ranks is None else vocabulary.ranks[:end],
        rules=replace(vocabulary.rules, added_tokens=added),
        name=f"{vocabulary.name}_{vocab_size}",
        training=record,
        # A post-processor names special tokens by their old IDs.
        carried={
            key: value for key, value in vocabulary.carried.items() if key != "post_processor"
        },
    )
