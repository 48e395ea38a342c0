"""Search for text on which a tokenizer goes wrong, or hold a BPE trainer to the textbook.

A failure is shrunk, and comes with a test to paste; the exit status is then 1. Any files that you
name are tried first.

examples:
  minigpt-input check -t mine.py:tok --reference gpt2
  minigpt-input check story.txt -t google-t5/t5-small
  minigpt-input check --trainer mine.py:train_bpe --takes path --special-token '<|endoftext|>'
"""

import argparse
import sys
from contextlib import redirect_stdout
from dataclasses import asdict, replace
from typing import Any, get_args

from minigpt_input.cli.corpus_options import add_corpus_options, corpus_from
from minigpt_input.cli.output import add_json_option, print_json
from minigpt_input.cli.tokenizer_options import ANY_SOURCES
from minigpt_input.errors import InputError, Option
from minigpt_input.testing.findings import Failure, TokenizerCheckError
from minigpt_input.testing.tokenizer_checks import check_tokenizer
from minigpt_input.testing.trainer_checks import TIE_RULES, Takes, check_trainer
from minigpt_input.tokenizers.adopting import import_named, load_any_tokenizer

Result = tuple[str, dict[str, Any]]  # for people, and for programs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_options(parser, default="none")
    add = parser.add_argument
    add("-t", "--tokenizer", help=ANY_SOURCES)
    add("--reference", metavar="TOKENIZER", help="one that must give the same IDs")
    add("--no-round-trip", action="store_true", help="for a tokenizer that normalises its input")
    add("--characters", metavar="TEXT", help="use no other characters than these")
    add(
        "--special-token",
        dest="special_tokens",
        action="append",
        default=[],
        metavar="TEXT",
        help="a spelling that the tokenizer may refuse and the trainer must not merge; repeatable",
    )
    for option, meaning in (
        ("--max-examples", "random texts (default: 1000) or corpora (default: 200)"),
        ("--max-length", "characters in the longest text (default: 300000)"),
        ("--max-seconds", "about when to stop (default: 30)"),
        ("--threads", "that call the tokenizer at once (default: 4)"),
        ("--seed", "of the search (default: 0)"),
    ):
        add(option, type=int, metavar="N", help=meaning)
    add = parser.add_argument_group("checking a trainer").add_argument
    add("--trainer", metavar="FILE.py:NAME", help="a function of a corpus and a vocab_size")
    add("--takes", choices=get_args(Takes), help="how it wants the corpus (default: text)")
    add("--pattern", help="its split pattern, or '' for none (default: gpt2)")
    add("--tie-break", choices=TIE_RULES, help="the rule that it must follow (default: any one)")
    add("--min-frequency", type=int, metavar="N", help="the count below which it stops")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    checks = {"tokenizer": _check_tokenizer, "trainer": _check_trainer}
    chosen = [name for name in checks if getattr(arguments, name)]
    if not chosen:
        raise InputError("say what to check, with ", Option("tokenizer"), " or ", Option("trainer"))
    records = {}
    for name in chosen:
        try:
            with redirect_stdout(sys.stderr):  # their code may print
                summary, record = checks[name](arguments)
        except TokenizerCheckError as error:
            failures = [_with_loading(failure, name, arguments) for failure in error.failures]
            summary = str(TokenizerCheckError(failures))
            record = {"failures": [asdict(one) | {"test": one.test} for one in failures]}
        records[name] = {"passed": "failures" not in record} | record
        if not arguments.json:
            print(summary)
    if arguments.json:
        print_json(records)
    return int(not all(record["passed"] for record in records.values()))


def _given(arguments: argparse.Namespace, *own_names: str) -> dict[str, Any]:
    names = ("special_tokens", "max_examples", "seed", *own_names)
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _check_tokenizer(arguments: argparse.Namespace) -> Result:
    coverage = check_tokenizer(
        load_any_tokenizer(arguments.tokenizer),
        None if arguments.no_round_trip else ...,
        load_any_tokenizer(arguments.reference) if arguments.reference else None,
        examples=corpus_from(arguments) if arguments.files else (),
        **_given(arguments, "characters", "max_length", "max_seconds", "threads"),
    )
    return str(coverage), {"texts": int(coverage)} | vars(coverage)


def _check_trainer(arguments: argparse.Namespace) -> Result:
    options = _given(arguments, "takes", "pattern", "tie_break", "min_frequency")
    report = check_trainer(import_named(arguments.trainer), **options)
    return str(report), asdict(report)


def _with_loading(failure: Failure, checked: str, arguments: argparse.Namespace) -> Failure:
    """The failure, with a test that also loads what it needs."""
    loader, sources = "import_named", {"train": arguments.trainer}
    if checked == "tokenizer":
        loader = "load_any_tokenizer"
        sources = {"tokenizer": arguments.tokenizer, "reference": arguments.reference}
    lines = [f"from minigpt_input.tokenizers.adopting import {loader}"]
    lines += [f"{name} = {loader}({source!a})" for name, source in sources.items() if source]
    return replace(failure, assertion="\n".join([*lines, failure.assertion]))
