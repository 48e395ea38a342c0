"""`tiktoken.core.Encoding` is our one tokenizer class."""

from minigpt_input.tokenizers.bpe import BPETokenizer

Encoding = BPETokenizer
