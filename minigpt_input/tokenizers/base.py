"""What every tokenizer offers, and what follows from a few methods of its own."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from minigpt_input.arrays.ragged import Array, Ragged
from minigpt_input.checks import check_id, check_texts
from minigpt_input.errors import InputError, Option, WrongTypeError
from minigpt_input.files import StrPath
from minigpt_input.lazy import lazy_property
from minigpt_input.text.added_tokens import Specials
from minigpt_input.tokenizers.padding import Padded, Padding, Side
from minigpt_input.tokenizers.streaming import recut

Ids = Iterable[int] | Array  # a list, an array or a torch tensor on any device
NO_SPECIALS: Specials = frozenset()


class Tokenizer(ABC):
    """The names and meanings of methods are tiktoken's.

    Text that spells a special token is an error by default, since it may come from somebody who
    should not be able to end a document. `allowed_special` makes it the token, and
    `disallowed_special=()` makes it ordinary text.

    `num_threads` is the most threads that BPE uses to encode long input: by default the cores,
    once that gains. Results never depend on it.
    """

    name: str

    @property
    @abstractmethod
    def n_vocab(self) -> int:
        """One more than the highest ID."""

    @property
    @abstractmethod
    def eot_token(self) -> int:
        """The ID of `<|endoftext|>`. A KeyError if there is none."""

    @property
    @abstractmethod
    def special_tokens_set(self) -> set[str]:
        """The text of each special token."""

    @lazy_property
    def fingerprint(self) -> str:
        """A hash of all that decides the IDs. Saving and loading keep it."""
        return self._hash_of_content()

    @abstractmethod
    def _hash_of_content(self) -> str: ...

    @abstractmethod
    def encode(
        self,
        text: str,
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
        num_threads: int | None = None,
    ) -> list[int]:
        """The IDs of one text."""

    @abstractmethod
    def encode_ordinary(self, text: str, *, num_threads: int | None = None) -> list[int]:
        """Like `encode`, but a special token's text is encoded like any other."""

    @abstractmethod
    def encode_to_numpy(
        self,
        text: str,
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
        num_threads: int | None = None,
    ) -> NDArray[np.uint32]:
        """The IDs of one text as an array."""

    @abstractmethod
    def count_tokens(
        self,
        text: str,
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
        num_threads: int | None = None,
    ) -> int:
        """The length of `encode`'s result."""

    @abstractmethod
    def encode_batch(
        self,
        text: Iterable[str],
        *,
        num_threads: int | None = None,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
    ) -> list[list[int]]:
        """`encode` for each of several texts."""

    @abstractmethod
    def encode_ragged(
        self,
        texts: Iterable[str],
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
        num_threads: int | None = None,
    ) -> Ragged:
        """The IDs of many texts as one uint32 array, and where each text's start."""

    @abstractmethod
    def decode(self, tokens: Ids, errors: str = "replace") -> str:
        """The text of some IDs. `errors` says what becomes of bytes that are not UTF-8."""

    @abstractmethod
    def decode_single_token_bytes(self, token: int) -> bytes:
        """The bytes of one token."""

    @abstractmethod
    def safe_cut(self, text: str, start: int) -> int | None:
        """The first index from `start` on where a cut changes no ID, whatever text follows."""

    @abstractmethod
    def save(self, path: StrPath) -> None:
        """Write a file that `load_tokenizer` reads back."""

    def encode_ordinary_batch(
        self, text: Iterable[str], *, num_threads: int | None = None
    ) -> list[list[int]]:
        """`encode_ordinary` for each of several texts."""
        return [self.encode_ordinary(each) for each in check_texts(text)]

    def encode_padded(
        self,
        texts: Iterable[str],
        *,
        max_length: int | None = None,
        pad_id: int | None = None,
        padding_side: Side = "right",
        truncation_side: Side = "right",
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
        num_threads: int | None = None,
    ) -> Padded:
        """IDs and an attention mask (1 for a token, 0 for padding), both (texts, longest).

        Rows longer than `max_length` lose tokens on `truncation_side`. Padding is `pad_id`, by
        default end-of-text.
        """
        padding = Padding(self._padding_id(pad_id), max_length, padding_side, truncation_side)
        return padding.apply(
            self.encode_ragged(
                texts,
                allowed_special=allowed_special,
                disallowed_special=disallowed_special,
                num_threads=num_threads,
            )
        )

    def _padding_id(self, pad_id: int | None) -> int:
        try:
            return self.eot_token if pad_id is None else check_id(pad_id)
        except KeyError:
            raise InputError(
                f"{self.name!r} has no end-of-text token to pad with; pass ", Option("pad_id")
            ) from None

    def encode_stream(
        self,
        chunks: Iterable[str],
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
    ) -> Iterator[NDArray[np.uint32]]:
        """Arrays of IDs that join up to those of the joined chunks.

        Only the text since the last safe cut is held back, which is a word or so in any language.
        """
        # A safe cut never falls inside a special token, but the caller may refuse any string.
        listed = () if isinstance(disallowed_special, str) else disallowed_special or ()
        refused = set(listed) - self.special_tokens_set
        chunks = [chunks] if isinstance(chunks, str) else check_texts(chunks)
        for chunk in recut(chunks, self.safe_cut, refused):
            yield self.encode_to_numpy(
                chunk, allowed_special=allowed_special, disallowed_special=disallowed_special
            )

    def decode_batch(
        self,
        batch: Sequence[Ids] | Array,
        *,
        errors: str = "replace",
        num_threads: int | None = None,
    ) -> list[str]:
        """`decode` for each row of IDs."""
        return [self.decode(tokens, errors=errors) for tokens in batch]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} of {self.n_vocab:,} tokens>"


def check_is_tokenizer(value: object, *kinds: type[Tokenizer]) -> None:
    """Refuse anything but a tokenizer, or anything but one of `kinds` if some are given.

    Commands take a tokenizer's name, so a name is often passed to functions too.
    """
    if isinstance(value, kinds) if kinds else hasattr(value, "encode_ragged"):
        return
    expected = " or a ".join(kind.__name__ for kind in kinds) or "tokenizer"
    raise WrongTypeError(f"{value!r:.60} is not a {expected}; get one from load_tokenizer")
