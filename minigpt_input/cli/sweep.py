"""Choose a vocabulary's size, cutoff and pattern by measuring each on held-out text.

Each pattern is trained once. The table gives bytes per token, and the bits per byte of a
Kneser-Ney n-gram model. Without --test, the end of the corpus is held out.

examples:
  minigpt-input sweep story.txt
  minigpt-input sweep corpus/ --vocab-size 4096 16384 65536 --min-frequency 2 10 100
  minigpt-input sweep corpus/ --pattern gpt2 cl100k --test essay.txt -o sweep.png
"""

import argparse
from functools import cache

from minigpt_input.cli.corpus_options import add_corpus_options, corpus_from
from minigpt_input.cli.figure_output import save_figure
from minigpt_input.cli.held_out_options import add_held_out_options, held_out_corpus
from minigpt_input.cli.output import add_json_option, print_json
from minigpt_input.cli.result_output import print_tables
from minigpt_input.cli.special_option import add_special_option
from minigpt_input.measure.plots import plot_sweep
from minigpt_input.measure.sweeps import DEFAULT_SIZES, Sweep, sweep
from minigpt_input.text.patterns import PATTERNS

_IN_JSON = ("pattern", "min_frequency", "vocab_size", "n_vocab", "bytes_per_token", "bits_per_byte")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_options(parser)
    sizes = f"powers of two from {DEFAULT_SIZES[0]} to {DEFAULT_SIZES[-1]}"
    patterns = f"{', '.join(PATTERNS)} or regular expressions (default: gpt2)"
    for flag, name, kind, metavar, description in (
        ("--vocab-size", "vocab_sizes", int, "N", f"the sizes to try (default: {sizes})"),
        ("--min-frequency", "min_frequencies", int, "N", "the cutoffs to try (default: 2)"),
        ("--pattern", "patterns", str, "PATTERN", patterns),
    ):
        parser.add_argument(
            flag,
            dest=name,
            type=kind,
            nargs="+",
            action="extend",
            metavar=metavar,
            help=description,
        )
    add_held_out_options(parser, "characters")
    parser.add_argument(
        "--order", type=int, default=3, help="tokens in an n-gram (default: %(default)s)"
    )
    add_special_option(parser)
    parser.add_argument("-o", "--output", help="also plot the table, as a .png, .svg or .pdf file")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    @cache
    def points() -> Sweep:
        return sweep(
            corpus_from(arguments),
            arguments.vocab_sizes or DEFAULT_SIZES,
            min_frequencies=arguments.min_frequencies or [2],
            patterns=arguments.patterns or ["gpt2"],
            test=held_out_corpus(arguments),
            validation=arguments.validation,
            order=arguments.order,
            special=arguments.special,
        )

    if arguments.output:
        save_figure(arguments.output, lambda: plot_sweep(points()))
    if arguments.json:
        print_json([{name: getattr(point, name) for name in _IN_JSON} for point in points()])
    else:
        print_tables(points())
