"""Records of what BPE did, as frozen dataclasses. They know nothing of how they are drawn."""
