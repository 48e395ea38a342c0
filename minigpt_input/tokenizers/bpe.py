"""The byte-level BPE tokenizer: the object that users hold. The algorithms are in `bpe`."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from minigpt_input.arrays.ragged import Array, Ragged
from minigpt_input.bpe.completions import completions
from minigpt_input.bpe.encode.merge_one import ids_of_piece
from minigpt_input.bpe.vocabulary import TieBreak, Vocabulary, vocabulary_from_ranks
from minigpt_input.checks import check_id, check_ids, check_texts
from minigpt_input.display import visible
from minigpt_input.errors import Option, UnknownTokenError, VocabularySizeError, WrongTypeError
from minigpt_input.files import StrPath
from minigpt_input.lazy import lazy_property
from minigpt_input.text.added_tokens import Specials
from minigpt_input.text.cuts import Cutter
from minigpt_input.text.patterns import resolve_pattern
from minigpt_input.text.rules import END_OF_TEXT, AddedToken, Split
from minigpt_input.tokenizers.base import NO_SPECIALS, Ids, Tokenizer, check_is_tokenizer
from minigpt_input.tokenizers.fingerprints import vocabulary_fingerprint
from minigpt_input.tokenizers.routes import Routes

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from minigpt_input.corpus import Texts


class BPETokenizer(Tokenizer):
    """Made by `train`, by `load_tokenizer`, or from ranks like tiktoken's `Encoding`.

    >>> tokenizer = BPETokenizer.train("low lower lowest", vocab_size=260)
    >>> tokenizer.merges
    [(b'l', b'o'), (b'lo', b'w'), (b' ', b'low')]
    >>> tokenizer.encode("slow low")
    [115, 257, 258]
    """

    # Making one, and storing it

    def __init__(
        self,
        name: str,
        *,
        pat_str: str,
        mergeable_ranks: Mapping[bytes, int],
        special_tokens: Mapping[str, int],
        explicit_n_vocab: int | None = None,
    ) -> None:
        pattern = resolve_pattern(pat_str)
        self._set_up(vocabulary_from_ranks(name, pattern, mergeable_ranks, special_tokens))
        given = len(mergeable_ranks) + len(special_tokens)
        if explicit_n_vocab and not explicit_n_vocab == given == self.n_vocab:
            raise VocabularySizeError(
                Option("explicit_n_vocab"),
                f" is {explicit_n_vocab:,}, but there are {given:,} tokens and the highest ID is "
                f"{self.max_token_value:,}; correct it or leave it out",
            )

    @classmethod
    def from_vocabulary(cls, vocabulary: Vocabulary) -> Self:
        """A tokenizer from plain data, as the file readers and the trainer give it."""
        tokenizer = cls.__new__(cls)
        tokenizer._set_up(vocabulary)
        return tokenizer

    def _set_up(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.name = vocabulary.name
        self._routes = Routes(vocabulary)
        self._pretokenizer = self._routes.pretokenizer
        self._cutter = Cutter(vocabulary.rules)

    def build_tables(self) -> Self:
        """Do now what the first long text would do, such as before timing or serving."""
        self._routes.build_tables()
        return self

    @classmethod
    def train(
        cls,
        texts: "Texts | Mapping[str, int]",
        vocab_size: int,
        *,
        min_frequency: int = 2,
        pattern: str | None = None,
        special_tokens: Sequence[str] | None = None,
        tie_break: TieBreak = "smallest_ids",
        max_token_length: int | None = None,
        base: "BPETokenizer | None" = None,
        workers: int | None = None,
        executor: "Executor | None" = None,
        progress: bool | None = None,
    ) -> Self:
        """Learn merges from one text, any documents, `Path`s or a `Corpus`, which are streamed.

        A mapping, such as a Counter, gives each text with the number of times it occurs.

        Byte b has ID b, merges follow, and special tokens come last; `vocab_size` counts all
        three. If no pair occurs `min_frequency` times, training stops early with a warning.

        pattern: "gpt2" (the default), "cl100k", "o200k" or a regular expression.
        special_tokens: by default `<|endoftext|>`. No merge holds or crosses one.
        tie_break: "smallest_ids", "huggingface", "first_seen" or "largest_bytes".
        max_token_length: in bytes, inclusive.
        base: a tokenizer to go on from. Its IDs, pattern and special tokens stay.
        workers, executor: where to count pieces. By default, on all cores once that gains.
        progress: whether to show a bar. By default, on a terminal.
        """
        # Imported here, so that programs which only encode start faster.
        from minigpt_input.tokenizers.training import train_vocabulary

        if base is not None:
            check_is_tokenizer(base, BPETokenizer)
        vocabulary = train_vocabulary(
            texts,
            vocab_size,
            min_frequency=min_frequency,
            pattern=pattern,
            special_tokens=special_tokens,
            tie_break=tie_break,
            max_token_length=max_token_length,
            base=base.vocabulary if base else None,
            workers=workers,
            executor=executor,
            progress=progress,
        )
        return cls.from_vocabulary(vocabulary)

    def truncated(self, vocab_size: int) -> Self:
        """A tokenizer without the last merges, as if training had stopped at `vocab_size`.

        Ordinary tokens keep their IDs. Special tokens that came after them move down.
        """
        from minigpt_input.tokenizers.training import truncate_vocabulary

        return self.from_vocabulary(truncate_vocabulary(self._named_vocabulary(), vocab_size))

    def save(self, path: StrPath, format: str | None = None) -> None:
        """Write a tokenizer.json, or export as "tiktoken" or "gpt2" (vocab.json and merges.txt)."""
        from minigpt_input.formats.writing import write_vocabulary

        write_vocabulary(self._named_vocabulary(), path, format)

    def _named_vocabulary(self) -> Vocabulary:
        """The vocabulary under our `name`, which the user may have changed."""
        is_same = self.name == self.vocabulary.name
        return self.vocabulary if is_same else replace(self.vocabulary, name=str(self.name))

    def __reduce__(self) -> tuple[Any, ...]:
        # Caches stay behind. A new name, or a subclass's attributes, go along.
        own = {key: value for key, value in vars(self).items() if not key.startswith("_")}
        own.pop("merges", None)
        return type(self).from_vocabulary, (self.vocabulary,), own

    # Encoding. As in tiktoken, only `encode_batch` goes through a subclass's `encode`, and only
    # `encode_ordinary_batch` through its `encode_ordinary`.

    def encode(
        self,
        text: str,
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
        num_threads: int | None = None,
    ) -> list[int]:
        policy = self._pretokenizer.policy(allowed_special, disallowed_special)
        return self._routes.to_list(text, policy, num_threads)

    def encode_ordinary(self, text: str, *, num_threads: int | None = None) -> list[int]:
        return self._routes.to_list(text, self._pretokenizer.policy((), ()), num_threads)

    def encode_to_numpy(
        self,
        text: str,
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
        num_threads: int | None = None,
    ) -> NDArray[np.uint32]:
        """Like `encode`, and quicker for a long text, since it builds no list."""
        policy = self._pretokenizer.policy(allowed_special, disallowed_special)
        return self._routes.to_array(text, policy, num_threads)

    def count_tokens(
        self,
        text: str,
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
        num_threads: int | None = None,
    ) -> int:
        policy = self._pretokenizer.policy(allowed_special, disallowed_special)
        return self._routes.count(text, policy, num_threads)

    def encode_ragged(
        self,
        texts: Iterable[str],
        *,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
        num_threads: int | None = None,
    ) -> Ragged:
        policy = self._pretokenizer.policy(allowed_special, disallowed_special)
        return self._routes.to_ragged(texts, policy, num_threads)

    def encode_batch(
        self,
        text: Iterable[str],
        *,
        num_threads: int | None = None,
        allowed_special: Specials = NO_SPECIALS,
        disallowed_special: Specials = "all",
    ) -> list[list[int]]:
        if _is_overridden(self.encode, BPETokenizer.encode):
            encode = partial(
                self.encode, allowed_special=allowed_special, disallowed_special=disallowed_special
            )
            return [*map(encode, check_texts(text))]
        policy = self._pretokenizer.policy(allowed_special, disallowed_special)
        return self._routes.to_lists(text, policy, num_threads)

    def encode_ordinary_batch(
        self, text: Iterable[str], *, num_threads: int | None = None
    ) -> list[list[int]]:
        if _is_overridden(self.encode_ordinary, BPETokenizer.encode_ordinary):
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
        return self._cutter.safe_cut(text, start)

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
        tail = self._routes.to_bytes(ids[stable:])
        encode = partial(BPETokenizer.encode_ordinary, self)
        return ids[:stable], completions(tail, self.vocabulary, self._sorted_tokens, encode)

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

    def decode(self, tokens: Ids, errors: str = "replace") -> str:
        """IDs may stop within a character. By default, that gives U+FFFD."""
        return self._routes.to_bytes(tokens).decode("utf-8", errors)

    def decode_bytes(self, tokens: Ids) -> bytes:
        """The bytes of some IDs, which need not be whole UTF-8."""
        return self._routes.to_bytes(tokens)

    def decode_bytes_batch(
        self, batch: Sequence[Ids] | Array, *, num_threads: int | None = None
    ) -> list[bytes]:
        """`decode_bytes` for each row of IDs."""
        return [self.decode_bytes(tokens) for tokens in batch]

    def decode_single_token_bytes(self, token: int) -> bytes:
        return self._routes.decoder[token if type(token) is int else check_id(token)]

    def decode_tokens_bytes(self, tokens: Ids) -> list[bytes]:
        """The bytes of each token."""
        ids = check_ids(tokens).tolist()
        if _is_overridden(self.decode_single_token_bytes, BPETokenizer.decode_single_token_bytes):
            return [*map(self.decode_single_token_bytes, ids)]
        return [*map(self._routes.decoder.__getitem__, ids)]

    def decode_with_offsets(self, tokens: Ids) -> tuple[str, list[int]]:
        """The text, and for each token the index of the character that holds its first byte."""
        token_bytes = Ragged.from_bytes(self.decode_tokens_bytes(tokens))
        starts_character = token_bytes.values & 0xC0 != 0x80  # all but UTF-8's 10xxxxxx bytes
        character_of_byte = starts_character.cumsum() - 1
        text = token_bytes.values.tobytes().decode()
        return text, character_of_byte[token_bytes.offsets[:-1]].tolist()

    def decode_stream(self, tokens: Iterable[int | Ids], errors: str = "replace") -> Iterator[str]:
        """Text as soon as it is whole, from IDs that arrive singly or in groups."""
        groups: Iterable[Any] = (item if np.iterable(item) else [item] for item in tokens)
        return codecs.iterdecode(map(self.decode_bytes, groups), "utf-8", errors)

    # The vocabulary

    @lazy_property
    def merges(self) -> list[tuple[bytes, bytes]]:
        """The pairs that merge, in order. For a vocabulary of ranks, they are worked out."""
        from minigpt_input.bpe.conversion import merges_of

        tokens, merges = self.vocabulary.tokens, merges_of(self.vocabulary)
        return [(tokens[left], tokens[right]) for left, right, _ in merges.tolist()]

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
        if (token_id := self._added_ids.get(END_OF_TEXT.encode())) is None:
            raise UnknownTokenError(f"{self.name!r} has no <|endoftext|> token")
        return token_id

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

    @lazy_property
    def _special_ids(self) -> set[int]:
        return set(self._special_tokens.values())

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
