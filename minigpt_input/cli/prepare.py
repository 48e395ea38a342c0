"""Encode a corpus of any size into token files.

The output folder gets .npy shards, document offsets, the tokenizer and a manifest.
If a run stops for any reason, the same command resumes it.

examples:
  minigpt-input prepare corpus/ -o tokens/
  minigpt-input prepare 'web/*.jsonl.gz' --field content --validation 0.01 -o tokens/
  minigpt-input prepare book.txt --no-end-of-text --validation 0.1 --split-by tail -o tokens/
  minigpt-input prepare chats.jsonl -t model/ --special token --end-of-text '<|im_end|>' -o tokens/
"""

import argparse
import time

from minigpt_input.cli.corpus_options import (
    add_corpus_options,
    add_worker_options,
    corpus_from,
    executor_from,
    unescaped,
)
from minigpt_input.cli.output import add_json_option, print_json, print_table
from minigpt_input.cli.special_option import add_special_option
from minigpt_input.cli.tokenizer_options import add_tokenizer_option
from minigpt_input.data.preparation import SHARD_TOKENS, SPLIT_RULES, prepare
from minigpt_input.data.special_spellings import SpecialSpellings
from minigpt_input.display import printable, visible
from minigpt_input.tokenizers.loading import load_tokenizer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="FOLDER", help="where to write")
    add_tokenizer_option(parser)
    add_corpus_options(parser)
    ending = parser.add_mutually_exclusive_group()
    ending.add_argument(
        "--end-of-text",
        type=_text_or_id,
        default=True,
        metavar="TOKEN",
        help="the token after each document: its text, or in digits its ID (default: the "
        "tokenizer's <|endoftext|>, or else its EOS)",
    )
    ending.add_argument(
        "--no-end-of-text", action="store_true", help="put no token after each document"
    )
    add_special_option(parser)
    parser.add_argument(
        "--validation", type=float, default=0.0, metavar="SHARE", help="hold out this much, as 0.1"
    )
    parser.add_argument(
        "--split-by",
        choices=SPLIT_RULES,
        default="documents",
        help="hold out random documents, or a single text's last characters (default: %(default)s)",
    )
    parser.add_argument("--seed", type=int, default=0, help="picks the documents that are held out")
    parser.add_argument(
        "--shard-size",
        type=int,
        default=SHARD_TOKENS,
        metavar="TOKENS",
        help="tokens in a shard (default: %(default)s)",
    )
    add_worker_options(parser)
    add_json_option(parser)


def _text_or_id(word: str) -> str | int:
    return int(word) if word.isascii() and word.isdigit() else unescaped(word)


def run(arguments: argparse.Namespace) -> None:
    started = time.perf_counter()
    corpus = corpus_from(arguments)
    tokenizer = load_tokenizer(arguments.tokenizer)
    with executor_from(arguments) as executor:
        manifest = prepare(
            corpus,
            tokenizer,
            arguments.output,
            end_of_text=False if arguments.no_end_of_text else arguments.end_of_text,
            special=arguments.special,
            validation=arguments.validation,
            split_by=arguments.split_by,
            seed=arguments.seed,
            shard_size=arguments.shard_size,
            workers=arguments.workers,
            executor=executor,
        ).manifest
    assert manifest
    seconds = time.perf_counter() - started
    splits = {
        name: {"documents": split.documents, "tokens": split.tokens, "shards": len(split.shards)}
        for name, split in manifest.splits.items()
    }
    if arguments.json:
        print_json(
            {
                "output": arguments.output,
                "dtype": manifest.dtype,
                "splits": splits,
                "end_of_text": manifest.end_of_text,
                "special_spellings": manifest.special_spellings,
                "input_bytes": manifest.input_bytes,
                "seconds": round(seconds, 3),
            }
        )
        return
    rows = [[name, *(f"{count:,}" for count in split.values())] for name, split in splits.items()]
    print_table(["split", "documents", "tokens", "shards"], rows)
    megabytes = manifest.input_bytes / 1e6
    print(
        f"{printable(arguments.output)}: {manifest.dtype} tokens for {megabytes:,.2f} MB of input, "
        f"in {seconds:,.1f} s ({megabytes / seconds:,.1f} MB/s)"
    )
    if manifest.end_of_text is not None:
        ending = visible(tokenizer.decode_single_token_bytes(manifest.end_of_text))
        print(f"Each document ends with {ending} (ID {manifest.end_of_text})")
    if manifest.special_spellings:
        print(SpecialSpellings(tokenizer, arguments.special).summary(manifest.special_spellings))
