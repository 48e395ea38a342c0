"""Measure how well tokenizers fit your files: bytes per token, fairness, unused tokens.

examples:
  minigpt-input stats story.txt
  minigpt-input stats corpus/ -t gpt2 -t o200k_base -t tokenizer.json --json
  minigpt-input stats story.txt -t google-t5/t5-small -t mine.py:tokenizer
  minigpt-input stats english.txt french.txt thai.txt --parallel
"""

import argparse
from collections.abc import Sequence
from dataclasses import fields

from minigpt_input.arrays.ragged import Indices
from minigpt_input.cli.corpus_options import add_corpus_options, corpus_from
from minigpt_input.cli.output import add_json_option, print_json
from minigpt_input.cli.result_output import print_tables
from minigpt_input.cli.several_tokenizers import add_tokenizers_option, load_each
from minigpt_input.cli.special_option import add_special_option
from minigpt_input.cli.tokenizer_options import ANY_SOURCES
from minigpt_input.display import isolated, one_line, visible
from minigpt_input.measure.statistics import Statistics, TextFigures, token_statistics
from minigpt_input.tokenizers.adopting import load_any_tokenizer
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.bpe import BPETokenizer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_options(parser)
    add_tokenizers_option(parser, "gpt2", ANY_SOURCES)
    add_special_option(parser, default_help="as text")
    parser.add_argument("--per-file", action="store_true", help="add a row for each file")
    parser.add_argument(
        "--parallel",
        action="store_true",
        help="the files are translations of one text: add each one's cost over the first, "
        "and their Gini coefficient",
    )
    parser.add_argument(
        "--list", choices=("unused", "unreachable"), help="also list these tokens, with their IDs"
    )
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    corpus = corpus_from(arguments)
    tokenizers = load_each(load_any_tokenizer, arguments.tokenizer or ["gpt2"])
    results = token_statistics(
        tokenizers,
        corpus,
        per_file=arguments.per_file,
        parallel=arguments.parallel,
        special=arguments.special,
    )
    if arguments.json:
        print_json(as_records(results, arguments.list))
        return
    print_tables(results)
    if arguments.list:
        for tokenizer, result in zip(tokenizers, results, strict=True):
            print(f"\n{arguments.list.capitalize()} in {one_line(tokenizer.name)}:")
            _print_tokens(tokenizer, getattr(result, arguments.list))


def as_records(results: Sequence[Statistics], listed: str | None = None) -> list[dict[str, object]]:
    """For JSON. `listed` names the kind of token whose IDs are given too."""
    return [_record(result, listed) for result in results]


def _record(result: Statistics, listed: str | None) -> dict[str, object]:
    record = {"tokenizer": result.tokenizer, "n_vocab": result.n_vocab, **_figures(result)}
    for name, ids in (("unused", result.unused), ("unreachable", result.unreachable)):
        record[name] = None if ids is None else len(ids)
        if name == listed:
            record[f"{name}_ids"] = None if ids is None else ids.tolist()
    if result.files:
        record["gini"] = result.gini
        record["files"] = [
            {"file": file.file, **_figures(file), "cost": file.cost} for file in result.files
        ]
    return record


def _figures(figures: TextFigures) -> dict[str, object]:
    names = [field.name for field in fields(TextFigures)]
    names += ["bytes_per_token", "tokens_per_word", "cut_share"]
    return {name: getattr(figures, name) for name in names}


def _print_tokens(tokenizer: Tokenizer, ids: Indices | None) -> None:
    if ids is None or not len(ids):
        print("    left out" if ids is None else "    none")
        return
    characters = tokenizer.vocabulary.characters if isinstance(tokenizer, BPETokenizer) else None
    for token_id in ids.tolist():
        token = tokenizer.decode_single_token_bytes(token_id)
        if characters and token_id in characters.byte_ids:  # <0x41> is not the token A
            token = f"<0x{token.hex().upper()}>".encode()
        print(f"{token_id:>8}  {isolated(visible(token))}")
