"""What a BPE tokenizer tells about its vocabulary, under tiktoken's names."""

from contextlib import suppress
from functools import cached_property

from minigpt_input.bpe.decoder import Decoder
from minigpt_input.bpe.encode.merge_one import ids_of_piece
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.checks import check_id
from minigpt_input.display import visible
from minigpt_input.errors import UnknownTokenError, WrongTypeError
from minigpt_input.formats.roles import role_ids
from minigpt_input.text.rules import END_OF_TEXT, Split
from minigpt_input.tokenizers.base import Tokenizer
from minigpt_input.tokenizers.fingerprints import vocabulary_fingerprint
from minigpt_input.tokenizers.routes import Routes


class BPELookups(Tokenizer):
    """`BPECoding` adds encoding and decoding, and `BPETokenizer` the ways to make and store one."""

    def _set_up(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.name = vocabulary.name
        # A subclass that was written for tiktoken may have these names already, even as properties.
        for name, token_id in role_ids(vocabulary).items():
            vars(self).setdefault(name, token_id)
        self._routes = Routes(vocabulary)
        self._decoder = Decoder(vocabulary)
        self._pretokenizer = self._routes.pretokenizer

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

    @cached_property
    def merges(self) -> list[tuple[bytes, bytes]]:
        """The pairs that merge, in order. For a vocabulary of ranks, they are worked out."""
        from minigpt_input.bpe.conversion import merges_of

        tokens, merges = self.vocabulary.tokens, merges_of(self.vocabulary)
        return [(tokens[left], tokens[right]) for left, right, _ in merges.tolist()]

    @cached_property
    def vocab(self) -> dict[int, bytes]:
        """The bytes of each ID, those of special tokens too."""
        tokens = {}
        for token_id in range(self.n_vocab):
            with suppress(UnknownTokenError):  # a gap
                tokens[token_id] = self._decoder.token(token_id)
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

    @cached_property
    def _sorted_tokens(self) -> list[bytes]:
        return sorted(self.vocabulary.token_ids)

    @cached_property
    def _added_ids(self) -> dict[bytes, int]:
        return {added.text.encode(): added.id for added in self.vocabulary.rules.added_tokens}

    def _special_token_ids(self) -> dict[str, int]:
        added_tokens = self.vocabulary.rules.added_tokens
        return {added.text: added.id for added in added_tokens if added.special}

    # tiktoken's README builds new encodings from `_special_tokens` and these two. All are copies.

    @cached_property
    def _mergeable_ranks(self) -> dict[bytes, int]:
        return dict(self._as_ranks.token_ids)

    @property
    def _pat_str(self) -> str:
        (split,) = self._as_ranks.rules.steps
        assert isinstance(split, Split)
        return split.pattern

    @cached_property
    def _as_ranks(self) -> Vocabulary:
        """The vocabulary, or an error if its ranks and one pattern would give other IDs."""
        from minigpt_input.formats.writing import check_expressible_as_ranks

        check_expressible_as_ranks(self.vocabulary)
        return self.vocabulary


def _as_bytes(text_or_bytes: str | bytes) -> bytes:
    if isinstance(text_or_bytes, str):
        return text_or_bytes.encode()
    if isinstance(text_or_bytes, bytes | bytearray | memoryview):
        return bytes(text_or_bytes)
    raise WrongTypeError(f"a token must be a str or bytes, not {type(text_or_bytes).__name__}")
