"""Word2Vec's training examples, arranged so that scoring them is a matrix product.

The text is cut into blocks of neighbouring words, the centres. All contexts of a block lie in its
frame: the block and a margin of `window` words on each side. A 0/1 matrix says which pairs count:

                  the  cat  sat  on  the  mat      frame
        cat        1    .    1   .    .    .
        sat        1    1    .   1    1    .       a row for each centre
        ...

The centres of a block also share their noise words. So each vector is fetched once per block,
not once per pair, and the pairs that count are still exactly those of the original program.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from minigpt_input.arrays.ragged import Array, Indices, Mask
from minigpt_input.models.vectors.sentences import Sentences

NOISE_POWER = 0.75  # flattens the word counts, so that rare words serve as noise more often
NO_SENTENCE = -1  # the sentence number of the padding around the text


@dataclass(frozen=True, eq=False)
class Batch:
    frames: Array  # (blocks, frame) word IDs
    is_context: Mask  # (blocks, centres, frame)
    noise: Array  # (blocks, noise words) word IDs

    @property
    def centres(self) -> Array:
        """(blocks, centres) word IDs: the frames without their margins."""
        _, n_centres, frame = self.is_context.shape
        margin = (frame - n_centres) // 2
        return self.frames[:, margin:-margin]


def keep_probabilities(counts: Indices, sample: float) -> Array:
    """The chance that an occurrence of each word takes part in an epoch.

    Words that make up much more than the fraction `sample` of the text are thinned out.

    >>> keep_probabilities(np.array([900, 90, 10]), sample=0.01).round(2)
    array([0.12, 0.44, 1.  ])
    """
    if not sample:
        return np.ones(len(counts))
    rarity = sample * counts.sum() / counts
    probabilities: Array = np.minimum(np.sqrt(rarity) + rarity, 1)
    return probabilities


def draw_noise(counts: Indices, size: int, generator: np.random.Generator) -> Array:
    """Word IDs in random order. Each appears its expected number of times, rounded up or down.

    >>> np.bincount(draw_noise(np.array([16, 1]), 90, np.random.default_rng()))
    array([80, 10])
    """
    bounds = np.cumsum(counts**NOISE_POWER)
    ends = (bounds / bounds[-1] * size + generator.random()).astype(np.intp)
    noise = np.arange(len(counts), dtype=np.int32).repeat(np.diff(ends, prepend=0))
    generator.shuffle(noise)
    return noise


def context_mask(sentence_numbers: Array, reaches: Array) -> Mask:
    """Which words of a frame are in the same sentence as each centre, and within its reach.

    (blocks, frame) sentence numbers and (blocks, centres) reaches -> (blocks, centres, frame).

    >>> context_mask(np.array([[0, 0, 0, 0, 0, 1]]), np.array([[1, 2]])).astype(int)
    array([[[0, 1, 0, 1, 0, 0],
            [0, 1, 1, 0, 1, 0]]])
    """
    frame, n_centres = sentence_numbers.shape[1], reaches.shape[1]
    margin = (frame - n_centres) // 2
    distances = abs(
        np.arange(frame) - np.arange(margin, frame - margin)[:, None]
    )  # (centres, frame)
    own = sentence_numbers[:, margin:-margin]
    mask: Mask = sentence_numbers[:, None, :] == own[:, :, None]
    reaches = np.where(own == NO_SENTENCE, 0, reaches)
    mask &= distances.astype(reaches.dtype) <= reaches[:, :, None]
    mask &= distances > 0
    return mask


def epoch_batches(
    text: Sentences,
    generator: np.random.Generator,
    *,
    window: int,
    sample: float,
    n_centres: int,
    n_noise: int,
    n_blocks: int,
) -> Iterator[tuple[float, Batch]]:
    """One pass over the blocks in random order. Each batch comes with its share of the pass."""
    keep = keep_probabilities(text.counts, sample).astype(np.float32)
    is_kept = generator.random(len(text.ids), np.float32) < keep[text.ids]
    frames = _frames(text.ids[is_kept], n_centres, window, padding=0)
    sentence_numbers = _frames(text.sentence_numbers[is_kept], n_centres, window, NO_SENTENCE)
    noise = draw_noise(text.counts, len(frames) * n_noise, generator).reshape(-1, n_noise)
    order = generator.permutation(len(frames))
    for start in range(0, len(order), n_blocks):
        blocks = order[start : start + n_blocks]
        # The dynamic window: a random reach makes near words count more often than far ones.
        reaches = generator.integers(1, window + 1, (len(blocks), n_centres), np.uint8)
        is_context = context_mask(sentence_numbers[blocks], reaches)
        yield len(blocks) / len(order), Batch(frames[blocks], is_context, noise[blocks])


def _frames(values: Array, n_centres: int, window: int, padding: int) -> Array:
    """(blocks, frame): overlapping views of `values`. The last block is filled up with padding."""
    filler = n_centres - len(values) % n_centres
    padded = np.pad(values, (window, filler + window), constant_values=padding)
    return sliding_window_view(padded, n_centres + 2 * window)[::n_centres]
