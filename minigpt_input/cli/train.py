"""Train a BPE tokenizer, and save it as a tokenizer.json.

examples:
  minigpt-input train story.txt --vocab-size 1000
  minigpt-input train corpus/ --vocab-size 32768 --pattern cl100k -o mine.json
  minigpt-input train medicine.txt --base gpt2 --vocab-size 52000 -o gpt2-medicine.json
  minigpt-input train corpus/ --vocab-size 32000 --alphabet characters -o characters.json
"""

import argparse
import os
import time
from typing import get_args

from minigpt_input.bpe.characters import Alphabet
from minigpt_input.bpe.vocabulary import TieBreak
from minigpt_input.cli.corpus_options import (
    add_corpus_options,
    add_worker_options,
    corpus_from,
    executor_from,
)
from minigpt_input.cli.output import add_json_option, print_json
from minigpt_input.cli.tokenizer_options import SOURCES
from minigpt_input.display import one_line
from minigpt_input.errors import InputError
from minigpt_input.files import plan_output
from minigpt_input.formats.save_checks import check_folder
from minigpt_input.formats.writing import destination, write_vocabulary
from minigpt_input.text.patterns import PATTERN_NAMES
from minigpt_input.tokenizers.bpe import BPETokenizer
from minigpt_input.tokenizers.loading import load_bpe_tokenizer

DEFAULT_OUTPUT = "tokenizer.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--vocab-size", type=int, required=True, help="counts bytes, merges and special tokens"
    )
    parser.add_argument("-o", "--output", help=f"the file to write (default: {DEFAULT_OUTPUT})")
    parser.add_argument(
        "--min-frequency",
        type=int,
        default=2,
        help="stop when no pair occurs this often (default: %(default)s)",
    )
    parser.add_argument("--max-token-length", type=int, metavar="BYTES", help="default: no limit")
    parser.add_argument(
        "--pattern",
        help=f"{', '.join(PATTERN_NAMES)} or a regular expression (default: gpt2, or the base's)",
    )
    parser.add_argument(
        "--alphabet",
        choices=get_args(Alphabet),
        help="what merging starts from; rare characters fall back to bytes (default: bytes)",
    )
    parser.add_argument(
        "--special-token",
        dest="special_tokens",
        action="append",
        metavar="TEXT",
        help="may be repeated; '' for none (default: <|endoftext|>)",
    )
    parser.add_argument(
        "--tie-break",
        choices=get_args(TieBreak),
        default="smallest_ids",
        help="which of equally frequent pairs merges first (default: %(default)s)",
    )
    parser.add_argument("--base", help=f"a tokenizer to go on from, keeping its IDs: {SOURCES}")
    add_corpus_options(parser)
    add_worker_options(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    corpus = corpus_from(arguments)
    if arguments.output is None and os.path.exists(DEFAULT_OUTPUT):
        raise InputError(f"{DEFAULT_OUTPUT} exists; name it with -o to replace it, or another file")
    output = DEFAULT_OUTPUT if arguments.output is None else arguments.output
    format, [path] = destination(output)
    if format != "json":
        raise InputError(
            f"{path} could not hold the pattern; train to a .json file, then convert it"
        )
    plan_output(path)
    check_folder(path, None)
    base = None if arguments.base is None else load_bpe_tokenizer(arguments.base)

    started = time.perf_counter()
    with executor_from(arguments) as executor:
        vocabulary = BPETokenizer.train(
            corpus,
            arguments.vocab_size,
            min_frequency=arguments.min_frequency,
            pattern=arguments.pattern,
            special_tokens=arguments.special_tokens and [*filter(None, arguments.special_tokens)],
            tie_break=arguments.tie_break,
            max_token_length=arguments.max_token_length,
            base=base,
            alphabet=arguments.alphabet,
            workers=arguments.workers,
            executor=executor,
        ).vocabulary
    seconds = time.perf_counter() - started
    write_vocabulary(vocabulary, output)

    assert vocabulary.training
    merges = len(vocabulary.training.merge_counts)
    if arguments.json:
        report = {"output": str(path), "n_vocab": vocabulary.size, "merges": merges}
        print_json(report | {"stop_reason": vocabulary.training.stop_reason, "seconds": seconds})
    else:
        print(
            f"Learned {merges:,} merges in {seconds:.2f} s. "
            f"Wrote {one_line(str(path))} ({vocabulary.size:,} IDs)"
        )
