"""The characters that training starts from, where it does not start from bytes."""

from collections import Counter
from dataclasses import replace

import numpy as np

from minigpt_input.arrays.ragged import Array, Ragged, offsets_of
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.text.unicode import code_points, continues_character

# Characters may take this share of the free IDs. Chinese could otherwise leave none for merges.
MOST_OF_THE_ROOM = 0.5


def with_characters(
    start: Vocabulary, pieces: Ragged, counts: Array, min_frequency: int, room: int
) -> Vocabulary:
    """`start` and the commonest characters that it lacks. The others fall back to bytes."""
    assert start.characters
    fallback = set(start.characters.byte_ids)
    is_blank = fallback.issuperset(start.token_ids.values())

    def is_new(character: bytes) -> bool:
        # In a vocabulary that is in use, an ASCII character keeps the ID of its byte.
        return is_blank or character not in start.token_ids

    frequent = [
        character
        for character, count in character_counts(pieces, counts).most_common()
        if count >= min_frequency and is_new(character)
    ]
    new = sorted(frequent[: int(MOST_OF_THE_ROOM * room)])
    taken_over = set(new)
    tokens = [b"" if token in taken_over else token for token in start.tokens]
    return replace(start, tokens=tokens + [b""] * (start.size - len(tokens)) + new)


def character_counts(pieces: Ragged, counts: Array) -> Counter[bytes]:
    """
    >>> character_counts(Ragged.from_bytes([b"aba", b"b"]), np.array([2, 5]))
    Counter({b'b': 7, b'a': 4})
    """
    if not len(pieces.values):
        return Counter()
    codes = code_points(pieces.values.tobytes().decode())
    lengths = np.diff(offsets_of(~continues_character(pieces.values)).take(pieces.offsets))
    totals = np.zeros(codes.max() + 1, np.int64)  # by code point
    np.add.at(totals, codes, counts.repeat(lengths))
    return Counter({chr(code).encode(): int(totals[code]) for code in totals.nonzero()[0]})


def between_fallbacks(words: Ragged, counts: Array, vocabulary: Vocabulary) -> tuple[Ragged, Array]:
    """The stretches of each row of IDs that can merge, and how often each occurs."""
    assert vocabulary.characters
    never_merging = [*vocabulary.characters.byte_ids, vocabulary.characters.unknown_id]
    can_merge = ~np.isin(words.values, [each for each in never_merging if each is not None])
    follows_a_break = np.append(True, ~can_merge)
    follows_a_break[words.offsets] = True
    starts = (can_merge & follows_a_break[:-1]).nonzero()[0]
    rows = words.offsets.searchsorted(starts, side="right") - 1
    offsets = offsets_of(can_merge).take(np.append(starts, len(can_merge)))
    return Ragged(words.values.compress(can_merge), offsets), counts.take(rows)
