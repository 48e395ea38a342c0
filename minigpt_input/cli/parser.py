"""argparse, with the rules that hold for every command."""

import argparse
from collections.abc import Iterable
from typing import Any


class CommandParser(argparse.ArgumentParser):
    """Refuses an option that is given twice, and leaves its `flags` among the arguments."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.given: set[argparse.Action] = set()
        for action in (None, "store"):
            self.register("action", action, _StoreOnce)

    def parse_known_args(
        self, args: Iterable[str] | None = None, namespace: Any = None
    ) -> tuple[Any, list[str]]:
        self.given.clear()
        arguments, unknown = super().parse_known_args(args and list(args), namespace)
        # A subcommand's parser has run by now, and has left its own.
        arguments.flags = self.flags() | getattr(arguments, "flags", {})
        return arguments, unknown

    def flags(self) -> dict[str, str]:
        """The flag for each name that a message may give an argument: see `errors.Option`.

        >>> parser = CommandParser()
        >>> _ = parser.add_argument("--top-layers", dest="n_layers")
        >>> parser.flags()["n_layers"], parser.flags()["top_layers"]
        ('--top-layers', '--top-layers')
        """
        by_dest = {
            action.dest: max(action.option_strings, key=len)
            for action in self._actions
            if action.option_strings
        }
        return {flag.lstrip("-").replace("-", "_"): flag for flag in by_dest.values()} | by_dest


class _StoreOnce(argparse.Action):
    """argparse keeps the last of two values, and drops the first without a word."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        assert isinstance(parser, CommandParser)
        if self.option_strings and self in parser.given:
            advice = "list all its values after it" if self.nargs in ("+", "*") else "choose one"
            raise argparse.ArgumentError(self, f"may be given only once; {advice}")
        parser.given.add(self)
        setattr(namespace, self.dest, values)
