"""Count the n-grams of a corpus, then score a text with them or sample from them.

Without --test, the end of the corpus is held out and scored. The tokenizer's end-of-text token,
if it has one, stands between documents.

examples:
  minigpt-input ngram story.txt --order 3
  minigpt-input ngram books/ --test essay.txt --smoothing good_turing --json
  minigpt-input ngram story.txt --top 10 --max-new-tokens 40 --prompt "I had"
"""

import argparse
import math
from typing import Any

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.checks import check_integer
from minigpt_input.cli.corpus_options import add_corpus_options, corpus_from
from minigpt_input.cli.model_options import DEFAULT
from minigpt_input.cli.output import add_json_option, print_json, print_table
from minigpt_input.cli.special_option import add_special_option
from minigpt_input.cli.tokenizer_options import add_tokenizer_option
from minigpt_input.corpus import Corpus
from minigpt_input.data import hold_out_tail
from minigpt_input.data.special_spellings import SpecialSpellings
from minigpt_input.display import isolated, printable, visible
from minigpt_input.errors import InputError
from minigpt_input.models.counts.ngrams import SMOOTHINGS, NGramModel
from minigpt_input.models.ngram_counts import blocks, ngram_budget
from minigpt_input.progress import progress_bar
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.bpe import BPETokenizer
from minigpt_input.tokenizers.counting import TOKEN_TASK_BYTES
from minigpt_input.tokenizers.loading import load_tokenizer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_options(parser)
    add_tokenizer_option(parser)
    add_special_option(parser)
    scored = parser.add_mutually_exclusive_group()
    scored.add_argument(
        "--test", nargs="+", action="extend", metavar="FILE", help="the text to score"
    )
    scored.add_argument(
        "--validation",
        type=float,
        default=0.1,
        metavar="SHARE",
        help=f"hold out this share of the tokens {DEFAULT}",
    )
    parser.add_argument("--order", type=int, default=3, help=f"tokens in an n-gram {DEFAULT}")
    parser.add_argument("--smoothing", choices=SMOOTHINGS, default=SMOOTHINGS[0], help=DEFAULT)
    parser.add_argument("--k", type=float, help="what add_k adds to each count (default: 1)")
    parser.add_argument("--top", type=int, default=0, metavar="N", help="list the N most frequent")
    parser.add_argument(
        "-n", "--max-new-tokens", type=int, default=0, metavar="N", help="generate N tokens"
    )
    parser.add_argument("--prompt", default="", help="the text that --max-new-tokens continues")
    parser.add_argument("--seed", type=int, default=0, help=DEFAULT)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    _check_options(arguments)
    tokenizer = load_tokenizer(arguments.tokenizer)
    k = 1.0 if arguments.k is None else arguments.k
    model = NGramModel(tokenizer.n_vocab, arguments.order, smoothing=arguments.smoothing, k=k)
    corpus, spellings = corpus_from(arguments), SpecialSpellings(tokenizer, arguments.special)
    with ngram_budget().explaining_failure():
        if arguments.test:  # first, so that a mistake in it costs no time
            test = corpus_from(argparse.Namespace(**vars(arguments) | {"files": arguments.test}))
            test_ids, byte_count = _encode(test, spellings)
            train_ids, _ = _encode(corpus, spellings)
        else:
            train, test_ids = hold_out_tail(_encode(corpus, spellings)[0], arguments.validation)
            train_ids, byte_count = train[:], _decoded_size(test_ids, tokenizer)
    if not len(test_ids):
        raise InputError(
            "there are no tokens to score; give a --test that is not empty"
            if arguments.test
            else "there is no text to hold out; give more, or raise --validation"
        )

    with progress_bar("Counting n-grams", 2, "step") as advance:
        model.fit(train_ids)
        advance(1, "scoring")
        loss = model.loss(test_ids)
    result: dict[str, Any] = {
        "train_tokens": len(train_ids),
        "test_tokens": len(test_ids),
        "loss": loss,
        "perplexity": math.exp(loss),
        "bits_per_byte": model.bits_per_byte(test_ids, max(byte_count, 1)),
    }
    if arguments.top:
        result["top"] = [
            {"tokens": [visible(tokenizer.decode_single_token_bytes(i)) for i in ids], "count": n}
            for ids, n in model.counts.most_common(model.order, arguments.top)
        ]
    if arguments.max_new_tokens:
        result["sample"] = _sample(model, tokenizer, arguments)
    if arguments.json:
        print_json(result)
    else:
        _print(result)


def _check_options(arguments: argparse.Namespace) -> None:
    if arguments.k is not None and arguments.smoothing != "add_k":
        raise InputError("--k needs --smoothing add_k")
    if arguments.prompt and not arguments.max_new_tokens:
        raise InputError("--prompt needs --max-new-tokens, the number of tokens to generate")
    if not 0 < arguments.validation < 1:
        raise InputError(f"--validation must lie between 0 and 1, not {arguments.validation}")
    for name in ("top", "max_new_tokens", "seed"):
        check_integer(name, getattr(arguments, name), 0)


def _encode(corpus: Corpus, spellings: SpecialSpellings) -> tuple[Array, int]:
    """The IDs, with end-of-text between documents, and the bytes of text behind them.

    The text is read a task at a time, and only the IDs are kept, in the smallest type that fits.
    """
    tokenizer, end_of_text = spellings.tokenizer, _end_of_text(spellings.tokenizer)
    id_type = np.min_scalar_type(tokenizer.n_vocab - 1)
    encoded: list[Array] = []
    byte_count = spelled = 0
    after_document = False
    with progress_bar("Encoding", corpus.size, "B") as advance:
        for task in corpus.tasks(TOKEN_TASK_BYTES, tokenizer.safe_cut):
            if texts := task.texts():
                if not encoded:
                    spellings.check(texts)
                rows = spellings.encode(texts)
                ids = rows.values.astype(id_type)
                if end_of_text is not None:
                    document_starts = rows.offsets[:-1] if after_document else rows.offsets[1:-1]
                    ids = np.insert(ids, document_starts, end_of_text)
                encoded.append(ids)
                byte_count += sum(map(_byte_count, texts))
                spelled += spellings.count(texts)
            after_document = bool(encoded) and task.ends_document
            advance(task.size)
    spellings.note(spelled)
    return np.concatenate([np.empty(0, id_type), *encoded]), byte_count


def _end_of_text(tokenizer: Tokenizer) -> int | None:
    try:
        return tokenizer.eot_token
    except KeyError:
        return None


def _decoded_size(ids: Array, tokenizer: Tokenizer) -> int:
    """The bytes of text behind some IDs. What stands between documents is not text."""
    ids = ids[ids != _end_of_text(tokenizer)]
    if isinstance(tokenizer, BPETokenizer):  # whose tokens may end inside a character
        return sum(len(tokenizer.decode_bytes(ids[block])) for block in blocks(len(ids)))
    return sum(_byte_count(tokenizer.decode(ids[block])) for block in blocks(len(ids)))


def _byte_count(text: str) -> int:
    return len(text.encode(errors="replace"))


def _sample(model: NGramModel, tokenizer: Tokenizer, arguments: argparse.Namespace) -> str:
    prompt = tokenizer.encode_ordinary(arguments.prompt)
    sampled = model.sample(arguments.max_new_tokens, prompt, seed=arguments.seed)
    return tokenizer.decode(prompt + sampled)


def _print(result: dict[str, Any]) -> None:
    print(f"counted {result['train_tokens']:,} tokens, scored {result['test_tokens']:,}")
    print(f"loss           {result['loss']:.4f} nats per token")
    print(f"perplexity     {result['perplexity']:,.2f}")
    print(f"bits per byte  {result['bits_per_byte']:.4f}")
    if "top" in result:
        print()
        rows = [(" ".join(map(isolated, n["tokens"])), f"{n['count']:,}") for n in result["top"]]
        print_table(("n-gram", "count"), rows)
    if "sample" in result:
        print()
        print(printable(result["sample"].replace("\r\n", "\n")))
