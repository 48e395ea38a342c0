"""Quicker ways to the same IDs. Each file says why it is exact, and what it gains.

The encoder works without any of them: `Encoder(vocabulary, pretokenizer, shortcuts=False)`.
"""
