"""Models that are made by counting."""
