"""Array tools that know nothing of BPE: ragged rows and hash tables."""
