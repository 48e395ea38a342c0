"""The options that say what `fit` trains on."""

import argparse
from pathlib import Path

from minigpt_input.cli.corpus_options import add_corpus_options, corpus_from
from minigpt_input.cli.model_options import DEFAULT
from minigpt_input.cli.special_option import add_special_option
from minigpt_input.cli.tokenizer_options import SOURCES
from minigpt_input.corpus import Corpus
from minigpt_input.data.manifest import TOKENIZER
from minigpt_input.errors import InputError
from minigpt_input.files import forget_input
from minigpt_input.models.model_tokenizers import model_tokenizer
from minigpt_input.models.training_data import (
    VALIDATION_SHARE,
    VALIDATION_TOKENS,
    VOCAB_SIZE,
    TrainingData,
    data_from_texts,
    data_from_tokens,
    holds_tokens,
    made_with_same_vocabulary,
)
from minigpt_input.nn.weight_files import MODEL_FILE
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.loading import load_tokenizer


def add_data_options(parser: argparse.ArgumentParser) -> None:
    add_corpus_options(parser)
    add_special_option(parser)
    add = parser.add_argument
    add("--dtype", help="of the IDs in a .bin file with no header (default: uint16)")
    add("-t", "--tokenizer", help=f"{SOURCES} (default: the tokens' or --init's, else a new one)")
    add("--vocab-size", type=int, help=f"of a new tokenizer (default: {VOCAB_SIZE})")
    add(
        "--validation",
        type=float,
        default=VALIDATION_SHARE,
        metavar="SHARE",
        help=f"the end of the data to hold out, unless it has a split; 0 for none {DEFAULT}",
    )
    add(
        "--validation-tokens",
        type=int,
        default=VALIDATION_TOKENS,
        metavar="N",
        help=f"at most {DEFAULT}",
    )


def data_from(arguments: argparse.Namespace) -> TrainingData:
    stored = [] if arguments.input_format else list(filter(holds_tokens, arguments.files))
    if arguments.vocab_size is not None and (arguments.tokenizer or arguments.init or stored):
        raise InputError("--vocab-size is for a new tokenizer, and this run has one; leave it out")
    if not stored:
        if arguments.dtype:
            raise InputError("--dtype is for the IDs in a .bin file, not for text; leave it out")
        return data_from_texts(
            _corpus(arguments),
            _tokenizer(arguments),
            vocab_size=VOCAB_SIZE if arguments.vocab_size is None else arguments.vocab_size,
            special=arguments.special,
            validation=arguments.validation,
            validation_tokens=arguments.validation_tokens,
        )
    path = stored[0]
    if len(arguments.files) > 1:
        raise InputError(f"{path} holds tokens, so name it alone, or the folder of its shards")
    if arguments.special or arguments.field:
        raise InputError(f"--special and --field are for text, and {path} holds tokens")
    tokenizer = _tokenizer(arguments)
    from_init = None if arguments.tokenizer else tokenizer
    if from_init is not None and made_with_same_vocabulary(path, from_init, arguments.dtype):
        tokenizer = None  # the model's in another format, so the tokens' own will do
    return data_from_tokens(
        path,
        tokenizer,
        dtype=arguments.dtype,
        validation=arguments.validation,
        validation_tokens=arguments.validation_tokens,
    )


def _tokenizer(arguments: argparse.Namespace) -> Tokenizer | None:
    if arguments.init:
        return model_tokenizer(arguments.init, arguments.tokenizer)
    return load_tokenizer(arguments.tokenizer) if arguments.tokenizer else None


def _corpus(arguments: argparse.Namespace) -> Corpus:
    """The run may lie within an input folder, and must not be read as text when it resumes."""
    corpus = corpus_from(arguments)
    ours = {(arguments.output / name).resolve() for name in (MODEL_FILE, TOKENIZER)}
    for path in ours:
        forget_input(path)
    return corpus.only(each for each in corpus.sources if Path(each.path).resolve() not in ours)
