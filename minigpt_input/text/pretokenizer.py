"""Text to pieces: a list of strings for a short text, or blocks of arrays for a long one."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from minigpt_input.arrays.piece_table import PADDING
from minigpt_input.arrays.ragged import Array, Indices, offsets_of
from minigpt_input.checks import check_text
from minigpt_input.errors import InputError
from minigpt_input.text.added_tokens import Specials, TokenPolicy
from minigpt_input.text.cuts import Cutter
from minigpt_input.text.masks import MASK_RULES
from minigpt_input.text.normalizing import nfc
from minigpt_input.text.patterns import resolve_pattern
from minigpt_input.text.rules import AddedToken, Split, SplitRules
from minigpt_input.text.steps import splitter_for
from minigpt_input.text.unicode import (
    BOUNDARY,
    BOUNDARY_CHARACTER,
    class_table,
    classes_of_bytes,
    code_points,
    well_formed,
)

BLOCK_SIZE = 1 << 18  # characters

BOUNDARY_PIECE = bytes([BOUNDARY])
# What a boundary can stand for, besides the ID of an added token.
END_OF_DOCUMENT = -1
END_OF_PART = -2  # an earlier step cut the text here


class Block(NamedTuple):
    """Texts joined by boundaries, and cut into pieces. Each boundary is a piece."""

    data: Array  # (bytes + padding,) uint8
    offsets: Indices  # (pieces + 1,)
    boundaries: Indices  # what each boundary stands for


def training_rules(pattern: str, special_tokens: Sequence[str]) -> SplitRules:
    """Rules for a pattern's name or a regular expression. The tokens' IDs are not yet final."""
    pattern = resolve_pattern(pattern)
    if isinstance(special_tokens, str) or not isinstance(special_tokens, Sequence):
        raise InputError(
            f"special_tokens must be a list, whose order gives the IDs, "
            f"not a {type(special_tokens).__name__}"
        )
    for token in special_tokens:
        if not isinstance(token, str) or not token or well_formed(token) != token:
            raise InputError(f"a special token must be a string of valid text, not {token!r}")
    added = tuple(map(AddedToken, dict.fromkeys(special_tokens), range(len(special_tokens))))
    return SplitRules((Split(pattern),), added)


class Pretokenizer(Cutter):
    """Applies `SplitRules`.

    >>> Pretokenizer(training_rules("gpt2", [])).pieces("We've  won 3:0")
    [b'We', b"'ve", b' ', b' won', b' 3', b':', b'0']
    """

    def __init__(self, rules: SplitRules) -> None:
        super().__init__(rules)
        self.cutter = Cutter(rules)
        self.splitters = [splitter_for(step) for step in rules.steps]
        is_plain = len(rules.steps) == 1 and not rules.nfc
        self._only_splitter = self.splitters[0] if is_plain else None
        last = rules.steps[-1] if rules.steps else None
        if not isinstance(last, Split):  # blocks take it that the last step only cuts
            self.splitters.append(lambda text: [text])
        self.mask_rule = MASK_RULES.get(last.pattern) if isinstance(last, Split) else None
        self._policies: dict[tuple[Specials, Specials], TokenPolicy] = {}

    def policy(
        self, allowed_special: Specials = (), disallowed_special: Specials = "all"
    ) -> TokenPolicy:
        try:
            return self._policies[allowed_special, disallowed_special]
        except (KeyError, TypeError):  # new, or a set, which cannot be a key
            allowed, disallowed = allowed_special, disallowed_special or ()
        key = (
            allowed if isinstance(allowed, str | tuple) else frozenset(allowed),
            disallowed if isinstance(disallowed, str | tuple) else frozenset(disallowed),
        )
        if (policy := self._policies.get(key)) is None:
            if len(self._policies) >= 64:
                self._policies.clear()
            policy = self._policies[key] = TokenPolicy(self.rules.added_tokens, *key)
        return policy

    # The plain way

    def pieces(self, text: str, policy: TokenPolicy | None = None) -> list[bytes | AddedToken]:
        """By default, every special token is recognised."""
        parts = self.split(text, policy or self.policy("all"))
        return [part.encode() if isinstance(part, str) else part for part in parts]

    def split(
        self, text: str, policy: TokenPolicy, steps: int | None = None
    ) -> Sequence[str | AddedToken]:
        """Added tokens, and the text between them as the first `steps` steps cut it."""
        check_text(text)
        text = text if text.isascii() else well_formed(text)
        if self._only_splitter and steps is None and policy.any.common_prefix not in text:
            return self._only_splitter(text)  # the usual case, where every call counts
        parts = self._take_out_tokens(text, policy)
        for splitter in self.splitters[:steps]:
            pieces: list[str | AddedToken] = []
            for part in parts:
                pieces += splitter(part) if isinstance(part, str) else [part]
            parts = pieces
        return parts

    def _take_out_tokens(self, text: str, policy: TokenPolicy) -> list[str | AddedToken]:
        policy.check(text)
        parts: list[str | AddedToken] = []
        for part in policy.raw.split(text):
            if isinstance(part, str):
                parts += policy.normalized.split(nfc(part) if self.rules.nfc else part)
            else:
                parts.append(part)
        return parts

    # The whole-array way

    def blocks(self, texts: Iterable[str], policy: TokenPolicy) -> Iterator[Block]:
        """Short texts share a block and long ones span several. A boundary ends each text."""
        group: list[str] = []
        size = 0
        for text in texts:
            check_text(text)
            group.append(text)
            size += len(text) + 1
            if size < BLOCK_SIZE:
                continue
            if len(text) > BLOCK_SIZE:
                if policy.refuses_other_strings:  # which a cut could part
                    policy.check(text)
                for chunk, next_chunk in pairwise(self.chunks(text, BLOCK_SIZE)):
                    yield self._block([*group[:-1], chunk], policy, unfinished=True)
                    group = [next_chunk]
            yield self._block(group, policy)
            group, size = [], 0
        if group:
            yield self._block(group, policy)

    def _block(self, texts: list[str], policy: TokenPolicy, unfinished: bool = False) -> Block:
        parts, boundaries = self._parts(texts, policy)
        if unfinished:
            boundaries[-1] = END_OF_PART
        try:
            data = _joined(parts)
        except UnicodeEncodeError:
            parts = [well_formed(part) for part in parts]
            data = _joined(parts)
        offsets = self._offsets_by_masks(parts, data)
        return Block(
            data, self._offsets_by_regex(parts) if offsets is None else offsets, boundaries
        )

    def _parts(self, texts: list[str], policy: TokenPolicy) -> tuple[list[str], Indices]:
        """The texts as they are before the last step, and the boundary that follows each part."""
        if len(self.splitters) == 1 and not (self.rules.nfc or policy.any.search("".join(texts))):
            return texts, np.full(len(texts), END_OF_DOCUMENT)
        parts, boundaries = [], []
        for text in texts:
            for part in self.split(text, policy, steps=-1):
                parts.append(part if isinstance(part, str) else "")
                boundaries.append(END_OF_PART if isinstance(part, str) else part.id)
            parts.append("")
            boundaries.append(END_OF_DOCUMENT)
        return parts, np.array(boundaries)

    def _offsets_by_masks(self, parts: list[str], data: Array) -> Indices | None:
        """Masks have one value for each character. There are three ways to get at the bytes."""
        if self.mask_rule is None:
            return None
        end = 1 - len(PADDING)  # the first boundary of the padding ends the last piece
        extra_bytes = len(data) - sum(map(len, parts)) - len(parts) - len(PADDING)
        if not extra_bytes:
            starts = self.mask_rule(data)
            return None if starts is None else starts[:end].nonzero()[0]
        begins_character = data.view(np.int8) >= -0x40  # all but 0x80 to 0xBF
        if extra_bytes < len(data) // 20:  # indexing by a mask is quick if it has long runs
            if (starts := self.mask_rule(classes_of_bytes(data, begins_character))) is None:
                return None
            begins_character[begins_character.copy()] = starts
            return begins_character[:end].nonzero()[0]
        text = BOUNDARY_CHARACTER.join([*parts, BOUNDARY_CHARACTER * len(PADDING)])
        if (starts := self.mask_rule(class_table().take(code_points(text)))) is None:
            return None
        return begins_character.nonzero()[0].take(starts[:end].nonzero()[0])

    def _offsets_by_regex(self, parts: list[str]) -> Indices:
        pieces: list[bytes] = []
        for part in parts:
            if part:
                pieces += map(str.encode, self.splitters[-1](part))
            pieces.append(BOUNDARY_PIECE)
        return offsets_of(np.fromiter(map(len, pieces), np.intp, len(pieces)))


def _joined(parts: list[str]) -> Array:
    return np.frombuffer(BOUNDARY_PIECE.join([*map(str.encode, parts), PADDING]), np.uint8)
