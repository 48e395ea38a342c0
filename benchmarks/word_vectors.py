"""Word2Vec and GloVe beside gensim: quality and training time on the prose corpus.

    make gensim
    python -m benchmarks.word_vectors
    taskset -c 0 python -m benchmarks.word_vectors --methods skipgram cbow --seeds 0

Each paragraph is a sentence, and a word is a run of a-z after lower-casing. gensim keeps its
defaults, which are the settings of ours, and gets a worker for each core. Times run from the lists
of words to the vectors. Our vectors have their mean removed, so gensim's are scored both ways.
"""

import argparse
import re
import time
from collections import defaultdict

import numpy as np

from benchmarks import gensim_peer
from benchmarks.corpora import corpus_text
from benchmarks.gensim_peer import data_path
from minigpt_input import GloVe, Word2Vec, WordVectors
from minigpt_input.cli.output import print_table
from minigpt_input.parallel import available_cores

METHODS = ("skipgram", "cbow", "glove")


def prose_sentences() -> list[list[str]]:
    paragraphs = re.split(r"\n\s*\n", corpus_text("prose").lower())
    return [words for text in paragraphs if (words := re.findall("[a-z]+", text))]


def train_ours(sentences: list[list[str]], method: str, seed: int) -> WordVectors:
    model = GloVe(seed=seed) if method == "glove" else Word2Vec(mode=method, seed=seed)
    return model.fit(sentences)


def train_gensim(sentences: list[list[str]], method: str, seed: int) -> tuple[WordVectors, float]:
    """Its vectors, and the seconds that they took."""
    options = {"sg": int(method == "skipgram"), "seed": seed, "workers": available_cores()}
    words, table, seconds = gensim_peer.ask(gensim_peer.train, sentences, **options)
    return WordVectors(words, table), seconds


def scores(vectors: WordVectors) -> list[float]:
    return [
        vectors.evaluate_pairs(data_path("wordsim353.tsv")).spearman,
        vectors.evaluate_pairs(data_path("simlex999.txt")).spearman,
        vectors.evaluate_analogies(data_path("questions-words.txt")).accuracy,
    ]


def compare(sentences: list[list[str]], method: str, seeds: list[int]) -> dict[str, list[float]]:
    """For each trainer, its three scores and its seconds, averaged over the seeds."""
    runs = defaultdict(list)
    for seed in seeds:
        started = time.perf_counter()
        ours = train_ours(sentences, method, seed)
        seconds = time.perf_counter() - started
        runs["ours"].append([*scores(ours), seconds])
        if method == "glove":
            continue
        theirs, seconds = train_gensim(sentences, method, seed)
        if set(theirs) != set(ours):
            raise SystemExit("the two vocabularies differ, so their scores do not compare")
        centred = WordVectors(theirs.words, theirs.vectors - theirs.vectors.mean(axis=0))
        runs["gensim"].append([*scores(theirs), seconds])
        runs["gensim, mean removed"].append([*scores(centred), seconds])
    return {trainer: np.mean(rows, axis=0).tolist() for trainer, rows in runs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    arguments = parser.parse_args()
    if not gensim_peer.PYTHON.exists():
        raise SystemExit(f"this benchmark {gensim_peer.MISSING}")
    sentences = prose_sentences()
    print(f"{sum(map(len, sentences)):,} words; cores: {available_cores()}")
    rows = [
        [method, trainer, *(f"{score:.3f}" for score in quality), f"{seconds:.1f}"]
        for method in arguments.methods
        for trainer, (*quality, seconds) in compare(sentences, method, arguments.seeds).items()
    ]
    header = ["method", "trainer", "WordSim-353", "SimLex-999", "analogies", "seconds"]
    print_table(header, rows, text_columns=2)


if __name__ == "__main__":
    main()
