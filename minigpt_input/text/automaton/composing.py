"""Two steps in a row as one pair of machines, so that the text is gone through only once.

To the second step, a text ends wherever the first one cuts. But the backward pass comes before the
forward pass that makes those cuts. So it keeps the second step's state for *each* state in which
the first step's forward machine might arrive, and the forward pass picks the one that came true.
"""

import numpy as np

from minigpt_input.text.automaton.machines import Machine, distinct_rows
from minigpt_input.text.automaton.two_passes import STARTS, Tables, explored, smallest

# The first step's backward state or outlook, and the second's by the first's forward state.
_Both = tuple[int, tuple[int, ...]]


def composed(first: Tables, second: Tables) -> Tables:
    """Tables that cut each of `first`'s pieces as `second` does. Gaps are pieces like any other."""
    by_byte = np.column_stack([first.symbol_of, second.symbol_of])  # (256, 2)
    examples, symbol_of = distinct_rows(by_byte)
    backward, outlooks = _backward_for_both(first, second, by_byte[examples].tolist())
    forward = _forward_for_both(first.forward, second.forward, outlooks)
    return smallest(Tables(symbol_of, backward, forward))


def _backward_for_both(
    first: Tables, second: Tables, symbol_pairs: list[list[int]]
) -> tuple[Machine, list[_Both]]:
    outlooks: dict[_Both, int] = {}

    def step(state: _Both, symbol: int) -> tuple[_Both, int]:
        first_symbol, second_symbol = symbol_pairs[symbol]
        first_state, second_states_after = state
        first_state, first_outlook = first.backward.step(first_state, first_symbol)
        # These go by the state in which the first step's forward machine comes to this character.
        second_states = np.take(second_states_after, first.forward.next_state[first_outlook])
        second_outlooks = second.backward.output[second_symbol, second_states]
        second_states = second.backward.next_state[second_symbol, second_states]
        first_cuts_here = (first.forward.output[first_outlook] & STARTS) != 0
        second_states[first_cuts_here] = 0  # to the second step, a text ends before this character

        outlook = first_outlook, tuple(second_outlooks.tolist())
        output = outlooks.setdefault(outlook, len(outlooks))
        return (first_state, tuple(second_states.tolist())), output

    machine = explored(step, (0, (0,) * first.forward.states), len(symbol_pairs))
    return machine, list(outlooks)


def _forward_for_both(first: Machine, second: Machine, outlooks: list[_Both]) -> Machine:
    def step(states: tuple[int, int], symbol: int) -> tuple[tuple[int, int], int]:
        first_outlook, second_outlooks = outlooks[symbol]
        first_before, second_before = states
        first_state, first_label = first.step(first_before, first_outlook)
        if first_label & STARTS:  # after a cut, a new text starts
            second_before = 0
        second_state, second_label = second.step(second_before, second_outlooks[first_before])
        return (first_state, second_state), second_label & STARTS

    return explored(step, (0, 0), len(outlooks))
