"""What it means when a corpus spells a special token, such as `<|im_start|>` or `<s>`.

In chat records it is the token, and on a web page it is text. A wrong guess would spoil the whole
run unnoticed, so a corpus that looks like the first kind has to say which it is.
"""

import warnings
from collections.abc import Iterable, Sequence
from itertools import groupby, islice
from operator import itemgetter

from minigpt_input.arrays.ragged import Ragged
from minigpt_input.errors import InputError, MiniGPTWarning, Option, SpecialTokenError
from minigpt_input.text.added_tokens import Specials
from minigpt_input.text.finding import Finder
from minigpt_input.tokenizers.base import Tokenizer

SPECIAL_CHOICES = ("token", "text")
FIRST_DOCUMENTS = 100
# A lone document is "most of them" even with one stray token, so it must show more than that.
_FEWEST_IN_LONE_DOCUMENT = 20
_CHARACTERS_BETWEEN_MARKERS = 10_000  # on average, at most


class SpecialSpellings:
    """One run's rule. `special` is "token", "text", or None for text unless `check` objects.

    >>> from minigpt_input import BPETokenizer
    >>> tokenizer = BPETokenizer.train("", 257, special_tokens=["<s>"])
    >>> spellings = SpecialSpellings(tokenizer, "token")
    >>> spellings.encode(["<s>a"]).values.tolist(), spellings.count(["<s>a", "<s><s>"])
    ([256, 97], 3)
    """

    def __init__(self, tokenizer: Tokenizer, special: str | None = None) -> None:
        if special is not None and not (isinstance(special, str) and special in SPECIAL_CHOICES):
            raise InputError(Option("special"), f" must be 'token' or 'text', not {special!r:.40}")
        self.tokenizer, self.special = tokenizer, special
        self.allowed: Specials = "all" if special == "token" else frozenset()
        self._finder = Finder(getattr(tokenizer, "special_tokens_set", ()))
        # A search is ten times quicker if all its strings start alike, so <s> and [INST] go apart.
        groups = groupby(sorted(self._finder.strings), key=itemgetter(0))
        self._finders_by_start = [Finder(strings) for _, strings in groups]

    def check(self, first_documents: Iterable[str]) -> None:
        """Raise SpecialTokenError if nobody has chosen, and most of these spell a special token."""
        if self.special is not None:
            return
        documents = list(islice(filter(str.strip, first_documents), FIRST_DOCUMENTS))
        found = [match[0] for match in map(self._finder.search, documents) if match]
        if 2 * len(found) <= len(documents):
            return
        if len(documents) == 1 and not self._is_marked_up(documents[0]):
            return
        share = f"{len(found)} of the first {len(documents)} documents spell"
        raise SpecialTokenError(
            f"{share if len(documents) > 1 else 'the text spells'} special tokens, such as "
            f"{found[0]!r}; pass ",
            Option("special", "token"),
            " to encode each as its own ID, as chat records need, or ",
            Option("special", "text"),
            " to encode it like any other text",
        )

    def _is_marked_up(self, text: str) -> bool:
        """Whether `text` opens with a special token, as chat templates do, or has them all over."""
        if text.lstrip().startswith(tuple(self._finder.strings)):
            return True
        enough = max(_FEWEST_IN_LONE_DOCUMENT, len(text) // _CHARACTERS_BETWEEN_MARKERS)
        return self.count([text]) >= enough

    def encode(self, texts: Iterable[str], num_threads: int | None = None) -> Ragged:
        return self.tokenizer.encode_ragged(
            texts, allowed_special=self.allowed, disallowed_special=(), num_threads=num_threads
        )

    def count(self, texts: Iterable[str]) -> int:
        """How many times `texts` spell a special token."""
        # One search of all texts is quicker than one of each. No token's text holds a NUL.
        text = "\0".join(texts)
        return sum(len(finder.split(text)) // 2 for finder in self._finders_by_start)

    def summary(self, count: int) -> str:
        """A line for the user about `count` spellings."""
        how = "as tokens" if self.special == "token" else "as ordinary text"
        return f"{count:,} spelling(s) of special tokens in the documents were encoded {how}"

    def note(self, count: int) -> None:
        """Warn of stray spellings, unless the user has said what they are."""
        if count and self.special is None:
            advice = "; to make them tokens, pass ", Option("special", "token")
            warnings.warn(MiniGPTWarning(self.summary(count), *advice), stacklevel=2)


def encode_documents(
    documents: Sequence[str], tokenizer: Tokenizer, special: str | None = None
) -> Ragged:
    """The IDs of documents that are in memory, by the rule that `prepare` follows."""
    spellings = SpecialSpellings(tokenizer, special)
    spellings.check(documents)
    spellings.note(spellings.count(documents))
    return spellings.encode(documents)
