"""Any split pattern as two tables, which NumPy runs over whole blocks. See docs/automaton.md."""
