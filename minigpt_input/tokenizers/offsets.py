"""Where each token of a BPE tokenizer lies in the text.

The encoder keeps no places, and need not. Tokens spell the normalised text byte for byte, so the
running sum of their lengths gives their places in it. `AlignedText` leads from there to the source.
"""

from functools import cache
from itertools import chain

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, offsets_of, ranges
from minigpt_input.bpe.encode.merge_one import ids_of_piece
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.text.added_tokens import TokenPolicy
from minigpt_input.text.alignment import AlignedText, utf8_lengths
from minigpt_input.text.rules import AddedToken
from minigpt_input.text.surrogates import places_before_joining
from minigpt_input.text.unicode import well_formed
from minigpt_input.tokenizers.routes import Routes


def bpe_offsets(routes: Routes, text: str, policy: TokenPolicy) -> tuple[list[int], Indices]:
    """The IDs, and each token's start and end in `text`, as (tokens, 2)."""
    ids, vocabulary = routes.to_array(text, policy), routes.vocabulary
    if not len(ids):
        return [], np.zeros((0, 2), np.intp)
    mended = text if text.isascii() else well_formed(text)
    aligned = AlignedText(mended, routes.pretokenizer, policy)
    characters = vocabulary.characters
    if characters and not characters.byte_ids and characters.unknown_id in ids:
        lengths = _lengths_with_unknown(routes, text, policy)
    else:
        lengths = _token_lengths(vocabulary, ids)
    offsets = aligned.sources(_first_and_last_characters(aligned, lengths, vocabulary))
    offsets[:, 1] += 1
    if len(mended) < len(text):
        offsets = places_before_joining(offsets, text)
    return ids.tolist(), offsets


def _token_lengths(vocabulary: Vocabulary, ids: Array) -> Indices:
    """In bytes. An ID that no ordinary token has counts as one, which is right for a fallback byte.

    For an added token any length will do, as long as it is always the same.
    """
    bounds = vocabulary.token_bytes.offsets
    lengths: Indices = bounds.take(ids + 1, mode="clip") - bounds.take(ids, mode="clip")
    return lengths.clip(min=1)


def _first_and_last_characters(
    aligned: AlignedText, lengths: Indices, vocabulary: Vocabulary
) -> Indices:
    """(tokens, 2) The characters of `aligned.text` that hold each token's first and last byte."""
    bounds, text = offsets_of(lengths), aligned.text
    places = np.stack([bounds[:-1], bounds[1:] - 1], axis=1)  # of bytes
    added_starts, added_ends, added_ids = aligned.token_places()
    is_one_byte_each = aligned.is_spelled or text.isascii()
    if is_one_byte_each and not len(added_ids):
        return places
    widths = np.ones(len(text), np.intp) if is_one_byte_each else utf8_lengths(text).astype(np.intp)
    # An added token may be spelled otherwise than its ID, so its first character gets all bytes.
    widths[ranges(added_starts, added_ends - added_starts)] = 0
    widths[added_starts] = _token_lengths(vocabulary, added_ids)
    places = np.arange(len(text)).repeat(widths).take(places)
    places[places[:, 0].searchsorted(added_starts), 1] = added_ends - 1
    return places


def _lengths_with_unknown(routes: Routes, text: str, policy: TokenPolicy) -> Indices:
    """The unknown token stands for characters of any length, so this goes piece by piece."""
    vocabulary = routes.vocabulary

    @cache
    def lengths_of(piece: bytes | AddedToken) -> list[int]:
        if isinstance(piece, AddedToken):
            return [*_token_lengths(vocabulary, np.array([piece.id]))]
        ids = ids_of_piece(piece, vocabulary)
        return _lengths_in_piece(piece, ids, vocabulary)

    pieces = routes.pretokenizer.pieces(text, policy)
    return np.fromiter(chain.from_iterable(map(lengths_of, pieces)), np.intp)


def _lengths_in_piece(piece: bytes, ids: list[int], vocabulary: Vocabulary) -> list[int]:
    assert vocabulary.characters
    unknown_id, fuses = vocabulary.characters.unknown_id, vocabulary.characters.fuse_unknown
    lengths: list[int] = _token_lengths(vocabulary, np.array(ids)).tolist()
    start = 0
    for index, token_id in enumerate(ids):
        if token_id == unknown_id and not fuses:
            character = piece[start : start + 4].decode(errors="ignore")[0]
            lengths[index] = len(character.encode())
        elif token_id == unknown_id and index + 1 < len(ids):  # up to the next token
            lengths[index] = piece.index(vocabulary.tokens[ids[index + 1]], start + 1) - start
        elif token_id == unknown_id:
            lengths[index] = len(piece) - start
        start += lengths[index]
    return lengths
