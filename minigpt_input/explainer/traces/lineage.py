"""Where each token came from, read off the successive states of one piece."""

from collections.abc import Iterable
from dataclasses import dataclass

from minigpt_input.bpe.textbook import Word


@dataclass
class TokenNode:
    """One token at one place in a piece."""

    token: bytes
    start: int  # in bytes, from the start of the piece
    made: int  # the step that made it; 0 for a byte
    parts: tuple[int, ...] = ()  # the two nodes that it joins, as places in the list of nodes
    used: int | None = None  # the step that merged it into a longer token


def lineage(states: Iterable[tuple[int, Word]]) -> list[TokenNode]:
    """Every token in `states`, parts before wholes. A state is a step and the tokens after it.

    >>> nodes = lineage([(0, (b"l", b"o", b"w")), (7, (b"lo", b"w"))])
    >>> [(node.token, node.made, node.used, node.parts) for node in nodes]
    [(b'l', 0, 7, ()), (b'o', 0, 7, ()), (b'w', 0, None, ()), (b'lo', 7, None, (0, 1))]
    """
    nodes: list[TokenNode] = []
    latest: dict[int, int] = {}  # by start: the node that begins there
    for step, word in states:
        start = 0
        for token in word:
            left = latest.get(start)
            if left is None or nodes[left].token != token:
                parts = () if left is None else (left, latest[start + len(nodes[left].token)])
                for part in parts:
                    nodes[part].used = step
                latest[start] = len(nodes)
                nodes.append(TokenNode(token, start, step, parts))
            start += len(token)
    return nodes
