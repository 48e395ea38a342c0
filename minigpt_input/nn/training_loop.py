"""The training loop that every neural language model shares."""

import copy
from collections.abc import Callable
from contextlib import nullcontext
from itertools import islice

from minigpt_input.checks import check_integer
from minigpt_input.data import DataLoader
from minigpt_input.errors import WrongTypeError
from minigpt_input.files import StrPath, file_in
from minigpt_input.nn.checkpoints import claimed, resume, save_checkpoint
from minigpt_input.nn.hyperparameters import Hyperparameters
from minigpt_input.nn.trainable import Trainable, mean_loss
from minigpt_input.nn.training_run import History, TrainingRun
from minigpt_input.nn.weight_files import MODEL_FILE
from minigpt_input.progress import progress_bar

REPORT_EVERY = 250  # steps


def train(
    model: Trainable,
    loader: DataLoader,
    steps: int,
    hyperparameters: Hyperparameters,
    *,
    validation: DataLoader | None = None,
    report_every: int = REPORT_EVERY,
    checkpoint: StrPath | None = None,
    on_report: Callable[[History], None] | None = None,
    progress: bool | None = None,
) -> History:
    """Train until `steps` are done in all, counting those that `checkpoint` already holds.

    Every `report_every` steps, and at the end, it validates, saves and calls `on_report`.
    """
    # Try the arguments, the validation data and the disk now, not after minutes of work.
    check_loader("fit", loader)
    steps = hyperparameters.check_steps(steps)
    report_every = check_integer("report_every", report_every, 1)
    if validation is not None:
        check_loader("validation", validation)
        mean_loss(model, islice(copy.copy(validation), 1))
    path = None if checkpoint is None else file_in(checkpoint, MODEL_FILE)

    run = TrainingRun(model, loader, hyperparameters)
    with claimed(path) if path else nullcontext():
        if path and path.exists():
            resume(run, path, steps)
        with progress_bar("Training", steps - run.steps_taken, "step", progress) as advance:
            while run.steps_taken < steps:
                loss = run.step(steps)
                advance(1, f"loss {loss:.3f}")
                if run.steps_taken % report_every == 0 or run.steps_taken == steps:
                    # A loop moves a loader on to its next epoch. A copy gives the same batches.
                    run.validate(copy.copy(validation))
                    if path:
                        save_checkpoint(run, path)
                    if on_report:
                        on_report(run.history)
    return run.history


def check_loader(user: str, loader: object) -> None:
    if not isinstance(loader, DataLoader):
        raise WrongTypeError(
            f"{user} needs a minigpt_input DataLoader, not a {type(loader).__name__}"
        )
