"""What every tokenizer offers, and what follows from a few methods of its own."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from minigpt_input.arrays.ragged import Array, Ragged
from minigpt_input.checks import check_texts, map_batch
from minigpt_input.errors import InputError, WrongTypeError
from minigpt_input.files import StrPath
from minigpt_input.text.added_tokens import Specials
from minigpt_input.tokenizers.padding import Padded, Padding, Side
from minigpt_input.tokenizers.special_tokens import Ids as Ids
from minigpt_input.tokenizers.special_tokens import WithSpecialTokens
from minigpt_input.tokenizers.streaming import recut

NO_SPECIALS: Specials = frozenset()


class Tokenizer(WithSpecialTokens):
    """The names and meanings of methods are tiktoken's.

    Text that spells a special token is an error by default, since it may come from somebody who
    should not be able to end a document. `allowed_special` makes it the token, and
    `disallowed_special=()` makes it ordinary text.

    `bos` and `eos` put `bos_id` before each text's IDs, and `eos_id` after them.

    `num_threads` is the most threads that BPE uses to encode long input: by default the cores,
    once that gains. Results never depend on it.
    """

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that decides the IDs. Saving and loading keep it."""
        return self._hash_of_content()

    def has_fingerprint(self, fingerprint: str) -> bool:
        """Whether IDs that were stored with this fingerprint are this tokenizer's."""
        return fingerprint == self.fingerprint

    @abstractmethod
    def _hash_of_content(self) -> str: ...

    @abstractmethod
    def encode(
        self,
        text: str,
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
        bos: bool = False,
        eos: bool = False,
        num_threads: int | None = None,
    ) -> list[int]:
        """The IDs of one text."""

    @abstractmethod
    def decode(
        self, tokens: Ids, errors: str = "replace", *, skip_special_tokens: bool = False
    ) -> str:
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

    # The other ways to encode

    def encode_ordinary(self, text: str, *, num_threads: int | None = None) -> list[int]:
        """Like `encode`, but a special token's text is encoded like any other."""
        return self.encode(text, disallowed_special=())

    def encode_to_numpy(
        self,
        text: str,
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
        bos: bool = False,
        eos: bool = False,
        num_threads: int | None = None,
    ) -> NDArray[np.uint32]:
        """Like `encode`, and quicker for a long text, since BPE then builds no list."""
        frame = self._frame(bos, eos)
        return frame.around_array(
            self._to_array(text, allowed_special, disallowed_special, num_threads)
        )

    def count_tokens(
        self,
        text: str,
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
        bos: bool = False,
        eos: bool = False,
        num_threads: int | None = None,
    ) -> int:
        """The length of `encode`'s result."""
        frame = self._frame(bos, eos)
        return frame.size + self._count(text, allowed_special, disallowed_special, num_threads)

    def encode_batch(
        self,
        text: Iterable[str],
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
        bos: bool = False,
        eos: bool = False,
        num_threads: int | None = None,
    ) -> list[list[int]]:
        """`encode` for each of several texts."""
        frame = self._frame(bos, eos)
        rows = self._to_lists(text, allowed_special, disallowed_special, num_threads)
        return [*map(frame.around, rows)] if frame.size else rows

    def encode_ordinary_batch(
        self, text: Iterable[str], *, num_threads: int | None = None
    ) -> list[list[int]]:
        """`encode_ordinary` for each of several texts."""
        return map_batch(self.encode_ordinary, check_texts(text))

    def encode_ragged(
        self,
        texts: Iterable[str],
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
        bos: bool = False,
        eos: bool = False,
        num_threads: int | None = None,
    ) -> Ragged:
        """The IDs of many texts as one uint32 array, and where each text's start."""
        frame = self._frame(bos, eos)
        return frame.around_rows(
            self._to_ragged(texts, allowed_special, disallowed_special, num_threads)
        )

    def encode_padded(
        self,
        texts: Iterable[str],
        *,
        max_length: int | None = None,
        pad_to_max_length: bool = False,
        pad_id: int | None = None,
        padding_side: Side = "right",
        truncation_side: Side = "right",
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
        bos: bool = False,
        eos: bool = False,
        num_threads: int | None = None,
    ) -> Padded:
        """IDs and an attention mask (1 for a token, 0 for padding), both (texts, width).

        The width is that of the longest row, or with `pad_to_max_length` always `max_length`.
        Longer rows lose tokens on `truncation_side`, but keep BOS and EOS. Padding is `pad_id`:
        by default the tokenizer's own, or else end-of-text.
        """
        pad_id, frame = self._padding_id(pad_id), self._frame(bos, eos)
        padding = Padding(
            pad_id, max_length, padding_side, truncation_side, pad_to_max_length, frame
        )
        rows = self.encode_ragged(
            texts,
            allowed_special=allowed_special,
            disallowed_special=disallowed_special,
            num_threads=num_threads,
        )
        return padding.apply(rows)

    def encode_stream(
        self,
        chunks: Iterable[str],
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
        bos: bool = False,
        eos: bool = False,
        num_threads: int | None = None,
    ) -> Iterator[NDArray[np.uint32]]:
        """Arrays of IDs that join up to those of the joined chunks.

        Only the text since the last safe cut is held back, which is a word or so in any language.
        `bos` and `eos` frame the whole stream, not each chunk.
        """
        first, last = self._frame(bos, eos)
        # A safe cut never falls inside a special token, but the caller may refuse any string.
        listed = () if isinstance(disallowed_special, str) else disallowed_special or ()
        refused = set(listed) - self.special_tokens_set
        chunks = [chunks] if isinstance(chunks, str) else check_texts(chunks)
        if first:
            yield np.array(first, np.uint32)
        for chunk in recut(chunks, self.chunk_cut, refused):
            yield self.encode_to_numpy(
                chunk,
                allowed_special=allowed_special,
                disallowed_special=disallowed_special,
                num_threads=num_threads,
            )
        if last:
            yield np.array(last, np.uint32)

    def chunk_cut(self, text: str, start: int) -> int | None:
        """`safe_cut` for streams and corpora, which mark a chunk that goes on from another."""
        return self.safe_cut(text, start)

    def encode_with_offsets(
        self,
        text: str,
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
    ) -> tuple[list[int], NDArray[np.intp]]:
        """The IDs, and each token's start and end in `text`, as (tokens, 2)."""
        raise InputError(f"{self.name!r} does not tell where its tokens lie")

    def split_text(
        self,
        text: str,
        max_tokens: int,
        overlap: int = 0,
        *,
        allowed_special: Specials = NO_SPECIALS,
    ) -> list[str]:
        """`text` in excerpts of at most `max_tokens` tokens.

        They end with a paragraph, a sentence or a word where they can. Each repeats up to
        `overlap` tokens of the one before. A special token counts as one if it is allowed, and
        otherwise as ordinary text.
        """
        from minigpt_input.tokenizers.budgets import split_text

        return split_text(self, text, max_tokens, overlap, allowed_special)

    def truncate_text(
        self, text: str, max_tokens: int, *, allowed_special: Specials = NO_SPECIALS
    ) -> str:
        """The start of `text`, as far as `max_tokens` tokens go. No character is cut.

        Special tokens count as in `split_text`.
        """
        from minigpt_input.tokenizers.budgets import truncate_text

        return truncate_text(self, text, max_tokens, allowed_special)

    # Each form of result, by way of `encode`. BPE has a quicker route to each.

    def _to_array(
        self, text: str, allowed: Specials, disallowed: Specials, num_threads: int | None
    ) -> NDArray[np.uint32]:
        return np.array(self._encoder(allowed, disallowed)(text), np.uint32)

    def _count(
        self, text: str, allowed: Specials, disallowed: Specials, num_threads: int | None
    ) -> int:
        return len(self._encoder(allowed, disallowed)(text))

    def _to_lists(
        self, texts: Iterable[str], allowed: Specials, disallowed: Specials, num_threads: int | None
    ) -> list[list[int]]:
        return map_batch(self._encoder(allowed, disallowed), check_texts(texts))

    def _to_ragged(
        self, texts: Iterable[str], allowed: Specials, disallowed: Specials, num_threads: int | None
    ) -> Ragged:
        return Ragged.from_lists(self._to_lists(texts, allowed, disallowed, num_threads), np.uint32)

    def _encoder(self, allowed: Specials, disallowed: Specials) -> Callable[[str], list[int]]:
        return partial(self.encode, allowed_special=allowed, disallowed_special=disallowed)

    def _special_token_ids(self) -> dict[str, int]:
        texts = sorted(self.special_tokens_set)
        return {text: self.encode(text, allowed_special="all")[-1] for text in texts}

    def decode_batch(
        self,
        batch: Sequence[Ids] | Array,
        *,
        errors: str = "replace",
        skip_special_tokens: bool = False,
        num_threads: int | None = None,
    ) -> list[str]:
        """`decode` for each row of IDs."""
        # A subclass that was written for tiktoken has a `decode` without `skip_special_tokens`.
        rows = map_batch(self._without_special, batch) if skip_special_tokens else batch
        return map_batch(partial(self.decode, errors=errors), rows)


def check_is_tokenizer(value: object, *kinds: type[Tokenizer]) -> None:
    """Refuse anything but a tokenizer, or anything but one of `kinds` if some are given.

    Commands take a tokenizer's name, so a name is often passed to functions too.
    """
    if isinstance(value, kinds) if kinds else hasattr(value, "encode_ragged"):
        return
    expected = " or a ".join(kind.__name__ for kind in kinds) or "tokenizer"
    raise WrongTypeError(f"{value!r:.60} is not a {expected}; get one from load_tokenizer")
