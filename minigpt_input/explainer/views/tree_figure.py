"""The data for tree_figure.js. A tree opens complete, and the slider takes it apart."""

from minigpt_input.explainer.markup.elements import legend, name_of, sentence
from minigpt_input.explainer.markup.figures import Figure, Snippets
from minigpt_input.explainer.traces.merge_tree import MergeTree
from minigpt_input.explainer.traces.trace import as_figure
from minigpt_input.explainer.views import captions
from minigpt_input.explainer.views.encoding_figure import merged_piece


@as_figure.register
def tree_figure(tree: MergeTree) -> Figure:
    snippets = Snippets()
    data = {
        "piece": merged_piece(tree.piece, snippets),
        "labels": [captions.node_label(tree, place) for place in range(len(tree.nodes))],
        "snippets": snippets.html,
    }
    return Figure(
        kind="tree",
        title=f"Token {tree.id} of {name_of(tree.tokenizer)}",
        subtitle=sentence(captions.tree_verdict(tree)),
        legend=legend(tree.piece.first_tokens),
        last_step=len(tree.piece.steps),
        first_shown=len(tree.piece.steps),
        data=data,
    )
