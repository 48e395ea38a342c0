"""Checkpoints: model files that also hold the rest of a run, so that it can resume."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from minigpt_input.errors import FormatError, InputError, Option
from minigpt_input.files import locked
from minigpt_input.nn.trainable import kind_of
from minigpt_input.nn.training_run import LARGEST_LOSS, History, TrainingRun
from minigpt_input.nn.weight_files import (
    Settings,
    WeightFile,
    is_another,
    open_weights,
    save_weights,
)

if TYPE_CHECKING:
    from minigpt_input.tokenizers.base import Tokenizer


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Keep other runs off one checkpoint. Those of other names may share its folder."""
    lock_folder = path.with_name(f".{path.name}.lock")
    with locked(lock_folder):
        yield
    with suppress(OSError):  # it outlasts the lock if a killed run made it
        lock_folder.rmdir()


def save_checkpoint(run: TrainingRun, path: Path) -> None:
    """Write the model, the optimiser's state, the loader's place and the history."""
    state, optimizer_settings = run.optimizer.contents()
    history = {"losses": run.history.losses, "validation": run.history.validation}
    training = {"run": _identity(run), "loader": run.batches.place(), **history}
    settings = run.model.settings() | optimizer_settings | {"training": training}
    save_weights(path, run.model.parameters() | state, settings)


def resume(run: TrainingRun, path: Path, steps: int, tokenizer: "Tokenizer | None") -> None:
    """Go on from a checkpoint of this same run. If it is another's, the model is left alone."""
    parameters, embedding = run.model.parameters(), run.model.embedding
    with open_weights(path) as file:
        try:
            saved = file.section("training")
            _check_same_run(run, file, tokenizer)
            history = _history(saved, steps)
            weights = {name: file.read(name, old.shape) for name, old in parameters.items()}
            run.optimizer.restore(file)
            run.batches.go_to(saved["loader"])
        except InputError as error:
            advice = ". To start a new run, choose another path"
            raise FormatError(f"{path}: cannot resume: ", *error.args, advice) from error
        run.history, run.model.origin = history, saved["run"]["origin"]
        embedding.tokenizer_fingerprint = file.fingerprint or embedding.tokenizer_fingerprint
    for name, weight in weights.items():
        parameters[name][...] = weight


def _check_same_run(run: TrainingRun, file: WeightFile, tokenizer: "Tokenizer | None") -> None:
    saved, identity = file.section("training")["run"], _identity(run)
    if (kind := kind_of(file.settings)) != (own_kind := kind_of(run.model.settings())):
        raise InputError("its ", Option("model"), f" is {kind}, not {own_kind}")
    embedding = run.model.embedding
    if np.array_equal(file.read("token.weight"), embedding.token.weight):
        del identity["origin"]  # the model was loaded from this very checkpoint
    for name, value in identity.items():
        if saved.get(name) != value:
            raise InputError("its ", Option(name), f" is {saved.get(name)}, not {value}")
    fingerprint = embedding.tokenizer_fingerprint
    differs = fingerprint and file.fingerprint not in (None, fingerprint)
    if differs and (tokenizer is None or is_another(tokenizer, file.fingerprint)):
        raise InputError("it was trained with another tokenizer")


def _history(saved: Settings, steps: int) -> History:
    losses = [float(loss) for loss in saved["losses"]]
    validation = {int(step): float(loss) for step, loss in saved["validation"].items()}
    if len(losses) > steps:
        raise InputError(f"it is at step {len(losses):,}, past {steps:,}")
    if not validation.get(len(losses), 0) < LARGEST_LOSS:
        raise InputError("its model has diverged")
    return History(losses, validation)


def _identity(run: TrainingRun) -> Settings:
    """What two runs must share for one to continue the other."""
    settings, embedding = run.model.settings(), run.model.embedding
    return {
        "vocab_size": embedding.vocab_size,
        "dim": embedding.dim,
        "dtype": embedding.token.weight.dtype.name,
        **settings["embedding"],
        **settings["model"],
        **asdict(run.hyperparameters),
        "betas": list(run.optimizer.betas),  # as JSON gives them back
        **run.batches.identity(),
    }
