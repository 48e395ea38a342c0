"""The harness of `minigpt-input bench` and of the tables in docs/benchmarks.md."""
