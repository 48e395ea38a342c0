"""From a corpus to token files, and from token IDs to training batches."""

from minigpt_input.data.exporting import export_tokens
from minigpt_input.data.loader import DataLoader
from minigpt_input.data.preparation import prepare
from minigpt_input.data.token_files import TokenFiles, open_tokens, token_splits
from minigpt_input.data.tokens import Tokens
from minigpt_input.data.validation import hold_out_tail
from minigpt_input.data.windows import Windows, sliding_windows

__all__ = [
    "DataLoader",
    "TokenFiles",
    "Tokens",
    "Windows",
    "export_tokens",
    "hold_out_tail",
    "open_tokens",
    "prepare",
    "sliding_windows",
    "token_splits",
]
