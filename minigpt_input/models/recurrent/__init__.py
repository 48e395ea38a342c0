"""The neural models before the Transformer: a fixed window, recurrence, an encoder-decoder."""
