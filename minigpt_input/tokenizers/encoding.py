"""The methods of tiktoken's `Encoding`, over any vocabulary."""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from operator import index, length_hint
from typing import Self

import numpy as np
from numpy.typing import NDArray

from minigpt_input.arrays.ragged import Array, Ragged, offsets_of, with_room
from minigpt_input.bpe.completions import completions
from minigpt_input.bpe.decoder import Decoder
from minigpt_input.bpe.encode.encoder import Encoder
from minigpt_input.bpe.encode.piece_cache import DictCache, encode_piece
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.display import visible
from minigpt_input.errors import InputError, UnknownTokenError
from minigpt_input.text.added_tokens import Specials
from minigpt_input.text.rules import END_OF_TEXT, AddedToken, Split
from minigpt_input.tokenizers.base import NO_SPECIALS, Ids, Tokenizer, as_id_array

# Below these sizes, plain loops finish before the arrays are set up.
SHORT_TEXT = 5000  # characters
SHORT_IDS = 600


class Encoding(Tokenizer):
    """Encoding and decoding. `BPETokenizer` adds the ways to make and to store one."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.name = vocabulary.name
        self._encoder = Encoder(vocabulary)
        self._dict_cache = DictCache(vocabulary)
        self._decoder = Decoder(vocabulary)
        self._pretokenizer = self._encoder.pretokenizer

    def build_tables(self) -> Self:
        """Do now what the first call to encode a long text would do. Loading calls this."""
        self._encoder.array_cache()
        self.vocabulary.quick_priority(b"", b"")
        return self

    # Encoding

    def encode(
        self,
        text: str,
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
    ) -> list[int]:
        if not isinstance(text, str) or len(text) <= SHORT_TEXT:  # `split` says what is no text
            policy = self._pretokenizer.policy(allowed_special, disallowed_special)
            return self._dict_cache.encode(self._pretokenizer.split(text, policy))
        rows = self.encode_ragged(
            [text], allowed_special=allowed_special, disallowed_special=disallowed_special
        )
        return self._as_list(rows.values)

    # As in tiktoken, the next methods do not go through a subclass's `encode`.

    def encode_ordinary(self, text: str) -> list[int]:
        return Encoding.encode(self, text, disallowed_special=())

    def encode_to_numpy(self, text: str, **specials: Specials) -> NDArray[np.uint32]:
        if length_hint(text) <= SHORT_TEXT:
            return np.array(Encoding.encode(self, text, **specials), np.uint32)
        return super().encode_to_numpy(text, **specials)

    def encode_ragged(
        self,
        texts: Iterable[str],
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
    ) -> Ragged:
        policy = self._pretokenizer.policy(allowed_special, disallowed_special)
        characters = sum(map(length_hint, texts)) if isinstance(texts, list | tuple) else None
        if characters is not None and characters <= SHORT_TEXT:
            pieces = (self._pretokenizer.split(text, policy) for text in texts)
            return Ragged.from_lists([*map(self._dict_cache.encode, pieces)], np.uint32)
        # Joining the blocks at the end would double the memory. Pages that stay unused cost none.
        ids = np.empty(characters or 0, np.uint32)
        size, offsets = 0, [np.zeros(1, np.intp)]
        for block in self._encoder.encode_blocks(texts, policy):
            offsets.append(block.document_ends + size)
            start, size = size, size + len(block.ids)
            ids = with_room(ids, size)
            ids[start:size] = block.ids
        ids.resize(size, refcheck=False)
        return Ragged(ids, np.concatenate(offsets))

    def count_tokens(self, text: str, **specials: Specials) -> int:
        if length_hint(text) <= SHORT_TEXT:
            return len(Encoding.encode(self, text, **specials))
        policy = self._pretokenizer.policy(**specials)
        return sum(len(block.ids) for block in self._encoder.encode_blocks([text], policy))

    def pieces(self, text: str, **specials: Specials) -> list[bytes | AddedToken]:
        """The parts of `text` that are encoded one by one."""
        return self._pretokenizer.pieces(text, self._pretokenizer.policy(**specials))

    def safe_cut(self, text: str, start: int) -> int | None:
        return self._pretokenizer.safe_cut(text, start)

    def encode_with_unstable(
        self, text: str, **specials: Specials
    ) -> tuple[list[int], list[list[int]]]:
        """The IDs that more text could not change, and the ways in which the rest could go on."""
        ids = self.encode(text, **specials)
        pieces = self.pieces(text, **specials)
        if not pieces or isinstance(pieces[-1], AddedToken):
            return ids, []

        def is_blank(token_id: int) -> bool:
            return not self._decoder[token_id].strip(b" \n\t")

        stable = len(ids) - len(encode_piece(pieces[-1], self.vocabulary))
        while stable and is_blank(ids[stable]) and is_blank(ids[stable - 1]):
            stable -= 1  # more text can join pieces of whitespace
        tail = self.decode_bytes(ids[stable:])
        return ids[:stable], completions(
            tail, self.vocabulary, self._sorted_tokens, self.encode_ordinary
        )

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
        return encode_piece(_as_bytes(text_or_bytes), self.vocabulary)

    # Decoding

    def decode(self, tokens: Ids, errors: str = "replace") -> str:
        """IDs may stop within a character. By default, that gives U+FFFD."""
        return self.decode_bytes(tokens).decode("utf-8", errors)

    def decode_bytes(self, tokens: Ids) -> bytes:
        if type(tokens) is not list or len(tokens) > SHORT_IDS:
            if len(ids := as_id_array(tokens)) > SHORT_IDS:
                return self._decoder.decode(ids)
            tokens = ids.tolist()
        return b"".join(map(self._decoder.__getitem__, tokens))

    def decode_bytes_batch(
        self, batch: Sequence[Ids] | Array, *, num_threads: int = 8
    ) -> list[bytes]:
        return [self.decode_bytes(tokens) for tokens in batch]

    def decode_single_token_bytes(self, token: int) -> bytes:
        return self._decoder[index(token)]

    def decode_tokens_bytes(self, tokens: Ids) -> list[bytes]:
        return [*map(self._decoder.__getitem__, as_id_array(tokens).tolist())]

    def decode_with_offsets(self, tokens: Ids) -> tuple[str, list[int]]:
        """The text, and for each token the index of the character that holds its first byte."""
        parts = Ragged.from_bytes(self.decode_tokens_bytes(tokens))
        characters_before = offsets_of(parts.values & 0xC0 != 0x80)
        return parts.values.tobytes().decode(), (
            characters_before[parts.offsets[:-1] + 1] - 1
        ).tolist()

    def decode_stream(self, tokens: Iterable[int | Ids], errors: str = "replace") -> Iterator[str]:
        """Text as soon as it is whole, from IDs that arrive singly or in groups."""
        groups = (group if np.ndim(group) else [group] for group in tokens)  # type: ignore
        return codecs.iterdecode(map(self.decode_bytes, groups), "utf-8", errors)  # type: ignore

    # The vocabulary

    @property
    def n_vocab(self) -> int:
        return self.vocabulary.size

    @property
    def max_token_value(self) -> int:
        return self.n_vocab - 1

    @property
    def eot_token(self) -> int:
        if (token_id := self._added_ids.get(END_OF_TEXT.encode())) is None:
            raise UnknownTokenError(f"{self.name!r} has no <|endoftext|> token")
        return token_id

    @property
    def special_tokens_set(self) -> set[str]:
        return set(self._special_tokens)

    def is_special_token(self, token: int) -> bool:
        return index(token) in self._special_ids

    def token_byte_values(self) -> list[bytes]:
        """All ordinary tokens, sorted."""
        return list(self._sorted_tokens)

    @cached_property
    def _sorted_tokens(self) -> list[bytes]:
        return sorted(self.vocabulary.token_ids)

    @cached_property
    def _added_ids(self) -> dict[bytes, int]:
        return {added.text.encode(): added.id for added in self.vocabulary.rules.added_tokens}

    @cached_property
    def _special_ids(self) -> set[int]:
        return set(self._special_tokens.values())

    # tiktoken's README builds new encodings from these three. They are copies.

    @cached_property
    def _special_tokens(self) -> dict[str, int]:
        return {
            added.text: added.id for added in self.vocabulary.rules.added_tokens if added.special
        }

    @cached_property
    def _mergeable_ranks(self) -> dict[bytes, int]:
        return dict(self.vocabulary.token_ids)

    @property
    def _pat_str(self) -> str:
        match self.vocabulary.rules.steps:
            case (Split(pattern),):
                return pattern
        raise InputError(f"{self.name!r} splits text in several steps, which no one pattern does")


def _as_bytes(text_or_bytes: str | bytes) -> bytes:
    if isinstance(text_or_bytes, str):
        return text_or_bytes.encode()
    return bytes(memoryview(text_or_bytes))  # unlike bytes(5), this refuses a number
