"""BOS before a text's IDs, and EOS after them."""

from typing import NamedTuple

import numpy as np

from minigpt_input.arrays.ragged import Array, Ragged


class Frame(NamedTuple):
    """The IDs that go before a text's own, and those that go after: one or none of each.

    >>> frame = Frame(first=(1,), last=(2,))
    >>> frame.around([7, 8])
    [1, 7, 8, 2]
    >>> frame.around_rows(Ragged.from_lists([[7], []], np.uint32)).tolist()
    [[1, 7, 2], [1, 2]]
    """

    first: tuple[int, ...] = ()
    last: tuple[int, ...] = ()

    @property
    def size(self) -> int:
        return len(self.first) + len(self.last)

    def around(self, ids: list[int]) -> list[int]:
        return [*self.first, *ids, *self.last] if self.size else ids

    def around_array(self, ids: Array) -> Array:
        if not self.size:
            return ids
        return self.around_rows(Ragged.from_lengths(ids, np.array([len(ids)]))).values

    def around_rows(self, rows: Ragged) -> Ragged:
        for token_id in self.first:
            rows = _with_one_more(rows, rows.offsets[:-1], token_id)
        for token_id in self.last:
            rows = _with_one_more(rows, rows.offsets[1:], token_id)
        return rows


NO_FRAME = Frame()


def _with_one_more(rows: Ragged, places: Array, token_id: int) -> Ragged:
    return Ragged.from_lengths(np.insert(rows.values, places, token_id), rows.lengths + 1)
