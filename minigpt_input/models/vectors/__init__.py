"""Word vectors: Word2Vec, GloVe, and what can be asked of them."""
