"""Training text for word vectors: sentences as IDs, with the rare words left out."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, Ragged
from minigpt_input.data.token_files import check_is_tokenizer
from minigpt_input.display import visible
from minigpt_input.errors import InputError

if TYPE_CHECKING:
    from minigpt_input.tokenizers.base import Tokenizer

BATCH_CHARACTERS = 1 << 20  # of text, for one call to a tokenizer
MAX_WINDOW = 100


@dataclass(frozen=True, eq=False)
class Sentences:
    """All sentences end to end. No window reaches from one sentence into the next.

    >>> text = read_sentences([["a", "b", "rare", "b"], ["b", "a"]], min_count=2)
    >>> text.words, text.ids.tolist(), text.sentence_numbers.tolist()
    (['b', 'a'], [1, 0, 0, 0, 1], [0, 0, 0, 1, 1])
    """

    words: list[str]  # by ID, the most frequent first
    counts: Indices  # (words,)
    ids: Array  # (tokens,) int32
    sentence_numbers: Array  # (tokens,) int32, rising


def read_sentences(
    sentences: Iterable[Iterable[str]], min_count: int, tokenizer: "Tokenizer | None" = None
) -> Sentences:
    """Read lists of words, or texts if there is a tokenizer, in one pass."""
    if tokenizer is None:
        words, rows = _number_words(sentences)
    else:
        check_is_tokenizer(tokenizer)
        batches = _text_batches(sentences)
        rows = Ragged.concatenate(
            [tokenizer.encode_ragged(texts, disallowed_special=()) for texts in batches]
        )
    counts = np.bincount(rows.values)
    frequent = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_count)]
    if len(frequent) < 2:
        raise InputError(
            f"fewer than two of the text's {len(rows.values):,} words occur at least {min_count} "
            "times; give more text, or lower the minimum count"
        )
    if tokenizer is None:
        kept_words = [words[old_id] for old_id in frequent.tolist()]
    else:
        kept_words = [visible(tokenizer.decode_single_token_bytes(i)) for i in frequent.tolist()]

    new_ids = np.full(len(counts), -1, np.int32)
    new_ids[frequent] = np.arange(len(frequent))
    ids = new_ids[rows.values]
    is_kept = ids >= 0
    numbers = np.arange(len(rows), dtype=np.int32).repeat(rows.lengths)[is_kept]
    if not (numbers[1:] == numbers[:-1]).any():
        raise InputError(
            "no sentence holds two words that reach the minimum count, so no word has a context; "
            "give longer sentences"
        )
    return Sentences(kept_words, counts[frequent], ids[is_kept], numbers)


def _number_words(sentences: Iterable[Iterable[str]]) -> tuple[list[str], Ragged]:
    """The distinct words as first seen, and each sentence as indices into them."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    ids, offsets = array("i"), array("q", [0])
    for sentence in sentences:
        if isinstance(sentence, str | bytes) or not isinstance(sentence, Iterable):
            raise InputError(
                f"sentence {len(offsets) - 1:,} is of type {type(sentence).__name__}, not a list "
                "of words; split each text into words, or pass a tokenizer with the texts"
            )
        ids.extend(map(numbers.__getitem__, sentence))
        offsets.append(len(ids))
    for word in numbers:
        if not isinstance(word, str):
            raise InputError(
                f"words must be strings, not {word!r}; to train on tokens, pass the texts and "
                "their tokenizer"
            )
    return list(numbers), Ragged(np.asarray(ids), np.asarray(offsets))


def _text_batches(texts: Iterable[Iterable[str]]) -> Iterator[Sequence[str]]:
    batch: list[str] = []
    size = 0
    for text in [texts] if isinstance(texts, str) else texts:
        if not isinstance(text, str):
            raise InputError(f"with a tokenizer, pass strings, not a {type(text).__name__}")
        if size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
        batch.append(text)
        size += len(text)
    yield batch
