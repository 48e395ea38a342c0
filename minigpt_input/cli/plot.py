"""Plot compression against vocabulary size, merge counts, or a position table.

examples:
  minigpt-input plot compression story.txt -t gpt2 -t cl100k_base -o compression.png
  minigpt-input plot merges -t tokenizer.json -o merges.svg
  minigpt-input plot positions --context-size 128 --dim 64 -o sinusoids.png
  minigpt-input plot positions openai-community/gpt2 -o learned.pdf
"""

import argparse
from typing import TYPE_CHECKING

from minigpt_input.arrays.ragged import Array
from minigpt_input.checks import check_integer
from minigpt_input.cli.corpus_options import add_corpus_options, corpus_from
from minigpt_input.cli.figure_output import save_figure
from minigpt_input.cli.several_tokenizers import add_tokenizers_option, load_each
from minigpt_input.cli.special_option import add_special_option
from minigpt_input.errors import InputError
from minigpt_input.measure.plots import (
    MAX_POSITIONS,
    plot_compression,
    plot_merge_counts,
    plot_positions,
)
from minigpt_input.nn import InputEmbedding, sinusoidal_table
from minigpt_input.tokenizers.loading import load_bpe_tokenizer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_DIM = 16_384


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(title="plots", dest="kind", required=True)
    compression = kinds.add_parser("compression", help="bytes per token at each vocabulary size")
    add_corpus_options(compression)
    add_special_option(compression, default_help="as text")
    merges = kinds.add_parser("merges", help="each merge's count in training, and the cutoff")
    add_tokenizers_option(compression, "gpt2")
    add_tokenizers_option(merges, None)

    positions = kinds.add_parser("positions", help="a position table as heat maps")
    positions.add_argument(
        "weights", nargs="?", help="a weight file, a folder or a hub id (default: sinusoids)"
    )
    positions.add_argument(
        "--context-size", type=int, help="positions to show (default: all, or 128 of the sinusoids)"
    )
    positions.add_argument(
        "--dim", type=int, help="dimensions to show (default: all, or 64 for the sinusoids)"
    )
    for kind in (compression, merges, positions):
        kind.add_argument("-o", "--output", required=True, help="a .png, .svg or .pdf file")


def run(arguments: argparse.Namespace) -> None:
    save_figure(arguments.output, lambda: _draw(arguments))


def _draw(arguments: argparse.Namespace) -> "Figure":
    if arguments.kind == "positions":
        return plot_positions(_position_table(arguments))
    tokenizers = load_each(load_bpe_tokenizer, arguments.tokenizer or ["gpt2"])
    if arguments.kind == "merges":
        return plot_merge_counts(tokenizers)
    return plot_compression(tokenizers, corpus_from(arguments), special=arguments.special)


def _position_table(arguments: argparse.Namespace) -> Array:
    rows, dim = arguments.context_size, arguments.dim
    if rows is not None:
        check_integer("context_size", rows, 1, MAX_POSITIONS)
    if dim is not None:
        check_integer("dim", dim, 1, MAX_DIM)
    if arguments.weights is None:
        return sinusoidal_table(rows or 128, dim or 64)
    embedding = InputEmbedding.from_pretrained(arguments.weights)
    if embedding.position is None:
        raise InputError(
            f"{arguments.weights} has no position table: its scheme is {embedding.positions}"
        )
    return embedding.position.weight[:rows, :dim]
