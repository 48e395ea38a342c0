"""A merge tree in HTML. It opens complete, and the slider takes it apart."""

from minigpt_input.explainer.markup.elements import (
    element,
    name_of,
    sentence,
    stepper,
)
from minigpt_input.explainer.traces.merge_tree import MergeTree
from minigpt_input.explainer.traces.trace import as_figure
from minigpt_input.explainer.views import captions, drawings


@as_figure.register
def tree_figure(tree: MergeTree) -> str:
    steps = tree.piece.steps
    labels = [captions.node_label(tree, place) for place in range(len(tree.nodes))]
    drawing = element("div", "scroller", drawings.tree(tree.nodes, labels))
    title = f"Token {tree.id} of {name_of(tree.tokenizer)}"
    verdict = sentence(captions.tree_verdict(tree))
    return stepper(title, verdict, len(steps), element("div", "stage", drawing), len(steps))
