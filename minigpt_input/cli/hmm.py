"""Fit a hidden Markov model: to score and sample text, or to tag words.

examples:
  minigpt-input hmm text story.txt --states 64 --max-new-tokens 40 -o story.safetensors
  minigpt-input hmm text essay.txt --model story.safetensors
  minigpt-input hmm fit-tagger train.conllu --test dev.conllu -o tagger.safetensors
  minigpt-input hmm tag tagger.safetensors sentences.txt
"""

import argparse
from collections.abc import Iterable

from minigpt_input.arrays.ragged import Array, grouped
from minigpt_input.checks import check_integer, check_number
from minigpt_input.cli.corpus_options import add_encoding_option, add_text_options
from minigpt_input.cli.held_out_options import add_held_out_options
from minigpt_input.cli.output import add_json_option, print_json
from minigpt_input.cli.scored_text import (
    add_scoring_options,
    check_scoring_options,
    fit_and_score,
    print_sample,
    print_scores,
)
from minigpt_input.cli.streamed_files import named_chunks
from minigpt_input.corpus.tables import lines_of
from minigpt_input.corpus.tagged import Sentence, read_tagged
from minigpt_input.display import printable
from minigpt_input.models.counts.hidden_markov import (
    CONTEXT_SIZE,
    MAX_STATES,
    N_STATES,
    STEPS,
    HiddenMarkovModel,
)
from minigpt_input.models.counts.tagger import Tagger

_SETTINGS = ("n_states", "steps", "context_size")
_WORDS_AT_ONCE = 100_000  # so that a file of any size is tagged in little memory


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    text = actions.add_parser("text", help="fit a language model by Baum-Welch, score and sample")
    text.set_defaults(action=_text)
    add_scoring_options(text)
    add = text.add_argument
    add("--states", dest="n_states", type=int, metavar="N", help=f"(default: {N_STATES})")
    add("--steps", type=int, help=f"passes over the text (default: {STEPS})")
    add("--context-size", type=int, help=f"tokens in a training window (default: {CONTEXT_SIZE})")

    fit = actions.add_parser("fit-tagger", help="count tagged sentences, and report the accuracy")
    fit.set_defaults(action=_fit_tagger)
    add = fit.add_argument
    add("files", nargs="+", metavar="FILE", help="word_TAG, word/TAG, CoNLL or CoNLL-U")
    add("-o", "--output", help="save the tagger as this safetensors file")
    add("--column", type=int, metavar="N", help="that of the tags (default: 2, or 4 in CoNLL-U)")
    add_held_out_options(fit, "sentences")
    add_encoding_option(fit)
    add_json_option(fit)

    tag = actions.add_parser("tag", help="print each line's words as word_TAG")
    tag.set_defaults(action=_tag, output=None)
    add = tag.add_argument
    add("tagger", metavar="TAGGER", help="a file from fit-tagger")
    add("files", nargs="*", metavar="FILE", help="a sentence a line (default: standard input)")
    add("--words", action="store_true", help="split at whitespace only, not at punctuation")
    add_text_options(tag)
    add_json_option(tag)


def run(arguments: argparse.Namespace) -> None:
    arguments.action(arguments)


def _text(arguments: argparse.Namespace) -> None:
    check_scoring_options(arguments, _SETTINGS)

    def setting(name: str, default: int, minimum: int, maximum: int | None = None) -> int:
        given = getattr(arguments, name)
        return default if given is None else check_integer(name, given, minimum, maximum)

    n_states = setting("n_states", N_STATES, 1, MAX_STATES)
    steps, context_size = setting("steps", STEPS, 1), setting("context_size", CONTEXT_SIZE, 2)

    def fit(vocab_size: int, ids: Array) -> HiddenMarkovModel:
        model = HiddenMarkovModel(vocab_size, n_states, seed=arguments.seed)
        return model.fit([ids], steps, context_size=context_size)

    model, _, scores = fit_and_score(arguments, HiddenMarkovModel, fit)
    result = {"train_tokens": int(model.token_counts.sum())} | scores
    if arguments.json:
        print_json(result)
    else:
        print_scores(result)
        print_sample(result)


def _fit_tagger(arguments: argparse.Namespace) -> None:
    def read(paths: Iterable[str]) -> list[Sentence]:
        column, encoding = arguments.column, arguments.encoding
        return [s for path in paths for s in read_tagged(path, column=column, encoding=encoding)]

    share = check_number("validation", arguments.validation, below=1)
    train, test = read(arguments.files), read(arguments.test or [])
    if not test:
        cut = len(train) - int(share * len(train))
        train, test = train[:cut], train[cut:]
    tagger = Tagger.train(train)
    scores = tagger.evaluate(test) if test else {}
    if arguments.output:
        tagger.save(arguments.output)
    if arguments.json:
        print_json({"train_sentences": len(train), "tags": tagger.tags} | scores)
        return
    print(f"counted {len(train):,} sentences; the first: {_joined(train[0]):.200}")
    print(f"{len(tagger.tags):,} tags: {printable(' '.join(tagger.tags)):.400}")
    for count, accuracy in (("words", "accuracy"), ("unknown_words", "unknown_accuracy")):
        if scores.get(count):
            print(f"{scores[accuracy]:.2%} right of {scores[count]:,} {count.replace('_', ' ')}")


def _tag(arguments: argparse.Namespace) -> None:
    tagger = Tagger.load(arguments.tagger)
    split = str.split if arguments.words else tagger.split
    for name, chunks in named_chunks(arguments, "to tag a text, pipe it in"):
        for sentences in grouped(map(split, lines_of(name, chunks)), len, _WORDS_AT_ONCE):
            for words, tags in zip(sentences, tagger.tag(sentences), strict=True):
                if arguments.json:
                    print_json({"words": words, "tags": tags})
                else:
                    print(_joined(zip(words, tags, strict=True)))


def _joined(sentence: Iterable[tuple[str, str]]) -> str:
    return printable(" ".join(f"{word}_{tag}" for word, tag in sentence))
