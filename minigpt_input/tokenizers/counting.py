"""Counting a corpus's pieces for training, or its tokens, on as many cores as gain."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from minigpt_input.arrays.ragged import grouped
from minigpt_input.bpe.train.piece_counts import PieceCounts, Tally, count_pieces
from minigpt_input.checks import usable_threads
from minigpt_input.corpus import Corpus, Task, Texts, open_texts
from minigpt_input.corpus.sources import Source
from minigpt_input.errors import InputError
from minigpt_input.parallel import map_in_order
from minigpt_input.progress import Advance, progress_bar
from minigpt_input.text.added_tokens import Specials
from minigpt_input.text.cuts import Cutter
from minigpt_input.text.rules import SplitRules
from minigpt_input.tokenizers.base import Tokenizer

# Each task's distinct pieces have to be combined with the rest, so few large tasks are best.
PIECE_TASK_BYTES = 16 << 20
TOKEN_TASK_BYTES = 2 << 20
MAX_WEIGHTED_CHARACTERS = 1 << 60  # so that no pair's count overflows an int64


def count_corpus(
    texts: Texts,
    rules: SplitRules,
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
    check_size: Callable[[int], None] = lambda size: None,
) -> PieceCounts:
    """The distinct pieces of any texts, in first-seen order. A mapping's values are weights.

    `check_size` is told the bytes of the distinct pieces as they grow, and may raise.
    """
    documents = open_texts(texts)
    count: Callable[[Any], tuple[PieceCounts, int]]
    tasks: Iterable[object]
    size: int | None
    if isinstance(texts, Mapping):
        count, size = partial(_count_weighted_pieces, rules), sum(map(len, texts))
        tasks = grouped(_weighted_texts(texts), lambda item: len(item[0]), PIECE_TASK_BYTES)
    else:
        threads = usable_threads(None) if workers is None and executor is None else 1
        count, size = partial(_count_pieces, rules, threads), documents.size
        safe_cut = Cutter(rules).safe_cut
        tasks = documents.tasks(PIECE_TASK_BYTES, safe_cut, checksums=executor is not None)

    with _counting(count, tasks, size, PIECE_TASK_BYTES, workers, executor, progress) as results:
        first = list(islice(results, 2))
        if len(first) == 1:
            return first[0]
        tally = Tally()
        for counted in chain(first, results):
            tally.add_counts(counted)
            check_size(tally.size)
        return tally.result()


def _weighted_texts(counts: Mapping[str, int]) -> list[tuple[str, int]]:
    weighted = [(text, int(count)) for text, count in counts.items() if text and count]
    if sum(len(text) * count for text, count in weighted) > MAX_WEIGHTED_CHARACTERS:
        raise InputError(
            f"the counts stand for more than {MAX_WEIGHTED_CHARACTERS:,} characters; "
            "divide them all by one factor"
        )
    return weighted


def _count_pieces(rules: SplitRules, threads: int, task: Task) -> tuple[PieceCounts, int]:
    return count_pieces(task.texts(), rules, threads=threads), task.size


def _count_weighted_pieces(
    rules: SplitRules, task: list[tuple[str, int]]
) -> tuple[PieceCounts, int]:
    texts, weights = zip(*task, strict=True)
    return count_pieces(texts, rules, np.array(weights, np.int64)), sum(map(len, texts))


@contextmanager
def _counting[Result](
    count: Callable[[Any], tuple[Result, int]],
    tasks: Iterable[object],
    size: int | None,
    task_size: int,
    workers: int | None,
    executor: Executor | None,
    progress: bool | None,
) -> Iterator[Iterator[Result]]:
    """The result of each task, under a progress bar. `count` also returns its task's size."""
    expected = size and size // task_size + 1
    results = map_in_order(count, tasks, workers=workers, executor=executor, expected=expected)
    with closing(results), progress_bar("Counting", size, "B", progress) as advance:
        yield _shown(results, advance)


def _shown[Result](results: Iterable[tuple[Result, int]], advance: Advance) -> Iterator[Result]:
    for result, size in results:
        advance(size)
        yield result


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
    allowed_special: Specials = frozenset(),
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> list[FileCount]:
    """One count for each of the corpus's files. Special tokens count as text, unless allowed."""
    totals = {source: FileCount(source.name) for source in corpus.sources}
    distinct = corpus.only(totals)  # a file that is named twice is read once
    tasks = distinct.tasks(TOKEN_TASK_BYTES, tokenizer.chunk_cut, checksums=executor is not None)
    count, size = partial(_count_tokens, tokenizer, allowed_special), distinct.size
    with _counting(count, tasks, size, TOKEN_TASK_BYTES, workers, executor, progress) as results:
        for source, counted in chain.from_iterable(results):
            totals[source].documents += counted.documents
            totals[source].characters += counted.characters
            totals[source].tokens += counted.tokens
    return [totals[source] for source in corpus.sources]


def _count_tokens(
    tokenizer: Tokenizer, allowed_special: Specials, task: Task
) -> tuple[list[tuple[Source, FileCount]], int]:
    """All of a task's files are encoded in one call, and told apart afterwards."""
    texts_by_chunk = [chunk.texts() for chunk in task.chunks]
    all_texts = [text for texts in texts_by_chunk for text in texts]
    offsets = tokenizer.encode_ragged(
        all_texts, allowed_special=allowed_special, disallowed_special=()
    ).offsets
    counts, row = [], 0
    for chunk, texts in zip(task.chunks, texts_by_chunk, strict=True):
        assert chunk.source
        documents = len(texts) - (not chunk.ends_document)
        tokens = int(offsets[row + len(texts)] - offsets[row])
        counts.append((chunk.source, FileCount("", documents, sum(map(len, texts)), tokens)))
        row += len(texts)
    return counts, task.size
