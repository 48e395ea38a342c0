"""Everything that defines a BPE tokenizer, as plain data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import count
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from minigpt_input.arrays.ragged import Ragged
from minigpt_input.bpe.characters import SINGLE_BYTES, Characters
from minigpt_input.checks import check_integer
from minigpt_input.errors import InputError, Option, WrongTypeError
from minigpt_input.text.rules import AddedToken, Split, SplitRules
from minigpt_input.text.unicode import well_formed
from minigpt_input.text.values import Value

# Seventeen times the largest vocabulary in common use. Two IDs must fit in one sort key.
MAX_VOCABULARY_SIZE = 1 << 22
MAX_MERGES = 8_000_000  # a priority must fit in 23 bits
UNMERGEABLE = 1 << 29  # a priority above all real ones

TieBreak = Literal["smallest_ids", "huggingface", "first_seen", "largest_bytes"]
StopReason = Literal["vocab_size", "min_frequency", "no_pairs"]

# GPT-2 numbers the 188 bytes that print as Latin-1 characters first, then the other 68.
PRINTABLE_BYTES = bytes([*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)])
GPT2_BYTE_ORDER = PRINTABLE_BYTES + bytes(sorted(set(range(256)) - set(PRINTABLE_BYTES)))


@dataclass(eq=False, repr=False)
class TrainingRecord(Value):
    """The settings of a training run, and how it went."""

    vocab_size: int
    min_frequency: int
    max_token_length: int | None
    tie_break: TieBreak
    stop_reason: StopReason
    merge_counts: tuple[int, ...]  # for the merges that this run made: each pair's count


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Tokens, the rule that merges them, and the rules that split text.

    With a list of `merges`, only listed pairs merge, the earliest first (Hugging Face's rule).
    Without one, any two tokens that join into a token merge, the lowest ID first (tiktoken's),
    or the lowest of `ranks`, which may tie (SentencePiece's).
    """

    tokens: list[bytes]  # by ID, all different; b"" for a gap or an ID of added tokens alone
    merges: NDArray[np.int32] | None  # (merges, 3): left, right and joined ID; no pair twice
    rules: SplitRules
    whole_pieces: bool = False  # a piece that is a token is emitted without merging
    name: str = "bpe"
    training: TrainingRecord | None = None
    # Parts of a tokenizer.json that do not affect our IDs, kept so that saving loses nothing.
    carried: Mapping[str, Any] = field(default_factory=dict)
    characters: Characters | None = None  # given if merging starts from characters, not bytes
    ranks: NDArray[np.int32] | None = None  # (tokens,) by ID; only where `merges` is None

    def __post_init__(self) -> None:
        if self.size > MAX_VOCABULARY_SIZE:
            raise InputError(
                f"ID {self.size - 1:,} is too large: IDs must be below {MAX_VOCABULARY_SIZE:,}"
            )
        if self.merges is not None and len(self.merges) > MAX_MERGES:
            raise InputError(f"{len(self.merges):,} merges are too many: keep to {MAX_MERGES:,}")

    @cached_property
    def size(self) -> int:
        """One more than the highest ID."""
        return max([len(self.tokens), *(added.id + 1 for added in self.rules.added_tokens)])

    @cached_property
    def token_bytes(self) -> Ragged:
        """`tokens` as one array."""
        return Ragged.from_bytes(self.tokens)

    @cached_property
    def token_ids(self) -> dict[bytes, int]:
        """The ID of each ordinary token."""
        ids = dict(zip(self.tokens, range(len(self.tokens)), strict=True))
        ids.pop(b"", None)
        return ids

    def priority(self, left: bytes, right: bytes) -> int | None:
        """When two neighbouring tokens merge: the lowest goes first, and None never does."""
        priority = self.quick_priority(left, right)
        return None if priority == UNMERGEABLE else priority

    @cached_property
    def quick_priority(self) -> Callable[[bytes, bytes], int]:
        """`priority` for inner loops, with UNMERGEABLE in place of None."""
        if self.merges is None:
            ranks = self.token_ids
            if self.ranks is not None:
                ranks = dict(zip(self.tokens, self.ranks.tolist(), strict=True))
            rank_of = ranks.get
            return lambda left, right: rank_of(left + right, UNMERGEABLE)
        # A merge is known by the length of its left token and the ID that it makes. As one int,
        # that is five times as quick to put into a dict as a pair of tokens is.
        size = len(self.tokens)
        left_lengths = np.fromiter(map(len, self.tokens), np.int64).take(self.merges[:, 0])
        keys = left_lengths * size + self.merges[:, 2]
        place_of, id_of = dict(zip(keys.tolist(), count())).get, self.token_ids.get

        def by_list(left: bytes, right: bytes) -> int:
            if (joined := id_of(left + right)) is None:
                return UNMERGEABLE
            return place_of(len(left) * size + joined, UNMERGEABLE)

        return by_list

    def first_tokens(self, piece: bytes) -> list[bytes]:
        """What merging starts from: the bytes of the piece, or its characters."""
        if self.characters is None:
            return [SINGLE_BYTES[byte] for byte in piece]
        return self.characters.first_tokens(piece, self.token_ids)

    def ids_of(self, tokens: Sequence[bytes]) -> list[int]:
        """The IDs of the tokens that merging a piece gave."""
        try:
            return [*map(self.token_ids.__getitem__, tokens)]
        except KeyError:
            if self.characters and self.characters.unknown_id is not None:
                return self.characters.ids_with_unknown(tokens, self.token_ids)
            return [*map(self.id_of, tokens)]  # slower, but its error says what is missing

    def id_of(self, token: bytes) -> int:
        """The ID of a token that merging gave. Only a byte or a character can lack one."""
        if (token_id := self.token_ids.get(token)) is None:
            if self.characters:
                raise InputError(
                    f"the text holds {token.decode(errors='replace')!r}, for which the vocabulary "
                    f"{self.name!r} has no token; remove it, or use another tokenizer"
                )
            raise InputError(
                f"the text needs the byte 0x{token.hex()}, which the vocabulary {self.name!r} "
                "lacks; remove the characters that hold it, or use another tokenizer"
            )
        return token_id

    def __reduce__(self) -> tuple[Any, ...]:
        # The fields alone, without what was worked out from them.
        return type(self), tuple(getattr(self, each.name) for each in fields(self))


def vocabulary_from_ranks(
    name: str, pattern: str, ranks: Mapping[bytes, int], special_tokens: Mapping[str, int]
) -> Vocabulary:
    """A vocabulary under tiktoken's rule, from what its `Encoding` takes."""
    _check_token_ids("mergeable_ranks", ranks, bytes)
    _check_token_ids("special_tokens", special_tokens, str)
    for text in special_tokens:
        if not text or well_formed(text) != text:
            raise InputError(f"a special token must be a string of valid text, not {text!r}")
    tokens = [b""] * (max(ranks.values(), default=-1) + 1)
    for token, rank in ranks.items():
        if tokens[rank]:
            raise InputError(f"{tokens[rank]!r} and {token!r} both have rank {rank}; renumber one")
        tokens[rank] = token
    for text, token_id in special_tokens.items():
        if token_id < len(tokens) and tokens[token_id] not in (b"", text.encode()):
            raise InputError(
                f"{text!r} and {tokens[token_id]!r} both have ID {token_id}; "
                f"number special tokens from {len(tokens)}"
            )
    added = tuple(map(AddedToken, special_tokens, map(int, special_tokens.values()), strict=True))
    rules = SplitRules((Split(pattern),), added)
    return Vocabulary(tokens, None, rules, whole_pieces=True, name=name)


def _check_token_ids(name: str, ids: Mapping[Any, int], token_type: type) -> None:
    if not isinstance(ids, Mapping):
        raise WrongTypeError(
            Option(name), f" must be a dict from each token to its ID, not {type(ids).__name__}"
        )
    for token, token_id in ids.items():
        if not isinstance(token, token_type):
            raise WrongTypeError(
                "each token of ", Option(name), f" must be {token_type.__name__}, not {token!r}"
            )
        # The test is quicker than the call, and there may be 200,000 tokens.
        if type(token_id) is not int or not 0 <= token_id < MAX_VOCABULARY_SIZE:
            check_integer(f"the ID of {token!r}", token_id, 0, MAX_VOCABULARY_SIZE - 1)
