"""The `minigpt-input` command.

Each command is a module with `add_arguments(parser)` and `run(arguments)`. Its docstring is its
help, and the first line is its summary. `run` may return an exit status.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from minigpt_input.display import printable
from minigpt_input.errors import MiniGPTError

COMMANDS = (
    "demo", "train", "encode", "decode", "count", "convert", "prepare", "export",
    "explain", "playground", "stats", "compare", "plot",
    "fit", "generate", "crosscheck", "vectors", "query", "ngram", "bench",
)  # fmt: skip


def build_parser(commands: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="minigpt-input",
        description="From raw text to a GPT's first layer. Start with: minigpt-input demo",
        epilog="Exit status: 0 on success, 1 on bad input or a failed check, 2 on bad usage.",
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in commands:
        module = import_module(f"{__name__}.{name}")
        description = module.__doc__ or ""
        subparser = subparsers.add_parser(
            name,
            help=description.partition("\n")[0],
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run)
    return parser


def main(command_line: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    words = list(sys.argv[1:] if command_line is None else command_line) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # whatever the locale
    # Import only the command that runs.
    arguments = build_parser(words[:1] if words[0] in COMMANDS else COMMANDS).parse_args(words)
    try:
        status: int = arguments.run(arguments) or 0
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain about that too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (MiniGPTError, OSError, MemoryError) as error:
        print(f"minigpt-input: error: {printable(_describe(error))}", file=sys.stderr)
        return 1
    return status


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return f"out of memory; use smaller sizes or less input. {error}"
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return str(error)
