"""The first step of BPE over characters, for many pieces at once: each character to its ID."""

import numpy as np

from minigpt_input.arrays.ragged import Array, Ragged, offsets_of
from minigpt_input.bpe.characters import NO_ID
from minigpt_input.text.unicode import code_points, continues_character


class CharacterIds:
    """Finds the tokens that are one character.

    >>> table = CharacterIds(Ragged.from_bytes([b"ab", "é".encode(), b"a"]))
    >>> pieces = Ragged.from_bytes(["aé".encode(), "ß".encode()])
    >>> table.first_ids(pieces, byte_ids=1000 + np.arange(256)).tolist()
    [[2, 1], [1195, 1159]]
    """

    def __init__(self, tokens: Ragged) -> None:
        character_offsets = offsets_of(~continues_character(tokens.values)).take(tokens.offsets)
        is_one_character = np.diff(character_offsets) == 1  # by ID
        # A single byte beyond ASCII is no character. The extra 0 serves an empty last token.
        first_bytes = np.append(tokens.values, np.uint8(0)).take(tokens.offsets[:-1])
        is_fallback = (tokens.lengths == 1) & (first_bytes >= 0x80)
        ids = (is_one_character & ~is_fallback).nonzero()[0]
        codes = _codes(tokens.take(ids).values)
        # By code point. The last entry stands for all that are higher.
        self.ids = np.full(int(codes.max(initial=0)) + 2, NO_ID, np.int32)
        self.ids[codes] = ids

    def first_ids(self, pieces: Ragged, byte_ids: Array) -> Ragged:
        """An ID for each character of UTF-8 that is a token, and `byte_ids` for the others."""
        ids = byte_ids.take(pieces.values)
        starts = (~continues_character(pieces.values)).nonzero()[0]  # (characters,)
        found = self.ids.take(_codes(pieces.values), mode="clip")  # (characters,)
        is_token = found != NO_ID
        # By byte: a token's ID takes the place of its first byte, and its other bytes go.
        is_kept = ~is_token.repeat(np.diff(starts, append=len(ids)))
        ids[starts[is_token]] = found[is_token]
        is_kept[starts] = True
        return Ragged(ids.compress(is_kept), offsets_of(is_kept).take(pieces.offsets))


def _codes(utf8: Array) -> Array:
    return code_points(utf8.tobytes().decode()) if len(utf8) else np.zeros(0, np.uint32)
