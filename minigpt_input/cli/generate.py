"""Continue a prompt with a model from fit, or with a GPT-2.

The same seed gives the same text. It stops at end-of-text. On a terminal, control codes are
spelled out.

examples:
  minigpt-input generate run/ "Once upon a time" --temperature 0.8 --top-k 40
  minigpt-input generate distilbert/distilgpt2 "Every effort moves you" --temperature 0
"""

import argparse
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from minigpt_input.cli.model_options import DEFAULT
from minigpt_input.cli.output import add_json_option, print_json
from minigpt_input.cli.tokenizer_options import SOURCES
from minigpt_input.display import printable
from minigpt_input.errors import InputError
from minigpt_input.models.model_kinds import load_model
from minigpt_input.models.model_tokenizers import model_tokenizer
from minigpt_input.models.token_ids import tokens_by_id
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.bpe import BPETokenizer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a folder from fit, a safetensors file, or a GPT-2's folder or hub id")
    either = parser.add_mutually_exclusive_group().add_argument
    either("text", nargs="?", default="\n", help="the prompt to continue (default: a new line)")
    either("--prompt", metavar="TEXT", help="the same, as an option")
    add("-t", "--tokenizer", help=f"{SOURCES} (default: the model's own)")
    add("-n", "--max-new-tokens", type=int, default=100, metavar="N", help=DEFAULT)
    add("--temperature", type=float, default=1.0, help=f"0 takes the likeliest token {DEFAULT}")
    add("--top-k", type=int, metavar="K", help="draw only among the K likeliest tokens")
    add("--seed", type=int, default=0, help=DEFAULT)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    model = load_model(arguments.model)
    tokenizer = model_tokenizer(arguments.model, arguments.tokenizer)
    if tokenizer.n_vocab > model.vocab_size:
        raise InputError(
            f"the tokenizer has {tokenizer.n_vocab:,} IDs and the model only "
            f"{model.vocab_size:,}; use the tokenizer that the model was trained with"
        )
    end_of_text = None
    with suppress(KeyError):
        end_of_text = tokenizer.eot_token
    written = arguments.text if arguments.prompt is None else arguments.prompt
    prompt = tokenizer.encode(written, allowed_special="all")
    start = [] if end_of_text is None else [end_of_text]  # what a model sees before a new text
    if not (prompt or start):
        raise InputError("the prompt has no tokens; give some text after the model's name")
    new_ids = model.stream(
        prompt or start,
        arguments.max_new_tokens,
        temperature=arguments.temperature,
        top_k=arguments.top_k,
        stop_token=end_of_text,
        banned_tokens=list(range(model.vocab_size) - tokens_by_id(tokenizer).keys()),  # no text
        seed=arguments.seed,
    )
    if arguments.json:
        ids = list(new_ids)
        print_json({"text": tokenizer.decode(prompt + ids), "prompt_ids": prompt, "new_ids": ids})
        return
    for text in chain(_texts(tokenizer, chain(prompt, new_ids)), "\n"):
        sys.stdout.buffer.write((printable(text) if sys.stdout.isatty() else text).encode())
        sys.stdout.buffer.flush()


def _texts(tokenizer: Tokenizer, ids: Iterable[int]) -> Iterator[str]:
    """The text, as early as it is certain. The spaces around a word depend on its neighbours."""
    if isinstance(tokenizer, BPETokenizer):
        yield from tokenizer.decode_stream(ids)
    else:
        yield tokenizer.decode(list(ids))
