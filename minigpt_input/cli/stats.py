"""Measure how well tokenizers fit your files: bytes per token, tokens per word, unused tokens.

examples:
  minigpt-input stats story.txt
  minigpt-input stats corpus/ -t gpt2 -t o200k_base -t tokenizer.json --json
"""

import argparse
from collections.abc import Sequence

from minigpt_input.cli.corpus_options import add_corpus_options, corpus_from
from minigpt_input.cli.output import add_json_option, print_json, print_table
from minigpt_input.cli.several_tokenizers import add_tokenizers_option, load_each
from minigpt_input.cli.special_option import add_special_option
from minigpt_input.display import isolated, printable, visible
from minigpt_input.explainer.views.captions import counted
from minigpt_input.measure.statistics import Statistics, token_statistics
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.loading import load_tokenizer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_options(parser)
    add_tokenizers_option(parser, "gpt2")
    add_special_option(parser, default_help="as text")
    parser.add_argument(
        "--list", choices=("unused", "unreachable"), help="also list these tokens, with their IDs"
    )
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    corpus = corpus_from(arguments)
    tokenizers = load_each(load_tokenizer, arguments.tokenizer or ["gpt2"])
    results = token_statistics(tokenizers, corpus, special=arguments.special)
    records = as_records(results)
    if arguments.json:
        if arguments.list:
            for record, result in zip(records, results, strict=True):
                record[f"{arguments.list}_ids"] = getattr(result, arguments.list).tolist()
        print_json(records)
        return
    print_statistics(results)
    if arguments.list:
        for tokenizer, result in zip(tokenizers, results, strict=True):
            print(f"\n{arguments.list.capitalize()} in {label(tokenizer.name)}:")
            _print_tokens(tokenizer, getattr(result, arguments.list).tolist())


def label(name: str) -> str:
    return isolated(printable(name))


def as_records(results: Sequence[Statistics]) -> list[dict[str, object]]:
    return [
        {
            "tokenizer": result.tokenizer,
            "n_vocab": len(result.counts),
            "bytes": result.bytes,
            "words": result.words,
            "tokens": result.tokens,
            "bytes_per_token": result.bytes_per_token,
            "tokens_per_word": result.tokens_per_word,
            "unused": len(result.unused),
            "unreachable": len(result.unreachable),
        }
        for result in results
    ]


def print_statistics(results: Sequence[Statistics]) -> None:
    print(f"{counted(results[0].bytes, 'byte')}, {counted(results[0].words, 'word')}")
    header = "tokenizer", "IDs", "tokens", "bytes/token", "tokens/word", "unused", "unreachable"
    rows = [
        [
            label(result.tokenizer),
            f"{len(result.counts):,}",
            f"{result.tokens:,}",
            f"{result.bytes_per_token:.2f}",
            f"{result.tokens_per_word:.2f}",
            f"{len(result.unused):,}",
            f"{len(result.unreachable):,}",
        ]
        for result in results
    ]
    print_table(header, rows)


def _print_tokens(tokenizer: Tokenizer, ids: list[int]) -> None:
    for token_id in ids:
        print(f"{token_id:>8}  {isolated(visible(tokenizer.decode_single_token_bytes(token_id)))}")
    if not ids:
        print("    none")
