"""Split patterns as syntax trees: `parser` reads one, and `printer` spells it for an engine."""
