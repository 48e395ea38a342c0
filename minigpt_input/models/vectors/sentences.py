"""Training text for word vectors: sentences as IDs, with the rare words left out."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, Ragged, grouped
from minigpt_input.corpus import Texts, open_texts
from minigpt_input.data.special_spellings import SpecialSpellings
from minigpt_input.display import visible
from minigpt_input.errors import InputError, Option, WrongTypeError
from minigpt_input.text.unicode import well_formed
from minigpt_input.tokenizers.base import Tokenizer, check_is_tokenizer

BATCH_CHARACTERS = 1 << 20  # of text, for one call to a tokenizer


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
    sentences: Any, min_count: int, tokenizer: Tokenizer | None = None, special: str | None = None
) -> Sentences:
    """Read lists of words, or texts if there is a tokenizer, in one pass."""
    if tokenizer is not None:
        names, rows = _read_tokens(sentences, tokenizer, special)
    elif special is None:
        names, rows = _read_words(sentences)
    else:
        raise InputError(Option("special"), " has a meaning only with ", Option("tokenizer"))

    # Two IDs may have one name, as an added token and an ordinary one can. They are one word.
    word_ids: dict[str, int] = {}
    word_of = np.zeros(max(names, default=0) + 1, np.int32)
    word_of[list(names)] = [word_ids.setdefault(name, len(word_ids)) for name in names.values()]
    words, occurrences = list(word_ids), word_of[rows.values]

    counts = np.bincount(occurrences)
    frequent = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_count)]
    if len(frequent) < 2:
        raise InputError(
            f"fewer than two of the text's {len(occurrences):,} words occur at least {min_count} "
            "times; give more text, or lower ",
            Option("min_count"),
        )
    new_ids = np.full(len(counts), -1, np.int32)
    new_ids[frequent] = np.arange(len(frequent))
    ids = new_ids[occurrences]
    is_kept = ids >= 0
    sentence_numbers = np.arange(len(rows), dtype=np.int32).repeat(rows.lengths)[is_kept]
    if not (sentence_numbers[1:] == sentence_numbers[:-1]).any():
        raise InputError(
            "no sentence holds two words that reach ",
            Option("min_count"),
            ", so no word has a context; give longer sentences",
        )
    kept_words = [words[word_id] for word_id in frequent.tolist()]
    return Sentences(kept_words, counts[frequent], ids[is_kept], sentence_numbers)


def _read_words(sentences: Iterable[Iterable[str]]) -> tuple[dict[int, str], Ragged]:
    """The word of each ID, and each sentence as IDs. Words get their IDs as they are first seen."""
    advice = "split each text into words, or pass the texts with ", Option("tokenizer")
    if isinstance(sentences, str | bytes | Mapping) or not isinstance(sentences, Iterable):
        raise WrongTypeError(f"expected lists of words, not {type(sentences).__name__}; ", *advice)
    word_ids: dict[str, int] = defaultdict(count().__next__)
    ids, offsets = array("i"), array("q", [0])
    for sentence in sentences:
        if isinstance(sentence, str | bytes | Mapping | set) or not isinstance(sentence, Iterable):
            raise WrongTypeError(
                f"sentence {len(offsets) - 1:,} is of type {type(sentence).__name__}, not a list "
                "of words; ",
                *advice,
            )
        ids.extend(map(word_ids.__getitem__, sentence))
        offsets.append(len(ids))
    for word in word_ids:
        if not isinstance(word, str):
            raise WrongTypeError(f"words must be strings, not {word!r:.60}; ", *advice)
    # No file can hold a lone surrogate, so it becomes U+FFFD, as it does in every tokenizer.
    names = dict(enumerate(map(well_formed, word_ids)))
    return names, Ragged(np.asarray(ids), np.asarray(offsets))


def _read_tokens(
    texts: Texts, tokenizer: Tokenizer, special: str | None
) -> tuple[dict[int, str], Ragged]:
    """The name of each token that occurs, and each text as IDs."""
    check_is_tokenizer(tokenizer)
    spellings = SpecialSpellings(tokenizer, special)
    batches, spelled = [spellings.encode([])], 0
    for index, batch in enumerate(grouped(open_texts(texts), len, BATCH_CHARACTERS)):
        if index == 0:
            spellings.check(batch)
        spelled += spellings.count(batch)
        batches.append(spellings.encode(batch))
    spellings.note(spelled)
    rows = Ragged.concatenate(batches)
    ids = np.bincount(rows.values).nonzero()[0].tolist()
    names = map(visible, map(tokenizer.decode_single_token_bytes, ids))
    return dict(zip(ids, names, strict=True)), rows
