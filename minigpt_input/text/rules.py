"""How a tokenizer cuts text into pieces, as plain data."""

from dataclasses import dataclass
from typing import Literal

from minigpt_input.text.values import Value

END_OF_TEXT = "<|endoftext|>"


class Continued(str):
    """A chunk that goes on from a safe cut. What is done at a text's start is not done to it."""

    __slots__ = ()


# Normalizers rewrite the text between added tokens.

FormName = Literal["NFC", "NFD", "NFKC", "NFKD"]


@dataclass(eq=False, repr=False)
class UnicodeForm(Value):
    """One of Unicode's normal forms: composed or decomposed, and with K, without variants."""

    name: FormName


@dataclass(eq=False, repr=False)
class Lowercase(Value):
    """Each character is put in lower case by itself, so a final Σ is σ like any other."""


@dataclass(eq=False, repr=False)
class Prepend(Value):
    """`prefix` goes before the text, unless that is empty."""

    prefix: str


@dataclass(eq=False, repr=False)
class Replace(Value):
    """Each occurrence of a string gives way to another. This may also be a step."""

    old: str
    new: str


@dataclass(eq=False, repr=False)
class ReplaceMatches(Value):
    """Each match of a regular expression, in tiktoken's dialect, gives way to a string."""

    pattern: str
    new: str


@dataclass(eq=False, repr=False)
class Strip(Value):
    """Whitespace is taken off the ends."""

    left: bool
    right: bool


@dataclass(eq=False, repr=False)
class CollapseSpaces(Value):
    """SentencePiece's `remove_extra_whitespaces`.

    A run of spaces becomes one. Spaces at the start go, and so do spaces and ▁ at the end.
    """


Normalizer = UnicodeForm | Lowercase | Prepend | Replace | ReplaceMatches | Strip | CollapseSpaces
NFC = UnicodeForm("NFC")

# Steps cut each piece into smaller ones.

# What becomes of a delimiter, under Hugging Face's names. With "-", the text "a--b" gives:
Behavior = Literal[
    "Isolated",  # a, -, -, b
    "Contiguous",  # a, --, b
    "MergedWithPrevious",  # a-, -, b
    "MergedWithNext",  # a, -, -b
    "Removed",  # a, b
]


@dataclass(eq=False, repr=False)
class Split(Value):
    """Each match of a regular expression, in tiktoken's dialect, is a piece."""

    pattern: str
    keep_gaps: bool = False  # text between matches is a piece too; otherwise it is an error


@dataclass(eq=False, repr=False)
class Delimiter(Value):
    """Matches of a regular expression are delimiters; if `invert`, the gaps between them are."""

    pattern: str
    behavior: Behavior
    invert: bool = False


@dataclass(eq=False, repr=False)
class Punctuation(Value):
    """Each punctuation character is a delimiter. ASCII's symbols, such as $ and +, count too."""

    behavior: Behavior = "Isolated"


@dataclass(eq=False, repr=False)
class Digits(Value):
    """Numbers are parted from other text, and from each other if `individual`."""

    individual: bool


@dataclass(eq=False, repr=False)
class PrefixSpace(Value):
    """`mark` goes before each piece that does not start with it.

    With `first_only`, only the piece at the very start of the text gets one, and no step but
    `Replace` may come before this one.
    """

    mark: str = " "
    first_only: bool = False


CuttingStep = Split | Delimiter | Punctuation | Digits


@dataclass(eq=False, repr=False)
class OnBytes(Value):
    """`step` sees GPT-2's spelling of a piece's bytes, so it may cut within a character."""

    step: CuttingStep


Step = CuttingStep | OnBytes | PrefixSpace | Replace


@dataclass(frozen=True)
class AddedToken:
    """A string that is found before any splitting and stands for one ID."""

    text: str
    id: int
    special: bool = True  # matched only where the caller allows it; otherwise always
    lstrip: bool = False  # swallows the whitespace before it
    rstrip: bool = False  # swallows the whitespace after it
    normalized: bool = False  # looked for after normalising, in the text that the others leave
    verbatim: bool = False  # if `normalized`: looked for as it is, not as normalising leaves it

    def __hash__(self) -> int:
        return self.id  # quicker than all fields; encoding looks a token up wherever it occurs


@dataclass(eq=False, repr=False)
class SplitRules(Value):
    """Added tokens are taken out, the rest is normalised, then each step cuts every piece."""

    steps: tuple[Step, ...]
    added_tokens: tuple[AddedToken, ...] = ()  # if two share an ID, it decodes to the first
    normalizers: tuple[Normalizer, ...] = ()
