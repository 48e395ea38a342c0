"""MiniGPT's training loop, and the checkpoints that let it resume."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from itertools import islice
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.checks import check_integer, check_number
from minigpt_input.data import DataLoader, Tokens
from minigpt_input.errors import InputError
from minigpt_input.files import StrPath
from minigpt_input.nn import AdamW, accumulate, clip_gradients, warmup_cosine
from minigpt_input.nn.sparse import Gradient
from minigpt_input.nn.weight_files import Settings, model_target, open_weights, save_weights
from minigpt_input.progress import progress_bar

if TYPE_CHECKING:
    from minigpt_input.models.gpt.model import MiniGPT


@dataclass
class Recipe:
    """How to train. The defaults are those of nanoGPT's character-level run."""

    learning_rate: float = 1e-3  # the peak; a cosine takes it down to a tenth
    warmup_steps: int | None = None  # 100, or a tenth of a run that is shorter than 1,000 steps
    betas: tuple[float, float] = (0.9, 0.99)
    weight_decay: float = 0.1  # for matrices and tables, not for biases and norms
    max_norm: float = 1.0
    accumulation: int = 1  # batches in one step
    seed: int = 0  # of dropout

    def __post_init__(self) -> None:
        if not check_number("max_norm", self.max_norm):
            raise InputError("max_norm must be above 0, or no gradient is left")
        self.accumulation = check_integer("accumulation", self.accumulation, 1)
        self.seed = check_integer("seed", self.seed, 0)

    def rate(self, step: int, steps: int) -> float:
        warmup = min(100, steps // 10) if self.warmup_steps is None else self.warmup_steps
        peak = self.learning_rate
        return warmup_cosine(step, steps, peak, warmup_steps=warmup, floor=peak / 10)


@dataclass
class History:
    """Losses in nats per token. Those of `validation` are keyed by the steps taken until then."""

    losses: list[float] = field(default_factory=list)  # of each step, before its update
    validation: dict[int, float] = field(default_factory=dict)


class Training:
    """One run: a model, its optimiser, a place in the data and the losses so far."""

    def __init__(self, model: "MiniGPT", loader: DataLoader, recipe: Recipe) -> None:
        _check_loader("fit", loader)
        self.model, self.loader, self.recipe = model, loader, recipe
        self.history = History()
        self.optimizer = AdamW(
            model.parameters(),
            recipe.learning_rate,
            betas=recipe.betas,
            weight_decay=recipe.weight_decay,
            no_decay=[name for name, weight in model.parameters().items() if weight.ndim == 1],
        )
        self._batches = _epochs(loader)
        # Freeing one large block makes glibc keep up to twice as much for reuse. Otherwise it
        # returns each step's arrays to the system, and a fifth of the time goes to page faults.
        np.empty(31 << 20, np.uint8)

    def run(
        self,
        steps: int,
        validation: DataLoader | None,
        report_every: int,
        checkpoint: StrPath | None,
        on_report: Callable[[History], None] | None,
        progress: bool | None,
    ) -> History:
        """Train until `steps` are done in all. `MiniGPT.fit` describes the arguments."""
        steps = check_integer("steps", steps, 1)
        report_every = check_integer("report_every", report_every, 1)
        # Try the schedule, the validation data and the disk now, not after minutes of work.
        self.recipe.rate(0, steps)
        if validation is not None:
            _check_loader("validation", validation)
            self.model.evaluate(islice(copy.copy(validation), 1))
        if checkpoint is not None:
            checkpoint = model_target(checkpoint)
            checkpoint.parent.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=checkpoint.parent).close()
            if checkpoint.exists():
                self.resume(checkpoint, steps)

        losses = self.history.losses
        with progress_bar("Training", steps - len(losses), "step", progress) as advance:
            while len(losses) < steps:
                advance(1, f"loss {self.step(steps):.3f}")
                if len(losses) % report_every and len(losses) < steps:
                    continue
                if validation is not None:
                    # A loop moves a loader on to its next epoch. A copy gives the same batches.
                    loss = self.model.evaluate(copy.copy(validation))
                    self.history.validation[len(losses)] = loss
                if checkpoint is not None:
                    self.save(checkpoint)
                if on_report:
                    on_report(self.history)
        return self.history

    def step(self, steps: int) -> float:
        """Take the next of `steps` steps, and return its loss."""
        step = len(self.history.losses)
        with np.errstate(over="ignore", invalid="ignore"):  # reported below, with the remedy
            loss, gradients = self._loss_and_gradients(step)
            norm = clip_gradients(gradients, self.recipe.max_norm)
        if not math.isfinite(loss + norm):
            raise InputError(
                f"training diverged at step {step + 1:,}: the loss is {loss} and the gradient's "
                f"norm {norm}; start again with a lower learning rate"
            )
        self.optimizer.learning_rate = self.recipe.rate(step, steps)
        self.optimizer.step(gradients)
        self.history.losses.append(loss)
        return loss

    def _loss_and_gradients(self, step: int) -> tuple[float, dict[str, Gradient]]:
        """Their means over the tokens of the step's batches."""
        batches = list(islice(self._batches, self.recipe.accumulation))
        n_tokens = sum(batch[0].size for batch in batches)
        seeds = np.random.SeedSequence([self.recipe.seed, step]).generate_state(len(batches))
        mean_loss = 0.0
        total: dict[str, Gradient] = {}
        for (x, y, *_), seed in zip(batches, seeds, strict=True):
            loss, gradients = self.model.loss_and_gradients(x, y, dropout_seed=seed)
            if len(batches) == 1:
                return loss, gradients
            accumulate(total, gradients, x.size / n_tokens)
            mean_loss += loss * x.size / n_tokens
        return mean_loss, total

    def save(self, path: StrPath) -> None:
        """Write a model file that also holds the rest of the run."""
        state, optimizer_settings = self.optimizer.contents()
        training = {"run": self._identity(), "loader": self.loader.state_dict()}
        settings = {"training": training | asdict(self.history)}
        arrays = self.model.parameters() | state
        save_weights(path, arrays, self.model.settings() | optimizer_settings | settings)

    def resume(self, path: StrPath, steps: int) -> None:
        """Go on from a checkpoint of this same run. If it is another's, the model is left alone."""
        parameters = self.model.parameters()
        with open_weights(path) as file:
            try:
                saved = file.section("training")
                identity = self._identity()
                if np.array_equal(file.read("token.weight"), parameters["token.weight"]):
                    identity["origin"] = saved["run"]["origin"]  # it was loaded from this very run
                for name, value in identity.items():
                    if saved["run"][name] != value:
                        raise InputError(f"its {name} is {saved['run'][name]}, not {value}")
                if len(saved["losses"]) > steps:
                    raise InputError(f"it is at step {len(saved['losses']):,}, past {steps:,}")
                weights = {name: file.read(name, old.shape) for name, old in parameters.items()}
                self.optimizer.restore(file)
                self.loader.load_state_dict(saved["loader"])
            except InputError as error:
                raise InputError(
                    f"cannot resume: {error}. To start a new run, choose another path"
                ) from error
            self.history.losses += map(float, saved["losses"])
            self.history.validation |= {int(k): float(v) for k, v in saved["validation"].items()}
        self.model.origin = identity["origin"]
        for name, weight in weights.items():
            parameters[name][...] = weight

    def _identity(self) -> Settings:
        """What two runs must share for one to continue the other."""
        settings, table = self.model.settings(), self.model.embedding.token.weight
        return {
            "vocab_size": self.model.vocab_size,
            "dim": self.model.embedding.dim,
            "dtype": table.dtype.name,
            **settings["embedding"],
            **settings["model"],
            **asdict(self.recipe),
            "betas": list(self.optimizer.betas),
            "checksum of the tokens": _checksum(self.loader.windows.tokens),
        }


def _check_loader(user: str, loader: object) -> None:
    if not isinstance(loader, DataLoader):
        raise InputError(f"{user} needs a minigpt_input DataLoader, not a {type(loader).__name__}")


def _epochs(loader: DataLoader) -> Iterator[tuple[Array, ...]]:
    while True:
        yield from loader


def _checksum(tokens: Tokens) -> str:
    """A hash of all the tokens up to a million, and of that many spread over a larger set."""
    digest, size = sha256(), 1 << 14
    for start in range(0, len(tokens), max(size, len(tokens) // 64)):
        digest.update(tokens[start : start + size].astype("<i8").tobytes())
    return digest.hexdigest()[:16]
