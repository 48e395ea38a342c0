"""Machines that read a symbol, write an output and change state, and ways to make them cheaper."""

from typing import NamedTuple

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices


class Machine(NamedTuple):
    """It starts in state 0. A *symbol* is what it reads in one step: a row of both tables."""

    next_state: Array  # (symbols, states)
    output: Array  # (symbols, states)

    @property
    def symbols(self) -> int:
        return len(self.next_state)

    @property
    def states(self) -> int:
        return len(self.next_state[0])

    def step(self, state: int, symbol: int) -> tuple[int, int]:
        """The next state, and the output."""
        return self.next_state.item(symbol, state), self.output.item(symbol, state)


def distinct_rows(table: Array) -> tuple[Indices, Indices]:
    """The index of the first row of each kind, and the kind of each row.

    >>> distinct_rows(np.array([[7, 7], [1, 2], [7, 7]]))
    (array([0, 1]), array([0, 1, 0]))
    """
    table = np.ascontiguousarray(table)
    rows = table.view(f"V{table[0].nbytes}").ravel().tolist()  # as bytes, which a dict can hold
    first_with: dict[bytes, int] = {}
    first_like = np.array([first_with.setdefault(row, index) for index, row in enumerate(rows)])
    firsts = (first_like == np.arange(len(rows))).nonzero()[0]
    return firsts, firsts.searchsorted(first_like)


def with_fewest_states(machine: Machine) -> Machine:
    """States that no input tells apart become one.

    This is Moore's algorithm: group the states by their outputs, then separate those that go on
    to different groups, until nothing changes.

    >>> counts_to_four = Machine(np.array([[1, 2, 3, 0]]), output=np.array([[5, 6, 5, 6]]))
    >>> with_fewest_states(counts_to_four)
    Machine(next_state=array([[1, 0]], dtype=uint8), output=array([[5, 6]]))
    """
    firsts, group = distinct_rows(machine.output.T)
    groups_before = 0
    while len(firsts) > groups_before:
        groups_before = len(firsts)
        # A row for each state: its own group, and the group that each symbol leads it to.
        firsts, group = distinct_rows(np.vstack([group, group[machine.next_state]]).T)
    return Machine(group[machine.next_state[:, firsts]].astype(np.uint8), machine.output[:, firsts])


def with_fewest_symbols(machine: Machine) -> tuple[Machine, Indices]:
    """Symbols that act alike become one. Also gives the new symbol for each old one."""
    firsts, new_symbols = distinct_rows(np.hstack([machine.next_state, machine.output]))
    return Machine(machine.next_state[firsts], machine.output[firsts]), new_symbols


def two_at_a_time(machine: Machine, first_weight: int, second_weight: int) -> Machine:
    """A machine whose symbol `a + symbols * b` does the work of `a` and then `b`.

    Its output is the weighted sum of their two outputs.

    >>> toggle = Machine(next_state=np.array([[1, 0]]), output=np.array([[3, 4]]))
    >>> two_at_a_time(toggle, 10, 1)
    Machine(next_state=array([[0, 1]]), output=array([[34, 43]], dtype=uint32))
    """
    halfway = machine.next_state  # (a, states)
    output = machine.output.astype(np.uint32)
    next_state = machine.next_state.take(halfway, axis=1, mode="wrap")  # (b, a, states)
    both = (second_weight * output).take(halfway, axis=1, mode="wrap")
    both += first_weight * output
    return Machine(next_state.reshape(-1, machine.states), both.reshape(-1, machine.states))
