"""The values that the page sends, checked as they are read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from html import escape
from typing import Any

from minigpt_input.bpe.textbook import BYTE_IDS, Pair
from minigpt_input.checks import check_choice, check_integer
from minigpt_input.display import printable
from minigpt_input.errors import InputError, MiniGPTError, Option
from minigpt_input.explainer.markup.elements import element
from minigpt_input.text.patterns import PATTERN_NAMES
from minigpt_input.text.rules import END_OF_TEXT
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.bpe import BPETokenizer

MAX_CHARACTERS = 100_000
TRAINED_NAME = "trained"
# What the page calls each of its values, for errors.
FIELD_LABELS = {
    "merges": "Merges",
    "min_frequency": "Cutoff",
    "tie_break": "Tie rule",
    "pattern": "Pattern",
    "vocab_size": "a vocabulary of",
    "tokenizer": "Tokenizer",
    "context_size": "Context size",
    "stride": "Stride",
    "first_window": "From window",
    "dim": "Dimensions",
    "positions": "Positions",
}


@dataclass(frozen=True)
class Form:
    values: dict[str, Any]
    loaded: Sequence[Tokenizer]
    stop_if_abandoned: Callable[[], None]  # raises an error if the page no longer waits

    @property
    def text(self) -> str:
        text = self.values.get("text")
        if not isinstance(text, str) or len(text) > MAX_CHARACTERS:
            raise InputError(f"the playground takes a text of up to {MAX_CHARACTERS:,} characters")
        return text

    @cached_property
    def tokenizers(self) -> list[Tokenizer]:
        """Those that were loaded, then the one from the Training tab, which the page keeps."""
        trained = self.values.get("trained")
        return [*self.loaded, _unpack_trained(str(trained))] if trained else [*self.loaded]

    @property
    def tokenizer(self) -> Tokenizer:
        return self.tokenizers[self.integer("tokenizer", 0, len(self.tokenizers) - 1)]

    def integer(self, name: str, minimum: int, maximum: int | None = None) -> int:
        if self.values.get(name) == "":  # as browsers send whatever is not a number
            raise InputError(Option(name), " must be a whole number")
        return check_integer(name, self.values.get(name), minimum, maximum)

    def choice(self, name: str, options: Sequence[str]) -> Any:
        return check_choice(name, self.values.get(name), options)


def pack_trained(pattern: str, merges: Sequence[Pair]) -> str:
    """A trained tokenizer as one line, for the page to send back. The server remembers nothing.

    >>> pack_trained("gpt2", [(b"l", b"o"), (b"lo", b"w")])
    'gpt2 6c+6f 6c6f+77'
    """
    return " ".join([pattern, *(f"{left.hex()}+{right.hex()}" for left, right in merges)])


@lru_cache(maxsize=4)
def _unpack_trained(packed: str) -> BPETokenizer:
    pattern, *words = packed.split(" ")
    try:
        halves = (word.split("+") for word in words)
        merges = [(bytes.fromhex(left), bytes.fromhex(right)) for left, right in halves]
    except ValueError:
        raise InputError("the trained tokenizer is damaged; train it again") from None
    tokens = [*BYTE_IDS, *(left + right for left, right in merges)]
    tokenizer = BPETokenizer.from_merges(
        dict(enumerate(tokens)),
        merges,
        special_tokens=[END_OF_TEXT],
        pattern=check_choice("pattern", pattern, PATTERN_NAMES),
    )
    tokenizer.name = TRAINED_NAME
    return tokenizer


def render_error(error: MiniGPTError) -> str:
    return element("p", "error", escape(printable(error.spelled(FIELD_LABELS))), ' role="alert"')
