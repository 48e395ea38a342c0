"""What the commands that train a neural model share: their options, and the folder of a run."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

from minigpt_input.checks import check_integer
from minigpt_input.cli.model_options import DEFAULT
from minigpt_input.cli.output import add_json_option
from minigpt_input.data.manifest import TOKENIZER
from minigpt_input.errors import InputError
from minigpt_input.files import plan_output, unguarded
from minigpt_input.files.results import MAIN_TOKENIZER_FILES
from minigpt_input.models.neural_model import NeuralModel
from minigpt_input.nn.batch_streams import Batch
from minigpt_input.nn.hyperparameters import Hyperparameters
from minigpt_input.nn.training_loop import REPORT_EVERY
from minigpt_input.nn.training_run import History
from minigpt_input.nn.weight_files import MODEL_FILE
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.loading import load_tokenizer


def add_training_options(
    parser: argparse.ArgumentParser, *, steps: int, batch_size: int, usual_rate: str
) -> None:
    add = parser.add_argument
    add("-o", "--output", required=True, type=Path, metavar="FOLDER", help="where the run is kept")
    add_json_option(parser)

    add = parser.add_argument_group("training").add_argument
    add("--steps", type=int, default=steps, help=f"optimiser steps in all {DEFAULT}")
    add("--batch-size", type=int, default=batch_size, help=f"sequences in a batch {DEFAULT}")
    add("--accumulation", type=int, default=1, help=f"batches in a step {DEFAULT}")
    add("--learning-rate", type=float, help=f"at its peak (default: {usual_rate})")
    add("--warmup-steps", type=int, help="(default: a tenth of the steps, up to 100)")
    add("--weight-decay", type=float, default=Hyperparameters.weight_decay, help=DEFAULT)
    add("--dropout", type=float, default=0.0, help=f"share of the embedding dropped {DEFAULT}")
    add("--seed", type=int, default=0, help=f"of the weights, the order and dropout {DEFAULT}")
    add("--report-every", type=int, default=REPORT_EVERY, metavar="STEPS", help=DEFAULT)


def check_training_options(arguments: argparse.Namespace) -> None:
    """Call this first, so that a mistake shows before a large corpus is read."""
    Hyperparameters(
        learning_rate=arguments.learning_rate or 0.0,
        warmup_steps=arguments.warmup_steps,
        weight_decay=arguments.weight_decay,
        accumulation=arguments.accumulation,
        seed=arguments.seed,
    ).check_steps(arguments.steps)
    for name in ("batch_size", "report_every"):
        check_integer(name, getattr(arguments, name), 1)


def check_run_folder(folder: Path, tokenizer: Tokenizer) -> None:
    """It may hold no other tokenizer, in any format: the run's tokenizer.json would hide it."""
    plan_output(folder / MODEL_FILE, own_result=True)  # another run's is refused on resuming
    if any((folder / name).exists() for name in MAIN_TOKENIZER_FILES):
        with unguarded():
            stored = load_tokenizer(folder)
        if not tokenizer.has_fingerprint(stored.fingerprint):
            raise InputError(f"{folder} holds another run's tokenizer; choose another folder")


def count_parameters(model: NeuralModel) -> int:
    return sum(array.size for array in model.parameters().values())


def fit_in_folder(
    model: NeuralModel,
    batches: Iterable[Batch],
    validation: Iterable[Batch] | None,
    tokenizer: Tokenizer,
    arguments: argparse.Namespace,
) -> History:
    """Train or resume, with the checkpoint and the tokenizer in the output folder."""

    def keep_tokenizer() -> None:
        if not (arguments.output / TOKENIZER).exists():
            tokenizer.save(arguments.output / TOKENIZER)

    def on_report(history: History) -> None:
        keep_tokenizer()  # only now, so that a run that fails at once leaves nothing
        if not arguments.json:
            _print_progress(history, arguments.report_every)

    history = model.fit(
        batches,
        arguments.steps,
        validation=validation,
        report_every=arguments.report_every,
        checkpoint=arguments.output / MODEL_FILE,
        on_report=on_report,
        tokenizer=tokenizer,
        learning_rate=arguments.learning_rate,
        warmup_steps=arguments.warmup_steps,
        weight_decay=arguments.weight_decay,
        accumulation=arguments.accumulation,
        seed=arguments.seed,
    )
    keep_tokenizer()  # a finished run that lost it has no report left to make
    return history


def _print_progress(history: History, report_every: int) -> None:
    from tqdm import tqdm  # it prints above the progress bar

    step = len(history.losses)
    recent = history.losses[(step - 1) // report_every * report_every :]
    line = f"step {step:,}: training loss {fmean(recent):.4f}"
    if step in history.validation:
        line += f", validation loss {history.validation[step]:.4f}"
    if step in history.bits_per_byte:
        line += f", {history.bits_per_byte[step]:.4f} bits per byte"
    tqdm.write(line)
    sys.stdout.flush()
