"""The training loop that every neural model shares."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from itertools import islice
from typing import TYPE_CHECKING

from minigpt_input.checks import check_integer
from minigpt_input.files import StrPath, file_in
from minigpt_input.nn.batch_streams import Batch, FixedBatches
from minigpt_input.nn.checkpoints import claimed, resume, save_checkpoint
from minigpt_input.nn.hyperparameters import Hyperparameters
from minigpt_input.nn.losses import count_targets
from minigpt_input.nn.trainable import Trainable, mean_loss
from minigpt_input.nn.training_run import History, TrainingRun
from minigpt_input.nn.weight_files import MODEL_FILE
from minigpt_input.progress import progress_bar

if TYPE_CHECKING:
    from minigpt_input.tokenizers.base import Tokenizer

REPORT_EVERY = 250  # steps


def train(
    model: Trainable,
    batches: Iterable[Batch],
    steps: int,
    hyperparameters: Hyperparameters,
    *,
    validation: FixedBatches | None = None,
    bytes_per_token: float | None = None,
    tokenizer: "Tokenizer | None" = None,
    report_every: int = REPORT_EVERY,
    checkpoint: StrPath | None = None,
    on_report: Callable[[History], None] | None = None,
    progress: bool | None = None,
) -> History:
    """Train until `steps` are done in all, counting those that `checkpoint` already holds.

    Every `report_every` steps, and at the end, it validates, saves and calls `on_report`.
    """
    # Try the arguments, the validation data and the disk now, not after minutes of work.
    steps = hyperparameters.check_steps(steps)
    report_every = check_integer("report_every", report_every, 1)
    if validation is not None:
        with_targets = ((x, y) for x, y in validation if count_targets(y))
        mean_loss(model, islice(with_targets, 1))
    path = None if checkpoint is None else file_in(checkpoint, MODEL_FILE)

    run = TrainingRun(model, batches, hyperparameters)
    with claimed(path) if path else nullcontext():
        if path and path.exists():
            resume(run, path, steps, tokenizer)
        run.history.bytes_per_token = bytes_per_token
        with progress_bar("Training", steps - run.steps_taken, "step", progress) as advance:
            while run.steps_taken < steps:
                loss = run.step(steps)
                advance(1, f"loss {loss:.3f}")
                if run.steps_taken % report_every == 0 or run.steps_taken == steps:
                    run.validate(validation)
                    if path:
                        save_checkpoint(run, path)
                    if on_report:
                        on_report(run.history)
    return run.history
