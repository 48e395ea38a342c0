"""A merge tree as text, with each token above the two that it joins."""

from collections.abc import Iterator

from minigpt_input.explainer.traces.merge_tree import MergeTree
from minigpt_input.explainer.traces.trace import as_lines
from minigpt_input.explainer.views import captions
from minigpt_input.explainer.views.terminal import BOLD, DIM, Pen, spelled


@as_lines.register
def tree_lines(tree: MergeTree, color: bool, is_brief: bool) -> Iterator[str]:
    pen = Pen(color)
    yield pen.styled(f"Token {tree.id} of {spelled(tree.tokenizer)}", BOLD)
    for legend in pen.legend(tree.piece.first_tokens):
        yield from (legend, pen.tokens(tree.piece.first_tokens))
    roots = [place for place, node in enumerate(tree.nodes) if node.used is None]
    roots.sort(key=lambda place: tree.nodes[place].start, reverse=True)
    # Each entry: a node, the lines that lead to it, and the lines that pass its parts by.
    stack = [(place, "", "") for place in roots]
    while stack:
        place, branch, trunk = stack.pop()
        node = tree.nodes[place]
        if node.parts:
            left, right = node.parts
            stack += [(right, f"{trunk}└─ ", f"{trunk}   "), (left, f"{trunk}├─ ", f"{trunk}│  ")]
        label = pen.styled(captions.node_label(tree, place), DIM)
        yield f"{branch}{pen.token(node.token)}  {label}"
    yield pen.caption(captions.tree_verdict(tree))
