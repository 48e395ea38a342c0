"""Stored files hold fingerprints. The first release gave these values: never edit them."""

import numpy as np
import pytest

from minigpt_input import BPETokenizer, WordTokenizer, load_tokenizer
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.text.rules import NFC, AddedToken, Digits, PrefixSpace, Split, SplitRules

BYTES = [bytes([byte]) for byte in range(256)]


def with_rules(steps, added=(), nfc=False, whole_pieces=False):
    merges = np.array([[97, 98, 256]], np.int32)
    rules = SplitRules(steps, added, (NFC,) * nfc)
    vocabulary = Vocabulary([*BYTES, b"ab"], merges, rules, whole_pieces=whole_pieces)
    return BPETokenizer.from_vocabulary(vocabulary)


def with_ranks():
    ranks = {token: rank for rank, token in enumerate(BYTES)} | {b"ab": 300}
    return BPETokenizer("x", pat_str=r"[\s\S]+", mergeable_ranks=ranks, special_tokens={"<é>": 260})


ADDED = (
    AddedToken("<z>", 257, special=False),
    AddedToken("<l>", 258, lstrip=True),
    AddedToken("<r>", 259, rstrip=True),
    AddedToken("<n>", 260, normalized=True),
)
MAKERS = {
    "gpt2 pattern": lambda: BPETokenizer.train("low lower lowest", 260),
    "cl100k pattern": lambda: BPETokenizer.train("low lower lowest", 260, pattern="cl100k"),
    "o200k pattern": lambda: BPETokenizer.train("low lower lowest", 260, pattern="o200k"),
    "ranks with gaps": with_ranks,
    "every step": lambda: with_rules(
        (Digits(True), PrefixSpace(), Digits(False), Split(r"\s+", keep_gaps=True))
    ),
    "added tokens": lambda: with_rules((Split(r"[\s\S]"),), ADDED),
    "nfc": lambda: with_rules((Split(r"[\s\S]"),), nfc=True),
    "whole pieces": lambda: with_rules((Split(r"[\s\S]"),), whole_pieces=True),
    "words": lambda: WordTokenizer.train("the café saw the dog."),
    "words with roles": lambda: WordTokenizer.train(
        "a b", keep_whitespace=True, pad_token="<p>", bos_token="<s>"
    ),
}
FROZEN = {
    "gpt2 pattern": "98a7547d5c76ddf613eb20b395baa1f8db2c1be43739d361fa687520a72811d3",
    "cl100k pattern": "38a909751eeb2dc90b0b293de98b924ab2034ab73c90f958c8260163a86d4001",
    "o200k pattern": "ebc53f71135769cb0c592ae8bb3c63eca5802e5191b29e61457d7a900f5882e1",
    "ranks with gaps": "3e8b04ba5e223f2ede1b7816bf48ff47e5ce7e4d97a31599b1fad0a8da56c447",
    "every step": "7f634e0e4efd278f7b3a360b5c07a0761332469b0b4f11caa55d7af6bf0e6be2",
    "added tokens": "98fdbedd18bd60f19063e90a8eb89c766ac6b7f2f2b982f32eb95e81a9aa80e9",
    "nfc": "660fb12a4cc909c43fa401842028021f7a552dcfbb3a06d2e70bfd5fe7c052e6",
    "whole pieces": "2a318017e07a92931282784ac7fc1b0f0f67f489b5a004b4119b4d28d9e6f550",
    "words": "ad902a5266276b0929b7ad3a63a30f939d119b5aa5787fe9dc11cedda4f1567a",
    "words with roles": "e80bcbf48c775b7e1095416b3e60d24a40ead7ab1b17c6e0c1f0cf37d0e3810e",
}
PUBLISHED = {
    "gpt2": "4e7ee1a051dcc373da55c55e58ba1a6c777411e5b44388d0f1f286ce7c9d97ed",
    "p50k_edit": "a8051499e08a028130399e65bb6d056f14524cadba6eff97ca88be7eaeea590f",
    "cl100k_base": "6cc53ef29f5ffbb6e019d86b540e9bcbe31dacf3d9fb583f8e68ff5f8be5792e",
}


@pytest.mark.parametrize("kind", MAKERS)
def test_fingerprints_keep_their_released_values(kind):
    assert MAKERS[kind]().fingerprint == FROZEN[kind]


@pytest.mark.parametrize("name", PUBLISHED)
@pytest.mark.usefixtures("gpt2")
def test_published_encodings_keep_their_fingerprints(name):
    assert load_tokenizer(name).fingerprint == PUBLISHED[name]
