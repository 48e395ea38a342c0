"""Train a MiniGPT or an earlier neural language model, and compare it with an n-gram model.

FILE is text, a folder from `prepare`, or token files. For text, a new tokenizer is trained unless
one is given. The output folder gets the tokenizer and a checkpoint at every report. Run the same
command again to resume, or with more --steps to go on.

examples:
  minigpt-input fit book.txt -o run/ --steps 500
  minigpt-input fit book.txt -o lstm/ --model lstm
  minigpt-input fit tokens/ -o run/ --dim 256 --layers 6 --positions rope
  minigpt-input fit letters.txt -o tuned/ --init distilbert/distilgpt2 --learning-rate 5e-5
"""

import argparse
import math
import shlex
from dataclasses import asdict
from typing import Any

from minigpt_input.checks import check_integer, check_number
from minigpt_input.cli.fit_data import add_data_options, data_from
from minigpt_input.cli.model_options import DEFAULT
from minigpt_input.cli.output import print_json, print_table
from minigpt_input.cli.training_options import (
    add_training_options,
    check_run_folder,
    check_training_options,
    count_parameters,
    fit_in_folder,
)
from minigpt_input.data import DataLoader
from minigpt_input.display import printable
from minigpt_input.errors import InputError, Option
from minigpt_input.files import locked
from minigpt_input.models.baseline import baseline_loss
from minigpt_input.models.language_model import LanguageModel
from minigpt_input.models.model_kinds import LANGUAGE_MODELS, load_model
from minigpt_input.nn.cells import CELLS
from minigpt_input.nn.losses import bits_per_byte
from minigpt_input.nn.positions import POSITION_SCHEMES
from minigpt_input.nn.trainable import kind_of
from minigpt_input.nn.training_run import History
from minigpt_input.tokenizers.base import Tokenizer

DIM, CONTEXT_SIZE = 128, 64
# Each option that sets the architecture, and the kinds of model that have it.
ARCHITECTURE = {
    "dim": LANGUAGE_MODELS,
    "n_layers": LANGUAGE_MODELS,
    "n_heads": ["gpt"],
    "positions": ["gpt"],
    "hidden_size": ["mlp", *CELLS],
    "window": ["mlp"],
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_options(parser, steps=2000, batch_size=12, usual_rate="0.001 for gpt, else 0.005")
    add_data_options(parser)
    add = parser.add_argument
    add("--stride", type=int, default=1, help=f"tokens between the starts of windows {DEFAULT}")
    add("--order", type=int, default=3, help=f"of the n-gram baseline {DEFAULT}")

    add = parser.add_argument_group("model").add_argument
    add("--model", choices=LANGUAGE_MODELS, help="mlp is a fixed-window network (default: gpt)")
    add("--init", metavar="MODEL", help="start from a saved model or a GPT-2: file, folder, hub id")
    add("--dim", type=int, help=f"width of a token's vector (default: {DIM})")
    add("--layers", type=int, dest="n_layers", help="(default: 4 for gpt, else 1)")
    add("--heads", type=int, dest="n_heads", help="attention heads in a gpt's block (default: 4)")
    add("--positions", choices=POSITION_SCHEMES, help="of a gpt (default: learned)")
    add("--hidden-size", type=int, help="width of a layer in all models but gpt (default: 256)")
    add("--window", type=int, help="tokens that an mlp sees (default: 6)")
    add("--context-size", type=int, help="tokens in a sequence (default: 64, or --init's if less)")


def run(arguments: argparse.Namespace) -> None:
    check_training_options(arguments)
    for name in ("stride", "order"):
        check_integer(name, getattr(arguments, name), 1)
    architecture = _architecture(arguments)
    with locked(arguments.output):
        _fit(arguments, architecture)


def _fit(arguments: argparse.Namespace, architecture: dict[str, Any]) -> None:
    data = data_from(arguments)
    model = _model(arguments, architecture, data.tokenizer)
    check_run_folder(arguments.output, data.tokenizer)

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

    n_parameters, n_tokens = count_parameters(model), len(data.train)
    if not arguments.json:
        print(f"A model of {n_parameters:,} parameters trains on {n_tokens:,} tokens.", flush=True)
    history = fit_in_folder(model, loader, validation, data.tokenizer, arguments)

    loss = history.validation.get(arguments.steps)
    if arguments.json:
        sizes = {"parameters": n_parameters, "tokens": n_tokens, "steps": arguments.steps}
        scores = {"validation_loss": loss, "bits_per_byte": _bits(loss, history)}
        scores |= {"baseline_loss": baseline, "baseline_bits_per_byte": _bits(baseline, history)}
        print_json(sizes | scores | asdict(history))
    else:
        if loss is not None and baseline is not None:
            kind = kind_of(model.settings())
            name = "MiniGPT" if kind == "gpt" else kind.upper()
            _print_scores({name: loss, f"{arguments.order}-gram, Kneser-Ney": baseline}, history)
        folder = printable(shlex.quote(str(arguments.output)))
        print(f"Sample from it with: minigpt-input generate {folder}")


def _bits(loss: float | None, history: History) -> float | None:
    size = history.bytes_per_token
    return bits_per_byte(loss, size) if loss is not None and size else None


def _architecture(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, if the model has them all."""
    given = {
        name: value for name in ARCHITECTURE if (value := getattr(arguments, name)) is not None
    }
    for name in given:
        if arguments.init:
            raise InputError("--init fixes ", Option(name), "; leave it out")
        if (arguments.model or "gpt") not in ARCHITECTURE[name]:
            kinds = ", ".join(ARCHITECTURE[name])
            raise InputError(Option(name), f" is only for --model {kinds}; leave it out")
    return given


def _model(
    arguments: argparse.Namespace, architecture: dict[str, Any], tokenizer: Tokenizer
) -> LanguageModel:
    if not arguments.init:
        kind = arguments.model or "gpt"
        size = CONTEXT_SIZE if arguments.context_size is None else arguments.context_size
        options = {"vocab_size": tokenizer.n_vocab, "dim": DIM, "context_size": size}
        options |= {"dropout": arguments.dropout, "seed": arguments.seed}
        cell = {"cell": kind} if kind in CELLS else {}
        return LANGUAGE_MODELS[kind](**options | cell | architecture)
    model = load_model(arguments.init)
    if arguments.model not in (None, kind := kind_of(model.settings())):
        raise InputError(f"--init fixes --model, as {kind}; leave it out")
    model.embedding.dropout = check_number("dropout", arguments.dropout, below=1)
    if tokenizer.n_vocab > model.vocab_size:
        model.grow(tokenizer.n_vocab)
    return model


def _print_scores(losses: dict[str, float], history: History) -> None:
    rows = []
    for name, nats in losses.items():
        bits = _bits(nats, history) or math.nan
        rows.append((name, f"{nats:.4f}", f"{math.exp(nats):,.1f}", f"{bits:.4f}"))
    print_table(("model", "validation loss", "perplexity", "bits per byte"), rows)
