"""Show step by step an encoding, a training run, a token's merge tree or the vectors of a text.

Text that spells a special token is shown as that token.

examples:
  minigpt-input explain "the lowest tower"
  minigpt-input explain -t cl100k_base --file note.txt -o steps.html
  minigpt-input explain --token " lowest"
  minigpt-input explain --train "low lower lowest" --tie-break first_seen
  minigpt-input explain --train --file story.txt --vocab-size 300 -o training.html
  minigpt-input explain --vectors "to be or not to be" --positions sinusoidal
"""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from minigpt_input.bpe.vocabulary import TieBreak
from minigpt_input.cli.corpus_options import add_text_options
from minigpt_input.cli.output import add_json_option, print_json
from minigpt_input.cli.tokenizer_options import SOURCES
from minigpt_input.corpus import Corpus, Documents, Texts, text_chunks
from minigpt_input.display import from_visible
from minigpt_input.errors import InputError, Option
from minigpt_input.explainer import Trace, explain, explain_token, explain_training, explain_vectors
from minigpt_input.explainer.traces.encoding_trace import MAX_CHARACTERS
from minigpt_input.explainer.views.terminal import wants_color
from minigpt_input.nn.embedding import InputEmbedding
from minigpt_input.nn.positions import POSITION_SCHEMES
from minigpt_input.tokenizers.loading import load_tokenizer

TRAINING_OPTIONS = ("vocab_size", "min_frequency", "max_token_length", "pattern", "tie_break")
VECTOR_OPTIONS = ("model", "dim", "positions", "seed")
DEFAULT_VOCAB_SIZE = 277  # the bytes, 20 merges and the end-of-text token


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "typed", nargs="?", metavar="TEXT", help="the text itself (default: standard input)"
    )
    source.add_argument("--text", help="the same as TEXT")
    source.add_argument("-f", "--file", default="-", help="read the text from this file")
    source.add_argument(
        "--token", help=r"show the merge tree of this token; ␣ and \n mean what they do in views"
    )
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

    group = parser.add_argument_group("vectors")
    group.add_argument(
        "--vectors", action="store_true", help="show the IDs becoming vectors instead"
    )
    group.add_argument(
        "--model", help="weights: a file, a folder or a hub id (default: random ones)"
    )
    group.add_argument("--dim", type=int, help="the width of random weights (default: 8)")
    group.add_argument("--positions", choices=POSITION_SCHEMES, help="default: learned")
    group.add_argument("--seed", type=int, help="for random weights (default: 0)")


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
    training = _settings(arguments, "train", TRAINING_OPTIONS)
    vectors = _settings(arguments, "vectors", VECTOR_OPTIONS)
    token = arguments.id
    if arguments.token is not None:
        token = from_visible(arguments.token) or arguments.token
    if arguments.vectors and (arguments.train or token is not None):
        raise InputError("--vectors shows a text; it does not go with --train, --token or --id")
    if arguments.train:
        if token is not None or arguments.tokenizer is not None:
            raise InputError("--train starts from bytes; it does not go with -t, --token or --id")
        texts: Texts = Documents([arguments.text])
        if arguments.text is None:
            texts = Corpus(
                arguments.file, encoding=arguments.encoding, format=arguments.input_format
            )
        return explain_training(texts, **{"vocab_size": DEFAULT_VOCAB_SIZE, **training})
    tokenizer = load_tokenizer("gpt2" if arguments.tokenizer is None else arguments.tokenizer)
    if token is not None:
        return explain_token(tokenizer, token)
    if arguments.vectors:
        if (model := vectors.pop("model", None)) is not None:
            vectors["embedding"] = InputEmbedding.from_pretrained(model, tokenizer)
        return explain_vectors(tokenizer, _text(arguments), allowed_special="all", **vectors)
    return explain(tokenizer, _text(arguments), allowed_special="all")


def _settings(arguments: argparse.Namespace, switch: str, names: Sequence[str]) -> dict[str, Any]:
    """Those of `names` that were given. They mean something only with `switch`."""
    given = {name: value for name in names if (value := vars(arguments)[name]) is not None}
    if given and not vars(arguments)[switch]:
        raise InputError(Option(next(iter(given))), f" is a setting of --{switch}; add --{switch}")
    return given


def _text(arguments: argparse.Namespace) -> str:
    if arguments.text is not None:
        return str(arguments.text)
    text = ""
    for chunk in text_chunks(arguments.file, arguments.encoding, arguments.input_format):
        if len(text := text + chunk) > MAX_CHARACTERS:
            break  # that is enough to be refused
    return text
