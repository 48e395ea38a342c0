"""Rows of IDs of any lengths to one rectangle, as a model takes them."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from minigpt_input.arrays.ragged import Ragged, ranges
from minigpt_input.checks import check_choice, check_integer

Side = Literal["left", "right"]
Padded = tuple[NDArray[np.int64], NDArray[np.int64]]  # IDs and mask, both (rows, longest)


@dataclass(frozen=True)
class Padding:
    """The settings are checked at once, so that a mistake shows before any text is encoded.

    >>> rows = Ragged.from_lists([[1, 2, 3], [4]], np.uint32)
    >>> ids, mask = Padding(0, 2, padding_side="left", truncation_side="right").apply(rows)
    >>> ids.tolist(), mask.tolist()
    ([[1, 2], [0, 4]], [[1, 1], [0, 1]])
    """

    pad_id: int  # not always a token: labels are often padded with -100
    max_length: int | None
    padding_side: Side
    truncation_side: Side

    def __post_init__(self) -> None:
        check_integer("pad_id", self.pad_id, np.iinfo(np.int64).min, np.iinfo(np.int64).max)
        check_choice("padding_side", self.padding_side, get_args(Side))
        check_choice("truncation_side", self.truncation_side, get_args(Side))
        if self.max_length is not None:
            check_integer("max_length", self.max_length, 1)

    def apply(self, rows: Ragged) -> Padded:
        """The IDs, and a mask that is 1 for a token and 0 for padding."""
        longest = int(rows.lengths.max(initial=0))
        width = min(longest, self.max_length or longest)
        lengths = np.minimum(rows.lengths, width)  # (rows,) the tokens that stay
        keeps_start = self.truncation_side == "right"
        starts = rows.offsets[:-1] if keeps_start else rows.offsets[1:] - lengths
        columns = np.arange(width) if self.padding_side == "right" else np.arange(width)[::-1]
        mask = columns < lengths[:, None]  # (rows, width)
        ids = np.full(mask.shape, self.pad_id, np.int64)
        ids[mask] = rows.values[ranges(starts, lengths)]
        return ids, mask.astype(np.int64)
