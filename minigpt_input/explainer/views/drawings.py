"""Three pictures of one piece, in HTML: a strip of tokens, a ladder of merges and a tree."""

from collections.abc import Sequence

from minigpt_input.bpe.textbook import MergeStep, Word
from minigpt_input.explainer.markup.elements import chip, during, element, kind_of
from minigpt_input.explainer.traces.encoding_trace import PieceTrace
from minigpt_input.explainer.traces.lineage import TokenNode


def strip(nodes: Sequence[TokenNode], offset: int = 0) -> str:
    """Every token that a piece ever holds, each visible from its making to its merging.

    Step n of the piece is step `offset + n` of the slider.
    """
    chips = []
    for node in sorted(nodes, key=lambda node: node.start):
        first = offset + node.made if node.made else 0
        timing = (
            during(first) if node.used is None else f"{during(first, offset + node.used)} hidden"
        )
        chips.append(chip(node.token, kind_of(node.token), timing))
    return "".join(chips)


def ladder(piece: PieceTrace, offset: int) -> str:
    """A row for each state, a column for each byte, and each pair's rank at its seam."""
    upcoming: list[MergeStep | None] = [*piece.steps, None]
    rows = []
    for number, (word, step) in enumerate(zip(piece.states, upcoming, strict=True)):
        new = piece.steps[number - 1].candidates[0][1] if number else None
        timing = during(offset + number) if number else ""
        rows.append(element("tr", "rung", _rung(word, new, step), timing))
    table = element("table", "ladder", rows, f' style="--bytes:{len(piece.piece)}"')
    return element("div", "scroller", table)


def _rung(word: Word, new: int | None, upcoming: MergeStep | None) -> str:
    candidates = upcoming.candidates if upcoming else []
    seams = {
        position: element("span", "rank" if place else "rank lowest", str(rank))
        for place, (rank, position) in enumerate(candidates)
    }
    return "".join(
        f'<td colspan="{len(token)}">'
        f"{chip(token, 'new' if position == new else kind_of(token))}{seams.get(position, '')}</td>"
        for position, token in enumerate(word)
    )


def tree(nodes: Sequence[TokenNode], labels: Sequence[str]) -> str:
    """Bytes along the bottom of a grid, and each token above the bytes that it covers.

    A branch is a cell that reaches from a token up to its parent's row; figure.css draws it.
    """
    heights: list[int] = []
    for node in nodes:
        heights.append(max((heights[part] + 1 for part in node.parts), default=0))
    parents = {part: place for place, node in enumerate(nodes) for part in node.parts}
    tallest = max(heights)

    cells = []
    for place, (node, label) in enumerate(zip(nodes, labels, strict=True)):
        row = tallest - heights[place] + 1
        columns = f"{node.start + 1}/span {len(node.token)}"
        if (parent := parents.get(place)) is not None:
            side = "left" if nodes[parent].start == node.start else "right"
            rows = f"{tallest - heights[parent] + 2}/{row + 1}"
            timing = during(nodes[parent].made)
            style = f' style="grid-row:{rows};grid-column:{columns}"'
            cells.append(element("div", f"branch {side}", "", style + timing))
        style = f' style="grid-row:{row};grid-column:{columns}"'
        classes = "node parent" if node.parts else "node"
        content = chip(node.token, kind_of(node.token)) + element("span", "label", label)
        cells.append(element("div", classes, content, style + during(node.made)))
    return element("div", "tree", cells)
