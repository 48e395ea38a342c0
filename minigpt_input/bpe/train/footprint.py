"""How much memory merging will take, worked out before it starts.

A *symbol* is what a position of the pair index starts with: a byte, a character or a base's token.
"""

import numpy as np

from minigpt_input.arrays.ragged import Ragged
from minigpt_input.errors import InputError
from minigpt_input.memory import ALWAYS_FITS, MemoryBudget

MAX_SYMBOLS = 1 << 30  # so that every position and every pair ID fits in 32 bits
# The arrays by position take 19 to 28 bytes, and those by pair the rest. Tests hold them to this.
BYTES_PER_POSITION = 40
BYTES_PER_OCCURRENCE = 90  # for a moment, while a pair is merged
_SAMPLE_SIZE = 1 << 16

_REMEDY = (
    "train on a sample of the corpus, or leave out long unbroken strings such as DNA or base64"
)


def training_budget() -> MemoryBudget:
    return MemoryBudget("training", _REMEDY)


def check_positions(positions: int, budget: MemoryBudget, busiest_pair: int = 0) -> None:
    """Refuse a pair index of this size, whose commonest pair is at `busiest_pair` positions."""
    reason = f"the distinct pieces hold at least {positions:,} symbols"
    if positions > MAX_SYMBOLS:
        raise InputError(f"{reason}, and the limit is {MAX_SYMBOLS:,}; {_REMEDY}")
    budget.check(BYTES_PER_POSITION * positions + BYTES_PER_OCCURRENCE * busiest_pair, reason)


def check_pieces(pieces: Ragged, budget: MemoryBudget) -> None:
    """Refuse rows of token IDs that are too many to merge."""
    positions = len(pieces.values) + len(pieces)
    at_worst = (BYTES_PER_POSITION + BYTES_PER_OCCURRENCE) * positions
    if at_worst > ALWAYS_FITS:  # a small job is spared the sampling
        check_positions(positions, budget, _busiest_pair(pieces))


def _busiest_pair(pieces: Ragged) -> int:
    """About how many positions the commonest pair has, going by a sample."""
    symbols = pieces.values
    left = np.random.default_rng(0).integers(len(symbols), size=_SAMPLE_SIZE)
    pairs = (symbols.take(left).astype(np.int64) << 32) | symbols.take(left + 1, mode="wrap")
    _, counts = np.unique(pairs, return_counts=True)
    return int(counts.max()) * len(symbols) // _SAMPLE_SIZE
