"""Time your tokenizer, or ours, on your text, beside tiktoken and other peers.

Every run is a new process, and a peer gets figures only if its output equals ours; if it differs,
the exit status is 1. A slow one is timed on less text. Encoding and decoding get --cores, and
training all. "whole" is the whole job: start Python, load and encode. Needs the bench extra.

examples:
  minigpt-input bench story.txt
  minigpt-input bench story.txt -t mine.py:tok --reference gpt2
  minigpt-input bench corpus/ -t o200k_base --only encode --only whole --cores 2 --json
"""

import argparse
import sys
from dataclasses import asdict

from minigpt_input.checks import check_integer
from minigpt_input.cli.corpus_options import add_corpus_options, corpus_from
from minigpt_input.cli.output import add_json_option, print_json, print_table
from minigpt_input.cli.tokenizer_options import ANY_SOURCES, add_tokenizer_option
from minigpt_input.display import one_line
from minigpt_input.errors import InputError
from minigpt_input.measure.bench.harness import DIFFERENT
from minigpt_input.measure.bench.peers import ENCODERS, TRAINERS, installed
from minigpt_input.measure.bench.timed_job import YOURS
from minigpt_input.measure.bench.timings import MEGABYTE, TASKS, Timing, Timings, time_tasks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_corpus_options(parser, default="the documentation that ships with Python")
    add_tokenizer_option(parser, ANY_SOURCES)
    parser.add_argument(
        "--reference",
        metavar="TOKENIZER",
        help="the vocabulary that we and the peers use beside your tokenizer, whose output must "
        "then be the same (default: gpt2, and yours may differ)",
    )
    parser.add_argument(
        "--only", dest="tasks", choices=TASKS, action="append", help="may be repeated"
    )
    for option, default, meaning in (
        ("--vocab-size", 4096, "the size to train to"),
        ("--repeats", 3, "runs of each side"),
        ("--cores", 1, "for each side to encode on"),
        ("--megabytes", 20, "use only the start of a longer text"),
    ):
        parser.add_argument(
            option, type=int, default=default, metavar="N", help=f"{meaning} (default: {default})"
        )
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    text = _text(arguments)
    options = ("reference", "tasks", "repeats", "cores", "vocab_size")
    pending = time_tasks(
        arguments.tokenizer, text, **{name: getattr(arguments, name) for name in options}
    )
    size, versions = len(text.encode()), installed(dict.fromkeys((*ENCODERS, *TRAINERS)))
    results: list[Timings] = []
    for result in pending:
        if not (arguments.json or results):
            peers = ", ".join(f"{name} {number}" for name, number in versions.items())
            print(f"{size:,} bytes of text; runs of each side: {arguments.repeats}; {peers}")
        if not arguments.json:
            _print_result(result)
        results.append(result)
    if arguments.json:
        print_json({"bytes": size, "peers": versions, "results": [*map(asdict, results)]})

    sides = [(side, f"{side.side} ({one.task})") for one in results for side in one.sides]
    if differing := ", ".join(name for side, name in sides if side.problem == DIFFERENT):
        raise InputError(f"the output of {differing} differs from ours, so it has no figures")
    return int(any(side.side == YOURS and side.problem for side, _ in sides))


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


def _print_result(result: Timings) -> None:
    print(f"\n{one_line(result.title)}; cores: {result.cores}")
    ours = result.sides[0]
    rows = [_row(side, ours) for side in result.sides if not side.problem]
    print_table(["", "seconds", "MB/s", "peak MB", "our speed over theirs"], rows)
    for side in result.sides:
        if side.problem:
            print(f"{side.side}: {one_line(side.problem)}")
        elif side.bytes < ours.bytes:
            print(f"{side.side}: slow, so timed beside us on the first {side.bytes:,} bytes")
        if not (side.problem or side.agrees):
            unit = "characters" if result.task == "decode" else "IDs"
            print(f"{side.side}: other output than ours, of {side.output_size:,} {unit}")
    if len(result.sides) == 1:
        print("No installed peer can do the same work.")
    sys.stdout.flush()


def _row(side: Timing, ours: Timing) -> list[str]:
    speed = side.megabytes_per_second or 0
    return [
        side.side,
        f"{side.seconds:.3f} ({min(side.runs):.3f} to {max(side.runs):.3f})",
        f"{speed:,.1f}" if speed >= 1 else f"{speed:.2g}",
        f"{side.peak_bytes / MEGABYTE:,.0f}" if side.peak_bytes else "",
        "" if side is ours else f"{side.our_speed_over_theirs:,.2f}x",
    ]
