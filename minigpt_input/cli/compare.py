"""Find the first merge at which two vocabularies differ, and what they share.

With files, also measure both tokenizers on them. The exit status is 0 whether they differ or not.

examples:
  minigpt-input compare gpt2 cl100k_base
  minigpt-input compare ours.json theirs.json corpus/ --json
"""

import argparse
from collections.abc import Iterator

from minigpt_input.cli.corpus_options import add_corpus_options, corpus_from
from minigpt_input.cli.output import add_json_option, print_json
from minigpt_input.cli.result_output import print_tables
from minigpt_input.cli.several_tokenizers import load_each
from minigpt_input.cli.special_option import add_special_option
from minigpt_input.cli.stats import as_records
from minigpt_input.cli.tokenizer_options import ANY_SOURCES
from minigpt_input.display import one_line
from minigpt_input.explainer.traces.trace import plain_data
from minigpt_input.explainer.views.captions import counted, pair
from minigpt_input.explainer.views.terminal import Pen
from minigpt_input.measure.comparison import Side, VocabularyComparison, compare
from minigpt_input.measure.statistics import token_statistics
from minigpt_input.tokenizers.adopting import load_any_tokenizer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tokenizers", nargs=2, metavar="TOKENIZER", help=ANY_SOURCES)
    add_corpus_options(parser)
    add_special_option(parser, default_help="as text")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    tokenizers = load_each(load_any_tokenizer, arguments.tokenizers)
    comparison = compare(*tokenizers)
    results = None
    if arguments.files:
        results = token_statistics(tokenizers, corpus_from(arguments), special=arguments.special)
    if arguments.json:
        records = as_records(results) if results else None
        print_json({**plain_data(comparison), "statistics": records})
        return
    print("\n".join(_report(comparison)))
    if results:
        print()
        print_tables(results)
    elif not comparison.has_merges:
        print("Name some files to measure both on them.")


def _report(comparison: VocabularyComparison) -> Iterator[str]:
    names = [one_line(side.tokenizer) for side in comparison.sides]
    sides = list(zip(names, comparison.sides, strict=True))
    for name, side in sides:
        yield f"{name}: {', '.join(_sizes(side))}"
    *findings, about_merges = comparison.findings()
    yield from findings
    if comparison.first_difference is None:
        yield about_merges
        return
    yield f"\n{about_merges}"
    for name, side in sides:
        yield f"  {name:{max(map(len, names))}}  {_next_merge(side)}"
    first, second = comparison.sides
    if first.next_count is not None and first.next_count == second.next_count:
        yield "The two counts are equal: if both learned from one corpus, this was a tie."


def _sizes(side: Side) -> Iterator[str]:
    yield "size unknown" if side.tokens is None else counted(side.tokens, "token")
    if side.merges is not None:
        yield counted(side.merges, "merge")
    if side.tie_break:
        yield f"tie rule {side.tie_break}"


def _next_merge(side: Side) -> str:
    if side.next_merge is None:
        return "has no more merges"
    facts = [] if side.next_count is None else [f"count {side.next_count:,}"]
    if side.place_in_other is None:
        facts.append("not a merge of the other")
    else:
        facts.append(f"merge {side.place_in_other + 1:,} of the other")
    return f"{Pen(color=False).caption(pair(side.next_merge))}  ({', '.join(facts)})"
