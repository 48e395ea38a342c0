"""Text to pieces: Unicode classes, split patterns, added tokens and the piece table."""
