"""How a tokenizer cuts text into pieces, as plain data."""

from dataclasses import dataclass

END_OF_TEXT = "<|endoftext|>"


@dataclass(frozen=True)
class Split:
    """Each match of a regular expression, in tiktoken's dialect, is a piece."""

    pattern: str
    keep_gaps: bool = False  # text between matches is a piece too; otherwise it is an error


@dataclass(frozen=True)
class Digits:
    """Numbers are parted from other text, and from each other if `individual`."""

    individual: bool


@dataclass(frozen=True)
class PrefixSpace:
    """A space goes before each piece that does not start with one."""


Step = Split | Digits | PrefixSpace


@dataclass(frozen=True)
class AddedToken:
    """A string that is found before any splitting and stands for one ID."""

    text: str
    id: int
    special: bool = True  # matched only where the caller allows it; otherwise always
    lstrip: bool = False  # swallows the whitespace before it
    rstrip: bool = False  # swallows the whitespace after it
    normalized: bool = False  # looked for after normalising, in the text that the others leave


@dataclass(frozen=True)
class SplitRules:
    """Added tokens are taken out, the rest is normalised, then each step cuts every piece."""

    steps: tuple[Step, ...]
    added_tokens: tuple[AddedToken, ...] = ()  # if two share an ID, it decodes to the first
    nfc: bool = False
