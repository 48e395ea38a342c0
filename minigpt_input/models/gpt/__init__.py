"""MiniGPT: a small Transformer with the architecture of GPT-2."""
