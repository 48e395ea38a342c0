"""Try tokenizers, training, windows and vectors live, on a page that only this machine can open.

examples:
  minigpt-input playground
  minigpt-input playground -t gpt2 -t tokenizer.json --port 8000 --no-browser
"""

import argparse
import sys
import threading
import webbrowser
from collections.abc import Iterator

from minigpt_input.cli.several_tokenizers import add_tokenizers_option, load_each
from minigpt_input.display import printable
from minigpt_input.errors import DownloadError
from minigpt_input.explainer.playground import Playground
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.loading import load_tokenizer

DEFAULTS = ("gpt2", "cl100k_base", "o200k_base")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_tokenizers_option(parser, ", ".join(DEFAULTS))
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(arguments: argparse.Namespace) -> None:
    sources = arguments.tokenizer
    tokenizers = load_each(load_tokenizer, sources) if sources else list(_available_defaults())
    with Playground(tokenizers, arguments.port) as playground:
        print(f"The playground is at {playground.url} (Ctrl+C stops it)", flush=True)
        if not arguments.no_browser:
            # Some browsers return only when they close, and need their page before that.
            threading.Thread(target=webbrowser.open, args=[playground.url], daemon=True).start()
        playground.serve_forever()


def _available_defaults() -> Iterator[Tokenizer]:
    for name in DEFAULTS:
        try:
            yield load_tokenizer(name)
        except DownloadError as error:
            print(f"Leaving out {name}: {printable(str(error))}", file=sys.stderr)
