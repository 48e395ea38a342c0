"""What every tokenizer offers, and what follows from a few methods of its own."""

import array
import gc
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from operator import index
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from minigpt_input.arrays.ragged import Array, Ragged, ranges
from minigpt_input.checks import WrongTypeError, check_integer
from minigpt_input.errors import InputError, UnknownTokenError
from minigpt_input.files import StrPath
from minigpt_input.text.added_tokens import Specials

Ids = Iterable[int] | Array  # a list, an array or a torch tensor on any device
NO_SPECIALS: Specials = frozenset()


def as_id_array(ids: Ids) -> Array:
    """A one-dimensional array of integers."""
    if hasattr(ids, "cpu"):
        ids = ids.cpu().numpy()
    if not isinstance(ids, np.ndarray) or ids.dtype == object:
        ids = ids if isinstance(ids, list) else list(ids)
        try:
            return np.frombuffer(array.array("I", ids), np.uint32)  # 4 times quicker than np.array
        except OverflowError:
            wrong = next(value for value in ids if not 0 <= value < 1 << 32)
            raise UnknownTokenError(f"the ID {wrong} is in no vocabulary") from None
        except TypeError as error:
            raise TypeError(f"IDs must be one flat sequence of integers: {error}") from None
    if ids.ndim != 1 or (ids.size and ids.dtype.kind not in "iu"):
        raise TypeError(
            f"IDs must be one row of integers, not {ids.dtype} of shape {ids.shape}; "
            "for several rows, use decode_batch"
        )
    return ids


class Tokenizer(ABC):
    """The names and meanings of methods are tiktoken's.

    Text that spells a special token is an error by default, since it may come from somebody who
    should not be able to end a document. `allowed_special` makes it the token, and
    `disallowed_special=()` makes it ordinary text.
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
    def fingerprint(self) -> str:
        """A hash of all that decides the IDs. Saving and loading keep it."""

    @abstractmethod
    def encode(
        self,
        text: str,
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
    ) -> list[int]: ...

    @abstractmethod
    def decode(self, tokens: Ids, errors: str = "replace") -> str: ...

    @abstractmethod
    def decode_single_token_bytes(self, token: int) -> bytes: ...

    @abstractmethod
    def safe_cut(self, text: str, start: int) -> int | None:
        """The first index from `start` on where a cut changes no ID, whatever text follows."""

    @abstractmethod
    def save(self, path: StrPath) -> None: ...

    def encode_ordinary(self, text: str) -> list[int]:
        """Encode special tokens' text like any other."""
        return self.encode(text, disallowed_special=())

    @abstractmethod
    def encode_ragged(
        self,
        texts: Iterable[str],
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
    ) -> Ragged:
        """The IDs of many texts as one uint32 array, and where each text's start."""

    def encode_to_numpy(self, text: str, **specials: Specials) -> NDArray[np.uint32]:
        """Like `encode`, and quicker for a long text, since it builds no list."""
        return self.encode_ragged([text], **specials).values

    def count_tokens(self, text: str, **specials: Specials) -> int:
        """The length of `encode`'s result."""
        return len(self.encode_to_numpy(text, **specials))

    def encode_batch(
        self, text: Iterable[str], *, num_threads: int = 8, **specials: Specials
    ) -> list[list[int]]:
        """`encode` for each text. `num_threads` has no effect: a batch is encoded as one array."""
        rows = self.encode_ragged(text, **specials)
        flat = self._as_list(rows.values)
        # So many new lists would set off the garbage collector, which doubles the time for nothing.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return [flat[start:end] for start, end in pairwise(rows.offsets.tolist())]
        finally:
            if was_collecting:
                gc.enable()

    def encode_ordinary_batch(
        self, text: Iterable[str], *, num_threads: int = 8
    ) -> list[list[int]]:
        return self.encode_batch(text, disallowed_special=())

    def encode_padded(
        self,
        texts: Iterable[str],
        *,
        max_length: int | None = None,
        pad_id: int | None = None,
        padding_side: Literal["left", "right"] = "right",
        truncation_side: Literal["left", "right"] = "right",
        **specials: Specials,
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """IDs and an attention mask (1 for a token, 0 for padding), both (texts, longest).

        Rows longer than `max_length` lose tokens on `truncation_side`. Padding is `pad_id`, by
        default end-of-text.
        """
        if not {padding_side, truncation_side} <= {"left", "right"}:
            raise InputError('padding_side and truncation_side must be "left" or "right"')
        if isinstance(texts, str):
            raise InputError("encode_padded takes a list of texts; pass [text]")
        if pad_id is None:
            try:
                pad_id = self.eot_token
            except KeyError:
                raise InputError(f"{self.name!r} has no end-of-text token; pass pad_id") from None
        rows = self.encode_ragged(texts, **specials)
        lengths = rows.lengths
        if max_length is not None:
            lengths = np.minimum(lengths, check_integer("max_length", max_length, 1))
        starts = rows.offsets[:-1] if truncation_side == "right" else rows.offsets[1:] - lengths
        columns = np.arange(lengths.max(initial=0))
        mask = (columns if padding_side == "right" else columns[::-1]) < lengths[:, None]
        ids = np.full(mask.shape, index(pad_id), np.int64)
        ids[mask] = rows.values[ranges(starts, lengths)]
        return ids, mask.astype(np.int64)

    def encode_stream(
        self, chunks: Iterable[str], **specials: Specials
    ) -> Iterator[NDArray[np.uint32]]:
        """Arrays of IDs that join up to those of the joined chunks.

        Only the text since the last safe cut is held back, which is a word or so in any language.
        """
        held: list[str] = []
        size, search_at = 0, 0
        for chunk in chunks:
            held.append(chunk)
            size += len(chunk)
            if size >= search_at:
                text = "".join(held)
                cut = self._late_cut(text)
                held, size = [text[cut:]], len(text) - cut
                search_at = 2 * size  # text with no cut in it is not searched over and over
                if cut:
                    yield self.encode_to_numpy(text[:cut], **specials)
        if size:
            yield self.encode_to_numpy("".join(held), **specials)

    def _late_cut(self, text: str) -> int:
        """A safe cut near the end of `text`, or 0."""
        distance = 32
        while not (cut := self.safe_cut(text, max(0, len(text) - distance))) and distance < len(
            text
        ):
            distance *= 2
        return cut or 0

    def decode_batch(
        self, batch: Sequence[Ids] | Array, *, errors: str = "replace", num_threads: int = 8
    ) -> list[str]:
        return [self.decode(tokens, errors) for tokens in batch]

    def _as_list(self, ids: Array) -> list[int]:
        listed: list[int] = []
        if len(ids) < 1000:
            return [*ids.tolist()]
        # Sharing one int object for each ID takes half the time, and a fifth of the memory.
        for start in range(0, len(ids), 1 << 15):
            listed += self._id_objects.take(ids[start : start + (1 << 15)]).tolist()
        return listed

    @cached_property
    def _id_objects(self) -> NDArray[Any]:
        return np.arange(self.n_vocab).astype(object)


def check_is_tokenizer(value: object, *kinds: type[Tokenizer]) -> None:
    """Refuse anything but a tokenizer, or anything but one of `kinds` if some are given.

    Commands take a tokenizer's name, so a name is often passed to functions too.
    """
    if isinstance(value, kinds) if kinds else hasattr(value, "encode_ragged"):
        return
    expected = " or a ".join(kind.__name__ for kind in kinds) or "tokenizer"
    raise WrongTypeError(f"{value!r:.60} is not a {expected}; get one from load_tokenizer")
