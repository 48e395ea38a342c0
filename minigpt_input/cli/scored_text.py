"""What `ngram` and `hmm text` both do: fit a model or load one, then score, sample and save."""

import argparse
import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from minigpt_input.arrays.ragged import Array
from minigpt_input.checks import check_integer
from minigpt_input.cli.corpus_options import add_corpus_options, corpus_from
from minigpt_input.cli.held_out_options import add_held_out_options, held_out_corpus
from minigpt_input.cli.model_options import DEFAULT
from minigpt_input.cli.output import add_json_option
from minigpt_input.cli.special_option import add_special_option
from minigpt_input.cli.tokenizer_options import ANY_SOURCES, add_tokenizer_option
from minigpt_input.data import hold_out_tail
from minigpt_input.data.special_spellings import SpecialSpellings
from minigpt_input.display import printable
from minigpt_input.errors import InputError, MiniGPTWarning
from minigpt_input.measure.statistics import known_size
from minigpt_input.models.counts.encoded_corpus import encode_corpus
from minigpt_input.models.counts.hidden_markov import HiddenMarkovModel
from minigpt_input.models.counts.ngrams import NGramModel
from minigpt_input.models.token_ids import decoded_size
from minigpt_input.tokenizers.adopting import load_any_tokenizer
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.foreign import ForeignTokenizer


def add_scoring_options(parser: argparse.ArgumentParser) -> None:
    add_corpus_options(parser)
    add_tokenizer_option(parser, ANY_SOURCES)
    add_special_option(parser)
    scored = add_held_out_options(parser, "tokens")
    scored.add_argument("--model", metavar="FILE", help="score the files with a model from -o")
    parser.add_argument("-o", "--output", help="save the model as this safetensors file")
    parser.add_argument(
        "-n", "--max-new-tokens", type=int, default=0, metavar="N", help="generate N tokens"
    )
    parser.add_argument("--prompt", default="", help="the text that --max-new-tokens continues")
    parser.add_argument("--seed", type=int, default=0, help=DEFAULT)
    add_json_option(parser)


def check_scoring_options(arguments: argparse.Namespace, settings: Sequence[str]) -> None:
    """`settings` are the options that only a new model takes."""
    for name in settings:
        if arguments.model and getattr(arguments, name) is not None:
            flag = arguments.flags[name]
            raise InputError(f"a saved model has its own {flag.lstrip('-')}; leave {flag} out")
    if arguments.prompt and not arguments.max_new_tokens:
        raise InputError("--prompt needs --max-new-tokens, the number of tokens to generate")
    if not 0 < arguments.validation < 1:
        raise InputError(f"--validation must lie between 0 and 1, not {arguments.validation}")
    for name in ("max_new_tokens", "seed"):
        check_integer(name, getattr(arguments, name), 0)


def fit_and_score[Model: (NGramModel, HiddenMarkovModel)](
    arguments: argparse.Namespace, kind: type[Model], fit: Callable[[int, Array], Model]
) -> tuple[Model, Tokenizer, dict[str, Any]]:
    """`fit` makes a model from the vocabulary's size and the IDs, unless --model names one."""
    tokenizer = load_any_tokenizer(arguments.tokenizer)
    ours = None if isinstance(tokenizer, ForeignTokenizer) else tokenizer  # with a fingerprint
    spellings = SpecialSpellings(tokenizer, arguments.special)
    byte_count: int | None
    if arguments.model:
        model = kind.load(arguments.model, tokenizer=ours)
        if known_size(tokenizer) not in (None, model.vocab_size):
            raise InputError(
                f"{arguments.model} has {model.vocab_size:,} IDs, and {tokenizer.name} has "
                f"{tokenizer.n_vocab:,}; name the tokenizer that it was made with after -t"
            )
        test_ids, _, byte_count = encode_corpus(corpus_from(arguments), spellings)
        if not len(test_ids):
            raise InputError("there are no tokens to score; give a text that is not empty")
    else:
        train_ids, test_ids, byte_count = _train_and_test(arguments, spellings)
        model = fit(tokenizer.n_vocab, train_ids)
    if isinstance(tokenizer, ForeignTokenizer) and tokenizer.loses_text:
        note = "changes or drops text, so its bits per byte are too low beside an exact tokenizer's"
        warnings.warn(MiniGPTWarning(f"{tokenizer.name} {note}"), stacklevel=1)

    loss = model.loss(test_ids)
    bits = loss * len(test_ids) / math.log(2)  # `bits_per_byte` would score the text again
    result: dict[str, Any] = {
        "test_tokens": len(test_ids),
        "loss": loss,
        "perplexity": math.exp(loss),
        "bits_per_byte": bits / byte_count if byte_count else None,
    }
    if arguments.max_new_tokens:
        result["sample"] = _sample(model, tokenizer, arguments)
    if arguments.output:
        model.save(arguments.output, tokenizer=ours)
    return model, tokenizer, result


def _train_and_test(
    arguments: argparse.Namespace, spellings: SpecialSpellings
) -> tuple[Array, Array, int | None]:
    """The IDs to count, the IDs to score, and the bytes of text behind the latter."""
    corpus = corpus_from(arguments)
    if test_corpus := held_out_corpus(arguments):  # first, so that a mistake in it costs no time
        test = encode_corpus(test_corpus, spellings)
        if not len(test.ids):
            raise InputError("there are no tokens to score; give a --test that is not empty")
        return encode_corpus(corpus, spellings).ids, test.ids, test.bytes
    train, test_ids = hold_out_tail(encode_corpus(corpus, spellings).ids, arguments.validation)
    if not len(test_ids):
        raise InputError("there is no text to hold out; give more, or raise --validation")
    tokenizer = spellings.tokenizer
    return train[:], test_ids, decoded_size(test_ids, tokenizer) if can_decode(tokenizer) else None


def can_decode(tokenizer: Tokenizer) -> bool:
    return not isinstance(tokenizer, ForeignTokenizer) or tokenizer.can_decode


def _sample[Model: (NGramModel, HiddenMarkovModel)](
    model: Model, tokenizer: Tokenizer, arguments: argparse.Namespace
) -> str:
    prompt = tokenizer.encode_ordinary(arguments.prompt)
    sampled = model.sample(arguments.max_new_tokens, prompt, seed=arguments.seed)
    return tokenizer.decode(prompt + sampled)


def print_scores(result: dict[str, Any]) -> None:
    print(f"counted {result['train_tokens']:,} tokens, scored {result['test_tokens']:,}")
    print(f"loss           {result['loss']:.4f} nats per token")
    print(f"perplexity     {result['perplexity']:,.2f}")
    if result["bits_per_byte"] is None:
        print("bits per byte  left out: the held-out tokens cannot be decoded; give --test")
    else:
        print(f"bits per byte  {result['bits_per_byte']:.4f}")


def print_sample(result: dict[str, Any]) -> None:
    if "sample" in result:
        print()
        print(printable(result["sample"].replace("\r\n", "\n")))
