"""List the tokens that a model hardly saw in training, from its weights alone.

These are the ones whose output rows lie nearest to those of tokens that no text can give.

examples:
  minigpt-input undertrained distilbert/distilgpt2
  minigpt-input undertrained model.safetensors -t tokenizer.json --top 1000 --json
"""

import argparse
import os

from minigpt_input.cli.output import add_json_option, print_json
from minigpt_input.cli.result_output import print_tables
from minigpt_input.cli.tokenizer_options import ANY_SOURCES
from minigpt_input.errors import InputError
from minigpt_input.explainer.traces.trace import plain_data
from minigpt_input.measure.under_trained import under_trained_tokens
from minigpt_input.tokenizers.adopting import load_any_tokenizer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("weights", help="a safetensors file, a folder or a hub id")
    parser.add_argument("-t", "--tokenizer", help=f"{ANY_SOURCES} (default: the model's own)")
    parser.add_argument(
        "--top", type=int, default=50, metavar="N", help="how many to list (default: %(default)s)"
    )
    parser.add_argument(
        "--untrained-ids",
        type=int,
        nargs="+",
        metavar="ID",
        help="rows that were never trained (default: unreachable tokens, and spare rows)",
    )
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.tokenizer is None and os.path.isfile(arguments.weights):
        raise InputError(f"{arguments.weights} holds no tokenizer; give its folder, or -t")
    tokenizer = load_any_tokenizer(arguments.tokenizer or arguments.weights)
    tokens = under_trained_tokens(
        tokenizer, arguments.weights, top=arguments.top, untrained_ids=arguments.untrained_ids
    )
    if arguments.json:
        print_json({"median_distance": tokens.median_distance, "tokens": plain_data(tokens)})
    else:
        print_tables(tokens)
