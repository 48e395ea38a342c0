"""One pass over some text, in which several tokenizers encode it and their tokens are counted."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.bpe.vocabulary import MAX_VOCABULARY_SIZE
from minigpt_input.corpus import Corpus, MemoryChunk, Task, Texts, open_texts
from minigpt_input.corpus.tasks import tasks_from
from minigpt_input.data.special_spellings import SpecialSpellings
from minigpt_input.errors import InputError, MiniGPTError
from minigpt_input.measure.fairness import CutCharacters
from minigpt_input.progress import Advance, progress_bar
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.bpe import BPETokenizer
from minigpt_input.tokenizers.foreign import ForeignTokenizer

TASK_BYTES = 2 << 20


@dataclass
class TokenTally:
    """What some text holds, and what each tokenizer makes of it."""

    counts: list[Array]  # for each tokenizer: how often each ID occurs
    cut_characters: list[int]  # for each tokenizer
    bytes: int = 0
    characters: int = 0
    words: int = 0
    spellings: int = 0  # of special tokens

    def add(self, other: TokenTally) -> None:
        self.bytes += other.bytes
        self.characters += other.characters
        self.words += other.words
        self.spellings += other.spellings
        for place, counts in enumerate(other.counts):
            self.counts[place] = _sum(self.counts[place], counts)
            self.cut_characters[place] += other.cut_characters[place]


class Tallier:
    """Reads text once, however many tokenizers there are. `total` holds all that it has read."""

    def __init__(self, tokenizers: Sequence[Tokenizer], special: str | None) -> None:
        self.tokenizers = tokenizers
        self.encoders = [SpecialSpellings(tokenizer, special) for tokenizer in tokenizers]
        self.cutters = [
            CutCharacters(tokenizer.vocabulary) if isinstance(tokenizer, BPETokenizer) else None
            for tokenizer in tokenizers
        ]
        self.total = self._blank()

    def read(self, texts: Texts, progress: bool | None) -> TokenTally:
        documents = open_texts(texts)
        with progress_bar("Measuring", documents.size, "B", progress) as advance:
            self._tally(documents.tasks(TASK_BYTES, self._common_cut), advance)
        return self._finish()

    def read_by_file(self, texts: Texts, progress: bool | None) -> Iterator[tuple[str, TokenTally]]:
        """Each file's name and tally. Where `texts` are strings, each stands for a file."""
        documents = open_texts(texts)
        with progress_bar("Measuring", documents.size, "B", progress) as advance:
            if isinstance(documents, Corpus):
                chunks = documents.chunks(TASK_BYTES, self._common_cut)
                by_source = groupby(chunks, lambda chunk: id(chunk.source))
                key, own = next(by_source, (None, iter(())))
                for source in documents.sources:  # a file with no records gives no chunk
                    has_chunks = key == id(source)
                    tasks = tasks_from(own if has_chunks else (), TASK_BYTES, checksums=False)
                    yield str(source), self._tally(tasks, advance)
                    if has_chunks:
                        key, own = next(by_source, (None, iter(())))
            else:
                for place, text in enumerate(documents, 1):
                    yield f"text {place}", self._tally([Task([MemoryChunk([text])])], advance)
        self._finish()

    def _finish(self) -> TokenTally:
        if not self.total.bytes:
            raise InputError("there is no text to measure: the input is empty")
        self.encoders[0].note(self.total.spellings)
        return self.total

    def _blank(self) -> TokenTally:
        counts = [np.zeros(_checked_size(tokenizer), np.int64) for tokenizer in self.tokenizers]
        return TokenTally(counts, [0] * len(counts))

    def _tally(self, tasks: Iterable[Task], advance: Advance) -> TokenTally:
        tally = self._blank()
        inside_word = False  # whether the last task stopped where a word may go on
        for task in tasks:
            if batch := task.texts():
                tally.add(self._tally_batch(batch))
                tally.words -= inside_word and not batch[0][:1].isspace()
                inside_word = not (task.ends_document or batch[-1][-1:].isspace())
            advance(task.size)
        self.total.add(tally)
        return tally

    def _tally_batch(self, batch: list[str]) -> TokenTally:
        counts, cut_characters = [], []
        for encoder, cutter in zip(self.encoders, self.cutters, strict=True):
            ids = _encode(encoder, batch)
            counts.append(np.bincount(ids, minlength=_checked_size(encoder.tokenizer)))
            cut_characters.append(cutter.count(ids) if cutter else 0)
        return TokenTally(
            counts,
            cut_characters,
            bytes=sum(len(text.encode(errors="surrogatepass")) for text in batch),
            characters=sum(map(len, batch)),
            words=sum(len(text.split()) for text in batch),
            spellings=max(encoder.count(batch) for encoder in self.encoders),
        )

    def _common_cut(self, text: str, start: int) -> int | None:
        """The first place from `start` on where every tokenizer allows a cut."""
        while True:
            found = [tokenizer.chunk_cut(text, start) for tokenizer in self.tokenizers]
            cuts = [cut for cut in found if cut is not None]
            if len(cuts) < len(found):
                return None
            if min(cuts) == max(cuts):
                return cuts[0]
            start = max(cuts)


def _encode(encoder: SpecialSpellings, batch: list[str]) -> Array:
    try:
        return encoder.encode(batch).values
    except MiniGPTError as error:
        if isinstance(encoder.tokenizer, ForeignTokenizer):  # whose errors name it
            raise
        name = encoder.tokenizer.name
        raise InputError(f"{name} cannot encode the text: ", *error.args) from error


def _checked_size(tokenizer: Tokenizer) -> int:
    if tokenizer.n_vocab > MAX_VOCABULARY_SIZE:
        raise InputError(
            f"{tokenizer.name} has the ID {tokenizer.n_vocab - 1:,}, and IDs are counted only "
            f"below {MAX_VOCABULARY_SIZE:,}; number its tokens from 0"
        )
    return tokenizer.n_vocab


def _sum(earlier: Array, later: Array) -> Array:
    """`later` may be longer, since a function's highest ID is known only from what it gives."""
    total = later.copy()
    total[: len(earlier)] += earlier
    return total
