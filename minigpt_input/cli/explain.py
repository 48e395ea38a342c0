"""Show BPE step by step: an encoding, a training run or a token's merge tree.

Text that spells a special token is shown as that token.

examples:
  minigpt-input explain "the lowest tower"
  minigpt-input explain -t cl100k_base --file note.txt -o steps.html
  minigpt-input explain --token " lowest"
  minigpt-input explain --train "low lower lowest" --tie-break first_seen
  minigpt-input explain --train --file story.txt --vocab-size 300 -o training.html
"""

import argparse
import os
import sys
from pathlib import Path
from typing import get_args

from minigpt_input.bpe.vocabulary import TieBreak
from minigpt_input.cli.corpus_options import add_text_options
from minigpt_input.cli.output import add_json_option, print_json
from minigpt_input.cli.tokenizer_options import SOURCES
from minigpt_input.corpus import Corpus, Documents, Texts, text_chunks
from minigpt_input.errors import InputError, Option
from minigpt_input.explainer import Trace, explain, explain_token, explain_training
from minigpt_input.explainer.traces.encoding_trace import MAX_CHARACTERS
from minigpt_input.explainer.views.terminal import wants_color
from minigpt_input.tokenizers.loading import load_tokenizer

TRAINING_OPTIONS = ("vocab_size", "min_frequency", "max_token_length", "pattern", "tie_break")
DEFAULT_VOCAB_SIZE = 277  # the bytes, 20 merges and the end-of-text token


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "typed", nargs="?", metavar="TEXT", help="the text itself (default: standard input)"
    )
    source.add_argument("--text", help="the same as TEXT")
    source.add_argument("-f", "--file", default="-", help="read the text from this file")
    source.add_argument("--token", help="show the merge tree of the token with this text")
    source.add_argument("--id", type=int, help="show the merge tree of the token with this ID")
    parser.add_argument("-t", "--tokenizer", help=f"{SOURCES} (default: gpt2)")
    add_text_options(parser)
    parser.add_argument("-o", "--output", help="write an HTML page with a step slider to this file")
    add_json_option(parser)

    group = parser.add_argument_group("training")
    group.add_argument("--train", action="store_true", help="show training on the text instead")
    group.add_argument(
        "--vocab-size", type=int, help=f"IDs in all (default: {DEFAULT_VOCAB_SIZE}, for 20 merges)"
    )
    group.add_argument("--min-frequency", type=int, help="the lowest count to merge (default: 2)")
    group.add_argument("--max-token-length", type=int, help="in bytes (default: no limit)")
    group.add_argument("--pattern", help="gpt2 (the default), cl100k, o200k or an expression")
    group.add_argument("--tie-break", choices=get_args(TieBreak), help="default: smallest_ids")


def run(arguments: argparse.Namespace) -> None:
    if arguments.output and Path(arguments.output).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--output writes a web page, so name it .html, not {arguments.output}")
    if arguments.typed and os.path.isfile(arguments.typed):  # other commands take a file here
        print("minigpt-input: explaining the name itself; for the file, use -f", file=sys.stderr)
    if arguments.text is None:
        arguments.text = arguments.typed
    trace = _trace(arguments)
    if arguments.output:
        trace.save_html(arguments.output)
    if arguments.json:
        print_json(trace.to_dict())
    elif not arguments.output:
        print(trace.to_text(color=wants_color(sys.stdout)))


def _trace(arguments: argparse.Namespace) -> Trace:
    token = arguments.id if arguments.token is None else arguments.token
    given = {
        name: value for name in TRAINING_OPTIONS if (value := vars(arguments)[name]) is not None
    }
    if arguments.train:
        if token is not None or arguments.tokenizer is not None:
            raise InputError("--train starts from bytes; it does not go with -t, --token or --id")
        texts: Texts = Documents([arguments.text])
        if arguments.text is None:
            texts = Corpus(
                arguments.file, encoding=arguments.encoding, format=arguments.input_format
            )
        return explain_training(texts, **{"vocab_size": DEFAULT_VOCAB_SIZE, **given})
    for name in given:
        raise InputError(Option(name), " is a setting of training; add --train")
    tokenizer = load_tokenizer("gpt2" if arguments.tokenizer is None else arguments.tokenizer)
    if token is not None:
        return explain_token(tokenizer, token)
    return explain(tokenizer, _text(arguments), allowed_special="all")


def _text(arguments: argparse.Namespace) -> str:
    if arguments.text is not None:
        return str(arguments.text)
    text = ""
    for chunk in text_chunks(arguments.file, arguments.encoding, arguments.input_format):
        if len(text := text + chunk) > MAX_CHARACTERS:
            break  # that is enough to be refused
    return text
