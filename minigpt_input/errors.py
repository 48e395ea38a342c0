"""Exception types, and messages that suit both Python and the command line."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple


class Option(NamedTuple):
    """An argument that a message names, perhaps with the value that it advises."""

    name: str  # in Python
    value: object = None

    def spelled(self, flags: Mapping[str, str]) -> str:
        if self.value is False and (negated := flags.get(f"no_{self.name}")):
            return negated
        if (flag := flags.get(self.name)) is None:
            return self.name if self.value is None else f"{self.name}={self.value!r}"
        return flag if self.value is None or self.value is True else f"{flag} {self.value}"


class Message(Exception):
    """An error or a warning made of strings and `Option`s, so that each user reads their own names.

    >>> error = InputError("too few pairs; try ", Option("min_frequency", 1))
    >>> str(error)
    'too few pairs; try min_frequency=1'
    >>> error.spelled({"min_frequency": "--min-frequency"})
    'too few pairs; try --min-frequency 1'
    """

    def spelled(self, flags: Mapping[str, str]) -> str:
        """The text, with the flag of a command in place of each argument that has one."""
        return "".join(
            part.spelled(flags) if isinstance(part, Option) else str(part) for part in self.args
        )

    def __str__(self) -> str:
        return self.spelled({})


class MiniGPTError(Message):
    """Base of every error raised on purpose. Commands print these without a traceback."""


class InputError(MiniGPTError, ValueError):
    """An argument or a text that cannot be used."""


class FormatError(InputError):
    """A file that is damaged or unsupported. The message starts with its path and line."""


class WrongTypeError(InputError, TypeError):
    """An argument of the wrong kind, such as bytes for a text or floats for IDs."""


class UnknownTokenError(InputError, KeyError):
    """A token, word or ID that the vocabulary does not hold."""


class SpecialTokenError(InputError):
    """Text that spells a special token which the caller did not allow."""


class VocabularySizeError(InputError, AssertionError):
    """Ranks that do not add up. tiktoken asserts this, so programs catch AssertionError."""


class MiniGPTWarning(Message, UserWarning):
    """Base of every warning given on purpose. Commands print these as notes."""


class StoppedEarlyWarning(MiniGPTWarning):
    """Training gave fewer tokens than were asked for."""


class DownloadError(MiniGPTError, OSError):
    """A file that is not cached and could not be fetched."""


class MissingExtraError(MiniGPTError, ImportError):
    """An optional package that is not installed."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the import of an optional package, to say how to install it when it is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"the package {error.name!r} is not installed; in your clone of minigpt_input, "
            f'run: pip install ".[{extra}]"'
        ) from error
