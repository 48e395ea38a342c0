"""Baum-Welch beside hmmlearn's, and the tagger beside NLTK's, on MASC's written sentences.

    OMP_NUM_THREADS=1 python -m benchmarks.hidden_markov_peers

It needs `pip install hmmlearn nltk`. Times are CPU time.
"""

import logging
from itertools import chain
from time import process_time
from zipfile import ZipFile

import numpy as np
from hmmlearn.hmm import CategoricalHMM
from nltk.tag.hmm import HiddenMarkovModelTagger

from benchmarks.corpora import DATA, data_path
from minigpt_input import HiddenMarkovModel, Tagger
from minigpt_input.corpus.tagged import read_tagged

STEPS, SENTENCES = 3, 5000


def masc_sentences():
    """The local copy, or else the lines of NLTK's archive in which every word has a tag."""
    if (copy := DATA / "masc-tagged.txt.xz").exists():
        return read_tagged(copy)
    with ZipFile(data_path("masc_tagged.zip")) as archive:
        names = sorted(name for name in archive.namelist() if "/written/" in name)
        text = b"\n".join(map(archive.read, names)).decode(errors="replace")
    lines = ([item.rpartition("_")[::2] for item in line.split()] for line in text.splitlines())
    return [pairs for pairs in lines if pairs and all(map(all, pairs))]


def timed(function, *arguments, **options):
    start = process_time()
    return function(*arguments, **options), process_time() - start


def baum_welch(name, sequences, n_states):
    ids, lengths = np.concatenate(sequences)[:, None], [*map(len, sequences)]
    model = HiddenMarkovModel(int(ids.max()) + 1, n_states)
    first = model.tables
    _, ours = timed(model.fit, sequences, STEPS, discount=0)
    theirs = {}
    for way in ("scaling", "log"):
        peer = CategoricalHMM(n_states, n_iter=STEPS, init_params="", implementation=way)
        peer.startprob_, peer.transmat_, peer.emissionprob_ = (table.copy() for table in first)
        _, theirs[way] = timed(peer.fit, ids, lengths)
        np.testing.assert_allclose(model.history, peer.monitor_.history, rtol=1e-9)
        np.testing.assert_allclose(model.tables.emissions, peer.emissionprob_, atol=1e-9)
    way = min(theirs, key=theirs.get)
    print(
        f"{name}, {n_states} states: {ours:.2f} s; hmmlearn ({way}) {theirs[way]:.2f} s; "
        f"{theirs[way] / ours:.2g}x",
        flush=True,
    )


def tagging(sentences):
    cut = len(sentences) - len(sentences) // 10
    train, test = sentences[:cut], sentences[cut:]
    words = [[word for word, _ in sentence] for sentence in test]
    right = np.array([tag for _, tag in chain.from_iterable(test)])

    def report(name, tags, training, tagging):
        accuracy = np.mean(right == tags)
        print(f"{name}: {accuracy:.2%} right; trains in {training:.2f} s, tags in {tagging:.2f} s")

    tagger, training = timed(Tagger.train, train)
    tags, seconds = timed(tagger.tag, words)
    report("minigpt_input", [*chain.from_iterable(tags)], training, seconds)
    peer, training = timed(HiddenMarkovModelTagger.train, train)  # Lidstone smoothing, 0.1
    pairs, seconds = timed(peer.tag_sents, words)
    report("NLTK", [tag for _, tag in chain.from_iterable(pairs)], training, seconds)


def main():
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)  # it warns of many parameters
    sentences, ids = masc_sentences(), {}
    sequences = [[ids.setdefault(word, len(ids)) for word, _ in s] for s in sentences[:SENTENCES]]
    for n_states in (4, 16, 45):
        baum_welch(f"{len(sequences):,} sentences", sequences, n_states)
    baum_welch("The same as one sequence", [np.concatenate(sequences)], 16)
    tagging(sentences)


if __name__ == "__main__":
    main()
