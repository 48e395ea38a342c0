"""Which size, cutoff and pattern? Every combination, measured on text that was held out.

Each pattern is trained once. A smaller size or a higher cutoff only stops the same run sooner, so
those tokenizers are the trained one without its last merges.
"""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product, takewhile
from typing import Any

from minigpt_input.bpe.textbook import BYTE_IDS
from minigpt_input.bpe.vocabulary import MAX_VOCABULARY_SIZE
from minigpt_input.checks import check_integer, check_number
from minigpt_input.corpus import Documents, Texts, open_texts
from minigpt_input.data.special_spellings import SpecialSpellings
from minigpt_input.display import one_line
from minigpt_input.errors import InputError, Option, StoppedEarlyWarning
from minigpt_input.measure.reports import ResultTable, Tabular, cell
from minigpt_input.models.counts.encoded_corpus import encode_corpus
from minigpt_input.models.counts.ngrams import NGramModel
from minigpt_input.models.ngram_counts import MAX_ORDER, ngram_budget
from minigpt_input.progress import progress_bar
from minigpt_input.text.patterns import resolve_pattern
from minigpt_input.tokenizers.bpe import BPETokenizer

DEFAULT_SIZES = (512, 1024, 2048, 4096, 8192, 16384, 32768)
SMALLEST_SIZE = len(BYTE_IDS) + 1  # with end-of-text


@dataclass(frozen=True, eq=False)
class SweepPoint(Tabular):
    """One combination of settings, and how its tokenizer does on the held-out text."""

    pattern: str
    vocab_size: int  # as asked for
    min_frequency: int
    n_vocab: int  # as reached, which is less if the cutoff came first
    bytes_per_token: float
    bits_per_byte: float
    _trained: BPETokenizer = field(repr=False)

    @property
    def tokenizer(self) -> BPETokenizer:
        """It has the IDs that training with these settings gives."""
        return self._trained.truncated(self.n_vocab)

    def tables(self) -> list[ResultTable]:
        return Sweep([self]).tables()


class Sweep(list[SweepPoint], Tabular):
    """By pattern, then by cutoff, then by size."""

    @property
    def best(self) -> SweepPoint:
        """The first with the fewest bits per byte."""
        return min(self, key=lambda point: point.bits_per_byte)

    def tables(self) -> list[ResultTable]:
        header = ["pattern", "cutoff", "size", "IDs", "bytes/token", "bits/byte", ""]
        best = self.best if len(self) > 1 else None
        rows = [
            [
                one_line(point.pattern),
                *map(cell, (point.min_frequency, point.vocab_size, point.n_vocab)),
                cell(point.bytes_per_token, ".3f"),
                cell(point.bits_per_byte, ".4f"),
                "lowest" if point is best else "",
            ]
            for point in self
        ]
        return [ResultTable("On held-out text", header, rows)]


def sweep(
    texts: Texts,
    vocab_sizes: Iterable[int] = DEFAULT_SIZES,
    *,
    min_frequencies: Iterable[int] = (2,),
    patterns: Iterable[str] = ("gpt2",),
    test: Texts | None = None,
    validation: float = 0.1,
    order: int = 3,
    special: str | None = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> Sweep:
    """Bytes per token, and a Kneser-Ney n-gram model's bits per byte, for each combination.

    Tokenizers and n-gram models learn from `texts`, which are held in memory. They are measured
    on `test` or, without it, on the last share `validation` of the characters.

    >>> points = sweep("low lower lowest", [258, 300], test="slow", min_frequencies=[3])
    >>> [(point.n_vocab, point.bytes_per_token) for point in points]
    [(258, 1.3333333333333333), (259, 2.0)]
    """
    sizes = _integers("vocab_sizes", vocab_sizes, SMALLEST_SIZE, MAX_VOCABULARY_SIZE)
    cutoffs = _integers("min_frequencies", min_frequencies, 1)
    patterns = _listed("patterns", patterns)
    for pattern in patterns:  # a mistake in the last should cost no training
        resolve_pattern(pattern)
    check_integer("order", order, 1, MAX_ORDER)
    train, held_out = _train_and_test(texts, test, validation)

    points = Sweep()
    total = len(patterns) * len(cutoffs) * len(sizes)
    with progress_bar("Sweeping", total, "tokenizer", progress) as advance:
        for pattern in patterns:
            with warnings.catch_warnings(action="ignore", category=StoppedEarlyWarning):
                trained = BPETokenizer.train(
                    train,
                    sizes[-1],
                    min_frequency=cutoffs[0],
                    pattern=pattern,
                    workers=workers,
                    progress=progress,
                )
            scores: dict[int, tuple[float, float]] = {}  # several settings may stop at one size
            for cutoff, size in product(cutoffs, sizes):
                n_vocab = min(size, _size_at_cutoff(trained, cutoff))
                if n_vocab not in scores:
                    spellings = SpecialSpellings(trained.truncated(n_vocab), special)
                    scores[n_vocab] = _score(spellings, train, held_out, order)
                points.append(SweepPoint(pattern, size, cutoff, n_vocab, *scores[n_vocab], trained))
                advance(1)
    return points


def _size_at_cutoff(trained: BPETokenizer, min_frequency: int) -> int:
    assert trained.vocabulary.training
    counts = trained.vocabulary.training.merge_counts
    kept = [*takewhile(lambda count: count >= min_frequency, counts)]
    return trained.n_vocab - len(counts) + len(kept)


def _score(
    spellings: SpecialSpellings, train: Documents, test: Documents, order: int
) -> tuple[float, float]:
    """Bytes per token, and bits per byte."""
    with ngram_budget().explaining_failure():
        counted, scored = (encode_corpus(text, spellings, progress=False) for text in (train, test))
    model = NGramModel(spellings.tokenizer.n_vocab, order).fit(counted.ids)
    return scored.bytes / scored.text_tokens, model.bits_per_byte(scored.ids, scored.bytes)


def _train_and_test(
    texts: Texts, test: Texts | None, validation: float
) -> tuple[Documents, Documents]:
    share = check_number("validation", validation, below=1)
    train = list(open_texts(texts))
    if test is None:
        held_out = list(_take_last(train, int(share * sum(map(len, train)))))[::-1]
    else:
        held_out = list(open_texts(test))
    if not any(train):
        raise InputError("there is no text to train on: the input is empty")
    if not any(held_out):
        remedy = ("give more, or raise ", Option("validation"))
        if test is not None:
            remedy = ("give some as ", Option("test"))
        raise InputError("there is no text to measure on; ", *remedy)
    return Documents(train), Documents(held_out)


def _take_last(documents: list[str], characters: int) -> Iterator[str]:
    """Move so many characters out of the end of `documents`, the last document first.

    >>> documents = ["abc", "de"]
    >>> list(_take_last(documents, 3)), documents
    (['de', 'c'], ['ab'])
    """
    while characters > 0:
        last = documents.pop()
        if len(last) > characters:
            documents.append(last[:-characters])
        yield last[-characters:]
        characters -= len(last)


def _integers(name: str, values: Iterable[int], least: int, most: int | None = None) -> list[int]:
    return sorted(check_integer(name, value, least, most) for value in _listed(name, values))


def _listed(name: str, values: Any) -> Sequence[Any]:
    is_several = isinstance(values, Iterable) and not isinstance(values, str)
    if not (listed := list(values) if is_several else []):
        raise InputError(Option(name), f" must be a list that is not empty, not {values!r:.60}")
    return [value for place, value in enumerate(listed) if value not in listed[:place]]
