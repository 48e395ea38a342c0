"""The tokenizers that users hold: BPETokenizer, WordTokenizer and load_tokenizer."""
