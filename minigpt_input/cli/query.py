"""Ask word vectors, or a model's token table, for neighbours, analogies, scores or a plot.

examples:
  minigpt-input query similar vectors.txt whale
  minigpt-input query similar vectors.txt king woman --minus man
  minigpt-input query analogy vectors.txt man king woman
  minigpt-input query similarity vectors.txt ship boat
  minigpt-input query evaluate vectors.txt --pairs wordsim353.tsv --analogies questions-words.txt
  minigpt-input query plot vectors.txt king queen man woman -o royals.png
  minigpt-input query convert vectors.txt -o vectors.bin
  minigpt-input query similar --model openai-community/gpt2 " king"
"""

import argparse
import os
from collections.abc import Callable
from dataclasses import asdict

from minigpt_input.cli.corpus_options import add_encoding_option
from minigpt_input.cli.figure_output import save_figure
from minigpt_input.cli.output import add_json_option, print_json, print_table
from minigpt_input.cli.tokenizer_options import SOURCES
from minigpt_input.cli.vector_options import add_output_options
from minigpt_input.corpus.sources import Source
from minigpt_input.display import isolated, printable
from minigpt_input.errors import InputError
from minigpt_input.models.vectors.vector_files import FORMATS, vector_writer
from minigpt_input.models.vectors.word_vectors import WordVectors

Question = Callable[[argparse.Namespace], None]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    questions = parser.add_subparsers(title="questions", metavar="QUESTION", required=True)

    def add(question: Question) -> argparse.ArgumentParser:
        name, summary = question.__name__.lstrip("_"), question.__doc__
        subparser = questions.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(question=question)
        _add_source_options(subparser)
        return subparser

    similar, analogy, similarity = add(_similar), add(_analogy), add(_similarity)
    evaluate, plot = add(_evaluate), add(_plot)
    add_output_options(add(_convert))
    for subparser, nargs in ((similar, "+"), (analogy, 3), (similarity, 2), (plot, "+")):
        subparser.add_argument("words", nargs=nargs, metavar="WORD")
    similar.add_argument("--minus", nargs="+", default=[], metavar="WORD", help="words to subtract")
    for subparser in (similar, analogy):
        subparser.add_argument(
            "--top",
            "--count",
            dest="count",
            type=int,
            default=10,
            metavar="N",
            help="words to list (default: 10)",
        )
    evaluate.add_argument("--pairs", metavar="FILE", help="lines of: word word rating")
    evaluate.add_argument("--analogies", metavar="FILE", help="lines of: man king woman queen")
    add_encoding_option(evaluate)
    plot.add_argument("-o", "--output", required=True, help="a .png, .svg or .pdf file")
    for subparser in (similar, analogy, similarity, evaluate):
        add_json_option(subparser)


def _add_source_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="VECTORS", help="a vector file, or a model's folder")
    parser.add_argument(
        "--model", action="store_true", help="VECTORS is a model: a weight file or a hub id"
    )
    parser.add_argument("-t", "--tokenizer", help=f"a model's: {SOURCES} (default: its own)")
    parser.add_argument("--limit", type=int, metavar="N", help="read only the first N words")
    parser.add_argument("--input-format", choices=FORMATS, help="(default: told by the content)")


def run(arguments: argparse.Namespace) -> None:
    arguments.question(arguments)


def _load(arguments: argparse.Namespace) -> WordVectors:
    source = arguments.source
    is_weight_file = source.lower().endswith(".safetensors")
    if not (arguments.model or arguments.tokenizer or is_weight_file or os.path.isdir(source)):
        return WordVectors.load(source, format=arguments.input_format, limit=arguments.limit)
    if arguments.limit is not None or arguments.input_format:
        raise InputError("--limit and --input-format are for vector files, not for a model")
    from minigpt_input.models.model_tokenizers import model_tokenizer
    from minigpt_input.nn import InputEmbedding

    table = InputEmbedding.from_pretrained(source).token.weight
    return WordVectors.from_table(table, model_tokenizer(source, arguments.tokenizer))


def _similar(arguments: argparse.Namespace) -> None:
    """the words nearest to one word, or to a sum of words"""
    words = _load(arguments).most_similar(arguments.words, arguments.minus, count=arguments.count)
    _print_words(words, arguments)


def _analogy(arguments: argparse.Namespace) -> None:
    """the first word is to the second as the third is to what?"""
    _print_words(_load(arguments).analogy(*arguments.words, count=arguments.count), arguments)


def _print_words(words: list[tuple[str, float]], arguments: argparse.Namespace) -> None:
    if arguments.json:
        print_json([{"word": word, "similarity": cosine} for word, cosine in words])
    else:
        rows = [(isolated(printable(word)), f"{cosine:.3f}") for word, cosine in words]
        print_table(("word", "similarity"), rows)


def _similarity(arguments: argparse.Namespace) -> None:
    """the cosine of the angle between two words"""
    cosine = _load(arguments).similarity(*arguments.words)
    if arguments.json:
        print_json({"similarity": cosine})
    else:
        print(f"{cosine:.3f}")


def _evaluate(arguments: argparse.Namespace) -> None:
    """scores on files of rated word pairs and of analogies"""
    if not (arguments.pairs or arguments.analogies):
        raise InputError("name a file to evaluate on, with --pairs or --analogies")
    for name in filter(None, [arguments.pairs, arguments.analogies]):
        Source.at(name)  # a missing file shows now, not after gigabytes of vectors are read
    vectors = _load(arguments)
    results, rows = {}, []
    if arguments.pairs:
        pairs = vectors.evaluate_pairs(arguments.pairs, encoding=arguments.encoding)
        results["pairs"] = asdict(pairs)
        rows.append(("pairs, Spearman", pairs.spearman, pairs.scored, pairs.skipped))
        rows.append(("pairs, Pearson", pairs.pearson, pairs.scored, pairs.skipped))
    if arguments.analogies:
        total = vectors.evaluate_analogies(arguments.analogies, encoding=arguments.encoding)
        results["analogies"] = {"accuracy": total.accuracy, **asdict(total)}
        named = [(f"  {printable(name)}", each) for name, each in total.sections.items() if name]
        for name, section in [("analogies, accuracy", total), *named]:
            rows.append((name, section.accuracy, section.scored, section.skipped))
    if arguments.json:
        print_json(results)
    else:
        cells = [
            (name, f"{score:.3f}" if scored else "-", f"{scored:,}", f"{skipped:,}")
            for name, score, scored, skipped in rows
        ]
        print_table(("test", "score", "scored", "skipped"), cells)


def _plot(arguments: argparse.Namespace) -> None:
    """a labelled 2-D picture of some words"""
    save_figure(arguments.output, lambda: _load(arguments).plot(arguments.words))


def _convert(arguments: argparse.Namespace) -> None:
    """the same vectors in another file format"""
    with vector_writer(arguments.output, arguments.format) as write:
        vectors = _load(arguments)
        write(vectors.words, vectors.vectors)
