"""Rows of IDs of any lengths to one rectangle, as a model takes them."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from minigpt_input.arrays.ragged import Ragged
from minigpt_input.checks import check_choice, check_integer
from minigpt_input.errors import InputError, Option
from minigpt_input.memory import MemoryBudget
from minigpt_input.text.values import Value
from minigpt_input.tokenizers.framing import NO_FRAME, Frame

Side = Literal["left", "right"]
Padded = tuple[NDArray[np.int64], NDArray[np.int64]]  # IDs and mask, both (rows, width)


@dataclass(eq=False, repr=False)
class Padding(Value):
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
    pad_to_max_length: bool = False  # otherwise to the longest row
    frame: Frame = NO_FRAME  # a row that is cut keeps these

    def __post_init__(self) -> None:
        check_integer("pad_id", self.pad_id, np.iinfo(np.int64).min, np.iinfo(np.int64).max)
        check_choice("padding_side", self.padding_side, get_args(Side))
        check_choice("truncation_side", self.truncation_side, get_args(Side))
        if self.max_length is not None:
            check_integer("max_length", self.max_length, 1)
            if self.max_length < self.frame.size:
                raise InputError(
                    Option("max_length"), " counts BOS and EOS, so it must be at least 2"
                )
        elif self.pad_to_max_length:
            raise InputError(Option("pad_to_max_length", True), " needs ", Option("max_length"))

    def apply(self, rows: Ragged) -> Padded:
        """The IDs, and a mask that is 1 for a token and 0 for padding."""
        rows = self.frame.around_rows(self._truncated(rows))
        longest = int(rows.lengths.max(initial=0))
        width = self.max_length if self.max_length and self.pad_to_max_length else longest
        size = 2 * len(rows) * width * np.dtype(np.int64).itemsize
        budget = MemoryBudget("padding", "lower max_length, or pass fewer texts at a time")
        budget.check(size, f"it makes {len(rows):,} rows of {width:,} tokens")
        columns = np.arange(width) if self.padding_side == "right" else np.arange(width)[::-1]
        mask = columns < rows.lengths[:, None]  # (rows, width)
        ids = np.full(mask.shape, self.pad_id, np.int64)
        ids[mask] = rows.values
        return ids, mask.astype(np.int64)

    def _truncated(self, rows: Ragged) -> Ragged:
        if self.max_length is None:
            return rows
        room = min(self.max_length - self.frame.size, len(rows.values))
        lengths = np.minimum(rows.lengths, room)  # (rows,) the tokens that stay
        keeps_start = self.truncation_side == "right"
        starts = rows.offsets[:-1] if keeps_start else rows.offsets[1:] - lengths
        return Ragged.from_slices(rows.values, starts, starts + lengths)
