"""Pieces to IDs and back: the textbook algorithm, and its whole-array forms."""
