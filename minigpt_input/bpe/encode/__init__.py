"""Text to IDs with whole arrays.

The core, in reading order:

    encoder.py        the four stages: split, look up, merge the new pieces, expand
    piece_cache.py    the IDs of the pieces met so far
    merge_table.py    the vocabulary as arrays
    character_ids.py  a part of that which only BPE over characters needs
    side_by_side.py   the merge loop for many pieces at once
    merge_one.py      the merge loop for a piece that is too long for that

The core is exact on its own. What is in `shortcuts/` only makes some kinds of text quicker.
"""
