"""Each split step, done for a whole block at once. `steps` has the same as plain functions.

Most tokenizers have one step, a `Split`: `apply_step` hands it to `_find`, and that to `masks` or
to the automaton. The rest serves tokenizers with several steps, delimiters or prefix spaces.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from minigpt_input.arrays.piece_table import PADDING
from minigpt_input.arrays.ragged import Array, Indices, Mask, offsets_of
from minigpt_input.text.byte_spelling import CHARACTER_OF_BYTE, piece_bytes
from minigpt_input.text.masks import MASK_RULES
from minigpt_input.text.rules import (
    CuttingStep,
    Delimiter,
    OnBytes,
    PrefixSpace,
    Split,
    Step,
)
from minigpt_input.text.steps import JOINED_NEIGHBOURS, as_pattern, splitter_for
from minigpt_input.text.unicode import BOUNDARY, EARLIER_CUT

if TYPE_CHECKING:
    from minigpt_input.text.automaton.compiled import Automaton

BOUNDARY_PIECE = bytes([BOUNDARY])
_Found = tuple[Indices, Mask | None]  # as `Automaton.find` gives it
_Find = Callable[[Array, list[str] | None], _Found]


class PieceArrays(NamedTuple):
    """Texts, each followed by a boundary. The padding makes it possible to read past the last."""

    data: Array  # (bytes + padding,) uint8
    cuts: Indices | None = None  # (pieces + 1,), or None while each text is still whole
    texts: list[str] | None = None  # what `data` was made from, while it is unchanged

    @classmethod
    def from_texts(cls, texts: list[str]) -> "PieceArrays":
        joined = BOUNDARY_PIECE.join([*map(str.encode, texts), PADDING])
        return cls(np.frombuffer(joined, np.uint8), texts=texts)

    @classmethod
    def from_bytes(cls, pieces: list[bytes]) -> "PieceArrays":
        lengths = np.fromiter(map(len, pieces), np.intp, len(pieces))
        return cls(np.frombuffer(b"".join([*pieces, PADDING]), np.uint8), offsets_of(lengths))

    @property
    def offsets(self) -> Indices:
        """(pieces + 1,). Each boundary is a piece, and the padding ends the last."""
        if self.cuts is not None:
            return self.cuts
        is_boundary = self.through_padding == BOUNDARY
        follows_boundary = np.append(True, is_boundary[:-1])
        return np.flatnonzero(is_boundary | follows_boundary)

    @property
    def through_padding(self) -> Array:
        """The data with just one byte of padding. As a boundary, that starts one more piece."""
        return self.data[: 1 - len(PADDING)]

    def tobytes(self) -> list[bytes]:
        data = self.data.tobytes()
        return [data[start:end] for start, end in pairwise(self.offsets.tolist())]


def compiled_step(step: Step) -> "tuple[Split | Delimiter, Automaton] | None":
    """`step` said with a pattern, and that pattern's tables. None if it has none."""
    # Import here, so that a program that encodes only short texts starts sooner.
    from minigpt_input.text.automaton.compiled import automaton_for

    if isinstance(step, OnBytes):
        return compiled_step(step.step)
    if not isinstance(step, CuttingStep):
        return None
    with_pattern = as_pattern(step)
    automaton = automaton_for(with_pattern.pattern)
    if not automaton or (automaton.can_be_empty and isinstance(with_pattern, Delimiter)):
        return None  # an empty delimiter would have no byte to hold its label
    return with_pattern, automaton


@lru_cache(maxsize=16)
def stages_of(steps: tuple[Step, ...]) -> "list[Step | Automaton]":
    """The steps, but with one automaton in place of several in a row that do nothing but cut."""
    from minigpt_input.text.automaton.compiled import automaton_for

    stages: list[Step | Automaton] = []
    for only_cuts, run in groupby(steps, lambda step: bool(_cutting_pattern(step))):
        in_a_row = [*run]
        can_share = only_cuts and len(in_a_row) > 1
        if can_share and (shared := automaton_for(*map(_cutting_pattern, in_a_row))):
            stages.append(shared)
        else:
            stages += in_a_row
    return stages


def _cutting_pattern(step: Step) -> str:
    """The pattern of a step whose matches and gaps are all pieces, and otherwise ""."""
    match compiled_step(step):
        case (Split(pattern, keep_gaps), automaton) if keep_gaps or not automaton.leaves_gaps:
            return "" if isinstance(step, OnBytes) else pattern
    return ""


def apply_steps(steps: tuple[Step, ...], pieces: PieceArrays) -> PieceArrays:
    """As `apply_step` for each in turn, but quicker where steps share an automaton."""
    for stage in stages_of(steps):
        if isinstance(stage, Step):
            pieces = apply_step(stage, pieces)
        else:
            starts, _ = _find_within_pieces(stage.find, pieces)
            pieces = PieceArrays(pieces.data, starts)
    return pieces


def build_step_tables(steps: tuple[Step, ...]) -> None:
    """Make now what `apply_steps` would make when it first needs it."""
    for stage in stages_of(steps):  # reading `strides` builds them
        if not isinstance(stage, Step):
            _ = stage.strides
        elif compiled := compiled_step(stage):
            _ = compiled[1].strides


def apply_step(step: Step, pieces: PieceArrays) -> PieceArrays:
    r"""The pieces after one more step.

    >>> pieces = PieceArrays.from_texts(["a--b c", "d"])
    >>> for step in (Delimiter("-", "Removed"), PrefixSpace(), Split(r" ?\w")):
    ...     pieces = apply_step(step, pieces)
    ...     print(pieces.tobytes())
    [b'a', b'b c', b'\xff', b'd', b'\xff']
    [b' a', b' b c', b'\xff', b' d', b'\xff']
    [b' a', b' b', b' c', b'\xff', b' d', b'\xff']
    """
    if isinstance(step, PrefixSpace):
        return _with_prefix(pieces, step.mark.encode())
    if compiled := compiled_step(step):
        with_pattern, automaton = compiled
        starts, is_gap = _find_within_pieces(partial(_find, step, automaton), pieces)
        if isinstance(with_pattern, Delimiter):
            is_match = np.ones(len(starts), np.bool_) if is_gap is None else ~is_gap
            return _delimited(with_pattern, pieces, starts, is_match)
        if with_pattern.keep_gaps or is_gap is None or not is_gap.any():
            return PieceArrays(pieces.data, starts)
    return _by_the_plain_splitter(step, pieces)  # which also words the error for skipped text


def _by_the_plain_splitter(step: Step, pieces: PieceArrays) -> PieceArrays:
    split = splitter_for(step)
    encode = piece_bytes if isinstance(step, OnBytes) else str.encode  # the latter is quicker
    results: list[bytes] = []
    for piece in pieces.tobytes():
        if piece == BOUNDARY_PIECE:
            results.append(piece)
        else:
            results += map(encode, split(piece.decode(errors="surrogateescape")))
    return PieceArrays.from_bytes(results)


def _find_within_pieces(find: _Find, pieces: PieceArrays) -> _Found:
    """To a later step, each piece is a text. So put a byte that ends a text before each."""
    data = pieces.through_padding
    if pieces.cuts is None:
        return find(data, pieces.texts)
    data = np.insert(data, pieces.cuts, EARLIER_CUT)
    starts, is_gap = find(data, None)
    kept = (data.take(starts) != EARLIER_CUT).nonzero()[0]
    # Each inserted byte is a piece of its own. So the pieces left out so far count those bytes.
    inserted_before = kept - np.arange(len(kept))
    return starts.take(kept) - inserted_before, None if is_gap is None else is_gap.take(kept)


def _find(step: Step, automaton: "Automaton", data: Array, texts: list[str] | None) -> _Found:
    if isinstance(step, OnBytes):
        class_of_byte = automaton.classes.by_character(CHARACTER_OF_BYTE)
        class_of_byte[EARLIER_CUT:] = BOUNDARY
        return automaton.find_in_classes(class_of_byte.take(data))
    rule = MASK_RULES.get(step.pattern) if isinstance(step, Split) else None
    if rule and (starts := rule(data)) is not None:
        return starts.nonzero()[0], None
    return automaton.find(data, texts)


def _delimited(
    step: Delimiter, pieces: PieceArrays, starts: Indices, is_match: Mask
) -> PieceArrays:
    """Remove or join the matches and gaps that begin at `starts`, as the step's behaviour says."""
    is_delimiter = is_match != step.invert
    if step.behavior == "Removed":
        is_removed = is_delimiter & (pieces.data.take(starts) != BOUNDARY)
        return _without(PieceArrays(pieces.data, starts), is_removed[:-1])
    is_cut = np.ones(len(starts), np.bool_)
    # Each (left, right) says whether the two are delimiters, for neighbours that become one piece.
    for left, right in JOINED_NEIGHBOURS[step.behavior]:
        is_cut[1:] &= (is_delimiter[:-1] != left) | (is_delimiter[1:] != right)
    is_cut[starts.searchsorted(pieces.offsets)] = True  # what was apart stays apart
    return PieceArrays(pieces.data, starts.compress(is_cut))


def _without(pieces: PieceArrays, is_removed: Mask) -> PieceArrays:
    lengths = np.diff(pieces.offsets)
    is_kept = np.append(~is_removed, True).repeat(np.append(lengths, len(PADDING)))  # by byte
    return PieceArrays(pieces.data[is_kept], offsets_of(lengths.compress(~is_removed)))


def _with_prefix(pieces: PieceArrays, prefix: bytes) -> PieceArrays:
    """`prefix` goes before each piece that lacks it, and later offsets move along."""
    data, offsets = pieces.data, pieces.offsets
    lacks_it = np.diff(offsets) < len(prefix)  # (pieces,)
    for index, byte in enumerate(prefix):
        lacks_it |= data.take(offsets[:-1] + index, mode="clip") != byte
    places = offsets[:-1].compress(lacks_it & (data.take(offsets[:-1]) != BOUNDARY))
    if not len(places):
        return pieces
    prefixes = np.tile(np.frombuffer(prefix, np.uint8), len(places))
    data = np.insert(data, places.repeat(len(prefix)), prefixes)
    if pieces.cuts is None:
        return PieceArrays(data)
    return PieceArrays(data, offsets + len(prefix) * places.searchsorted(offsets))
