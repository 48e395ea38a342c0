"""Where two BPE vocabularies part ways."""

from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from minigpt_input.bpe.textbook import Pair
from minigpt_input.display import isolated, one_line, visible
from minigpt_input.explainer.views.captions import counted
from minigpt_input.measure.reports import LEFT_OUT, ResultTable, Tabular, cell
from minigpt_input.measure.statistics import known_size
from minigpt_input.tokenizers.adopting import as_tokenizer
from minigpt_input.tokenizers.bpe import BPETokenizer


@dataclass(frozen=True)
class Side(Tabular):
    """One of two vocabularies, seen from the first merge at which they differ."""

    tokenizer: str
    tokens: int | None  # ordinary ones; of anything but our BPE, all IDs if it tells their count
    merges: int | None = None  # None unless both are our BPE
    next_merge: Pair | None = None  # None if it has no more merges
    next_count: int | None = None  # that pair's count in training, if the tokenizer records it
    place_in_other: int | None = None  # where the other has that merge, counting from 0
    tie_break: str | None = None  # if the tokenizer records it

    def tables(self) -> list[ResultTable]:
        return [_table_of([self])]


@dataclass(frozen=True)
class VocabularyComparison(Tabular):
    """Unless `has_merges`, only the sizes are known, and the fields after it are None."""

    sides: tuple[Side, Side]
    has_merges: bool  # whether both are our own BPE tokenizers
    first_difference: int | None = None  # a place in both merge lists, from 0; None if equal
    shared_tokens: int | None = None  # ordinary tokens with the same bytes
    shared_ids: int | None = None  # those of them that also have the same ID
    same_alphabet: bool | None = None  # both start from bytes, or both from characters
    same_splitting: bool | None = None  # patterns and normalisation
    same_added_tokens: bool | None = None

    def findings(self) -> list[str]:
        """In sentences. The last one is about the merges."""
        if self.shared_tokens is None:
            return [
                "Tokens and merges are left out: they can be compared only between BPE "
                "tokenizers that were loaded or trained here."
            ]
        differences = {
            "One starts from bytes, and the other from characters.": self.same_alphabet,
            "Their rules for splitting text differ.": self.same_splitting,
            "Their special or added tokens differ.": self.same_added_tokens,
        }
        return [
            f"They share {counted(self.shared_tokens, 'token')}, "
            f"{self.shared_ids:,} with the same ID.",
            *(sentence for sentence, is_same in differences.items() if not is_same),
            "Their merges are the same, in the same order."
            if self.first_difference is None
            else f"They first differ at merge {self.first_difference + 1:,}:",
        ]

    def tables(self) -> list[ResultTable]:
        return [_table_of(list(self.sides), " ".join(self.findings()))]


def _table_of(sides: list[Side], title: str = "") -> ResultTable:
    header = [
        "tokenizer",
        "its merge there",
        "count",
        "in the other",
        "tokens",
        "merges",
        "tie rule",
    ]
    rows = [
        [
            one_line(side.tokenizer),
            " + ".join(isolated(visible(token)) for token in side.next_merge or ()) or LEFT_OUT,
            cell(side.next_count),
            cell(None if side.place_in_other is None else side.place_in_other + 1),
            cell(side.tokens),
            cell(side.merges),
            side.tie_break or LEFT_OUT,
        ]
        for side in sides
    ]
    return ResultTable(title, header, rows, text_columns=2)


def compare(first: Any, second: Any) -> VocabularyComparison:
    r"""Compare merges by their bytes, since two tools may number the same tokens differently.

    Of a word tokenizer or another library's, only the size is given; see `token_statistics`.

    >>> ours, minbpe = (
    ...     BPETokenizer.train("mn ab\nyz", 300, min_frequency=1, tie_break=rule)
    ...     for rule in ("smallest_ids", "first_seen")
    ... )
    >>> comparison = compare(ours, minbpe)
    >>> comparison.first_difference, [side.next_merge for side in comparison.sides]
    (0, [(b' ', b'a'), (b'm', b'n')])
    """
    first, second = as_tokenizer(first), as_tokenizer(second)
    if not (isinstance(first, BPETokenizer) and isinstance(second, BPETokenizer)):
        sides = Side(first.name, known_size(first)), Side(second.name, known_size(second))
        return VocabularyComparison(sides, has_merges=False)
    merges, other_merges = list(first.merges), list(second.merges)
    pairs = zip(merges, other_merges, strict=False)
    same = len(list(takewhile(lambda two: two[0] == two[1], pairs)))
    ids, other_ids = first.vocabulary.token_ids, second.vocabulary.token_ids
    rules, other_rules = first.vocabulary.rules, second.vocabulary.rules
    return VocabularyComparison(
        sides=(_side(first, merges, other_merges, same), _side(second, other_merges, merges, same)),
        has_merges=True,
        first_difference=None if merges == other_merges else same,
        shared_tokens=len(ids.keys() & other_ids.keys()),
        shared_ids=len(ids.items() & other_ids.items()),
        same_alphabet=bool(first.vocabulary.characters) == bool(second.vocabulary.characters),
        same_splitting=replace(rules, added_tokens=()) == replace(other_rules, added_tokens=()),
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
