"""The state of one training run, and the step that moves it on."""

import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.errors import InputError, Option
from minigpt_input.nn.batch_streams import Batch, stream_of
from minigpt_input.nn.before_step import accumulate, clip_gradients
from minigpt_input.nn.hyperparameters import Hyperparameters
from minigpt_input.nn.losses import bits_per_byte, count_targets
from minigpt_input.nn.optimizers import AdamW
from minigpt_input.nn.sparse import Gradients
from minigpt_input.nn.trainable import Trainable, mean_loss

# About 710 nats: the perplexity of a larger loss is too large for a float. Guessing among a
# million tokens costs 14.
LARGEST_LOSS = math.log(sys.float_info.max)


@dataclass
class History:
    """Losses in nats per token. Those of `validation` are keyed by the steps taken until then."""

    losses: list[float] = field(default_factory=list)  # of each step, before its update
    validation: dict[int, float] = field(default_factory=dict)
    bytes_per_token: float | None = None  # of the validation targets, if the tokenizer is known

    @property
    def bits_per_byte(self) -> dict[int, float]:
        """The validation losses per byte of text, which compare across tokenizers."""
        if not (size := self.bytes_per_token):
            return {}
        return {step: bits_per_byte(loss, size) for step, loss in self.validation.items()}


class TrainingRun:
    """A model, its optimiser, a place in the data and the losses so far."""

    def __init__(
        self, model: Trainable, batches: Iterable[Batch], hyperparameters: Hyperparameters
    ) -> None:
        self.model, self.batches, self.hyperparameters = model, stream_of(batches), hyperparameters
        self.history = History()
        self.optimizer = AdamW(
            model.parameters(),
            hyperparameters.learning_rate,
            betas=hyperparameters.betas,
            weight_decay=hyperparameters.weight_decay,
            no_decay=[name for name, weight in model.parameters().items() if weight.ndim == 1],
        )
        # The last step's, after clipping. Holding them until the next are ready also saves time:
        # when all of a step's arrays are freed together, the system takes their memory back.
        self.gradients: Gradients = {}
        self._last_batch: tuple[Array, ...] = ()

    @property
    def steps_taken(self) -> int:
        return len(self.history.losses)

    @np.errstate(all="ignore")  # a run that diverges gets one error, with the remedy
    def step(self, steps: int) -> float:
        """Take the next of `steps` steps, and return its loss."""
        loss, self.gradients = self._loss_and_gradients()
        norm = clip_gradients(self.gradients, self.hyperparameters.max_norm)
        if not math.isfinite(loss + norm):
            symptom = f"the loss is {loss:.3g} and the gradient's norm {norm:.3g}"
            raise _divergence(self.steps_taken + 1, symptom)
        self.optimizer.learning_rate = self.hyperparameters.rate(self.steps_taken, steps)
        self.optimizer.step(self.gradients)
        self.history.losses.append(loss)
        return loss

    def _loss_and_gradients(self) -> tuple[float, Gradients]:
        """Their means over the targets of the step's batches, which are read one at a time."""
        n_batches = self.hyperparameters.accumulation
        seeds = np.random.SeedSequence([self.hyperparameters.seed, self.steps_taken])
        total_loss, n_targets, expected_targets = 0.0, 0, 0
        total: Gradients = {}
        for seed in seeds.generate_state(n_batches).tolist():
            x, y = self._last_batch = next(self.batches)
            loss, gradients = self.model.loss_and_gradients(x, y, dropout_seed=seed)
            if n_batches == 1:
                return loss, gradients
            expected_targets = expected_targets or n_batches * y.size
            accumulate(total, gradients, count_targets(y) / expected_targets)
            total_loss += loss * count_targets(y) / expected_targets
            n_targets += count_targets(y)
        correction = expected_targets / max(1, n_targets)  # 1 if all are full and equally large
        return total_loss * correction, {name: total[name] * correction for name in total}

    @np.errstate(all="ignore")
    def validate(self, validation: Iterable[Batch] | None) -> None:
        """Record the loss on `validation`, and raise an error if the last step wrecked the model.

        A step's own loss is from before its update, so with no validation its batch is tried again.
        """
        model = self.model
        loss = model.loss(*self._last_batch) if validation is None else mean_loss(model, validation)
        if not loss < LARGEST_LOSS:  # NaN is below nothing
            raise _divergence(self.steps_taken, f"the loss is {loss:.3g}")
        if validation is not None:
            self.history.validation[self.steps_taken] = loss


def _divergence(step: int, symptom: str) -> InputError:
    return InputError(
        f"training diverged at step {step:,}: {symptom}; start again with a lower ",
        Option("learning_rate"),
    )
