"""Quicker ways to the same IDs. Each file says why it is exact, and what it gains.

    short_texts.py       a short text goes without arrays
    inner_cuts.py        pieces are cut into fragments that repeat more, before the look-up
    unheld_bytes.py      the same for BPE over characters
    combined.py          chains the next two, for the pieces that are new
    long_pieces.py       a long piece is merged as windows
    few_pieces.py        a few pieces are merged one by one

BPE-dropout uses none of them: a cut or a window would change its chances.

The encoder works without any of them: `Encoder(vocabulary, pretokenizer, shortcuts=False)`.
"""
