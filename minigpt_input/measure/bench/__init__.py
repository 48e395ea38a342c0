"""The harness of `minigpt-input bench` and of the tables in docs/benchmarks.md."""

from minigpt_input.measure.bench.timings import benchmark

__all__ = ["benchmark"]
