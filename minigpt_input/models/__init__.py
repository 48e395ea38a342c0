"""Models that consume the pipeline: from n-grams to MiniGPT, and word vectors."""
