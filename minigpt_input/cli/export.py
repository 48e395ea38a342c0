"""Write token files for nanoGPT or llm.c.

The output folder gets train.bin, and val.bin if the tokens have that split. For nanoGPT, a
vocabulary other than GPT-2's goes into meta.pkl. Notes say what else the other program needs.

examples:
  minigpt-input export tokens/ --format nanogpt -o data/books/
  minigpt-input export tokens/ --format llmc --shard-size 100000000 -o data/web/
"""

import argparse

from minigpt_input.cli.output import add_json_option, print_json, print_table
from minigpt_input.data.binary_files import LLMC_MOST_TOKENS
from minigpt_input.data.exporting import EXPORT_FORMATS, export_tokens
from minigpt_input.display import printable
from minigpt_input.tokenizers.loading import load_tokenizer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tokens", help="a folder of tokens, a .npy file or a .bin file")
    parser.add_argument("-o", "--output", required=True, metavar="FOLDER", help="where to write")
    parser.add_argument("--format", required=True, choices=EXPORT_FORMATS)
    parser.add_argument(
        "-t", "--tokenizer", help="the tokenizer that made the tokens, if prepare did not"
    )
    parser.add_argument(
        "--dtype", help="the type of the IDs in a .bin file that has no header (default: uint16)"
    )
    parser.add_argument(
        "--shard-size",
        type=int,
        default=LLMC_MOST_TOKENS,
        metavar="TOKENS",
        help="the most tokens in one llm.c file (default: as many as it can hold)",
    )
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    counts = export_tokens(
        arguments.tokens,
        arguments.output,
        arguments.format,
        tokenizer=load_tokenizer(arguments.tokenizer) if arguments.tokenizer else None,
        dtype=arguments.dtype,
        shard_size=arguments.shard_size,
    )
    if arguments.json:
        print_json([{"file": str(path), "tokens": count} for path, count in counts.items()])
    else:
        rows = [[printable(str(path)), f"{count:,}"] for path, count in counts.items()]
        print_table(["file", "tokens"], rows)
