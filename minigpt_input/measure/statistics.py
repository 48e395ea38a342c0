"""How well tokenizers fit a text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, Mask, grouped
from minigpt_input.bpe.conversion import reachable
from minigpt_input.corpus import Corpus
from minigpt_input.corpus.segments import Documents, Portion, size_of, texts_of
from minigpt_input.errors import InputError, MiniGPTError
from minigpt_input.explainer.encoding import check_is_tokenizer
from minigpt_input.progress import progress_bar
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.bpe import BPETokenizer
from minigpt_input.tokenizers.counting import checked_documents
from minigpt_input.tokenizers.words import WordTokenizer

PORTION_BYTES = 2 << 20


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
    tokenizers: Sequence[Tokenizer], texts: str | Iterable[str], *, progress: bool | None = None
) -> list[Statistics]:
    """Measure each tokenizer in one pass over a text, any documents or a Corpus.

    >>> tokenizer = BPETokenizer.train("low lower slow", vocab_size=300)
    >>> (result,) = token_statistics([tokenizer], "low low")
    >>> result.tokens, result.tokens_per_word, 256 in result.unused
    (3, 1.5, True)
    """
    size, words, counts = count_ids(tokenizers, texts, progress)
    results = []
    for tokenizer, uses in zip(tokenizers, counts, strict=True):
        ordinary, can_occur = _kinds_of_id(tokenizer)
        unused = np.flatnonzero(ordinary & (uses == 0))
        unreachable = np.flatnonzero(ordinary & ~can_occur)
        results.append(Statistics(tokenizer.name, size, words, uses, unused, unreachable))
    return results


def count_ids(
    tokenizers: Sequence[Tokenizer], texts: str | Iterable[str], progress: bool | None
) -> tuple[int, int, list[Array]]:
    """The text's bytes, its words, and for each tokenizer how often each ID occurs."""
    if not isinstance(tokenizers, Sequence) or not tokenizers:
        raise InputError("tokenizers must be a list of at least one tokenizer")
    for tokenizer in tokenizers:
        check_is_tokenizer(tokenizer)
    counts = [np.zeros(tokenizer.n_vocab, np.int64) for tokenizer in tokenizers]
    size = words = 0
    inside_word = False  # whether the last portion stopped where a word may go on
    total = texts.size if isinstance(texts, Corpus) else None
    with progress_bar("Measuring", total, "B", progress) as advance:
        for portion in _portions(texts, tokenizers):
            if not (batch := texts_of(portion)):
                continue
            size += sum(len(text.encode(errors="surrogatepass")) for text in batch)
            words += sum(len(text.split()) for text in batch)
            words -= inside_word and not batch[0][:1].isspace()
            inside_word = not (portion[-1].ends_document or batch[-1][-1:].isspace())
            for tokenizer, uses in zip(tokenizers, counts, strict=True):
                uses += np.bincount(_encode(tokenizer, batch), minlength=len(uses))
            advance(size_of(portion))
    if not size:
        raise InputError("there is no text to measure: the input is empty")
    return size, words, counts


def _encode(tokenizer: Tokenizer, batch: list[str]) -> Array:
    try:
        return tokenizer.encode_ragged(batch, disallowed_special=()).values
    except MiniGPTError as error:  # say which of several tokenizers it was
        raise InputError(f"{tokenizer.name} cannot encode the text: {error}") from error


def _portions(texts: str | Iterable[str], tokenizers: Sequence[Tokenizer]) -> Iterator[Portion]:
    if isinstance(texts, Corpus):
        return texts.portions(PORTION_BYTES, partial(_common_cut, tokenizers))
    documents = checked_documents([texts] if isinstance(texts, str) else texts)
    return ([Documents(group)] for group in grouped(documents, len, PORTION_BYTES))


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
