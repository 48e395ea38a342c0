"""A graph as two machines. One goes backward and finds what is live; one goes forward and cuts.

They read the classes of `byte_classes`. Of those, `CONTINUES` changes nothing, so the same tables
serve for characters and for the bytes of UTF-8.
"""

from collections.abc import Callable, Hashable, Iterable
from functools import cache
from typing import NamedTuple, cast

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.text.automaton.byte_classes import (
    CONTINUES,
    END_OF_TEXT,
    FIRST_CLASS,
    ByteClasses,
)
from minigpt_input.text.automaton.graph import ACCEPT, FAIL, Branch, Graph, NoTables, Take
from minigpt_input.text.automaton.machines import (
    Machine,
    with_fewest_states,
    with_fewest_symbols,
)

MOST_STATES = 256  # of either machine
MOST_OUTLOOKS = 512

# The forward machine writes a *label* for each byte: a sum of these.
STARTS = 1  # a piece starts here
IN_GAP = 2  # no match covers this character

# A forward state is the node that comes next in a match, or one of these.
_BETWEEN_PIECES, _WITHIN_GAP = FAIL, -3


class Outlook(NamedTuple):
    """All that the text from some byte on means to the pattern."""

    live: frozenset[int]  # the `Take` nodes that are live there
    special: int | None = None  # END_OF_TEXT or CONTINUES, if the byte starts no character


class Tables(NamedTuple):
    symbol_of: Array  # by byte: what the backward machine reads
    backward: Machine  # writes outlooks
    forward: Machine  # reads outlooks, and writes labels


def compile_tables(graph: Graph, classes: ByteClasses) -> Tables:
    backward, outlooks = backward_machine(graph, classes.examples)
    return smallest(Tables(classes.class_of_byte, backward, forward_machine(graph, outlooks)))


class Place:
    """What is live at one place in a text follows from the `Take` nodes that are.

    >>> from minigpt_input.text.pattern.parser import parse
    >>> graph = Graph(parse("a+"))  # node 0 is the branch after an a, and node 1 takes an a
    >>> Place(graph, live_takes={1}).destination(0), Place(graph, live_takes=()).destination(0)
    (1, -1)
    """

    def __init__(self, graph: Graph, live_takes: Iterable[int]) -> None:
        self.nodes = graph.nodes
        # Whether each node is live. A `Take` that is missing is not, and branches are worked out.
        self.known = {ACCEPT: True, FAIL: False} | dict.fromkeys(live_takes, True)

    def destination(self, node: int) -> int:
        """Where the branches lead from `node`: to a `Take`, to ACCEPT or to FAIL."""
        while node >= 0 and isinstance(branch := self.nodes[node], Branch):
            node = branch.yes if self.is_live(branch.test) else branch.no
        return node

    def is_live(self, node: int) -> bool:
        if node not in self.known:
            self.known[node] = self.known.get(self.destination(node), False)
        return self.known[node]


def backward_machine(graph: Graph, examples: Array) -> tuple[Machine, list[Outlook]]:
    """A `Take` is live if it can take this character, and its `then` is live at the next one.

    So a state is the set of those `Take` nodes whose `then` is live. `examples` holds a code
    point of each class.
    """
    takes = {index: node for index, node in enumerate(graph.nodes) if isinstance(node, Take)}
    takers = [  # by class: the `Take` nodes that can take it
        frozenset(index for index, take in takes.items() if example in take.characters)
        for example in examples.tolist()
    ]
    outlooks: dict[Outlook, int] = {}  # those met so far, and the output that stands for each

    @cache
    def state_before(live: frozenset[int]) -> frozenset[int]:
        place = Place(graph, live)
        return frozenset(index for index, take in takes.items() if place.is_live(take.then))

    def step(state: frozenset[int], byte_class: int) -> tuple[frozenset[int], int]:
        if byte_class in (END_OF_TEXT, CONTINUES):
            outlook = Outlook(frozenset(), special=byte_class)
        else:
            outlook = Outlook(state & takers[byte_class - FIRST_CLASS])
        output = outlooks.setdefault(outlook, len(outlooks))
        next_state = state if byte_class == CONTINUES else state_before(outlook.live)
        return next_state, output

    machine = explored(step, state_before(frozenset()), FIRST_CLASS + len(examples))
    return machine, list(outlooks)


def forward_machine(graph: Graph, outlooks: list[Outlook]) -> Machine:
    """Go on with the match if it is not over. Otherwise start a new one, or else a gap.

    A match that has started is sure to finish, so its `Take` nodes need no test. That keeps the
    tables small: after the apostrophe of `'s` or of `'t`, the state is just "take one more".
    """
    places = [Place(graph, outlook.live) for outlook in outlooks]

    def after_taking(node: int) -> int:
        return cast(Take, graph.nodes[node]).then

    def step(node: int, symbol: int) -> tuple[int, int]:
        place, special = places[symbol], outlooks[symbol].special
        if special == CONTINUES:
            return node, 0
        if special == END_OF_TEXT:  # a boundary is a piece of its own
            return _BETWEEN_PIECES, STARTS
        going_on = place.destination(node)
        if going_on not in (ACCEPT, _BETWEEN_PIECES, _WITHIN_GAP):
            return after_taking(going_on), 0
        first = place.destination(graph.start)
        is_empty_match = first == ACCEPT
        if not is_empty_match and place.is_live(first):
            return after_taking(first), STARTS
        if node == _WITHIN_GAP and not is_empty_match:  # an empty match cuts a gap in two
            return _WITHIN_GAP, IN_GAP
        return _WITHIN_GAP, IN_GAP + STARTS

    return explored(step, _BETWEEN_PIECES, len(outlooks))


def explored[State: Hashable](
    step: Callable[[State, int], tuple[State, int]], start: State, symbols: int
) -> Machine:
    """The tables of a function from (state, symbol) to (next state, output).

    Only the states that can be reached get a column, in the order in which they are met.

    >>> explored(lambda state, symbol: ((state + symbol) % 3, 7), 0, symbols=2).next_state
    array([[0, 1, 2],
           [1, 2, 0]])
    """
    states, index_of = [start], {start: 0}
    entries = []  # (next state, output), by state and then by symbol
    for state in states:  # which grows meanwhile
        for symbol in range(symbols):
            following, output = step(state, symbol)
            if following not in index_of:
                index_of[following] = len(states)
                states.append(following)
            if output >= MOST_OUTLOOKS:
                raise NoTables(f"it needs more than {MOST_OUTLOOKS} outlooks")
            entries.append((index_of[following], output))
        if len(states) > MOST_STATES:
            raise NoTables(f"it needs more than {MOST_STATES} states")
    next_states, outputs = np.array(entries).reshape(len(states), symbols, 2).T
    return Machine(next_states, outputs)


def smallest(tables: Tables) -> Tables:
    """Outlooks that act alike become one, and then so can the backward states that write them."""
    # Forward needs rows only for the outlooks that backward writes, so count those afresh.
    written, outlooks = np.unique(tables.backward.output, return_inverse=True)
    forward = Machine(tables.forward.next_state[written], tables.forward.output[written])
    forward, new_outlooks = with_fewest_symbols(with_fewest_states(forward))
    backward = Machine(tables.backward.next_state, new_outlooks[outlooks])
    backward, new_symbols = with_fewest_symbols(with_fewest_states(backward))
    return Tables(new_symbols[tables.symbol_of], backward, forward)
