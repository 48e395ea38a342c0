"""Text to IDs with whole arrays."""
