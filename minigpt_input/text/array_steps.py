"""Each split step, done for a whole block at once. `steps` has the same as plain functions."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from minigpt_input.arrays.piece_table import PADDING
from minigpt_input.arrays.ragged import Array, Indices, Mask, offsets_of
from minigpt_input.text.automaton.byte_classes import EARLIER_CUT
from minigpt_input.text.automaton.compiled import Automaton, Found, automaton_for
from minigpt_input.text.byte_spelling import CHARACTER_OF_BYTE, piece_bytes
from minigpt_input.text.rules import (
    CuttingStep,
    Delimiter,
    Metaspace,
    OnBytes,
    PrefixSpace,
    Split,
    Step,
)
from minigpt_input.text.steps import JOINED_NEIGHBOURS, as_pattern, splitter_for
from minigpt_input.text.unicode import BOUNDARY

BOUNDARY_PIECE = bytes([BOUNDARY])


class Pieces(NamedTuple):
    """Texts, each followed by a boundary. The padding makes it possible to read past the last."""

    data: Array  # (bytes + padding,) uint8
    cuts: Indices | None = None  # (pieces + 1,), or None while each text is still whole
    texts: list[str] | None = None  # what `data` was made from, while it is unchanged

    @classmethod
    def from_texts(cls, texts: list[str]) -> "Pieces":
        joined = BOUNDARY_PIECE.join([*map(str.encode, texts), PADDING])
        return cls(np.frombuffer(joined, np.uint8), texts=texts)

    @classmethod
    def from_bytes(cls, pieces: list[bytes]) -> "Pieces":
        lengths = np.fromiter(map(len, pieces), np.intp, len(pieces))
        return cls(np.frombuffer(b"".join([*pieces, PADDING]), np.uint8), offsets_of(lengths))

    @property
    def offsets(self) -> Indices:
        """(pieces + 1,). Each boundary is a piece, and the padding ends the last."""
        if self.cuts is not None:
            return self.cuts
        starts = is_boundary = self.through_padding == BOUNDARY
        starts[1:] = is_boundary[1:] | is_boundary[:-1]
        starts[0] = True
        return starts.nonzero()[0]

    @property
    def through_padding(self) -> Array:
        """The data with just one byte of padding. As a boundary, that starts one more piece."""
        return self.data[: 1 - len(PADDING)]

    def tobytes(self) -> list[bytes]:
        data = self.data.tobytes()
        return [data[start:end] for start, end in pairwise(self.offsets.tolist())]


def automaton_of(step: Step) -> Automaton | None:
    """The tables by which `step` cuts, if it is of that kind and its pattern compiles."""
    if isinstance(step, OnBytes):
        return automaton_of(step.step)
    if not isinstance(step, CuttingStep):
        return None
    with_pattern = as_pattern(step)
    automaton = automaton_for(with_pattern.pattern)
    if automaton and automaton.can_be_empty and isinstance(with_pattern, Delimiter):
        return None  # an empty delimiter has no byte to hold its label
    return automaton


def apply_step(step: Step, pieces: Pieces) -> Pieces:
    r"""
    >>> pieces = Pieces.from_texts(["a--b c", "d"])
    >>> for step in (Delimiter("-", "Removed"), PrefixSpace(), Split(r" ?\w")):
    ...     pieces = apply_step(step, pieces)
    ...     print(pieces.tobytes())
    [b'a', b'b c', b'\xff', b'd', b'\xff']
    [b' a', b' b c', b'\xff', b' d', b'\xff']
    [b' a', b' b', b' c', b'\xff', b' d', b'\xff']
    """
    result = None
    match step:
        case PrefixSpace():
            result = _with_prefix(pieces, b" ")
        case Metaspace(replacement, prepend):
            result = _with_spaces_replaced(pieces, replacement.encode())
            if prepend == "always":
                result = _with_prefix(result, replacement.encode())
        case _ if automaton := automaton_of(step):
            found = _find_within_pieces(automaton, pieces, on_bytes=isinstance(step, OnBytes))
            cutting = as_pattern(step.step if isinstance(step, OnBytes) else step)
            result = _cut(cutting, pieces, found)
    return result or _by_the_plain_splitter(step, pieces)


def _by_the_plain_splitter(step: Step, pieces: Pieces) -> Pieces:
    split, results = splitter_for(step), []
    for piece in pieces.tobytes():
        if piece == BOUNDARY_PIECE:
            results.append(piece)
        else:
            encode = piece_bytes if isinstance(step, OnBytes) else str.encode
            results += map(encode, split(piece.decode(errors="surrogateescape")))
    return Pieces.from_bytes(results)


def _find_within_pieces(automaton: Automaton, pieces: Pieces, on_bytes: bool) -> Found:
    """To a later step, each piece is a text. So put a byte that ends a text before each."""
    data = pieces.through_padding
    if pieces.cuts is None:
        return _find(automaton, data, pieces.texts, on_bytes)
    data = np.insert(data, pieces.cuts, EARLIER_CUT)
    starts, is_gap = _find(automaton, data, None, on_bytes)
    is_inserted = data.take(starts) == EARLIER_CUT
    kept = (~is_inserted).nonzero()[0]
    inserted_before = kept - np.arange(len(kept))
    return Found(starts.take(kept) - inserted_before, None if is_gap is None else is_gap.take(kept))


def _find(automaton: Automaton, data: Array, texts: list[str] | None, on_bytes: bool) -> Found:
    if on_bytes:
        class_of_byte = automaton.classes.by_character(CHARACTER_OF_BYTE)
        class_of_byte[EARLIER_CUT:] = BOUNDARY
        return automaton.find_in_classes(class_of_byte.take(data))
    return automaton.find(data, texts)


def _cut(step: Split | Delimiter, pieces: Pieces, found: Found) -> Pieces | None:
    """None if the pattern skips text that it must not. The plain splitter words that error."""
    starts, is_gap = found
    if isinstance(step, Split):
        if not step.keep_gaps and is_gap is not None and is_gap.any():
            return None
        return Pieces(pieces.data, starts)
    is_delimiter = np.full(len(starts), not step.invert) ^ (False if is_gap is None else is_gap)
    if step.behavior == "Removed":
        is_removed = is_delimiter & (pieces.data.take(starts) != BOUNDARY)
        return _without(Pieces(pieces.data, starts), is_removed[:-1])
    is_cut = np.ones(len(starts), np.bool_)
    for left, right in JOINED_NEIGHBOURS[step.behavior]:
        is_cut[1:] &= (is_delimiter[:-1] != left) | (is_delimiter[1:] != right)
    is_cut[starts.searchsorted(pieces.offsets)] = True  # what was apart stays apart
    return Pieces(pieces.data, starts.compress(is_cut))


def _without(pieces: Pieces, is_removed: Mask) -> Pieces:
    lengths = np.diff(pieces.offsets)
    is_kept = np.append(~is_removed, True).repeat(np.append(lengths, len(PADDING)))  # by byte
    return Pieces(pieces.data[is_kept], offsets_of(lengths.compress(~is_removed)))


def _with_prefix(pieces: Pieces, prefix: bytes) -> Pieces:
    starts = pieces.offsets[:-1]
    lacks_it = np.zeros(len(starts), np.bool_)
    for index, byte in enumerate(prefix):
        lacks_it |= pieces.data[index:].take(starts) != byte
    lacks_it &= pieces.data.take(starts) != BOUNDARY
    return _with_inserted(pieces, starts.compress(lacks_it), prefix)


def _with_spaces_replaced(pieces: Pieces, replacement: bytes) -> Pieces:
    """Each space becomes the replacement's last byte, and the others go before it."""
    spaces, data = (pieces.data == ord(" ")).nonzero()[0], pieces.data.copy()
    data[spaces] = replacement[-1]
    return _with_inserted(Pieces(data, pieces.cuts), spaces, replacement[:-1])


def _with_inserted(pieces: Pieces, places: Indices, inserted: bytes) -> Pieces:
    """`inserted` goes before the byte at each of `places`, and into that byte's piece."""
    if not len(places) or not inserted:
        return pieces
    values = np.tile(np.frombuffer(inserted, np.uint8), len(places))
    data, cuts = np.insert(pieces.data, places.repeat(len(inserted)), values), pieces.cuts
    return Pieces(data, None if cuts is None else cuts + len(inserted) * places.searchsorted(cuts))
