"""See inside BPE. Every trace is a record of the steps of `bpe/textbook.py`."""

from minigpt_input.explainer.traces.encoding_trace import EncodingTrace, explain
from minigpt_input.explainer.traces.merge_tree import MergeTree, explain_token
from minigpt_input.explainer.traces.trace import Trace
from minigpt_input.explainer.traces.training_trace import TrainingTrace, explain_training

# Each view registers itself with `as_lines` or `as_figure`, which the traces' methods call.
from minigpt_input.explainer.views import (  # noqa: F401
    encoding_figure,
    terminal,
    training_figure,
    tree_figure,
)

__all__ = [
    "EncodingTrace",
    "MergeTree",
    "Trace",
    "TrainingTrace",
    "explain",
    "explain_token",
    "explain_training",
]
