"""How well tokenizers fit a text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, Mask
from minigpt_input.corpus import Texts
from minigpt_input.display import one_line
from minigpt_input.errors import InputError, Option
from minigpt_input.explainer.views.captions import counted
from minigpt_input.measure.fairness import gini, renyi_efficiency
from minigpt_input.measure.reports import LEFT_OUT, ResultTable, Tabular, cell
from minigpt_input.measure.tallies import Tallier, TokenTally
from minigpt_input.measure.unreachable import ordinary_ids, unreachable_ids
from minigpt_input.tokenizers.adopting import as_tokenizer
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.bpe import BPETokenizer
from minigpt_input.tokenizers.foreign import ForeignTokenizer
from minigpt_input.tokenizers.words import WordTokenizer

_UNKNOWN_TOKEN = re.compile(r"\W+unk\W+", re.IGNORECASE)  # <unk>, [UNK], <|unk|>
_NO_VOCABULARY = f"A {LEFT_OUT} is left out: it needs a vocabulary that was read or trained here."
_UNKNOWN_FLATTERS = "An unknown token stands for text that is lost, which makes the rest look good."


@dataclass(frozen=True, eq=False)
class TextFigures:
    """One tokenizer on some text. A figure that cannot be had of the tokenizer is None."""

    bytes: int  # of the text, in UTF-8
    characters: int
    words: int  # runs of characters between whitespace
    tokens: int
    unknown_tokens: int
    cut_characters: int | None  # whose bytes lie in more than one token
    renyi_efficiency: float | None

    @property
    def bytes_per_token(self) -> float:
        return self.bytes / max(1, self.tokens)

    @property
    def tokens_per_word(self) -> float:
        return self.tokens / max(1, self.words)

    @property
    def cut_share(self) -> float | None:
        cut = self.cut_characters
        return None if cut is None else cut / max(1, self.characters)

    def cells(self, with_unknown: bool) -> dict[str, str]:
        """By the name of their column."""
        unknown = {"unknown": cell(self.unknown_tokens / max(1, self.tokens), ".1%")}
        return {
            "tokens": cell(self.tokens),
            "bytes/token": cell(self.bytes_per_token, ".2f"),
            "tokens/word": cell(self.tokens_per_word, ".2f"),
            "cut": cell(self.cut_share, ".1%"),
            "Rényi": cell(self.renyi_efficiency, ".3f"),
        } | (unknown if with_unknown else {})


@dataclass(frozen=True, eq=False)
class FileStatistics(TextFigures):
    file: str
    cost: float | None = None  # for parallel text: its tokens over those of the first file


@dataclass(frozen=True, eq=False)
class Statistics(TextFigures, Tabular):
    """One tokenizer on one corpus. Special tokens are never unused or unreachable."""

    tokenizer: str
    n_vocab: int | None
    counts: Array = field(repr=False)  # by ID: how often it occurs
    unused: Indices | None = field(repr=False)  # IDs not in the corpus, the unreachable included
    unreachable: Indices | None = field(repr=False)  # IDs that no text can give
    files: tuple[FileStatistics, ...] = field(repr=False)  # if they were asked for
    gini: float | None  # of the files' costs

    def tables(self) -> list[ResultTable]:
        return StatisticsList([self]).tables()


class StatisticsList(list[Statistics], Tabular):
    """A list, which a notebook shows as one table."""

    def tables(self) -> list[ResultTable]:
        if not self:
            return []
        with_unknown = any(result.unknown_tokens for result in self)
        totals = [_total_row(result, with_unknown) for result in self]
        notes = [_NO_VOCABULARY] * any(result.unreachable is None for result in self)
        notes += [_UNKNOWN_FLATTERS] * with_unknown
        title = f"{counted(self[0].bytes, 'byte')}, {counted(self[0].words, 'word')}"
        tables = [ResultTable(title, [*totals[0]], [[*row.values()] for row in totals], notes)]
        if files := [_file_row(one, file, with_unknown) for one in self for file in one.files]:
            rows = [[*row.values()] for row in files]
            tables.append(ResultTable("", [*files[0]], rows, text_columns=2))
        return tables


def _total_row(result: Statistics, with_unknown: bool) -> dict[str, str]:
    row = {"tokenizer": one_line(result.tokenizer), "IDs": cell(result.n_vocab)}
    row |= result.cells(with_unknown)
    for name, ids in (("unused", result.unused), ("unreachable", result.unreachable)):
        row[name] = cell(None if ids is None else len(ids))
    return row if result.gini is None else row | {"Gini": cell(result.gini, ".3f")}


def _file_row(result: Statistics, file: FileStatistics, with_unknown: bool) -> dict[str, str]:
    row = {"tokenizer": one_line(result.tokenizer), "file": one_line(file.file)}
    row |= file.cells(with_unknown)
    return row if file.cost is None else row | {"cost": cell(file.cost, ".2f")}


def token_statistics(
    tokenizers: Sequence[Any],
    texts: Texts,
    *,
    per_file: bool = False,
    parallel: bool = False,
    special: str | None = None,
    progress: bool | None = None,
) -> StatisticsList:
    """Measure each tokenizer in one pass over a text, any documents, paths or a Corpus.

    tokenizers: ours, another library's, any object with `encode`, or a function.
    per_file: also measure each file by itself, or each string if there are no files.
    parallel: the files say the same in different languages. This adds their costs and `gini`.
    special: a special token's text is measured as ordinary text, or with "token" as one ID.

    >>> tokenizer = BPETokenizer.train("low lower slow", vocab_size=300)
    >>> (result,) = token_statistics([tokenizer], "low low")
    >>> result.tokens, result.tokens_per_word, 256 in result.unused
    (3, 1.5, True)
    >>> (result,) = token_statistics([tokenizer], ["low", "bas"], parallel=True)
    >>> [file.cost for file in result.files], result.gini
    ([1.0, 3.0], 0.25)
    """
    adopted = [as_tokenizer(tokenizer) for tokenizer in check_several(tokenizers)]
    subjects = [_Subject(tokenizer, place) for place, tokenizer in enumerate(adopted)]
    tallier = Tallier(adopted, special)
    if per_file or parallel:
        for name, tally in tallier.read_by_file(texts, progress):
            for subject in subjects:
                subject.files.append(FileStatistics(**vars(subject.figures(tally)), file=name))
    else:
        tallier.read(texts, progress)
    return StatisticsList(subject.statistics(tallier.total, parallel) for subject in subjects)


def check_several(tokenizers: Sequence[Any]) -> Sequence[Any]:
    if not isinstance(tokenizers, list | tuple) or not tokenizers:
        raise InputError("tokenizers must be a list of at least one tokenizer")
    return tokenizers


def known_size(tokenizer: Tokenizer) -> int | None:
    """Its `n_vocab`, unless that is only the highest ID that it has happened to give."""
    is_unknown = isinstance(tokenizer, ForeignTokenizer) and tokenizer.declared_n_vocab is None
    return None if is_unknown else tokenizer.n_vocab


class _Subject:
    """One of the tokenizers that are measured, at its `place` in each tally."""

    def __init__(self, tokenizer: Tokenizer, place: int) -> None:
        self.tokenizer, self.place = tokenizer, place
        self.files: list[FileStatistics] = []
        self.special_ids = _special_ids(tokenizer)
        self.unknown_ids = [i for text, i in self.special_ids.items() if _UNKNOWN_TOKEN.match(text)]

    def figures(self, tally: TokenTally) -> TextFigures:
        counts, n_vocab = tally.counts[self.place], known_size(self.tokenizer)
        is_foreign = isinstance(self.tokenizer, ForeignTokenizer)
        return TextFigures(
            bytes=tally.bytes,
            characters=tally.characters,
            words=tally.words,
            tokens=int(counts.sum()),
            unknown_tokens=int(counts[[i for i in self.unknown_ids if i < len(counts)]].sum()),
            cut_characters=None if is_foreign else tally.cut_characters[self.place],
            renyi_efficiency=None if n_vocab is None else renyi_efficiency(counts, n_vocab),
        )

    def statistics(self, total: TokenTally, parallel: bool) -> Statistics:
        tokenizer, counts = self.tokenizer, total.counts[self.place]
        files = _with_costs(self.files) if parallel else self.files
        unreachable = None
        if isinstance(tokenizer, BPETokenizer):
            found = unreachable_ids(tokenizer)
            unreachable = found[counts[found] == 0]  # the corpus may know a context that gives one
        elif isinstance(tokenizer, WordTokenizer):
            unreachable = np.empty(0, np.intp)
        return Statistics(
            **vars(self.figures(total)),
            tokenizer=tokenizer.name,
            n_vocab=known_size(tokenizer),
            counts=counts,
            unused=self._unused(counts == 0),
            unreachable=unreachable,
            files=tuple(files),
            gini=gini([file.tokens for file in files]) if parallel else None,
        )

    def _unused(self, is_absent: Mask) -> Indices | None:
        tokenizer = self.tokenizer
        if known_size(tokenizer) is None:
            return None
        if isinstance(tokenizer, BPETokenizer):
            return np.flatnonzero(is_absent & ordinary_ids(tokenizer))
        ids = np.setdiff1d(is_absent.nonzero()[0], [*self.special_ids.values()])
        if isinstance(tokenizer, ForeignTokenizer) and tokenizer.can_decode:
            ids = ids[[not _is_gap(token_id, tokenizer) for token_id in ids.tolist()]]
        return ids


def _special_ids(tokenizer: Tokenizer) -> dict[str, int]:
    if isinstance(tokenizer, ForeignTokenizer):
        return tokenizer.special_ids
    if isinstance(tokenizer, BPETokenizer):
        added_tokens = tokenizer.vocabulary.rules.added_tokens
        return {added.text: added.id for added in added_tokens if added.special}
    texts = tokenizer.special_tokens_set
    return {text: tokenizer.encode(text, allowed_special="all")[0] for text in texts}


def _is_gap(token_id: int, tokenizer: Tokenizer) -> bool:
    try:
        tokenizer.decode_single_token_bytes(token_id)
    except InputError as error:
        return not isinstance(error.__cause__, UnicodeError)  # which a fragment may give
    return False


def _with_costs(files: list[FileStatistics]) -> list[FileStatistics]:
    if len(files) < 2:
        raise InputError(Option("parallel"), " compares languages; give a file for each of several")
    for file in files:
        if not file.tokens:
            raise InputError(f"{file.file} gives no tokens, so it is no translation; leave it out")
    return [replace(file, cost=file.tokens / files[0].tokens) for file in files]
