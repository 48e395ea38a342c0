"""Choosing the data that is held out for validation."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from minigpt_input.arrays.ragged import Array, Indices, Mask
from minigpt_input.checks import check_integer, check_number
from minigpt_input.corpus import MemoryChunk, Task
from minigpt_input.data.tokens import Tokens
from minigpt_input.errors import InputError, Option

SMALLEST_SHARE = 1e-6


def hold_out_tail(
    tokens: Tokens | ArrayLike, share: float, *, at_most: int | None = None
) -> tuple[Tokens, Array]:
    """Tokens to train on, and the last `share` of them, rounded down, to validate with.

    Only the tail is read into memory, and it has no more than `at_most` tokens.

    >>> train, validation = hold_out_tail(range(10), 0.25)
    >>> train[:].tolist(), validation.tolist()
    ([0, 1, 2, 3, 4, 5, 6, 7], [8, 9])
    """
    tokens = tokens if isinstance(tokens, Tokens) else Tokens.from_ids(tokens)
    held = int(check_number("validation", share, below=1) * len(tokens))
    if at_most is not None:
        held = min(held, check_integer("at_most", at_most, 1))
    start = len(tokens) - held
    return tokens.head(start), tokens[start:]


def held_out(documents: Indices, share: float, seed: int) -> Mask:
    """Which of these documents, by index, go to validation. It needs no count of all documents.

    For a share of 1/4, the seed picks one of every four neighbours. So the share is met to within
    one document, and is spread over the whole corpus.

    >>> held_out(np.arange(12), 0.25, seed=0).reshape(3, 4).sum(axis=1)
    array([1, 1, 1])
    """
    chosen, among = Fraction(share).limit_denominator(round(1 / SMALLEST_SHARE)).as_integer_ratio()
    groups = documents * chosen // among
    firsts, ends = -(-groups * among // chosen), -(-(groups + 1) * among // chosen)
    # Skip ahead in one random stream, so that group g always draws its g-th word.
    stream = np.random.PCG64(seed).advance(int(groups[0]))
    draws = (stream.random_raw(groups[-1] - groups[0] + 1) >> 1).astype(np.int64)
    picked: Mask = documents == firsts + draws[groups - groups[0]] % (ends - firsts)
    return picked


def tail_start(tasks: Iterable[Task], share: float) -> int:
    """The character at which the last `share` of a single text starts, rounded as nanoGPT does."""
    characters = documents = 0
    for task in tasks:
        texts = task.texts()
        characters += sum(map(len, texts))
        documents += len(texts) - (not task.ends_document)
        if documents > 1:
            raise InputError(
                "the tail split needs a single text, but the corpus has several documents; "
                "split by documents, or read one file as one text with an empty ",
                Option("separator"),
            )
    start = int(characters * (1 - share))
    if start == 0:
        raise InputError(f"a text of {characters} character(s) is too short to split")
    return start


def cut_at(tasks: Iterable[Task], character: int) -> Iterator[Task]:
    """A single text as two documents, the second starting at `character`."""
    for task in tasks:
        if character >= 0:
            text = "".join(task.texts())
            if character < len(text):
                halves = [text[:character], text[character:]]
                chunk = MemoryChunk(halves, ends_document=task.ends_document)
                chunk.starts_document = task.chunks[0].starts_document
                task = Task([chunk])
            character -= len(text)
        yield task
