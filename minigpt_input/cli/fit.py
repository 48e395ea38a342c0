"""Train a MiniGPT on text or on prepared tokens, and compare it with an n-gram model.

FILE is text, a folder from `prepare`, or token files. For text, a new tokenizer is trained unless
one is given. The output folder gets the tokenizer and a checkpoint at every report. Run the same
command again to resume, or with more --steps to go on.

examples:
  minigpt-input fit book.txt -o run/ --steps 500
  minigpt-input fit tokens/ -o run/ --dim 256 --layers 6 --positions rope
  minigpt-input fit letters.txt -o tuned/ --init distilbert/distilgpt2 --learning-rate 5e-5
"""

import argparse
import math
import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

from minigpt_input.checks import check_integer, check_number
from minigpt_input.cli.fit_data import add_data_options, data_from
from minigpt_input.cli.model_options import DEFAULT
from minigpt_input.cli.output import add_json_option, print_json, print_table
from minigpt_input.data import DataLoader
from minigpt_input.data.manifest import TOKENIZER
from minigpt_input.display import printable
from minigpt_input.errors import InputError
from minigpt_input.files import locked, plan_output, unguarded
from minigpt_input.files.results import MAIN_TOKENIZER_FILES
from minigpt_input.models.baseline import baseline_loss
from minigpt_input.models.gpt import MiniGPT
from minigpt_input.nn.hyperparameters import Hyperparameters
from minigpt_input.nn.losses import bits_per_byte
from minigpt_input.nn.positions import POSITION_SCHEMES
from minigpt_input.nn.training_loop import REPORT_EVERY
from minigpt_input.nn.training_run import History
from minigpt_input.nn.weight_files import MODEL_FILE
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.loading import load_tokenizer

NEW_MODEL = {"dim": 128, "n_layers": 4, "n_heads": 4, "positions": "learned"}
CONTEXT_SIZE = 64


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", required=True, type=Path, metavar="FOLDER", help="where the run is kept")
    add_data_options(parser)
    add_json_option(parser)

    add = parser.add_argument_group("model").add_argument
    add("--init", metavar="MODEL", help="start from a MiniGPT or a GPT-2: file, folder or hub id")
    add("--dim", type=int, help="width of a token's vector (default: 128)")
    add("--layers", type=int, dest="n_layers", help="Transformer blocks (default: 4)")
    add("--heads", type=int, dest="n_heads", help="attention heads in a block (default: 4)")
    add("--positions", choices=POSITION_SCHEMES, help="(default: learned)")
    add("--context-size", type=int, help="tokens in a window (default: 64, or --init's if less)")
    add("--dropout", type=float, default=0.0, help=f"share of the embedding dropped {DEFAULT}")

    usual = Hyperparameters()
    add = parser.add_argument_group("training").add_argument
    add("--steps", type=int, default=2000, help=f"optimiser steps in all {DEFAULT}")
    add("--batch-size", type=int, default=12, help=f"windows in a batch {DEFAULT}")
    add("--stride", type=int, default=1, help=f"tokens between the starts of windows {DEFAULT}")
    add("--accumulation", type=int, default=1, help=f"batches in a step {DEFAULT}")
    add("--learning-rate", type=float, default=usual.learning_rate, help=f"at its peak {DEFAULT}")
    add("--warmup-steps", type=int, help="(default: a tenth of the steps, up to 100)")
    add("--weight-decay", type=float, default=usual.weight_decay, help=DEFAULT)
    add("--seed", type=int, default=0, help=f"of the weights, the order and dropout {DEFAULT}")

    add = parser.add_argument_group("evaluation").add_argument
    add("--report-every", type=int, default=REPORT_EVERY, metavar="STEPS", help=DEFAULT)
    add("--order", type=int, default=3, help=f"of the n-gram baseline {DEFAULT}")


def run(arguments: argparse.Namespace) -> None:
    hyperparameters = Hyperparameters(
        learning_rate=arguments.learning_rate,
        warmup_steps=arguments.warmup_steps,
        weight_decay=arguments.weight_decay,
        accumulation=arguments.accumulation,
        seed=arguments.seed,
    )
    hyperparameters.check_steps(arguments.steps)
    for name in ("batch_size", "stride", "report_every", "order"):  # before the corpus is read
        check_integer(name, getattr(arguments, name), 1)
    with locked(arguments.output):
        _fit(arguments, hyperparameters)


def _fit(arguments: argparse.Namespace, hyperparameters: Hyperparameters) -> None:
    data = data_from(arguments)
    model = _model(arguments, data.tokenizer)
    checkpoint, tokenizer_file = arguments.output / MODEL_FILE, arguments.output / TOKENIZER
    plan_output(checkpoint, own_result=True)  # another run's is refused when it fails to resume
    _check_no_other_tokenizer(arguments.output, data.tokenizer)

    context_size = arguments.context_size
    if context_size is None:
        context_size = min(CONTEXT_SIZE, model.context_size)
    loader = DataLoader(
        data.train,
        context_size,
        batch_size=arguments.batch_size,
        stride=arguments.stride,
        seed=arguments.seed,
    )
    validation = data.validation_loader(context_size, arguments.batch_size)
    baseline = None
    if validation is not None:
        baseline = baseline_loss(data.train, validation, data.tokenizer.n_vocab, arguments.order)

    def keep_tokenizer() -> None:
        if not tokenizer_file.exists():
            data.tokenizer.save(tokenizer_file)

    def on_report(history: History) -> None:
        keep_tokenizer()  # only now, so that a run that fails at once leaves nothing
        if not arguments.json:
            _print_progress(history, arguments.report_every)

    n_parameters, n_tokens = sum(each.size for each in model.parameters().values()), len(data.train)
    if not arguments.json:
        print(f"A model of {n_parameters:,} parameters trains on {n_tokens:,} tokens.", flush=True)
    history = model.fit(
        loader,
        arguments.steps,
        validation=validation,
        report_every=arguments.report_every,
        checkpoint=checkpoint,
        on_report=on_report,
        tokenizer=data.tokenizer,
        **asdict(hyperparameters),
    )
    keep_tokenizer()  # a finished run that lost it has no report left to make

    loss = history.validation.get(arguments.steps)
    if arguments.json:
        sizes = {"parameters": n_parameters, "tokens": n_tokens, "steps": arguments.steps}
        scores = {"validation_loss": loss, "bits_per_byte": _bits(loss, history)}
        scores |= {"baseline_loss": baseline, "baseline_bits_per_byte": _bits(baseline, history)}
        print_json(sizes | scores | asdict(history))
    else:
        _print_result(loss, baseline, history, arguments)


def _bits(loss: float | None, history: History) -> float | None:
    size = history.bytes_per_token
    return bits_per_byte(loss, size) if loss is not None and size else None


def _model(arguments: argparse.Namespace, tokenizer: Tokenizer) -> MiniGPT:
    chosen = {name: value for name in NEW_MODEL if (value := getattr(arguments, name)) is not None}
    if not arguments.init:
        return MiniGPT(
            tokenizer.n_vocab,
            context_size=CONTEXT_SIZE if arguments.context_size is None else arguments.context_size,
            dropout=arguments.dropout,
            seed=arguments.seed,
            **NEW_MODEL | chosen,  # type: ignore[arg-type]
        )
    if chosen:
        raise InputError("--init fixes --dim, --layers, --heads and --positions; leave them out")
    model = MiniGPT.from_pretrained(arguments.init)
    model.embedding.dropout = check_number("dropout", arguments.dropout, below=1)
    if tokenizer.n_vocab > model.vocab_size:
        model.embedding.grow(tokenizer.n_vocab)
    return model


def _check_no_other_tokenizer(folder: Path, tokenizer: Tokenizer) -> None:
    """In any format, since the run's tokenizer.json would hide one in another."""
    if any((folder / name).exists() for name in MAIN_TOKENIZER_FILES):
        with unguarded():
            stored = load_tokenizer(folder)
        if stored.fingerprint != tokenizer.fingerprint:
            raise InputError(f"{folder} holds another run's tokenizer; choose another folder")


def _print_result(
    loss: float | None, baseline: float | None, history: History, arguments: argparse.Namespace
) -> None:
    if loss is not None and baseline is not None:
        scores = {"MiniGPT": loss, f"{arguments.order}-gram, Kneser-Ney": baseline}
        rows = []
        for name, nats in scores.items():
            bits = _bits(nats, history) or math.nan
            rows.append((name, f"{nats:.4f}", f"{math.exp(nats):,.1f}", f"{bits:.4f}"))
        print_table(("model", "validation loss", "perplexity", "bits per byte"), rows)
    folder = printable(shlex.quote(str(arguments.output)))
    print(f"Sample from it with: minigpt-input generate {folder}")


def _print_progress(history: History, report_every: int) -> None:
    from tqdm import tqdm  # it prints above the progress bar

    step = len(history.losses)
    recent = history.losses[(step - 1) // report_every * report_every :]
    line = f"step {step:,}: training loss {fmean(recent):.4f}"
    if step in history.validation:
        line += f", validation loss {history.validation[step]:.4f}"
    tqdm.write(line)
    sys.stdout.flush()
