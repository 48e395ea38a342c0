"""Statistics, comparisons and plots of tokenizers, and the benchmark harness."""

from minigpt_input.measure.comparison import VocabularyComparison, compare
from minigpt_input.measure.plots import plot_compression, plot_merge_counts, plot_positions
from minigpt_input.measure.statistics import Statistics, token_statistics

__all__ = [
    "Statistics",
    "VocabularyComparison",
    "compare",
    "plot_compression",
    "plot_merge_counts",
    "plot_positions",
    "token_statistics",
]
