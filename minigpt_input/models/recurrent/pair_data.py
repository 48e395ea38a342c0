"""What an encoder-decoder trains on: a tokenizer for pairs of texts, held-out pairs, batches."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from minigpt_input.arrays.ragged import Array, Ragged
from minigpt_input.checks import check_integer, check_number
from minigpt_input.corpus import Documents
from minigpt_input.corpus.pairs import Pair
from minigpt_input.data.shuffling import Permutation
from minigpt_input.errors import StoppedEarlyWarning
from minigpt_input.models.training_data import VOCAB_SIZE
from minigpt_input.nn.losses import IGNORE_INDEX
from minigpt_input.tokenizers.bpe import BPETokenizer
from minigpt_input.tokenizers.padding import Padding

# A word may hold digits, as the sound "AH0" does. Any other character stands alone, so that a
# number or a date can be copied digit by digit.
PAIR_PATTERN = r" ?\p{L}[\p{L}\p{M}\p{N}]*| ?\S|\s"
MOST_HELD_OUT = 2000  # sources, since all are scored at every report
_BATCHES_SORTED_TOGETHER = 100


def pair_tokenizer(pairs: Sequence[Pair], vocab_size: int = VOCAB_SIZE) -> BPETokenizer:
    """One tokenizer for both sides. A side of single words gives no merges: its letters matter.

    >>> tokenizer = pair_tokenizer([("cat", "K AE1 T"), ("bat", "B AE1 T")])
    >>> [tokenizer.decode([token]) for token in tokenizer.encode("cat K AE1 T")]
    ['c', 'a', 't', ' ', 'K', ' AE1', ' T']
    """
    texts: list[str] = []
    for side in zip(*pairs, strict=True):
        if sum(" " in text for text in side) > len(side) / 2:
            texts += side
    with warnings.catch_warnings(action="ignore", category=StoppedEarlyWarning):
        return BPETokenizer.train(Documents(texts), vocab_size, pattern=PAIR_PATTERN)


def hold_out_pairs(pairs: Sequence[Pair], validation: float) -> tuple[list[Pair], list[Pair]]:
    """Pairs to train on, and those of a random share of the sources. No source is in both."""
    sources = sorted({source for source, _ in pairs})
    share = check_number("validation", validation, below=1)
    n_held_out = min(int(share * len(sources)), MOST_HELD_OUT)
    chosen = Permutation(len(sources), seed=0, epoch=0)[np.arange(n_held_out)]
    held_out = {sources[index] for index in chosen}
    train = [pair for pair in pairs if pair[0] not in held_out]
    return train, [pair for pair in pairs if pair[0] in held_out]


def padded(rows: Sequence[Sequence[int]], pad_id: int) -> Array:
    """(rows, longest), padded on the right."""
    return Padding(pad_id, None, "right", "right").apply(Ragged.from_lists(rows, np.int64))[0]


class PairBatches:
    """Yields sources padded with `pad_id`, and targets padded with -100. Every loop is one epoch.

    A batch holds pairs of about the same length, since padding costs as much time as text does.
    """

    def __init__(
        self,
        sources: list[list[int]],
        targets: list[list[int]],
        pad_id: int,
        batch_size: int,
        seed: int,
    ) -> None:
        self._sources, self._targets, self._pad_id = sources, targets, pad_id
        self._batch_size = check_integer("batch_size", batch_size, 1)
        self._seed, self._epoch = check_integer("seed", seed, 0), 0

    def set_epoch(self, epoch: int) -> None:
        """Make the next loop run `epoch`."""
        self._epoch = epoch

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        generator = np.random.default_rng([self._seed, self._epoch])
        self._epoch += 1
        order = generator.permutation(len(self._sources)).tolist()
        size, group_size = self._batch_size, self._batch_size * _BATCHES_SORTED_TOGETHER
        for first in range(0, len(order), group_size):
            group = sorted(order[first : first + group_size], key=self._length)
            for start in generator.permutation(range(0, len(group), size)):
                chosen = group[start : start + size]
                yield (
                    padded([self._sources[pair] for pair in chosen], self._pad_id),
                    padded([self._targets[pair] for pair in chosen], IGNORE_INDEX),
                )

    def _length(self, pair: int) -> int:
        return len(self._sources[pair]) + len(self._targets[pair])
