"""Write a vocabulary in another format.

Formats: json (Hugging Face's tokenizer.json, which holds everything), tiktoken (ranks only) and
gpt2 (a folder with vocab.json and merges.txt). An export that would change IDs is refused.

examples:
  minigpt-input convert cl100k_base -o cl100k.json
  minigpt-input convert tokenizer.json -o mine.tiktoken
  minigpt-input convert tokenizer.json --format gpt2 -o mine/
  minigpt-input convert mine.tiktoken --pattern gpt2 --special-token '<|endoftext|>=999' -o t.json
"""

import argparse
from typing import Any

from minigpt_input.cli.output import add_json_option, print_json
from minigpt_input.cli.tokenizer_options import SOURCES
from minigpt_input.display import printable
from minigpt_input.errors import InputError
from minigpt_input.files import plan_output
from minigpt_input.formats.writing import FORMATS, destination, write_vocabulary
from minigpt_input.text.patterns import PATTERN_NAMES, PATTERNS
from minigpt_input.tokenizers.bpe import BPETokenizer
from minigpt_input.tokenizers.loading import load_tokenizer

SHOWN_SPECIAL_TOKENS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=SOURCES)
    parser.add_argument("-o", "--output", required=True, help="the file or folder to write")
    parser.add_argument(
        "--format", choices=FORMATS, help="default: tiktoken for a .tiktoken name, otherwise json"
    )
    parser.add_argument(
        "--pattern",
        help=f"for a source that holds none: {', '.join(PATTERN_NAMES)} or a regular expression",
    )
    parser.add_argument(
        "--special-token",
        dest="special_tokens",
        action="append",
        type=_text_and_id,
        metavar="TEXT=ID",
        help="for a source that holds none; may be repeated",
    )
    add_json_option(parser)


def _text_and_id(argument: str) -> tuple[str, int]:
    text, _, number = argument.rpartition("=")
    if not text or not number.isdecimal():
        raise argparse.ArgumentTypeError(f"expected TEXT=ID, such as '<s>=999', not {argument!r}")
    return text, int(number)


def run(arguments: argparse.Namespace) -> None:
    for output in destination(arguments.output, arguments.format)[1]:
        plan_output(output)
    special_tokens = arguments.special_tokens and dict(arguments.special_tokens)
    if special_tokens and len(special_tokens) < len(set(arguments.special_tokens)):
        raise InputError("--special-token gives one text two IDs; choose one")
    tokenizer = load_tokenizer(
        arguments.source, pattern=arguments.pattern, special_tokens=special_tokens
    )
    if not isinstance(tokenizer, BPETokenizer):
        raise InputError(f"{arguments.source} is a word-level tokenizer, which has only one format")
    written = write_vocabulary(tokenizer.vocabulary, arguments.output, arguments.format)
    report: dict[str, Any] = {
        "format": written.format,
        "files": [str(path) for path in written.paths],
        "n_vocab": tokenizer.n_vocab,
        "not_for_hugging_face": written.not_for_hugging_face,
    }
    if written.format == "tiktoken":
        report |= {"pattern": tokenizer._pat_str, "special_tokens": tokenizer._special_tokens}
    if arguments.json:
        print_json(report)
    else:
        print(printable("\n".join(_describe(report))))


def _describe(report: dict[str, Any]) -> list[str]:
    lines = [f"Wrote {' and '.join(report['files'])} ({report['n_vocab']:,} IDs)"]
    lines += [f"Hugging Face will not load it: {why}" for why in report["not_for_hugging_face"]]
    if "pattern" in report:
        names = {pattern: name for name, pattern in PATTERNS.items()}
        special = [f"{text}={token_id}" for text, token_id in report["special_tokens"].items()]
        if len(special) > SHOWN_SPECIAL_TOKENS:
            special[SHOWN_SPECIAL_TOKENS:] = [f"... (--json lists all {len(special):,})"]
        lines += [
            "The file holds only ranks. Whoever loads it must also give:",
            f"  pattern: {names.get(report['pattern'], report['pattern'])}",
            f"  special tokens: {' '.join(special) or 'none'}",
        ]
    return lines
