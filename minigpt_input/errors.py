"""Exception types, and the two checks that every layer needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral


class MiniGPTError(Exception):
    """Base of every error raised on purpose. Commands print these without a traceback."""


class InputError(MiniGPTError, ValueError):
    """An argument or a text that cannot be used."""


class FormatError(InputError):
    """A file that is damaged or unsupported. The message starts with its path and line."""


class UnknownTokenError(MiniGPTError, KeyError):
    """A token, word or ID that the vocabulary does not hold."""

    # KeyError would show the message as a quoted key.
    __str__ = Exception.__str__


class SpecialTokenError(InputError):
    """Text that spells a special token which the caller did not allow."""


class VocabularySizeError(InputError, AssertionError):
    """Ranks that do not add up. tiktoken asserts this, so programs catch AssertionError."""


class StoppedEarlyWarning(UserWarning):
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


def check_integer(name: str, value: object, minimum: int, maximum: int | None = None) -> int:
    """Return `value` as an int, or raise an error that names the argument and its range."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if minimum <= number and (maximum is None or number <= maximum):
            return number
    allowed = f"of at least {minimum:,}" if maximum is None else f"from {minimum:,} to {maximum:,}"
    raise InputError(f"{name} must be an integer {allowed}, not {value!r}")
