"""Where two BPE vocabularies part ways."""

from dataclasses import dataclass
from itertools import takewhile

from minigpt_input.bpe.textbook import Pair
from minigpt_input.tokenizers.base import check_is_tokenizer
from minigpt_input.tokenizers.bpe import BPETokenizer


@dataclass(frozen=True)
class Side:
    """One of two vocabularies, seen from the first merge at which they differ."""

    tokenizer: str
    tokens: int  # ordinary ones
    merges: int
    next_merge: Pair | None  # None if it has no more merges
    next_count: int | None  # that pair's count in training, if the tokenizer records it
    place_in_other: int | None  # where the other vocabulary has that merge, counting from 0
    tie_break: str | None  # if the tokenizer records it


@dataclass(frozen=True)
class VocabularyComparison:
    sides: tuple[Side, Side]
    first_difference: int | None  # a place in both merge lists, from 0; None if they are equal
    shared_tokens: int  # ordinary tokens with the same bytes
    shared_ids: int  # those of them that also have the same ID
    same_splitting: bool  # patterns and normalisation
    same_added_tokens: bool


def compare(first: BPETokenizer, second: BPETokenizer) -> VocabularyComparison:
    r"""Compare merges by their bytes, since two tools may number the same tokens differently.

    >>> ours, minbpe = (
    ...     BPETokenizer.train("mn ab\nyz", 300, min_frequency=1, tie_break=rule)
    ...     for rule in ("smallest_ids", "first_seen")
    ... )
    >>> comparison = compare(ours, minbpe)
    >>> comparison.first_difference, [side.next_merge for side in comparison.sides]
    (0, [(b' ', b'a'), (b'm', b'n')])
    """
    check_is_tokenizer(first, BPETokenizer)
    check_is_tokenizer(second, BPETokenizer)
    merges, other_merges = list(first.merges), list(second.merges)
    pairs = zip(merges, other_merges, strict=False)
    same = len(list(takewhile(lambda two: two[0] == two[1], pairs)))
    ids, other_ids = first.vocabulary.token_ids, second.vocabulary.token_ids
    rules, other_rules = first.vocabulary.rules, second.vocabulary.rules
    return VocabularyComparison(
        sides=(_side(first, merges, other_merges, same), _side(second, other_merges, merges, same)),
        first_difference=None if merges == other_merges else same,
        shared_tokens=len(ids.keys() & other_ids.keys()),
        shared_ids=len(ids.items() & other_ids.items()),
        same_splitting=(rules.steps, rules.nfc) == (other_rules.steps, other_rules.nfc),
        same_added_tokens=set(rules.added_tokens) == set(other_rules.added_tokens),
    )


def _side(tokenizer: BPETokenizer, merges: list[Pair], others: list[Pair], place: int) -> Side:
    record = tokenizer.vocabulary.training
    next_merge = merges[place] if place < len(merges) else None
    count = None
    # A run that went on from another vocabulary records the counts of its own merges only.
    if record and next_merge and len(merges) - place <= len(record.merge_counts):
        count = record.merge_counts[place - len(merges)]
    return Side(
        tokenizer=tokenizer.name,
        tokens=len(tokenizer.vocabulary.token_ids),
        merges=len(merges),
        next_merge=next_merge,
        next_count=count,
        place_in_other=others.index(next_merge) if next_merge and next_merge in others else None,
        tie_break=record.tie_break if record else None,
    )
