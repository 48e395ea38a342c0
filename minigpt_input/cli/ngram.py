"""Count the n-grams of a corpus, then score a text with them or sample from them.

Without --test, the end of the corpus is held out and scored. The tokenizer's end-of-text token,
if it has one, stands between documents.

examples:
  minigpt-input ngram story.txt --order 3
  minigpt-input ngram books/ --test essay.txt --smoothing good_turing --json
  minigpt-input ngram story.txt --top 10 --max-new-tokens 40 --prompt "I had"
  minigpt-input ngram books/ -o books.safetensors
  minigpt-input ngram essay.txt --model books.safetensors
"""

import argparse
from typing import Any

from minigpt_input.arrays.ragged import Array
from minigpt_input.checks import check_integer
from minigpt_input.cli.output import print_json, print_table
from minigpt_input.cli.scored_text import (
    add_scoring_options,
    can_decode,
    check_scoring_options,
    fit_and_score,
    print_sample,
    print_scores,
)
from minigpt_input.display import isolated, visible
from minigpt_input.errors import InputError
from minigpt_input.models.counts.ngrams import SMOOTHINGS, NGramModel
from minigpt_input.models.ngram_counts import ngram_budget
from minigpt_input.progress import progress_bar
from minigpt_input.tokenizers.base import Tokenizer

_SETTINGS = ("order", "smoothing", "k")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_scoring_options(parser)
    parser.add_argument("--order", type=int, help="tokens in an n-gram (default: 3)")
    parser.add_argument("--smoothing", choices=SMOOTHINGS, help=f"(default: {SMOOTHINGS[0]})")
    parser.add_argument("--k", type=float, help="what add_k adds to each count (default: 1)")
    parser.add_argument("--top", type=int, default=0, metavar="N", help="list the N most frequent")


def run(arguments: argparse.Namespace) -> None:
    check_scoring_options(arguments, _SETTINGS)
    if arguments.k is not None and arguments.smoothing != "add_k":
        raise InputError("--k needs --smoothing add_k")
    check_integer("top", arguments.top, 0)
    _new_model(1, arguments)  # so that a bad setting costs no time

    def fit(vocab_size: int, ids: Array) -> NGramModel:
        with progress_bar("Counting n-grams", 1, "step"):
            return _new_model(vocab_size, arguments).fit(ids)

    with ngram_budget().explaining_failure():
        model, tokenizer, scores = fit_and_score(arguments, NGramModel, fit)
    result = {"train_tokens": int(model.counts.levels[0].counts.sum())} | scores
    if arguments.top:
        result["top"] = [
            {"tokens": [_spelling(token_id, tokenizer) for token_id in ids], "count": count}
            for ids, count in model.counts.most_common(model.order, arguments.top)
        ]
    if arguments.json:
        print_json(result)
    else:
        _print(result)


def _new_model(vocab_size: int, arguments: argparse.Namespace) -> NGramModel:
    given = {name: getattr(arguments, name) for name in _SETTINGS}
    return NGramModel(vocab_size, **{name: one for name, one in given.items() if one is not None})


def _spelling(token_id: int, tokenizer: Tokenizer) -> str:
    if not can_decode(tokenizer):
        return str(token_id)
    return visible(tokenizer.decode_single_token_bytes(token_id))


def _print(result: dict[str, Any]) -> None:
    print_scores(result)
    if "top" in result:
        print()
        rows = [(" ".join(map(isolated, n["tokens"])), f"{n['count']:,}") for n in result["top"]]
        print_table(("n-gram", "count"), rows)
    print_sample(result)
