"""Array tools that know nothing of BPE: ragged rows, packed masks and hash tables."""
