"""Sentences whose right word vectors are known: each keeps to one of four topics."""

import numpy as np


def topic_sentences(count=1500, seed=0):
    generator = np.random.default_rng(seed)
    return [
        [f"{'abcd'[topic]}{index}" for index in generator.integers(0, 8, 8)]
        for topic in generator.integers(0, 4, count)
    ]


def share_of_neighbours_on_topic(vectors):
    on_topic = [
        neighbour[0] == word[0]
        for word in vectors
        for neighbour, _ in vectors.most_similar(word, count=7)
    ]
    return np.mean(on_topic)
