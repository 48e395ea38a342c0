"""Word2Vec: vectors learned by predicting words from their neighbours."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.checks import check_choice, check_integer, check_number
from minigpt_input.models.vectors import word2vec_losses
from minigpt_input.models.vectors.sentences import Sentences
from minigpt_input.models.vectors.vector_model import VectorModel
from minigpt_input.models.vectors.word2vec_batches import Batch, epoch_batches, keep_probabilities
from minigpt_input.nn import SGD, Embedding, RowSparse
from minigpt_input.nn.arrays import random_weights
from minigpt_input.progress import progress_bar

MAX_NEGATIVE = 100
MIN_STEPS = 1000  # a small text gets smaller batches, so that it still takes this many steps
MAX_MOVE = 1.0  # how far one step may move a vector at first; it decays with the learning rate


class _Tuning(NamedTuple):
    """Larger blocks and batches are quicker, but give rougher vectors."""

    learning_rate: float
    centres_per_block: int
    blocks_per_batch: int


_TUNINGS = {"skipgram": _Tuning(0.035, 16, 128), "cbow": _Tuning(0.05, 32, 160)}
MODES = tuple(_TUNINGS)


class Word2Vec(VectorModel):
    """Skip-gram or CBOW with negative sampling.

    A word's context reaches up to `window` words each way. Each real pair is set against
    `negative` noise words. Words that occur fewer than `min_count` times are dropped, and those
    that make up much more than the fraction `sample` of the text are thinned out (0 keeps all).
    `learning_rate` falls in a straight line to zero.

    >>> sentences = [f"the {pet} eats fish".split() for pet in ("cat", "dog")] * 50
    >>> sentences += [f"a {vehicle} needs fuel".split() for vehicle in ("car", "bus")] * 50
    >>> vectors = Word2Vec(dim=8, sample=0, epochs=20).fit(sentences)
    >>> vectors.similarity("cat", "dog") > vectors.similarity("cat", "bus")
    True
    """

    def __init__(
        self,
        dim: int = 100,
        window: int = 5,
        negative: int = 5,
        min_count: int = 5,
        epochs: int = 5,
        mode: str = "skipgram",
        seed: int = 0,
        *,
        sample: float = 1e-3,
        learning_rate: float | None = None,
    ) -> None:
        self.mode = check_choice("mode", mode, MODES)
        if learning_rate is None:
            learning_rate = _TUNINGS[mode].learning_rate
        super().__init__(dim, window, min_count, epochs, seed, learning_rate)
        self.negative = check_integer("negative", negative, 1, MAX_NEGATIVE)
        self.sample = check_number("sample", sample, below=1)

    def _train(
        self, text: Sentences, generator: np.random.Generator, progress: bool | None
    ) -> Array:
        shape = len(text.words), self.dim
        inputs = Embedding(random_weights(generator, shape, np.float32, 0.5 / self.dim**0.5))
        outputs = Embedding(np.zeros(shape, np.float32))
        optimizer = SGD({"input": inputs.weight, "output": outputs.weight})
        objective = word2vec_losses.cbow if self.mode == "cbow" else word2vec_losses.skipgram

        total, done = self.epochs * len(text.ids), 0.0
        with progress_bar(self.mode, total, "word", progress) as advance:
            for _ in range(self.epochs):
                loss = pairs = 0.0
                for step, (share, batch) in enumerate(self._batches(text, generator)):
                    scores, gradients = objective(inputs, outputs, batch, self.negative)
                    self._step(optimizer, gradients, remaining=1 - done / total)
                    # The loss costs more than its gradient: sample it, at one block per step.
                    if step % len(batch.frames) == 0:
                        loss, pairs = loss + scores.loss(), pairs + scores.real_pairs()
                    before, done = done, done + share * len(text.ids)
                    advance(round(done) - round(before), f"loss {loss / max(pairs, 1):.3f}")
                self._end_epoch(loss / max(pairs, 1))
        # Most pairs are noise, so all vectors drift the same way. That says nothing about a word.
        centred: Array = inputs.weight - inputs.weight.mean(axis=0)
        return centred

    def _batches(
        self, text: Sentences, generator: np.random.Generator
    ) -> Iterator[tuple[float, Batch]]:
        tuning = _TUNINGS[self.mode]
        kept_words = (keep_probabilities(text.counts, self.sample) * text.counts).sum()
        blocks_per_step = int(self.epochs * kept_words / tuning.centres_per_block / MIN_STEPS)
        # A noise word stands in for many of the original program's. Too many, and its vector gets
        # rare, violent updates. Skip-gram's pairs grow with the window, so its noise does too.
        noise_per_negative = 2 if self.mode == "cbow" else self.window // 2 + 1
        return epoch_batches(
            text,
            generator,
            window=self.window,
            sample=self.sample,
            n_centres=tuning.centres_per_block,
            n_noise=noise_per_negative * self.negative,
            n_blocks=min(max(blocks_per_step, 1), tuning.blocks_per_batch),
        )

    def _step(self, optimizer: SGD, gradients: dict[str, RowSparse], remaining: float) -> None:
        if self.mode == "cbow":
            # A mean passes each of its words only a share of the gradient. Make up for that, as
            # the original program does by passing each the whole.
            gradients["input"].values[...] *= self.window
        for gradient in gradients.values():
            clip_rows(gradient, MAX_MOVE / max(self.learning_rate, 1e-9))
        optimizer.learning_rate = self.learning_rate * remaining
        optimizer.step(gradients)


def clip_rows(gradient: RowSparse, limit: float) -> None:
    """Shorten, in place, the rows that are longer than `limit`.

    A frequent word occurs many times in a batch. Taken one by one, each of its updates would
    shrink the next; added up, they overshoot, and training can diverge.

    >>> gradient = RowSparse(np.array([0, 1]), np.array([[30.0, 40.0], [0.3, 0.4]]), n_rows=2)
    >>> clip_rows(gradient, limit=5)
    >>> gradient.values.tolist()
    [[3.0, 4.0], [0.3, 0.4]]
    """
    lengths = np.sqrt(np.vecdot(gradient.values, gradient.values))
    too_long = np.flatnonzero(lengths > limit)
    gradient.values[too_long] *= (limit / lengths[too_long])[:, None]
