"""Time encoding, decoding and training on your text, beside tiktoken and other peers.

Every run is a new process, and a peer gets figures only if its output equals ours; if it differs,
the exit status is 1. Encoding and decoding get one core, training all. Needs the bench extra.

examples:
  minigpt-input bench story.txt
  minigpt-input bench corpus/ -t o200k_base --only encode --json
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from minigpt_input.checks import check_integer
from minigpt_input.cli.corpus_options import add_corpus_options, corpus_from
from minigpt_input.cli.output import add_json_option, print_json, print_table
from minigpt_input.cli.tokenizer_options import add_tokenizer_option
from minigpt_input.display import one_line
from minigpt_input.errors import InputError, needs_extra
from minigpt_input.measure.bench.harness import DIFFERENT, Outcome, Workload, measure
from minigpt_input.measure.bench.peers import (
    ENCODERS,
    TRAINERS,
    export_for_peers,
    installed,
    training_workload,
)
from minigpt_input.tokenizers.loading import load_bpe_tokenizer

TASKS = ("encode", "decode", "train")
PATIENCE = 5.0  # how many times as long as tiktoken or rustbpe another peer may take
MEGABYTE = 1_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_options(parser, default="the documentation that ships with Python")
    add_tokenizer_option(parser)
    parser.add_argument("--only", choices=TASKS, action="append", help="may be repeated")
    for option, default, meaning in (
        ("--vocab-size", 4096, "the size to train to"),
        ("--repeats", 3, "runs of each side"),
        ("--megabytes", 20, "use only the start of a longer text"),
    ):
        parser.add_argument(
            option, type=int, default=default, metavar="N", help=f"{meaning} (default: {default})"
        )
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    with needs_extra("bench"):
        import tiktoken  # noqa: F401 (the other peers are optional)
    check_integer("vocab_size", arguments.vocab_size, 256)
    check_integer("repeats", arguments.repeats, 1, 1000)
    text = _text(arguments)
    size = len(text.encode())
    versions = installed(dict.fromkeys((*ENCODERS, *TRAINERS)))
    if not arguments.json:
        peers = ", ".join(f"{name} {number}" for name, number in versions.items())
        print(f"{size:,} bytes of text; runs of each side: {arguments.repeats}; {peers}")
    results, differing = [], []
    with TemporaryDirectory() as folder:
        for task, title, workload in _workloads(arguments, text, Path(folder)):
            outcomes = measure(workload, arguments.repeats, PATIENCE)
            sides = [_record(outcome, outcomes[0], size) for outcome in outcomes]
            results.append({"task": task, "title": title, "cores": workload.cores, "sides": sides})
            differing += [f"{one.side} ({task})" for one in outcomes if one.problem == DIFFERENT]
            if not arguments.json:
                print(f"\n{title}; cores: {workload.cores}")
                _print_sides(sides)
    if arguments.json:
        print_json({"bytes": size, "peers": versions, "results": results})
    if differing:
        message = f"the output of {', '.join(differing)} differs from ours, so it has no figures"
        print(f"minigpt-input: error: {message}", file=sys.stderr)
    return 1 if differing else 0


def _text(arguments: argparse.Namespace) -> str:
    """The first documents as one text, with a line end between them."""
    limit = check_integer("megabytes", arguments.megabytes, 1, 2000) * MEGABYTE
    if arguments.files:
        data = bytearray()
        for task in corpus_from(arguments).tasks(limit, lambda text, start: start):
            # The peers take no lone surrogates, which a JSON record can hold.
            data += "\n".join(task.texts()).encode(errors="replace") + b"\n"
            if len(data) > limit:
                break
        data = data[:-1]
    else:
        from pydoc_data.topics import topics

        data = bytearray("\n".join(topics.values()).encode())
    if not data:
        raise InputError("there is no text to time; name files that hold some")
    return data[:limit].decode(errors="ignore")  # the limit may fall inside a character


def _workloads(
    arguments: argparse.Namespace, text: str, folder: Path
) -> Iterator[tuple[str, str, Workload]]:
    tasks = arguments.only or TASKS
    name = one_line(arguments.tokenizer)
    if "encode" in tasks or "decode" in tasks:
        settings, readers = export_for_peers(arguments.tokenizer, folder)
        peers = list(installed(readers))
    if "encode" in tasks:
        yield "encode", f"Encode with {name}, cold", Workload("array", [text], peers, settings)
    if "decode" in tasks:
        ids = load_bpe_tokenizer(arguments.tokenizer).encode_ordinary(text)
        peers = [peer for peer in peers if peer == "tiktoken"]
        yield "decode", f"Decode with {name}", Workload("decode array", [ids], peers, settings)
    if "train" in tasks:
        workload = training_workload(text, arguments.vocab_size, installed(TRAINERS))
        yield "train", f"Train to {workload.settings['vocab_size']:,} tokens", workload


def _record(outcome: Outcome, ours: Outcome, size: int) -> dict[str, Any]:
    if outcome.problem:
        return asdict(outcome)
    return asdict(outcome) | {
        "seconds": outcome.seconds,
        "megabytes_per_second": size / MEGABYTE / outcome.seconds,
        "our_speed_over_theirs": ours.lead_over(outcome)[0],
    }


def _print_sides(sides: list[dict[str, Any]]) -> None:
    rows = [
        [
            side["side"],
            f"{side['seconds']:.3f} ({min(side['runs']):.3f} to {max(side['runs']):.3f})",
            f"{side['megabytes_per_second']:,.1f}",
            f"{side['peak_bytes'] / MEGABYTE:,.0f}" if side["peak_bytes"] else "",
            "" if side is sides[0] else f"{side['our_speed_over_theirs']:.2f}x",
        ]
        for side in sides
        if not side["problem"]
    ]
    print_table(["", "seconds", "MB/s", "peak MB", "our speed over theirs"], rows)
    for side in sides:
        if side["problem"]:
            print(f"{side['side']}: {one_line(side['problem'])}")
    if len(sides) == 1:
        print("No installed peer can do the same work.")
    sys.stdout.flush()
