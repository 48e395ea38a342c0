"""How often words occur near each other, stored for the pairs that ever do."""

from dataclasses import dataclass

import numpy as np

from minigpt_input.arrays.ragged import Array, run_starts
from minigpt_input.models.vectors.sentences import Sentences
from minigpt_input.progress import progress_bar

CHUNK_SIZE = 1 << 18  # tokens whose pairs are listed at once


@dataclass(frozen=True, eq=False)
class Cooccurrences:
    """The non-zero entries of a (words, words) matrix."""

    words: Array  # (pairs,) int32 row
    contexts: Array  # (pairs,) int32 column
    counts: Array  # (pairs,) float32

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, index: Array | slice) -> Cooccurrences:
        return Cooccurrences(self.words[index], self.contexts[index], self.counts[index])


@dataclass(frozen=True, eq=False)
class _Tally:
    keys: Array  # distinct and rising: smaller ID * number of words + larger ID
    counts: Array  # float64, since a float32 sum would stall at 2**24


def count_cooccurrences(
    text: Sentences, window: int, progress: bool | None = None
) -> Cooccurrences:
    """Two words of a sentence, d <= `window` apart, add 1 / d to each other's count.

    >>> from minigpt_input.models.vectors.sentences import read_sentences
    >>> pairs = count_cooccurrences(read_sentences([["a", "b", "c"]], min_count=1), window=2)
    >>> matrix = np.zeros((3, 3))
    >>> matrix[pairs.words, pairs.contexts] = pairs.counts
    >>> matrix.tolist()
    [[0.0, 1.0, 0.5], [1.0, 0.0, 1.0], [0.5, 1.0, 0.0]]
    """
    tallies: list[_Tally] = []
    with progress_bar("counting", len(text.ids), "word", progress) as advance:
        for start in range(0, len(text.ids), CHUNK_SIZE):
            for distance in range(1, window + 1):
                tallies.append(_count_at_distance(text, start, distance))
                # Merging only once the new tallies outgrow the first one keeps memory in step
                # with the distinct pairs, and time in step with the text.
                if sum(len(tally.keys) for tally in tallies) > 2 * len(tallies[0].keys):
                    tallies = [_merge(tallies)]
            advance(min(CHUNK_SIZE, len(text.ids) - start))
    return _mirror(_merge(tallies), len(text.words))


def _count_at_distance(text: Sentences, start: int, distance: int) -> _Tally:
    """The pairs whose left word lies in the chunk at `start`."""
    chunk = slice(start, start + CHUNK_SIZE + distance)
    ids, numbers = text.ids[chunk], text.sentence_numbers[chunk]
    left, right = ids[:-distance], ids[distance:]
    keys = np.minimum(left, right).astype(np.int64) * len(text.words) + np.maximum(left, right)
    in_one_sentence = numbers[:-distance] == numbers[distance:]
    keys, counts = np.unique(keys[in_one_sentence], return_counts=True)
    return _Tally(keys, counts / distance)


def _merge(tallies: list[_Tally]) -> _Tally:
    keys = np.concatenate([tally.keys for tally in tallies])
    order = keys.argsort(kind="stable")  # this sort finds the runs that are sorted already
    keys = keys[order]
    counts = np.concatenate([tally.counts for tally in tallies])[order]
    starts = run_starts(keys)
    return _Tally(keys[starts], np.add.reduceat(counts, starts))


def _mirror(tally: _Tally, n_words: int) -> Cooccurrences:
    """The symmetric matrix, from the half in which the smaller ID comes first."""
    smaller, larger = (ids.astype(np.int32) for ids in np.divmod(tally.keys, n_words))
    counts = tally.counts.astype(np.float32)
    differ = smaller != larger
    counts[~differ] *= 2  # a word beside itself is counted from both sides too
    return Cooccurrences(
        np.concatenate([smaller, larger[differ]]),
        np.concatenate([larger, smaller[differ]]),
        np.concatenate([counts, counts[differ]]),
    )
