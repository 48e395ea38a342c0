"""Train word vectors with Word2Vec or GloVe, on words or on a tokenizer's tokens.

A context never reaches from one document into the next. `query` reads the result.

examples:
  minigpt-input vectors books/ --lowercase -o vectors.txt
  minigpt-input vectors books/ --method glove --dim 50 --format glove -o glove.txt
  minigpt-input vectors books/ --method cbow -t gpt2 -o tokens.bin
"""

import argparse
from collections.abc import Iterator
from itertools import chain

from minigpt_input.cli.corpus_options import add_corpus_options, corpus_from
from minigpt_input.cli.output import add_json_option, print_json
from minigpt_input.cli.special_option import add_special_option
from minigpt_input.cli.tokenizer_options import SOURCES
from minigpt_input.cli.vector_options import add_output_options
from minigpt_input.corpus import Documents
from minigpt_input.display import printable
from minigpt_input.errors import InputError, Option
from minigpt_input.models.vectors.glove import GloVe
from minigpt_input.models.vectors.vector_files import format_for, vector_writer
from minigpt_input.models.vectors.word2vec import MODES, Word2Vec
from minigpt_input.tokenizers.loading import load_tokenizer
from minigpt_input.tokenizers.words import split_words

SHARED = ("dim", "window", "min_count", "epochs", "learning_rate", "seed")
WORD2VEC_ONLY = ("negative", "sample")
GLOVE_ONLY = ("max_count",)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_options(parser)
    add_output_options(parser)
    parser.add_argument(
        "--method", choices=(*MODES, "glove"), default="skipgram", help="(default: %(default)s)"
    )
    parser.add_argument(
        "-t", "--tokenizer", help=f"{SOURCES} (default: split at whitespace and punctuation)"
    )
    add_special_option(parser)
    parser.add_argument("--lowercase", action="store_true", help="lower-case the text first")
    parser.add_argument("--dim", type=int, help="numbers in a vector (default: 100)")
    parser.add_argument("--window", type=int, help="context on each side (default: 5; GloVe: 10)")
    parser.add_argument(
        "--min-frequency",
        "--min-count",
        dest="min_count",
        type=int,
        metavar="N",
        help="drop words that occur less often (default: 5)",
    )
    parser.add_argument("--epochs", type=int, help="passes over the data (default: 5; GloVe: 15)")
    parser.add_argument("--learning-rate", type=float, help="(default: depends on the method)")
    parser.add_argument("--seed", type=int, help="(default: 0)")
    parser.add_argument("--negative", type=int, help="Word2Vec: noise words a pair (default: 5)")
    parser.add_argument(
        "--sample", type=float, help="Word2Vec: thin out words above this share (default: 0.001)"
    )
    parser.add_argument(
        "--max-count", type=float, help="GloVe: the count that gets full weight (default: 10)"
    )
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    model, format = _model(arguments), format_for(arguments.output, arguments.format)
    tokenizer = None if arguments.tokenizer is None else load_tokenizer(arguments.tokenizer)
    corpus = corpus_from(arguments)
    texts = map(str.lower, corpus) if arguments.lowercase else corpus
    sentences = map(_words, texts) if tokenizer is None else Documents(texts)
    with vector_writer(arguments.output, format) as write:
        vectors = model.fit(sentences, tokenizer=tokenizer, special=arguments.special)
        write(vectors.words, vectors.vectors)
    if arguments.json:
        sizes = {"words": len(vectors), "dim": vectors.dim}
        print_json({"output": arguments.output, "format": format, **sizes, "losses": model.losses})
    else:
        print(
            f"{printable(arguments.output)}: {len(vectors):,} words, {vectors.dim} dimensions, "
            f"loss {model.losses[0]:.3f} in the first epoch and {model.losses[-1]:.3f} in the last"
        )


def _model(arguments: argparse.Namespace) -> Word2Vec | GloVe:
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    is_glove = arguments.method == "glove"
    own, foreign = (GLOVE_ONLY, WORD2VEC_ONLY) if is_glove else (WORD2VEC_ONLY, GLOVE_ONLY)
    for name in foreign:
        if name in given:
            raise InputError(Option(name), f" is no option of {arguments.method}")
    options = {name: given[name] for name in (*SHARED, *own) if name in given}
    return GloVe(**options) if is_glove else Word2Vec(mode=arguments.method, **options)


def _words(text: str) -> Iterator[str]:
    """A line at a time, since a list of all a book's words takes ten times its size."""
    return chain.from_iterable(map(split_words, text.split("\n")))
