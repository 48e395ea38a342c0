"""Other models' patterns on real text, against tiktoken's IDs and rustbpe's merges."""

import pytest

from benchmarks.split_patterns import ONE_STEP
from minigpt_input import BPETokenizer
from tests.support import CORPORA, corpus_text, documents_of, published_tokenizer

OTHER_PATTERNS = ["nanochat", "tekken", "qwen3.5", "kimi", "digits-from-right"]


def sample_of(corpus):
    """A dozen documents from all over it."""
    documents = documents_of(corpus_text(corpus))
    return documents[:: len(documents) // 12 + 1]


@pytest.mark.parametrize("name", OTHER_PATTERNS)
def test_ids_equal_tiktoken(name):
    tiktoken = pytest.importorskip("tiktoken")
    ranks = published_tokenizer("cl100k_base")._mergeable_ranks
    arguments = {"pat_str": ONE_STEP[name], "mergeable_ranks": ranks, "special_tokens": {}}
    ours, theirs = BPETokenizer(name, **arguments), tiktoken.Encoding(name, **arguments)
    for corpus in CORPORA:
        text = "".join(sample_of(corpus))
        assert ours.encode(text) == theirs.encode(text)


@pytest.mark.parametrize("name", OTHER_PATTERNS)
def test_merges_equal_rustbpe(name):
    rustbpe = pytest.importorskip("rustbpe")
    documents = [document for corpus in CORPORA for document in sample_of(corpus)[::2]]
    theirs, pattern = rustbpe.Tokenizer(), ONE_STEP[name]
    theirs.train_from_iterator(iter(documents), 4096, pattern=pattern)
    ours = BPETokenizer.train(documents, 4096, min_frequency=1, pattern=pattern, special_tokens=[])
    assert ours.vocabulary.tokens == [bytes(token) for token, _ in theirs.get_mergeable_ranks()]
