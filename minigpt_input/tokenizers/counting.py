"""Counting a corpus's pieces for training, or its tokens, on as many cores as gain."""

import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from numbers import Integral
from typing import Any, TypeVar

from minigpt_input.arrays.ragged import grouped
from minigpt_input.bpe.train.piece_counts import PieceCounts, count_pieces
from minigpt_input.corpus import Corpus
from minigpt_input.corpus.segments import Documents, Portion, size_of, texts_of
from minigpt_input.corpus.sources import Source
from minigpt_input.errors import InputError
from minigpt_input.parallel import map_in_order
from minigpt_input.progress import Advance, progress_bar
from minigpt_input.text.cuts import Cutter
from minigpt_input.text.rules import SplitRules
from minigpt_input.tokenizers.base import Tokenizer

Result = TypeVar("Result")

# Each task's distinct pieces have to be combined with the rest, so few large tasks are best.
PIECE_TASK_BYTES = 16 << 20
TOKEN_TASK_BYTES = 2 << 20


def count_corpus(
    texts: str | Iterable[str],
    rules: SplitRules,
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> PieceCounts:
    """The distinct pieces of one text, of any documents or of a Corpus, in first-seen order."""
    count: Callable[[Any], tuple[PieceCounts, int]] = partial(_count_pieces, rules)
    cutter, size = Cutter(rules), None
    tasks: Iterable[object]
    if isinstance(texts, Corpus):
        size, tasks = texts.size, texts.portions(PIECE_TASK_BYTES, cutter.safe_cut)
    else:
        documents = [texts] if isinstance(texts, str) else texts
        tasks = _portions_of(documents, cutter)
        if isinstance(documents, list | tuple):
            size = sum(map(len, checked_documents(documents)))
    results = map_in_order(
        count,
        tasks,
        workers=workers,
        executor=executor,
        expected=size and size // PIECE_TASK_BYTES + 1,
    )
    with closing(results), progress_bar("Counting", size, "B", progress) as advance:
        parts = _shown(results, advance)
        first = list(islice(parts, 2))
        return first[0] if len(first) == 1 else PieceCounts.combine(chain(first, parts))


def _shown(results: Iterable[tuple[Result, int]], advance: Advance) -> Iterator[Result]:
    for result, size in results:
        advance(size)
        yield result


def _count_pieces(rules: SplitRules, portion: Portion) -> tuple[PieceCounts, int]:
    return count_pieces(texts_of(portion), rules), size_of(portion)


def checked_weights(counts: Mapping[Any, Any]) -> dict[str, int]:
    """The texts that occur at all, each with how often."""
    for text, count in counts.items():
        if not (isinstance(text, str) and isinstance(count, Integral) and int(count) >= 0):
            raise InputError(
                "a mapping must give each text with how often it occurs, a whole number of 0 or "
                f"more, not {reprlib.repr(text)}: {reprlib.repr(count)}; "
                "to train on its keys or values alone, pass a list of them"
            )
    return {text: int(count) for text, count in counts.items() if count}


def checked_documents(documents: Iterable[object]) -> Iterator[str]:
    """The same documents, with a clear error for one that is not a string."""
    if not isinstance(documents, Iterable):
        documents = [documents]
    for document in documents:
        if not isinstance(document, str):
            raise InputError(
                f"documents must be strings, not {type(document).__name__}; "
                "to read files, pass Corpus(paths)"
            )
        yield document


def _portions_of(documents: Iterable[str], cutter: Cutter) -> Iterator[Portion]:
    """A long document counts as shorter ones that have the same pieces."""
    texts = (
        text
        for whole in checked_documents(documents)
        for text in cutter.chunks(whole, PIECE_TASK_BYTES)
    )
    return ([Documents(group)] for group in grouped(texts, len, PIECE_TASK_BYTES))


@dataclass
class FileCount:
    """What one file holds. The separators between documents are not counted."""

    name: str
    documents: int = 0
    characters: int = 0
    tokens: int = 0


def count_file_tokens(
    corpus: Corpus,
    tokenizer: Tokenizer,
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> list[FileCount]:
    """One count for each of the corpus's files. Special tokens count as ordinary text."""
    size = corpus.size
    totals = {source: FileCount(source.name) for source in corpus.sources}
    results = map_in_order(
        partial(_count_tokens, tokenizer),
        corpus.only(totals).portions(TOKEN_TASK_BYTES, tokenizer.safe_cut),
        workers=workers,
        executor=executor,
        expected=size and size // TOKEN_TASK_BYTES + 1,
    )
    with closing(results), progress_bar("Counting", size, "B", progress) as advance:
        for counts in _shown(results, advance):
            for source, count in counts:
                totals[source].documents += count.documents
                totals[source].characters += count.characters
                totals[source].tokens += count.tokens
    return [totals[source] for source in corpus.sources]


def _count_tokens(
    tokenizer: Tokenizer, portion: Portion
) -> tuple[list[tuple[Source, FileCount]], int]:
    """All of a portion's files are encoded in one call, and told apart afterwards."""
    texts = [segment.texts() for segment in portion]
    flat = [text for part in texts for text in part]
    offsets = tokenizer.encode_ragged(flat, disallowed_special=()).offsets
    counts, row = [], 0
    for segment, part in zip(portion, texts, strict=True):
        assert segment.source
        documents = len(part) - (not segment.ends_document)
        tokens = int(offsets[row + len(part)] - offsets[row])
        counts.append((segment.source, FileCount("", documents, sum(map(len, part)), tokens)))
        row += len(part)
    return counts, size_of(portion)
