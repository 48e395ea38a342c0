"""Running a machine along many symbols at once.

A machine is sequential: each state needs the one before. So the symbols are folded into *lanes*,
which are the columns of an array, and each row moves all lanes on by one symbol. A lane should
start in the state in which the lane before it ends: its *entry* is that lane's *exit*. The entry is
first guessed, and then checked. A *repair* runs the lanes with a wrong entry again.
"""

from math import isqrt

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices
from minigpt_input.text.automaton.machines import Machine

# A row costs two calls of NumPy, and a lane costs a guess.
# This proportion keeps both costs small.
_LANES_PER_ROW = 200
_FEWEST_ROWS = 6
GUESS_ROWS = 3  # a split pattern seldom remembers more than the last dozen bytes
# A round of repairs has a fixed cost, about that of running this many lanes from every state.
_LANES_PER_REPAIR = 200
FEWEST_REPAIRS = 3


def rows_for(symbols: int) -> int:
    """How long the lanes should be for so many symbols."""
    return max(_FEWEST_ROWS, isqrt(symbols // _LANES_PER_ROW))


def fold(symbols: Array, rows: int) -> Array:
    """(rows, lanes): each lane is a column.

    >>> fold(np.arange(6), rows=2)
    array([[0, 2, 4],
           [1, 3, 5]])
    """
    return symbols.reshape(-1, rows).T


def run_in_lanes(machine: Machine, symbols: Array) -> Array:
    """The output for each of the folded `symbols`, just as if they were read one by one.

    >>> parity = Machine(next_state=np.array([[0, 1], [1, 0]]), output=np.array([[0, 1], [1, 0]]))
    >>> run_in_lanes(parity, fold(np.array([1, 0, 0, 1, 1, 0]), rows=2)).T.ravel()
    array([1, 1, 1, 0, 1, 1])
    """
    cells = _first_cells(machine, symbols)  # (rows, lanes), to which `_walk` adds the states
    entries = _guessed_entries(machine, cells)  # (lanes,)
    exits = _walk(machine, cells, entries)  # (lanes,)

    repairs_left = FEWEST_REPAIRS + len(entries) // _LANES_PER_REPAIR
    lanes_redone = 0
    while len(wrong := (entries[1:] != exits[:-1]).nonzero()[0] + 1):
        repairs_left -= 1
        lanes_redone += len(wrong)
        if repairs_left >= 0 and lanes_redone <= len(entries):  # repairing is still the cheaper
            true_entries = exits.take(wrong - 1)  # unless that lane is wrong too
        else:  # a long run, as of digits, is passing a wrong guess on from lane to lane
            chained = _chained_entries(machine, symbols)
            wrong = (chained != entries).nonzero()[0]
            true_entries = chained.take(wrong)
        redone = _first_cells(machine, symbols[:, wrong])
        entries[wrong], exits[wrong] = true_entries, _walk(machine, redone, true_entries)
        cells[:, wrong] = redone
    return _look_up(machine.output, cells)


def _first_cells(machine: Machine, symbols: Array) -> Indices:
    """Where each symbol's row starts in a table. Adding a state gives the index of one *cell*."""
    cells: Indices = np.multiply(symbols, machine.states, dtype=np.intp, order="C")
    return cells


def _look_up(table: Array, cells: Indices) -> Array:
    return table.take(cells, mode="wrap")  # no index is out of range, and this mode is quickest


def _walk(machine: Machine, cells: Indices, states: Array) -> Array:
    """Add to each cell the state that its lane is in there. Gives the states at the end."""
    for row in cells:
        row += states
        states = _look_up(machine.next_state, row)
    return states


def _guessed_entries(machine: Machine, cells: Indices) -> Array:
    """Read the last few symbols of the lane before, from state 0. The first lane needs no guess."""
    entries = np.zeros(cells.shape[1], machine.next_state.dtype)
    entries[1:] = _walk(machine, cells[-GUESS_ROWS:, :-1].copy(), entries[1:])
    return entries


def _chained_entries(machine: Machine, symbols: Array) -> Array:
    """Each lane's true entry state, with no guess: run every lane from every state, and chain."""
    exits = np.arange(machine.states)[:, None]
    for row in _first_cells(machine, symbols):
        exits = _look_up(machine.next_state, row + exits)  # (states, lanes)
    entries = [0]
    for exit_by_entry in exits.T[:-1].tolist():  # (lanes - 1, states)
        entries.append(exit_by_entry[entries[-1]])
    return np.array(entries, machine.next_state.dtype)
