"""How well tokenizers fit a text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, Mask
from minigpt_input.bpe.conversion import reachable
from minigpt_input.corpus import Texts, open_texts
from minigpt_input.data.special_spellings import SpecialSpellings
from minigpt_input.errors import InputError, MiniGPTError
from minigpt_input.progress import progress_bar
from minigpt_input.tokenizers.base import Tokenizer, check_is_tokenizer
from minigpt_input.tokenizers.bpe import BPETokenizer
from minigpt_input.tokenizers.words import WordTokenizer

TASK_BYTES = 2 << 20


@dataclass(frozen=True, eq=False)
class Statistics:
    """One tokenizer on one corpus. Special tokens are never unused or unreachable."""

    tokenizer: str
    bytes: int  # of the text, in UTF-8
    words: int  # runs of characters between whitespace
    counts: Array  # (n_vocab,) how often each ID occurs
    unused: Indices  # IDs that the corpus does not use, the unreachable included
    unreachable: Indices  # IDs that merging can never produce

    @property
    def tokens(self) -> int:
        return int(self.counts.sum())

    @property
    def bytes_per_token(self) -> float:
        return self.bytes / max(1, self.tokens)

    @property
    def tokens_per_word(self) -> float:
        return self.tokens / max(1, self.words)


def token_statistics(
    tokenizers: Sequence[Tokenizer],
    texts: Texts,
    *,
    special: str | None = None,
    progress: bool | None = None,
) -> list[Statistics]:
    """Measure each tokenizer in one pass over a text, any documents, paths or a Corpus.

    The text of a special token is measured as ordinary text, or with `special="token"` as one ID.

    >>> tokenizer = BPETokenizer.train("low lower slow", vocab_size=300)
    >>> (result,) = token_statistics([tokenizer], "low low")
    >>> result.tokens, result.tokens_per_word, 256 in result.unused
    (3, 1.5, True)
    """
    check_tokenizers(tokenizers, BPETokenizer, WordTokenizer)
    size, words, counts = count_ids(tokenizers, texts, special, progress)
    results = []
    for tokenizer, uses in zip(tokenizers, counts, strict=True):
        ordinary, can_occur = _kinds_of_id(tokenizer)
        unused = np.flatnonzero(ordinary & (uses == 0))
        unreachable = np.flatnonzero(ordinary & ~can_occur)
        results.append(Statistics(tokenizer.name, size, words, uses, unused, unreachable))
    return results


def check_tokenizers(tokenizers: Sequence[Tokenizer], *kinds: type[Tokenizer]) -> None:
    if not isinstance(tokenizers, Sequence) or isinstance(tokenizers, str) or not tokenizers:
        raise InputError("tokenizers must be a list of at least one tokenizer")
    for tokenizer in tokenizers:
        check_is_tokenizer(tokenizer, *kinds)


def count_ids(
    tokenizers: Sequence[Tokenizer], texts: Texts, special: str | None, progress: bool | None
) -> tuple[int, int, list[Array]]:
    """The text's bytes, its words, and for each tokenizer how often each ID occurs."""
    documents = open_texts(texts)
    encoders = [SpecialSpellings(tokenizer, special) for tokenizer in tokenizers]
    counts = [np.zeros(tokenizer.n_vocab, np.int64) for tokenizer in tokenizers]
    size = words = spellings = 0
    inside_word = False  # whether the last task stopped where a word may go on
    with progress_bar("Measuring", documents.size, "B", progress) as advance:
        for task in documents.tasks(TASK_BYTES, partial(_common_cut, tokenizers)):
            if not (batch := task.texts()):
                continue
            size += sum(len(text.encode(errors="surrogatepass")) for text in batch)
            words += sum(len(text.split()) for text in batch)
            words -= inside_word and not batch[0][:1].isspace()
            inside_word = not (task.ends_document or batch[-1][-1:].isspace())
            spellings += max(encoder.count(batch) for encoder in encoders)
            for encoder, uses in zip(encoders, counts, strict=True):
                uses += np.bincount(_encode(encoder, batch), minlength=len(uses))
            advance(task.size)
    if not size:
        raise InputError("there is no text to measure: the input is empty")
    encoders[0].note(spellings)
    return size, words, counts


def _encode(encoder: SpecialSpellings, batch: list[str]) -> Array:
    try:
        return encoder.encode(batch).values
    except MiniGPTError as error:  # say which of several tokenizers it was
        name = encoder.tokenizer.name
        raise InputError(f"{name} cannot encode the text: ", *error.args) from error


def _common_cut(tokenizers: Sequence[Tokenizer], text: str, start: int) -> int | None:
    """The first place from `start` on where every tokenizer allows a cut."""
    while True:
        cuts = [cut for one in tokenizers if (cut := one.safe_cut(text, start)) is not None]
        if len(cuts) < len(tokenizers):
            return None
        if min(cuts) == max(cuts):
            return cuts[0]
        start = max(cuts)


def _kinds_of_id(tokenizer: Tokenizer) -> tuple[Mask, Mask]:
    """By ID: whether it is an ordinary token, and whether any text could be encoded with it."""
    if isinstance(tokenizer, WordTokenizer):
        special = tokenizer.special_tokens_set
        ordinary = np.array([token not in special for token in tokenizer.tokens])
        return ordinary, ordinary
    assert isinstance(tokenizer, BPETokenizer)
    vocabulary = tokenizer.vocabulary
    ordinary = np.zeros(tokenizer.n_vocab, np.bool_)
    ordinary[list(vocabulary.token_ids.values())] = True
    ordinary[[added.id for added in vocabulary.rules.added_tokens]] = False
    return ordinary, reachable(vocabulary)
