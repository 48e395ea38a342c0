"""Learning merges with whole arrays."""
