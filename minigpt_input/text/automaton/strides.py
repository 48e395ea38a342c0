"""Tables that read four bytes a step, so that a text takes a quarter of the look-ups.

Doubling a machine squares its symbols. But many pairs of classes act alike, so after `smallest`
there is usually room to double again. If not, a step reads two bytes.
"""

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.text.automaton import lanes
from minigpt_input.text.automaton.machines import Machine, two_at_a_time
from minigpt_input.text.automaton.two_passes import Tables, smallest
from minigpt_input.text.unicode import BOUNDARY

MOST_CELLS = 1 << 21  # in one table; o200k's largest has 1.3 million


def can_double(tables: Tables) -> bool:
    machines = tables.backward, tables.forward
    return all(machine.symbols**2 * machine.states <= MOST_CELLS for machine in machines)


def _doubled(tables: Tables, width: int) -> tuple[Machine, Machine]:
    """From machines that read `width` bytes a step, those that read twice as many.

    Backward meets the later half first, and writes the two outlooks as one symbol for forward.
    Forward writes its labels side by side, as the bytes of a little-endian integer.
    """
    return (
        two_at_a_time(tables.backward, first_weight=tables.forward.symbols, second_weight=1),
        two_at_a_time(tables.forward, first_weight=1, second_weight=256**width),
    )


class Strides:
    """Runs both passes. It changes nothing of its own, so threads may share one."""

    def __init__(self, singles: Tables) -> None:
        # Backward meets the later byte of a pair first. As a uint16, that byte is the high half.
        later, earlier = singles.symbol_of[:, None], singles.symbol_of
        symbol_of_pair = later + singles.backward.symbols * earlier  # (256, 256)
        pairs = smallest(Tables(symbol_of_pair, *_doubled(singles, width=1)))
        self._symbol_of_pair = pairs.symbol_of.astype("<u2")
        self._pair_symbols = pairs.backward.symbols
        if can_double(pairs):
            self.width = 4  # bytes a step
            self.backward, self.forward = _doubled(pairs, width=2)
        else:
            self.width = 2
            self.backward, self.forward = pairs.backward, pairs.forward

    def labels(self, text: Array) -> Array:
        """The label of each byte that `ByteClasses` has made. The last must be a boundary."""
        symbols = self._folded_symbols(text)
        # Turning the rows and the lanes round makes the machine read from the end.
        outlooks = lanes.run_in_lanes(self.backward, symbols[::-1, ::-1])[::-1, ::-1]
        labels = lanes.run_in_lanes(self.forward, outlooks)
        unfolded = np.ascontiguousarray(labels.T, f"<u{self.width}").ravel()
        return unfolded.view(np.uint8)[: len(text)]

    def _folded_symbols(self, text: Array) -> Array:
        """(rows, lanes). More boundaries fill up the last lane."""
        rows = lanes.rows_for(len(text) // self.width)
        filling = np.full(-len(text) % (rows * self.width), BOUNDARY, np.uint8)
        two_bytes = np.concatenate([text, filling]).view("<u2")
        pairs = self._symbol_of_pair.take(two_bytes, mode="wrap")
        if self.width == 2:
            return lanes.fold(pairs, rows)
        two_pairs = pairs.view("<u4")  # the later pair is the high half
        # As in `two_at_a_time`: the symbol that backward meets first, plus so many times the other.
        return lanes.fold((two_pairs >> 16) + self._pair_symbols * (two_pairs & 0xFFFF), rows)
