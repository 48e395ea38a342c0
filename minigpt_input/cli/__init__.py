"""The `minigpt-input` command.

Each command is a module with `add_arguments(parser)` and `run(arguments)`. Its docstring is its
help, and the first line is its summary. `run` may return an exit status.

What no command may forget is done here: the file that `arguments.output` names is kept off the
inputs, and errors and warnings are printed with the command's own flags.
"""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout
from importlib import import_module
from typing import Any

from minigpt_input.cli.parser import CommandParser
from minigpt_input.display import printable
from minigpt_input.errors import Message, MiniGPTError, MiniGPTWarning
from minigpt_input.files import guarding, plan_output
from minigpt_input.files.paths import STANDARD_OUTPUT_DESCRIPTOR, descriptor_of

COMMANDS = (
    "demo",
    "train",
    "encode",
    "decode",
    "count",
    "convert",
    "prepare",
    "export",
    "explain",
    "playground",
    "stats",
    "compare",
    "plot",
    "sweep",
    "undertrained",
    "fit",
    "generate",
    "seq2seq",
    "crosscheck",
    "vectors",
    "query",
    "ngram",
    "hmm",
    "bench",
    "check",
)


def build_parser(commands: Sequence[str]) -> argparse.ArgumentParser:
    parser = CommandParser(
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
        with guarding(), _warnings_as_notes(arguments.flags):
            status = _run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain about that too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (MiniGPTError, OSError, MemoryError) as error:
        _tell(f"error: {_describe(error, arguments.flags)}")
        return 1
    return status


def _run(arguments: argparse.Namespace) -> int:
    output = getattr(arguments, "output", None)
    if output not in (None, "-"):
        plan_output(output)
    # With -o /dev/stdout, a summary would end up inside the file.
    shares_stdout = output is not None and descriptor_of(output) == STANDARD_OUTPUT_DESCRIPTOR
    with redirect_stdout(sys.stderr) if shares_stdout else nullcontext():
        return arguments.run(arguments) or 0


@contextmanager
def _warnings_as_notes(flags: Mapping[str, str]) -> Iterator[None]:
    """Print each of our warnings once, as a line that names no source file."""
    with warnings.catch_warnings(action="default", category=MiniGPTWarning):
        show_others = warnings.showwarning

        def show(message: Warning | str, *place: Any, **more: Any) -> None:
            if isinstance(message, MiniGPTWarning):
                _tell(message.spelled(flags))
            else:
                show_others(message, *place, **more)

        warnings.showwarning = show
        yield


def _tell(text: str) -> None:
    print(f"minigpt-input: {printable(text)}", file=sys.stderr)


def _describe(error: Exception, flags: Mapping[str, str]) -> str:
    if isinstance(error, Message):
        return error.spelled(flags)
    if isinstance(error, MemoryError):
        return f"out of memory; use smaller sizes or less input. {error}"
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return str(error)
