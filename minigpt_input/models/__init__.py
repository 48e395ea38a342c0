"""Models that consume the pipeline: MiniGPT, Word2Vec, GloVe and n-grams."""
