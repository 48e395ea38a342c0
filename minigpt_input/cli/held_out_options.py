"""The options that choose the text on which a model or a tokenizer is measured."""

import argparse

from minigpt_input.cli.corpus_options import corpus_from
from minigpt_input.corpus import Corpus


def add_held_out_options(
    parser: argparse.ArgumentParser, unit: str
) -> argparse._MutuallyExclusiveGroup:
    """Returns their group, for any further option that excludes both."""
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--test", nargs="+", action="extend", metavar="FILE", help="the text to score"
    )
    group.add_argument(
        "--validation",
        type=float,
        default=0.1,
        metavar="SHARE",
        help=f"hold out this share of the {unit}, from the end (default: %(default)s)",
    )
    return group


def held_out_corpus(arguments: argparse.Namespace) -> Corpus | None:
    """The files after --test, read in the same way as the others."""
    if not arguments.test:
        return None
    return corpus_from(argparse.Namespace(**vars(arguments) | {"files": arguments.test}))
