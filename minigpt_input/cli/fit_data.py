"""What `fit` trains on: a tokenizer, training tokens and held-out tokens."""

import argparse
import warnings
from pathlib import Path

from minigpt_input.arrays.ragged import Array
from minigpt_input.checks import check_integer, check_number
from minigpt_input.cli.corpus_options import corpus_from
from minigpt_input.cli.model_options import model_tokenizer
from minigpt_input.data import Tokens, open_tokens, token_splits
from minigpt_input.data.manifest import JOURNAL, MANIFEST, TOKENIZER
from minigpt_input.errors import InputError, StoppedEarlyWarning
from minigpt_input.models.token_ids import joined_ids
from minigpt_input.nn.weight_files import MODEL_FILE
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.bpe import BPETokenizer
from minigpt_input.tokenizers.loading import load_tokenizer

DEFAULT_VOCAB_SIZE = 1024
BLOCK = 1 << 20  # tokens


def read_data(arguments: argparse.Namespace) -> tuple[Tokenizer, Tokens, Array | None]:
    """The tokenizer, the training tokens, and the validation tokens unless none are wanted."""
    share = check_number("--validation", arguments.validation, below=1)
    most = check_integer("--validation-tokens", arguments.validation_tokens, 1)
    tokenizer: Tokenizer | None = None
    if arguments.init:
        tokenizer = model_tokenizer(arguments.init, arguments.tokenizer)
    elif arguments.tokenizer:
        tokenizer = load_tokenizer(arguments.tokenizer)
    stored = len(arguments.files) == 1 and _holds_tokens(Path(arguments.files[0]))
    if arguments.vocab_size is not None and (tokenizer or stored):
        raise InputError("--vocab-size is for a new tokenizer, and this run has one; leave it out")

    if stored:
        (path,) = arguments.files
        if not arguments.tokenizer and _same_tokens(tokenizer, open_tokens(path).tokenizer):
            tokenizer = None  # the model's in another format, as "gpt2" is for a GPT-2's
        files = open_tokens(path, tokenizer)
        if (tokenizer := files.tokenizer) is None:
            raise InputError(f"{path} does not say which tokenizer made it; give --tokenizer")
        if share and "val" in token_splits(path):
            return tokenizer, files, open_tokens(path, tokenizer, split="val")[:most]
        tokens: Tokens = files
    else:
        documents = _documents(arguments)
        if not any(documents):
            raise InputError("there is no text to train on")
        if tokenizer is None:
            size = DEFAULT_VOCAB_SIZE if arguments.vocab_size is None else arguments.vocab_size
            # A short text gives fewer tokens, and the model is then that much smaller.
            with warnings.catch_warnings(action="ignore", category=StoppedEarlyWarning):
                tokenizer = BPETokenizer.train(documents, size)
        tokens = Tokens.from_ids(joined_ids(documents, tokenizer))

    if not share:
        return tokenizer, tokens, None
    cut = max(1, len(tokens) - min(int(share * len(tokens)), most))
    # Blocks are views of the files, where one long slice would copy every shard into memory.
    blocks = [tokens[start : min(start + BLOCK, cut)] for start in range(0, cut, BLOCK)]
    return tokenizer, Tokens(blocks), tokens[cut:]


def _documents(arguments: argparse.Namespace) -> list[str]:
    """The run may lie within an input folder, and must not be read as text when it resumes."""
    corpus = corpus_from(arguments)
    ours = {(arguments.output / name).resolve() for name in (MODEL_FILE, TOKENIZER)}
    return list(
        corpus.only(each for each in corpus.sources if Path(each.path).resolve() not in ours)
    )


def _same_tokens(first: Tokenizer | None, second: Tokenizer | None) -> bool:
    """Whether every ID stands for the same bytes in both."""
    return (
        isinstance(first, BPETokenizer)
        and isinstance(second, BPETokenizer)
        and first.vocabulary.token_ids == second.vocabulary.token_ids
        and first.n_vocab == second.n_vocab
    )


def _holds_tokens(path: Path) -> bool:
    if path.is_dir():
        return any(any(path.glob(name)) for name in (MANIFEST, JOURNAL, "*train*.[bB][iI][nN]"))
    return path.suffix.lower() in (".bin", ".npy")
