"""The choices that steer a training run."""

from dataclasses import dataclass

from minigpt_input.checks import check_integer, check_number
from minigpt_input.errors import InputError, Option
from minigpt_input.nn.before_step import warmup_cosine

MAX_ACCUMULATION = 1 << 20  # batches in one step
LONGEST_DEFAULT_WARMUP = 100  # steps


@dataclass
class Hyperparameters:
    """The defaults are those of nanoGPT's character-level run. Checkpoints store these names."""

    learning_rate: float = 1e-3  # the peak; a cosine takes it down to a tenth
    warmup_steps: int | None = None  # a tenth of the run, up to LONGEST_DEFAULT_WARMUP
    betas: tuple[float, float] = (0.9, 0.99)
    weight_decay: float = 0.1  # for matrices and tables, not for biases and norms
    max_norm: float = 1.0
    accumulation: int = 1  # batches in one step
    seed: int = 0  # of dropout

    def __post_init__(self) -> None:
        check_number("learning_rate", self.learning_rate)
        check_number("weight_decay", self.weight_decay)
        if not check_number("max_norm", self.max_norm):
            raise InputError(Option("max_norm"), " must be above 0, or no gradient is left")
        self.accumulation = check_integer("accumulation", self.accumulation, 1, MAX_ACCUMULATION)
        self.seed = check_integer("seed", self.seed, 0)

    def check_steps(self, steps: int) -> int:
        """`steps`, if the warm-up fits into a run of that length."""
        steps = check_integer("steps", steps, 1)
        if self.warmup_steps is not None:
            check_integer("warmup_steps", self.warmup_steps, 0, steps)
        return steps

    def rate(self, step: int, steps: int) -> float:
        """The learning rate at `step`, from 0, of a run of `steps`.

        >>> [Hyperparameters(learning_rate=1.0).rate(step, 20) for step in (0, 1, 11, 20)]
        [0.5, 1.0, 0.55, 0.1]
        """
        warmup, peak = self.warmup_steps, self.learning_rate
        if warmup is None:
            warmup = min(LONGEST_DEFAULT_WARMUP, steps // 10)
        return warmup_cosine(step, steps, peak, warmup_steps=warmup, floor=peak / 10)
