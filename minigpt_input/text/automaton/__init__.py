"""Any split pattern as two tables, which NumPy runs over whole blocks.

A regular-expression engine tries a choice, and goes back if it fails. Here one pass from the end of
the text learns which choices will work out, and one from the start makes only those.

docs/automaton.md follows a small pattern through these files. Read them in this order:

    graph.py         the pattern as nodes that take a character, or branch
    byte_classes.py  characters that the pattern cannot tell apart, as one class
    machines.py      a machine as tables, and how to shrink it or double its step
    two_passes.py    the backward and the forward machine of a graph
    lanes.py         running a machine along many symbols at once
    strides.py       both passes, four bytes a step
    compiled.py      all of that as one object, which finds the pieces of UTF-8

Two more build on them:

    composing.py     several split steps as one pair of machines
    neighbours.py    between which characters a text can safely be cut
"""
