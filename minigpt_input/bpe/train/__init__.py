"""Learning merges with whole arrays. docs/trainer.md follows a tiny corpus through these files.

Read `bpe/textbook.py` and `arrays/ragged.py` first, and then these in order:

    piece_counts.py  how often each distinct piece occurs
    pair_index.py    the pieces as merged so far, with the count and the positions of every pair
    ties.py          the order among pairs of equal count
    ranking.py       the best pairs, without sorting them all
    rounds.py        which of the best pairs can be merged together, and the loop that does it
    footprint.py     how much memory all that will take

`tokenizers/training.py` puts them together, and makes a vocabulary of the result.
"""
