"""Statistics, comparisons, sweeps and plots of tokenizers, and the benchmark harness."""

from minigpt_input.measure.comparison import VocabularyComparison, compare
from minigpt_input.measure.plots import (
    plot_compression,
    plot_merge_counts,
    plot_positions,
    plot_sweep,
)
from minigpt_input.measure.statistics import Statistics, token_statistics
from minigpt_input.measure.sweeps import sweep
from minigpt_input.measure.under_trained import under_trained_tokens

__all__ = [
    "Statistics",
    "VocabularyComparison",
    "compare",
    "plot_compression",
    "plot_merge_counts",
    "plot_positions",
    "plot_sweep",
    "sweep",
    "token_statistics",
    "under_trained_tokens",
]
