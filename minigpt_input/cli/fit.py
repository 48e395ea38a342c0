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
import shlex
import sys
from pathlib import Path
from statistics import fmean

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.checks import check_number
from minigpt_input.cli.corpus_options import add_corpus_options
from minigpt_input.cli.fit_data import DEFAULT_VOCAB_SIZE, read_data
from minigpt_input.cli.model_options import DEFAULT
from minigpt_input.cli.output import add_json_option, print_json, print_table
from minigpt_input.cli.tokenizer_options import SOURCES
from minigpt_input.data import DataLoader, Tokens
from minigpt_input.data.manifest import TOKENIZER
from minigpt_input.display import printable
from minigpt_input.errors import InputError
from minigpt_input.models.counts.ngrams import NGramModel
from minigpt_input.models.gpt.fitting import History, Recipe
from minigpt_input.models.gpt.model import MiniGPT
from minigpt_input.nn.positions import POSITION_SCHEMES
from minigpt_input.nn.weight_files import MODEL_FILE
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.loading import load_tokenizer

NEW_MODEL = {"dim": 128, "n_layers": 4, "n_heads": 4, "positions": "learned"}
CONTEXT_SIZE = 64
BASELINE_TOKENS = 10_000_000  # the n-gram model counts at most this many, to bound its memory


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_options(parser)
    add = parser.add_argument
    add("-o", "--output", required=True, type=Path, metavar="FOLDER", help="where the run is kept")
    add("-t", "--tokenizer", help=f"{SOURCES} (default: the tokens' or --init's, else a new one)")
    add("--vocab-size", type=int, help=f"of a new tokenizer (default: {DEFAULT_VOCAB_SIZE})")
    add_json_option(parser)

    add = parser.add_argument_group("model").add_argument
    add("--init", metavar="MODEL", help="start from a MiniGPT or a GPT-2: file, folder or hub id")
    add("--dim", type=int, help="width of a token's vector (default: 128)")
    add("--layers", type=int, dest="n_layers", help="Transformer blocks (default: 4)")
    add("--heads", type=int, dest="n_heads", help="attention heads in a block (default: 4)")
    add("--positions", choices=POSITION_SCHEMES, help="(default: learned)")
    add("--context-size", type=int, help="tokens in a window (default: 64, or --init's if less)")
    add("--dropout", type=float, default=0.0, help=f"share of the embedding dropped {DEFAULT}")

    add = parser.add_argument_group("training").add_argument
    add("--steps", type=int, default=2000, help=f"optimiser steps in all {DEFAULT}")
    add("--batch-size", type=int, default=12, help=f"windows in a batch {DEFAULT}")
    add("--stride", type=int, default=1, help=f"tokens between the starts of windows {DEFAULT}")
    add("--accumulation", type=int, default=1, help=f"batches in a step {DEFAULT}")
    add("--learning-rate", type=float, default=Recipe.learning_rate, help=f"at its peak {DEFAULT}")
    add("--warmup-steps", type=int, help="(default: a tenth of the steps, up to 100)")
    add("--weight-decay", type=float, default=Recipe.weight_decay, help=DEFAULT)
    add("--seed", type=int, default=0, help=f"of the weights, the order and dropout {DEFAULT}")

    add = parser.add_argument_group("evaluation").add_argument
    add("--report-every", type=int, default=250, metavar="STEPS", help=DEFAULT)
    add(
        "--validation",
        type=float,
        default=0.1,
        metavar="SHARE",
        help=f"the end of the data to hold out, unless it has a split; 0 for none {DEFAULT}",
    )
    add("--validation-tokens", type=int, default=1 << 17, metavar="N", help=f"at most {DEFAULT}")
    add("--order", type=int, default=3, help=f"of the n-gram baseline {DEFAULT}")


def run(arguments: argparse.Namespace) -> None:
    if arguments.output.is_file():
        raise InputError(f"{arguments.output}: is a file; -o names a folder for the run")
    tokenizer, train, held_out = read_data(arguments)
    model = _model(arguments, tokenizer)
    if arguments.context_size is None:
        arguments.context_size = min(CONTEXT_SIZE, model.context_size)
    loader = DataLoader(
        train,
        arguments.context_size,
        batch_size=arguments.batch_size,
        stride=arguments.stride,
        seed=arguments.seed,
    )
    validation = baseline = None
    if held_out is not None:
        validation = _validation_loader(held_out, arguments)
        baseline = _baseline_loss(train, validation, tokenizer.n_vocab, arguments.order)
    stored = arguments.output / TOKENIZER
    if stored.exists() and load_tokenizer(stored).fingerprint != tokenizer.fingerprint:
        raise InputError(f"{stored} is another run's tokenizer; choose another folder")

    def on_report(history: History) -> None:
        if not stored.exists():  # only now, so that a run that fails at once leaves nothing
            tokenizer.save(stored)
        if not arguments.json:
            _report(history, arguments)

    n_parameters = sum(weight.size for weight in model.parameters().values())
    if not arguments.json:
        print(
            f"A model of {n_parameters:,} parameters trains on {len(train):,} tokens.", flush=True
        )
    history = model.fit(
        loader,
        arguments.steps,
        validation=validation,
        report_every=arguments.report_every,
        checkpoint=arguments.output / MODEL_FILE,
        on_report=on_report,
        learning_rate=arguments.learning_rate,
        warmup_steps=arguments.warmup_steps,
        weight_decay=arguments.weight_decay,
        accumulation=arguments.accumulation,
        seed=arguments.seed,
    )
    if not stored.exists():  # a finished run that lost it has no report left to make
        tokenizer.save(stored)

    loss = history.validation.get(arguments.steps)
    if arguments.json:
        sizes = {"parameters": n_parameters, "tokens": len(train), "steps": arguments.steps}
        losses = {"losses": history.losses, "validation": history.validation}
        print_json(sizes | {"validation_loss": loss, "baseline_loss": baseline} | losses)
        return
    if loss is not None and baseline is not None:
        scores = {"MiniGPT": loss, f"{arguments.order}-gram, Kneser-Ney": baseline}
        rows = [(name, f"{nats:.4f}", f"{np.exp(nats):,.1f}") for name, nats in scores.items()]
        print_table(("model", "validation loss", "perplexity"), rows)
    folder = printable(shlex.quote(str(arguments.output)))
    print(f"Sample from it with: minigpt-input generate {folder}")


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
    model.embedding.dropout = check_number("--dropout", arguments.dropout, below=1)
    if tokenizer.n_vocab > model.vocab_size:
        model.embedding.grow(tokenizer.n_vocab)
    return model


def _validation_loader(held_out: Array, arguments: argparse.Namespace) -> DataLoader:
    if len(held_out) < 2:
        raise InputError("too little is held out to validate on; use more text or --validation 0")
    context_size = min(arguments.context_size, len(held_out) - 1)
    return DataLoader(
        held_out, context_size, batch_size=arguments.batch_size, shuffle=False, drop_last=False
    )


def _baseline_loss(train: Tokens, validation: DataLoader, vocab_size: int, order: int) -> float:
    """The n-gram model's loss on just the targets that MiniGPT is scored on."""
    windows = validation.windows
    scored = windows.tokens[: len(windows) * windows.context_size + 1]
    baseline = NGramModel(vocab_size, order).fit(train[:BASELINE_TOKENS])
    return float(-np.log(baseline.probabilities(scored)[1:]).mean())


def _report(history: History, arguments: argparse.Namespace) -> None:
    from tqdm import tqdm  # it prints above the progress bar

    step = len(history.losses)
    recent = history.losses[(step - 1) // arguments.report_every * arguments.report_every :]
    line = f"step {step:,}: training loss {fmean(recent):.4f}"
    if step in history.validation:
        line += f", validation loss {history.validation[step]:.4f}"
    tqdm.write(line)
    sys.stdout.flush()
