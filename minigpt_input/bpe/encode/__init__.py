"""Text to IDs with whole arrays.

Read `bpe/textbook.py` first. Then the core, in this order:

    arrays/ragged.py       rows of different lengths, which every stage takes and gives
    encoder.py             the four stages: split, look up, merge the new pieces, expand
    text/blocks.py         split: texts to one array of bytes, and the offsets of its pieces
    piece_cache.py         look up: the IDs of the pieces met so far
    arrays/piece_table.py      a piece to a 64-bit key
    arrays/key_table.py        a key to an index
    merge_table.py         merge: the vocabulary as arrays
    arrays/pair_table.py       a pair of tokens to its priority
    side_by_side.py            the loop for many pieces at once
    merge_one.py               the loop for a piece that is too long for that

A first reading can leave out the rest:

    text/array_steps.py    how `blocks` finds the offsets, with the tables of `text/automaton/`
    text/read_blocks.py    the share of a look-up that other threads can do
    character_ids.py       what merging starts from, in BPE over characters
    dropout.py             the chance in BPE-dropout
    shortcuts/             quicker ways for some kinds of text; the core is exact without them

docs/internals.md follows one sentence through the core, and has a table of the words used here.
"""
