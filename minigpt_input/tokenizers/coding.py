"""What a BPE tokenizer does: encoding, decoding and looking up tokens, under tiktoken's names."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from minigpt_input.arrays.ragged import Array, Ragged
from minigpt_input.bpe.completions import completions
from minigpt_input.bpe.encode.merge_one import ids_of_piece
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.checks import check_id, check_ids, map_batch
from minigpt_input.display import visible
from minigpt_input.errors import UnknownTokenError, WrongTypeError
from minigpt_input.formats.roles import role_ids
from minigpt_input.lazy import lazy_property
from minigpt_input.text.added_tokens import Specials
from minigpt_input.text.rules import END_OF_TEXT, AddedToken, Prepend, Split
from minigpt_input.tokenizers.base import NO_SPECIALS, Ids, Tokenizer
from minigpt_input.tokenizers.fingerprints import vocabulary_fingerprint
from minigpt_input.tokenizers.routes import Routes

if TYPE_CHECKING:
    from minigpt_input.text.cuts import Cutter


class BPECoding(Tokenizer):
    """The methods of a finished vocabulary. `BPETokenizer` adds the ways to make and store one."""

    def _set_up(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.name = vocabulary.name
        self.bos_id, self.eos_id, self.pad_id = role_ids(vocabulary)
        self._routes = Routes(vocabulary)
        self._pretokenizer = self._routes.pretokenizer

    def build_tables(self) -> Self:
        """Do now what the first long text would do, such as before timing or serving."""
        self._routes.build_tables()
        return self

    # Encoding. As in tiktoken, only `encode_batch` goes through a subclass's `encode`, and only
    # `encode_ordinary_batch` through its `encode_ordinary`.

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
        policy = self._pretokenizer.policy(allowed_special, disallowed_special)
        if bos or eos:
            return self._frame(bos, eos).around(self._routes.to_list(text, policy, num_threads))
        return self._routes.to_list(text, policy, num_threads)

    def encode_ordinary(self, text: str, *, num_threads: int | None = None) -> list[int]:
        return self._routes.to_list(text, self._pretokenizer.policy((), ()), num_threads)

    def _to_array(
        self, text: str, allowed: Specials, disallowed: Specials, num_threads: int | None
    ) -> NDArray[np.uint32]:
        return self._routes.to_array(
            text, self._pretokenizer.policy(allowed, disallowed), num_threads
        )

    def _count(
        self, text: str, allowed: Specials, disallowed: Specials, num_threads: int | None
    ) -> int:
        return self._routes.count(text, self._pretokenizer.policy(allowed, disallowed), num_threads)

    def _to_ragged(
        self, texts: Iterable[str], allowed: Specials, disallowed: Specials, num_threads: int | None
    ) -> Ragged:
        return self._routes.to_ragged(
            texts, self._pretokenizer.policy(allowed, disallowed), num_threads
        )

    def _to_lists(
        self, texts: Iterable[str], allowed: Specials, disallowed: Specials, num_threads: int | None
    ) -> list[list[int]]:
        if _is_overridden(self.encode, BPECoding.encode):
            return super()._to_lists(texts, allowed, disallowed, num_threads)
        return self._routes.to_lists(
            texts, self._pretokenizer.policy(allowed, disallowed), num_threads
        )

    def encode_ordinary_batch(
        self, text: Iterable[str], *, num_threads: int | None = None
    ) -> list[list[int]]:
        if _is_overridden(self.encode_ordinary, BPECoding.encode_ordinary):
            return super().encode_ordinary_batch(text)
        return self._routes.to_lists(text, self._pretokenizer.policy((), ()), num_threads)

    def pieces(
        self,
        text: str,
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
    ) -> list[bytes | AddedToken]:
        """The pieces of `text`, each of which is encoded by itself, and its added tokens."""
        policy = self._pretokenizer.policy(allowed_special, disallowed_special)
        return self._pretokenizer.pieces(text, policy)

    def safe_cut(self, text: str, start: int) -> int | None:
        normalizers = self.vocabulary.rules.normalizers
        prepends = any(isinstance(normalizer, Prepend) for normalizer in normalizers)
        return None if prepends else self.chunk_cut(text, start)  # each half would get the prefix

    def chunk_cut(self, text: str, start: int) -> int | None:
        return self._cutter.safe_cut(text, start)

    @lazy_property
    def _cutter(self) -> "Cutter":
        from minigpt_input.text.cuts import Cutter  # here, so that short programs start faster

        return Cutter(self.vocabulary.rules)

    def encode_with_offsets(
        self,
        text: str,
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
    ) -> tuple[list[int], NDArray[np.intp]]:
        from minigpt_input.tokenizers.offsets import bpe_offsets

        policy = self._pretokenizer.policy(allowed_special, disallowed_special)
        return bpe_offsets(self._routes, text, policy)

    def encode_with_unstable(
        self,
        text: str,
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
    ) -> tuple[list[int], list[list[int]]]:
        """The IDs that more text could not change, and the ways in which the rest could go on."""
        policy = self._pretokenizer.policy(allowed_special, disallowed_special)
        ids, pieces = self._routes.to_list(text, policy), self._pretokenizer.pieces(text, policy)
        if not pieces or isinstance(pieces[-1], AddedToken):
            return ids, []

        def is_blank(token_id: int) -> bool:
            return not self._routes.decoder[token_id].strip(b" \n\t")

        stable = len(ids) - len(ids_of_piece(pieces[-1], self.vocabulary))
        while stable and is_blank(ids[stable]) and is_blank(ids[stable - 1]):
            stable -= 1  # more text can join pieces of whitespace
        tail = self._routes.to_bytes(ids[stable:], starts_text=False)
        encode = partial(BPECoding.encode_ordinary, self)
        return ids[:stable], completions(tail, self.vocabulary, self._sorted_tokens, encode)

    def encode_with_dropout(
        self,
        text: str,
        probability: float,
        *,
        seed: int | None = None,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
    ) -> list[int]:
        """BPE-dropout: other IDs for the same text, as each merge is skipped with `probability`.

        0 gives `encode`'s IDs, and 1 merges nothing. With no `seed`, every call draws anew.
        """
        from minigpt_input.tokenizers.dropout_encoding import encode_with_dropout

        policy = self._pretokenizer.policy(allowed_special, disallowed_special)
        return encode_with_dropout(self._routes, text, policy, probability, seed)

    def encode_single_token(self, text_or_bytes: str | bytes) -> int:
        """The ID of exactly one token, special or not."""
        token = _as_bytes(text_or_bytes)
        token_id = self.vocabulary.token_ids.get(token, self._added_ids.get(token))
        if token_id is None:
            raise UnknownTokenError(
                f"{visible(token)} is not one token of {self.name!r}; use encode"
            )
        return token_id

    def _encode_single_piece(self, text_or_bytes: str | bytes) -> list[int]:
        return ids_of_piece(_as_bytes(text_or_bytes), self.vocabulary)

    # Decoding

    def decode(
        self, tokens: Ids, errors: str = "replace", *, skip_special_tokens: bool = False
    ) -> str:
        """IDs may stop within a character. By default, that gives U+FFFD."""
        if skip_special_tokens:
            tokens = self._without_special(tokens)
        return self._routes.to_bytes(tokens).decode("utf-8", errors)

    def decode_bytes(self, tokens: Ids) -> bytes:
        """The bytes of some IDs, which need not be whole UTF-8."""
        return self._routes.to_bytes(tokens)

    def decode_bytes_batch(
        self, batch: Sequence[Ids] | Array, *, num_threads: int | None = None
    ) -> list[bytes]:
        """`decode_bytes` for each row of IDs."""
        return map_batch(self.decode_bytes, batch)

    def decode_single_token_bytes(self, token: int) -> bytes:
        return self._routes.decoder[token if type(token) is int else check_id(token)]

    def decode_tokens_bytes(self, tokens: Ids) -> list[bytes]:
        """The bytes of each token."""
        ids = check_ids(tokens).tolist()
        if _is_overridden(self.decode_single_token_bytes, BPECoding.decode_single_token_bytes):
            return [*map(self.decode_single_token_bytes, ids)]
        return [*map(self._routes.decoder.__getitem__, ids)]

    def decode_with_offsets(self, tokens: Ids) -> tuple[str, list[int]]:
        """The text, and for each token the index of the character that holds its first byte."""
        ids = check_ids(tokens)
        each_token = self.decode_tokens_bytes(ids)
        if len(ids) and self.vocabulary.characters:  # the first may lose a prefix space
            each_token[0] = self._routes.to_bytes(ids[:1])
        token_bytes = Ragged.from_bytes(each_token)
        starts_character = token_bytes.values & 0xC0 != 0x80  # all but UTF-8's 10xxxxxx bytes
        character_of_byte = np.append(starts_character, True).cumsum() - 1  # and of the end
        text = token_bytes.values.tobytes().decode()
        return text, character_of_byte[token_bytes.offsets[:-1]].tolist()

    def decode_stream(
        self,
        tokens: Iterable[int | Ids],
        errors: str = "replace",
        *,
        skip_special_tokens: bool = False,
    ) -> Iterator[str]:
        """Text as soon as it is whole, from IDs that arrive singly or in groups."""
        data = self.decode_bytes_stream(tokens, skip_special_tokens=skip_special_tokens)
        return codecs.iterdecode(data, "utf-8", errors)

    def decode_bytes_stream(
        self, tokens: Iterable[int | Ids], *, skip_special_tokens: bool = False
    ) -> Iterator[bytes]:
        """The bytes of IDs that arrive singly or in groups. They join up to `decode_bytes`."""
        groups: Iterable[Any] = (item if np.iterable(item) else [item] for item in tokens)
        starts_text = True
        for group in map(self._without_special, groups) if skip_special_tokens else groups:
            ids = group if isinstance(group, list) else check_ids(group)
            yield self._routes.to_bytes(ids, starts_text)
            starts_text = starts_text and not len(ids)

    # The vocabulary

    @lazy_property
    def merges(self) -> list[tuple[bytes, bytes]]:
        """The pairs that merge, in order. For a vocabulary of ranks, they are worked out."""
        from minigpt_input.bpe.conversion import merges_of

        tokens, merges = self.vocabulary.tokens, merges_of(self.vocabulary)
        return [(tokens[left], tokens[right]) for left, right, _ in merges.tolist()]

    @lazy_property
    def vocab(self) -> dict[int, bytes]:
        """The bytes of each ID, those of special tokens too."""
        tokens = {}
        for token_id in range(self.n_vocab):
            with suppress(UnknownTokenError):  # a gap
                tokens[token_id] = self._routes.decoder[token_id]
        return tokens

    def _hash_of_content(self) -> str:
        return vocabulary_fingerprint(self.vocabulary)

    @property
    def n_vocab(self) -> int:
        return self.vocabulary.size

    @property
    def max_token_value(self) -> int:
        """The highest ID."""
        return self.n_vocab - 1

    @property
    def eot_token(self) -> int:
        return self._end_of_text_id(self._added_ids.get(END_OF_TEXT.encode()))

    @property
    def special_tokens_set(self) -> set[str]:
        return set(self._special_tokens)

    def is_special_token(self, token: int) -> bool:
        """Whether an ID is a special token's."""
        return check_id(token) in self._special_ids

    def token_byte_values(self) -> list[bytes]:
        """All ordinary tokens, sorted."""
        return list(self._sorted_tokens)

    @lazy_property
    def _sorted_tokens(self) -> list[bytes]:
        return sorted(self.vocabulary.token_ids)

    @lazy_property
    def _added_ids(self) -> dict[bytes, int]:
        return {added.text.encode(): added.id for added in self.vocabulary.rules.added_tokens}

    # tiktoken's README builds new encodings from these three. They are copies.

    @lazy_property
    def _special_tokens(self) -> dict[str, int]:
        added_tokens = self.vocabulary.rules.added_tokens
        return {added.text: added.id for added in added_tokens if added.special}

    @lazy_property
    def _mergeable_ranks(self) -> dict[bytes, int]:
        return dict(self._as_ranks.token_ids)

    @property
    def _pat_str(self) -> str:
        (split,) = self._as_ranks.rules.steps
        assert isinstance(split, Split)
        return split.pattern

    @lazy_property
    def _as_ranks(self) -> Vocabulary:
        """The vocabulary, or an error if its ranks and one pattern would give other IDs."""
        from minigpt_input.formats.writing import check_expressible_as_ranks

        check_expressible_as_ranks(self.vocabulary)
        return self.vocabulary


def _is_overridden(method: Callable[..., object], original: Callable[..., object]) -> bool:
    """Whether a subclass, or an assignment to the instance, has replaced one of our methods."""
    return getattr(method, "__func__", None) is not original


def _as_bytes(text_or_bytes: str | bytes) -> bytes:
    if isinstance(text_or_bytes, str):
        return text_or_bytes.encode()
    if isinstance(text_or_bytes, bytes | bytearray | memoryview):
        return bytes(text_or_bytes)
    raise WrongTypeError(f"a token must be a str or bytes, not {type(text_or_bytes).__name__}")
