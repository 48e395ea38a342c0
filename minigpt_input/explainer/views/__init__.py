"""Traces drawn for a terminal, and as HTML figures with a step slider."""
