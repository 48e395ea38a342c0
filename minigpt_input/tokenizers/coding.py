"""How a BPE tokenizer encodes and decodes, under tiktoken's names. Other files do the work."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from minigpt_input.arrays.ragged import Array, Ragged
from minigpt_input.bpe.completions import completions
from minigpt_input.bpe.encode.merge_one import ids_of_piece
from minigpt_input.checks import check_id, check_ids, map_batch
from minigpt_input.text.added_tokens import Specials
from minigpt_input.text.rules import AddedToken, Prepend
from minigpt_input.tokenizers.base import NO_SPECIALS, Ids
from minigpt_input.tokenizers.lookups import BPELookups


class BPECoding(BPELookups):
    """`BPETokenizer` adds the ways to make and store one."""

    def build_tables(self) -> Self:
        """Make now the tables that the first calls would make, as before timing or serving."""
        self._routes.build_tables()
        self._decoder.list_tokens()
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
        return self._pretokenizer.cutter.safe_cut(text, start)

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
            return not self._decoder.token(token_id).strip(b" \n\t")

        stable = len(ids) - len(ids_of_piece(pieces[-1], self.vocabulary))
        while stable and is_blank(ids[stable]) and is_blank(ids[stable - 1]):
            stable -= 1  # more text can join pieces of whitespace
        tail = self._decoder.to_bytes(ids[stable:], starts_text=False)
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

    def encode_batch_with_dropout(
        self,
        texts: Iterable[str],
        probability: float,
        *,
        seed: int | None = None,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
    ) -> list[list[int]]:
        """`encode_with_dropout` for several texts, and far quicker if they are short."""
        from minigpt_input.tokenizers.dropout_encoding import encode_batch_with_dropout

        policy = self._pretokenizer.policy(allowed_special, disallowed_special)
        return encode_batch_with_dropout(self._routes, texts, policy, probability, seed)

    # Decoding

    def decode(
        self, tokens: Ids, errors: str = "replace", *, skip_special_tokens: bool = False
    ) -> str:
        """IDs may stop within a character. By default, that gives U+FFFD."""
        if skip_special_tokens:
            tokens = self._without_special(tokens)
        return self._decoder.to_bytes(tokens).decode("utf-8", errors)

    def decode_bytes(self, tokens: Ids) -> bytes:
        """The bytes of some IDs, which need not be whole UTF-8."""
        return self._decoder.to_bytes(tokens)

    def decode_bytes_batch(
        self, batch: Sequence[Ids] | Array, *, num_threads: int | None = None
    ) -> list[bytes]:
        """`decode_bytes` for each row of IDs."""
        return map_batch(self.decode_bytes, batch)

    def decode_single_token_bytes(self, token: int) -> bytes:
        return self._decoder.token(token if type(token) is int else check_id(token))

    def decode_tokens_bytes(self, tokens: Ids) -> list[bytes]:
        """The bytes of each token."""
        ids = check_ids(tokens).tolist()
        if _is_overridden(self.decode_single_token_bytes, BPECoding.decode_single_token_bytes):
            return [*map(self.decode_single_token_bytes, ids)]
        return [*map(self._decoder.token, ids)]

    def decode_with_offsets(self, tokens: Ids) -> tuple[str, list[int]]:
        """The text, and for each token the index of the character that holds its first byte."""
        ids = check_ids(tokens)
        each_token = self.decode_tokens_bytes(ids)
        if len(ids) and self.vocabulary.characters:  # the first may lose a prefix space
            each_token[0] = self._decoder.to_bytes(ids[:1])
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
            yield self._decoder.to_bytes(ids, starts_text)
            starts_text = starts_text and not len(ids)


def _is_overridden(method: Callable[..., object], original: Callable[..., object]) -> bool:
    """Whether a subclass, or an assignment to the instance, has replaced one of our methods."""
    return getattr(method, "__func__", None) is not original
