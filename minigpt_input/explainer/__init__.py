"""See inside the pipeline. Each trace records the steps of `bpe/textbook.py`, or of `nn`."""

from minigpt_input.explainer.traces.encoding_trace import EncodingTrace, explain
from minigpt_input.explainer.traces.merge_tree import MergeTree, explain_token
from minigpt_input.explainer.traces.trace import Trace
from minigpt_input.explainer.traces.training_trace import TrainingTrace, explain_training
from minigpt_input.explainer.traces.vectors_trace import VectorsTrace, explain_vectors

# Each view registers itself with `as_lines` or `as_figure`, which the traces' methods call.
from minigpt_input.explainer.views import (  # noqa: F401
    encoding_figure,
    encoding_lines,
    training_figure,
    training_lines,
    tree_figure,
    tree_lines,
    vectors_figure,
    vectors_lines,
)

__all__ = [
    "EncodingTrace",
    "MergeTree",
    "Trace",
    "TrainingTrace",
    "VectorsTrace",
    "explain",
    "explain_token",
    "explain_training",
    "explain_vectors",
]
