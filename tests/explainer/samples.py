"""Small tokenizers and awkward text for the explainer's tests."""

import functools

import numpy as np

from minigpt_input import BPETokenizer
from minigpt_input.bpe.textbook import BYTE_IDS
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.text.patterns import PATTERNS
from minigpt_input.text.rules import Split, SplitRules

CORPUS = "low low low lower lower newest newest widest low"
MARKUP = (
    "</bdi></style></script><script>window.broken=1</script><img/src=x/onerror=broken=1>\"'&lt;"
)
CODES = "\x1b[2J\x1b]0;title\x07\x9b31m\r\x08\u202eabc\u2066"
AWKWARD = f"{MARKUP} {CODES} שלום عالم $x$"


def small_tokenizer():
    return BPETokenizer.train(CORPUS, vocab_size=300)


@functools.cache
def tokenizer_over_characters():
    return BPETokenizer.train(f"{CORPUS} 猫猫 猫猫", vocab_size=300, alphabet="characters")


def awkward_tokenizer():
    """Its name, a special token and its ordinary tokens all hold markup and control codes."""
    trained = BPETokenizer.train(
        [AWKWARD] * 2, vocab_size=600, pattern=r"[^ ]+| ", special_tokens=[f"<b>{CODES}</b>"]
    ).vocabulary
    vocabulary = Vocabulary(trained.tokens, trained.merges, trained.rules, name=AWKWARD)
    return BPETokenizer.from_vocabulary(vocabulary)


def tokenizer_of(merges, extra_tokens=(), whole_pieces=False):
    """From merges such as "a b", numbered after the bytes."""
    pairs = [merge.encode().split() for merge in merges]
    tokens = [*BYTE_IDS, *(left + right for left, right in pairs), *extra_tokens]
    rows = [[tokens.index(part) for part in (a, b, a + b)] for a, b in pairs]
    rules = SplitRules((Split(PATTERNS["gpt2"]),))
    vocabulary = Vocabulary(tokens, np.array(rows, np.int32).reshape(-1, 3), rules, whole_pieces)
    return BPETokenizer.from_vocabulary(vocabulary)
