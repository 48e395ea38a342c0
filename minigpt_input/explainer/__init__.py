"""See inside BPE. Every trace is a record of the steps of `bpe/textbook.py`."""

from minigpt_input.explainer.encoding import EncodingTrace, explain
from minigpt_input.explainer.trace import Trace
from minigpt_input.explainer.training import TrainingTrace, explain_training
from minigpt_input.explainer.tree import MergeTree, explain_token

__all__ = [
    "EncodingTrace",
    "MergeTree",
    "Trace",
    "TrainingTrace",
    "explain",
    "explain_token",
    "explain_training",
]
