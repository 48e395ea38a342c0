"""Word2Vec's two objectives, with their gradients worked out by hand.

A score is the dot product of a vector from the input table and one from the output table. The
loss is that of a logistic regression that tells real pairs from pairs with a noise word:

    loss = -log sigmoid(real score) - sum of log sigmoid(-noise score)

Each real pair stands against `negative` noise words. Where a block shares more noise words than
that, each of them counts for a fraction.
"""

from dataclasses import dataclass

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.models.vectors.word2vec_batches import Batch
from minigpt_input.nn import Embedding, RowSparse


@dataclass(frozen=True, eq=False)
class Scores:
    """Scored pairs: in the last axis the real ones come first, then those with noise."""

    values: Array  # (blocks, centres, real + noise)
    weights: Array  # the same shape: how often each pair counts
    n_real: int

    def loss(self) -> float:
        """The sum over all pairs."""
        signs = np.where(np.arange(self.values.shape[-1]) < self.n_real, -1, 1)
        return float((self.weights * np.logaddexp(0, signs * self.values)).sum())

    def real_pairs(self) -> float:
        return float(self.weights[..., : self.n_real].sum())

    def gradient(self) -> Array:
        """d loss / d values, which is `weights * (sigmoid(values) - is_real)`."""
        d_values = np.negative(self.values)
        with np.errstate(over="ignore"):  # dividing by infinity gives the right answer, 0
            np.exp(d_values, out=d_values)
        d_values += 1
        np.divide(self.weights, d_values, out=d_values)
        d_values[..., : self.n_real] -= self.weights[..., : self.n_real]
        return d_values


def skipgram(
    inputs: Embedding, outputs: Embedding, batch: Batch, negative: int
) -> tuple[Scores, dict[str, RowSparse]]:
    """Each centre predicts each word of its context."""
    target_ids = np.concatenate([batch.frames, batch.noise], axis=1)
    centres = inputs(batch.centres)  # (blocks, centres, dim)
    targets = outputs(target_ids)  # (blocks, frame + noise, dim)
    scores = _weigh(centres @ targets.mT, batch.is_context, negative)

    d_scores = scores.gradient()
    return scores, {
        "input": inputs.backward(batch.centres, d_scores @ targets),
        "output": outputs.backward(target_ids, d_scores.mT @ centres),
    }


def cbow(
    inputs: Embedding, outputs: Embedding, batch: Batch, negative: int
) -> tuple[Scores, dict[str, RowSparse]]:
    """The mean of each context, a continuous bag of words, predicts its centre."""
    shares = batch.is_context.astype(inputs.weight.dtype)  # (blocks, centres, frame)
    sizes = _row_sums(shares)
    shares /= np.maximum(sizes, 1)
    means = shares @ inputs(batch.frames)  # (blocks, centres, dim)
    target_ids = np.concatenate([batch.centres, batch.noise], axis=1)
    targets = outputs(target_ids)  # (blocks, centres + noise, dim)
    centres, noise = np.split(targets, [means.shape[1]], axis=1)
    values = np.concatenate([np.vecdot(means, centres)[..., None], means @ noise.mT], axis=-1)
    scores = _weigh(values, sizes > 0, negative)

    d_scores = scores.gradient()
    d_real, d_noise = d_scores[..., 0], d_scores[..., 1:]
    d_means = d_noise @ noise
    d_means += np.einsum("bc,bcd->bcd", d_real, centres)
    # The targets have served, so their gradients take their place. That saves a copy.
    np.einsum("bc,bcd->bcd", d_real, means, out=centres)
    np.matmul(d_noise.mT, means, out=noise)
    return scores, {
        "input": inputs.backward(batch.frames, shares.mT @ d_means),
        "output": outputs.backward(target_ids, targets),
    }


def _weigh(values: Array, is_real: Array, negative: int) -> Scores:
    """Count each real pair once, and spread its `negative` noise pairs over the noise words."""
    n_real = is_real.shape[-1]
    weights = np.empty_like(values)
    weights[..., :n_real] = is_real
    n_noise = values.shape[-1] - n_real
    weights[..., n_real:] = _row_sums(weights[..., :n_real]) * (negative / n_noise)
    return Scores(values, weights, n_real)


def _row_sums(matrices: Array) -> Array:
    """`sum(axis=-1, keepdims=True)`, which is several times slower on rows this short."""
    sums: Array = np.einsum("...i->...", matrices)[..., None]
    return sums
