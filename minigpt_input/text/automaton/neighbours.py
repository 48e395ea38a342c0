"""What the tables say about cutting a text between two characters, whatever else it holds."""

from typing import NamedTuple

import numpy as np

from minigpt_input.arrays.ragged import Mask
from minigpt_input.text.automaton.two_passes import IN_GAP, STARTS, Tables


class Neighbours(NamedTuple):
    """Each array goes by the symbols of (the character before the cut, the one after it)."""

    harmless: Mask  # a cut may make two of one piece, but changes nothing else
    kept_whole: Mask  # one piece may hold both characters
    parted: Mask  # (before, after, 2, 2): two pieces may meet here; by whether each is a gap


def possible_states(tables: Tables) -> Mask:
    """(backward states, forward states): which can meet at one place in some text."""
    _, backward, forward = tables
    possible = np.zeros((backward.states, forward.states), np.bool_)
    possible[:, 0] = True  # at the start of any text
    while True:
        known = np.count_nonzero(possible)
        # Step over one character. Backward came from its right, and forward comes from its left.
        symbol, from_right, from_left = possible[backward.next_state].nonzero()
        outlook = backward.output[symbol, from_right]
        possible[from_right, forward.next_state[outlook, from_left]] = True
        if np.count_nonzero(possible) == known:
            return possible


def study_neighbours(tables: Tables) -> Neighbours:
    """Compare the whole text with the two halves, in every context that can occur.

    Where a text ends or starts, both machines are in state 0. A cut is harmless if the two
    characters get the same labels from there, and the machines leave them in the same states.
    """
    _, backward, forward = tables
    possible, shape = possible_states(tables), (backward.symbols, backward.symbols)
    harmless, kept_whole = np.ones(shape, np.bool_), np.zeros(shape, np.bool_)
    parted = np.zeros((*shape, 2, 2), np.bool_)
    for before in range(backward.symbols):
        leftward = backward.next_state[before]  # the state in which backward leaves `before`
        # Each context is a symbol after the cut, and the states in which the machines arrive.
        after, from_right, from_left = possible[leftward[backward.next_state]].nonzero()
        backward_at_cut = backward.next_state[after, from_right]
        outlook_before = backward.output[before, backward_at_cut]
        outlook_after = backward.output[after, from_right]
        forward_at_cut = forward.next_state[outlook_before, from_left]
        label_before = forward.output[outlook_before, from_left]
        label_after = forward.output[outlook_after, forward_at_cut]

        # In the left half, backward starts afresh at the cut.
        same = leftward[backward_at_cut] == leftward[0]
        same &= label_before == forward.output[backward.output[before, 0], from_left]
        # In the right half forward does, and there a piece starts in any case.
        same &= (label_after | STARTS) == forward.output[outlook_after, 0]
        rightward = forward.next_state[outlook_after, forward_at_cut]
        same &= rightward == forward.next_state[outlook_after, 0]
        harmless[before, after[~same]] = False

        starts = (label_after & STARTS) != 0
        kept_whole[before, after[~starts]] = True
        gap_before, gap_after = label_before[starts] // IN_GAP, label_after[starts] // IN_GAP
        parted[before, after[starts], gap_before, gap_after] = True
    return Neighbours(harmless, kept_whole, parted)
