"""What the training loop, checkpoints and evaluation need from a model, and nothing more."""

from collections.abc import Iterable
from typing import Protocol

from numpy.typing import ArrayLike

from minigpt_input.errors import InputError
from minigpt_input.nn.arrays import Floats
from minigpt_input.nn.batch_streams import Batch, checked_batches
from minigpt_input.nn.embedding import InputEmbedding
from minigpt_input.nn.losses import count_targets
from minigpt_input.nn.sparse import Gradients
from minigpt_input.nn.weight_files import Settings


class Trainable(Protocol):
    """A model of any kind that scores target tokens, over an `InputEmbedding`."""

    embedding: InputEmbedding
    origin: str  # where the first weights came from, which tells two runs apart

    def loss(self, ids: ArrayLike, targets: ArrayLike) -> float:
        """The mean cross-entropy."""

    def loss_and_gradients(
        self, ids: ArrayLike, targets: ArrayLike, *, dropout_seed: int | None = None
    ) -> tuple[float, Gradients]:
        """The mean cross-entropy, and its gradient for each of `parameters`."""

    def parameters(self) -> dict[str, Floats]:
        """Every array that learns, by name. They are not copies."""

    def settings(self) -> Settings:
        """What a file needs beside the arrays: the sections "embedding" and "model"."""


def kind_of(settings: Settings) -> str:
    """The kind of model that a file's settings describe. Those of a GPT name none."""
    return str(settings.get("model", {}).get("kind", "gpt"))


def mean_loss(model: Trainable, batches: Iterable[Batch]) -> float:
    """The loss in nats per target, however unevenly the batches hold them."""
    total, n_targets = 0.0, 0
    for x, y in checked_batches(batches):
        total += model.loss(x, y) * count_targets(y)
        n_targets += count_targets(y)
    if not n_targets:
        raise InputError("there are no targets to evaluate on")
    return total / n_targets
