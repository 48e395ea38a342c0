"""Train an encoder-decoder on pairs of texts, translate with it, and plot its attention.

FILE is CSV or TSV, with a source and its target in each row. Run the same `fit` again to resume,
or with more --steps to go on.

examples:
  minigpt-input seq2seq fit sounds.tsv -o run/
  minigpt-input seq2seq translate run/ thorough through --beam-size 4
  minigpt-input seq2seq plot run/ thorough -o attention.png
"""

import argparse
import shlex
from dataclasses import asdict
from statistics import fmean

from minigpt_input.cli.corpus_options import add_encoding_option
from minigpt_input.cli.figure_output import save_figure
from minigpt_input.cli.model_options import DEFAULT
from minigpt_input.cli.output import add_json_option, print_json
from minigpt_input.cli.tokenizer_options import SOURCES
from minigpt_input.cli.training_options import (
    add_training_options,
    check_run_folder,
    check_training_options,
    count_parameters,
    fit_in_folder,
)
from minigpt_input.corpus import text_chunks
from minigpt_input.corpus.pairs import read_pairs
from minigpt_input.corpus.sources import STANDARD_INPUT
from minigpt_input.corpus.tables import lines_of
from minigpt_input.display import printable
from minigpt_input.errors import InputError
from minigpt_input.files import locked
from minigpt_input.measure.attention_plot import plot_attention
from minigpt_input.models.model_tokenizers import model_tokenizer
from minigpt_input.models.recurrent import encoder_decoder
from minigpt_input.models.recurrent.encoder_decoder import CONTEXTS, EncoderDecoder
from minigpt_input.models.recurrent.pair_data import MOST_HELD_OUT, hold_out_pairs, pair_tokenizer
from minigpt_input.models.training_data import VALIDATION_SHARE, VOCAB_SIZE
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.loading import load_tokenizer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    fit = actions.add_parser("fit", help="train on a file of pairs")
    fit.set_defaults(action=_fit)
    _add_fit_arguments(fit)

    translate = actions.add_parser("translate", help="print each text's translation on a line")
    translate.set_defaults(action=_translate)
    _add_model_arguments(translate)
    texts = translate.add_argument(
        "texts", nargs="+", metavar="TEXT", help="(default: each line of standard input)"
    )
    texts.required = False  # with nargs="*", argparse would refuse a text that follows an option
    add_encoding_option(translate)
    add_json_option(translate)

    plot = actions.add_parser("plot", help="draw where the decoder looks as it translates a text")
    plot.set_defaults(action=_plot)
    _add_model_arguments(plot)
    plot.add_argument("text")
    plot.add_argument("-o", "--output", required=True, metavar="FILE", help=".png, .svg or .pdf")


def _add_fit_arguments(parser: argparse.ArgumentParser) -> None:
    usual_rate = str(EncoderDecoder.usual_learning_rate)
    add_training_options(parser, steps=4000, batch_size=64, usual_rate=usual_rate)
    add = parser.add_argument
    add("file", metavar="FILE", help="CSV or TSV, packed or not; - is standard input")
    add(
        "--columns",
        nargs=2,
        metavar=("SOURCE", "TARGET"),
        help="their names in the header, or their places from 1 (default: the only two)",
    )
    add_encoding_option(parser)
    either = parser.add_mutually_exclusive_group().add_argument
    either("-t", "--tokenizer", help=f"{SOURCES}, for both sides (default: a new one)")
    either("--vocab-size", type=int, default=VOCAB_SIZE, help=f"of a new tokenizer {DEFAULT}")
    add(
        "--validation",
        type=float,
        default=VALIDATION_SHARE,
        metavar="SHARE",
        help=f"of the sources to hold out, up to {MOST_HELD_OUT:,}; 0 for none {DEFAULT}",
    )
    add = parser.add_argument_group("model").add_argument
    add("--context", choices=CONTEXTS, default="attention", help=DEFAULT)
    add("--dim", type=int, default=encoder_decoder.DIM, help=f"of a token's vector {DEFAULT}")
    add("--hidden-size", type=int, default=encoder_decoder.HIDDEN_SIZE, help=DEFAULT)
    longest = encoder_decoder.CONTEXT_SIZE
    add("--context-size", type=int, default=longest, help=f"most tokens in a text {DEFAULT}")


def _add_model_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a folder from seq2seq fit, or a safetensors file")
    add("-t", "--tokenizer", help=f"{SOURCES} (default: the model's own)")
    add("--beam-size", type=int, default=1, help=f"1 takes the likeliest token each time {DEFAULT}")


def run(arguments: argparse.Namespace) -> None:
    arguments.action(arguments)


def _fit(arguments: argparse.Namespace) -> None:
    check_training_options(arguments)
    pairs = read_pairs(arguments.file, arguments.columns, encoding=arguments.encoding)
    train, held_out = hold_out_pairs(pairs, arguments.validation)
    tokenizer: Tokenizer
    if arguments.tokenizer:
        tokenizer = load_tokenizer(arguments.tokenizer)
    else:
        tokenizer = pair_tokenizer(train, arguments.vocab_size)
    model = EncoderDecoder(
        tokenizer.n_vocab,
        arguments.dim,
        arguments.context_size,
        hidden_size=arguments.hidden_size,
        context=arguments.context,
        dropout=arguments.dropout,
        seed=arguments.seed,
    )
    batches = model.batches(train, tokenizer, batch_size=arguments.batch_size, seed=arguments.seed)
    validation = model.batches(held_out, tokenizer) if held_out else None
    n_parameters = count_parameters(model)
    with locked(arguments.output):
        check_run_folder(arguments.output, tokenizer)
        if not arguments.json:
            print(f"A model of {n_parameters:,} parameters trains on {len(train):,} pairs.")
            print(printable(f"The first is {pairs[0][0]!r} -> {pairs[0][1]!r}."), flush=True)
        history = fit_in_folder(model, batches, validation, tokenizer, arguments)

    right = model.right_by_source(held_out, tokenizer)
    accuracy = fmean(right.values()) if right else None
    if arguments.json:
        sizes = {"parameters": n_parameters, "pairs": len(train), "held_out": len(right)}
        loss = history.validation.get(arguments.steps)
        scores = {"validation_loss": loss, "accuracy": accuracy}
        scores["bits_per_byte"] = history.bits_per_byte.get(arguments.steps)
        print_json(sizes | {"steps": arguments.steps} | scores | asdict(history))
        return
    if right:
        print(f"It gets {accuracy:.1%} of {len(right):,} held-out sources wholly right.")
    folder = printable(shlex.quote(str(arguments.output)))
    print(f"Translate with: minigpt-input seq2seq translate {folder} TEXT")


def _load(arguments: argparse.Namespace) -> tuple[EncoderDecoder, Tokenizer]:
    model = EncoderDecoder.from_pretrained(arguments.model)
    tokenizer = model_tokenizer(arguments.model, arguments.tokenizer)
    if tokenizer.n_vocab != model.eos_id:
        raise InputError(
            f"the tokenizer has {tokenizer.n_vocab:,} IDs and the model {model.eos_id:,}; use the "
            "tokenizer that the model was trained with"
        )
    return model, tokenizer


def _translate(arguments: argparse.Namespace) -> None:
    model, tokenizer = _load(arguments)
    lines = arguments.texts or lines_of("input", text_chunks(STANDARD_INPUT, arguments.encoding))
    texts = [line.strip() for line in lines]  # as the pairs were
    sources = tokenizer.encode_ordinary_batch([text for text in texts if text])
    targets = iter(model.translate(sources, beam_size=arguments.beam_size))
    translations = [tokenizer.decode(next(targets)) if text else "" for text in texts]
    if arguments.json:
        print_json({"translations": translations})
    else:
        for translation in translations:
            print(printable(translation).replace("\n", "\\n"))


def _plot(arguments: argparse.Namespace) -> None:
    model, tokenizer = _load(arguments)
    text, beam_size = arguments.text.strip(), arguments.beam_size
    save_figure(
        arguments.output, lambda: plot_attention(model, tokenizer, text, beam_size=beam_size)
    )
