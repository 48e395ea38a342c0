"""MiniGPT: a small Transformer with the architecture of GPT-2."""

from minigpt_input.models.gpt.model import MiniGPT

__all__ = ["MiniGPT"]
