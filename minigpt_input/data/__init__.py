"""From a corpus to token files, and from token IDs to training batches."""

from minigpt_input.data.loader import DataLoader
from minigpt_input.data.tokens import Tokens
from minigpt_input.data.windows import Windows, sliding_windows

__all__ = ["DataLoader", "Tokens", "Windows", "sliding_windows"]
