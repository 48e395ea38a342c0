"""BPETokenizer where a program treats it as tiktoken's class: built from ranks, or subclassed."""

import gc
from dataclasses import replace

import numpy as np
import pytest

from minigpt_input import BPETokenizer
from minigpt_input.bpe.vocabulary import Vocabulary
from minigpt_input.errors import InputError, WrongTypeError
from minigpt_input.text.patterns import PATTERNS
from minigpt_input.text.rules import NFC, AddedToken, PrefixSpace, Split, SplitRules

BYTES = [bytes([byte]) for byte in range(256)]
RANKS = {token: rank for rank, token in enumerate([*BYTES, b"ab", b"12", b"34", b"1234"])}
ARGUMENTS = {"pat_str": PATTERNS["gpt2"], "mergeable_ranks": RANKS, "special_tokens": {}}


@pytest.mark.parametrize(
    ("name", "ids"), [("gpt2", [259]), ("cl100k", [257, 51, 52]), ("cl100k_base", [257, 51, 52])]
)
def test_a_pattern_may_be_named(name, ids):
    tokenizer = BPETokenizer("x", **ARGUMENTS | {"pat_str": name})
    assert tokenizer.encode("1234") == ids
    assert tokenizer._pat_str == PATTERNS[name.removesuffix("_base")]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pat_str": "gtp2"}, "unknown pattern"),
        ({"special_tokens": ["<s>"]}, "special_tokens must be a dict"),
        ({"special_tokens": {"\ud83d": 300}}, "valid text"),
        ({"special_tokens": {"<s>": 300.0}}, "integer"),
        ({"mergeable_ranks": BYTES}, "mergeable_ranks must be a dict"),
    ],
)
def test_bad_arguments_are_refused_at_once(change, message):
    with pytest.raises(InputError, match=message):
        BPETokenizer("x", **ARGUMENTS | change)


def test_an_array_is_no_token():
    with pytest.raises(WrongTypeError):
        BPETokenizer("x", **ARGUMENTS).encode_single_token(np.array([97], np.uint8))


PLAIN = SplitRules((Split(PATTERNS["gpt2"]),))
LISTED = Vocabulary(
    [*BYTES, b"ab", b"bc"], np.array([[97, 98, 256], [98, 99, 257]], np.int32), PLAIN
)


@pytest.mark.parametrize(
    "vocabulary",
    [
        replace(LISTED, merges=LISTED.merges[::-1]),  # as in RoBERTa, IDs are not in merge order
        replace(LISTED, rules=replace(PLAIN, normalizers=(NFC,))),
        replace(LISTED, rules=SplitRules((PrefixSpace(), *PLAIN.steps))),
        replace(LISTED, rules=SplitRules(PLAIN.steps, (AddedToken("<m>", 258, lstrip=True),))),
    ],
    ids=["merge order", "nfc", "prefix space", "lstrip"],
)
def test_ranks_and_pattern_are_refused_where_the_export_is(vocabulary, tmp_path):
    tokenizer = BPETokenizer.from_vocabulary(vocabulary)
    with pytest.raises(InputError) as export:
        tokenizer.save(tmp_path / "t.tiktoken")
    for attribute in ("_pat_str", "_mergeable_ranks"):
        with pytest.raises(InputError) as refusal:
            getattr(tokenizer, attribute)
        assert str(refusal.value) == str(export.value)


def test_a_list_of_merges_in_the_order_of_its_ids_gives_ranks():
    ours = BPETokenizer.from_vocabulary(LISTED)
    copy = BPETokenizer(
        "x", pat_str=ours._pat_str, mergeable_ranks=ours._mergeable_ranks, special_tokens={}
    )
    assert copy.encode("abc bc") == ours.encode("abc bc") == [256, 99, 32, 257]


@pytest.mark.parametrize(
    "overridden",
    [
        "encode",
        "encode_ordinary",
        "encode_batch",
        "decode",
        "decode_bytes",
        "decode_single_token_bytes",
    ],
)
def test_the_same_methods_go_through_a_subclass_as_in_tiktoken(overridden):
    tiktoken = pytest.importorskip("tiktoken")

    def results(parent):
        def twice(self, *arguments, **options):
            return getattr(parent, overridden)(self, *arguments, **options) * 2

        encoding = type("Child", (parent,), {overridden: twice})("x", **ARGUMENTS)
        texts = ["ab 1234", "ab " * 2000]
        return [
            *(encoding.encode(text) for text in texts),
            *(encoding.encode_ordinary(text) for text in texts),
            *(encoding.encode_to_numpy(text).tolist() for text in texts),
            encoding.encode_batch(texts),
            encoding.encode_ordinary_batch(texts),
            encoding.encode_with_unstable("ab 1")[0],
            encoding.decode([256]),
            encoding.decode_batch([[256]]),
            encoding.decode_bytes_batch([[256]]),
            encoding.decode_tokens_bytes([256]),
            encoding.decode_with_offsets([256, 97]),
        ]

    assert results(BPETokenizer) == results(tiktoken.Encoding)


def test_a_batch_leaves_the_garbage_collector_alone(monkeypatch):
    monkeypatch.setattr(gc, "disable", lambda: pytest.fail("the collector was switched off"))
    assert BPETokenizer("x", **ARGUMENTS).encode_batch(["ab"] * 5000) == [[256]] * 5000


def test_a_truncated_tokenizer_keeps_a_changed_name():
    tokenizer = BPETokenizer.train("low lower lowest", 260)
    tokenizer.name = "mine"
    assert tokenizer.truncated(258).name == "mine_258"
