"""All seven encodings, and every method, beside tiktoken itself."""

import functools
import pickle
import random
import string

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from minigpt_input import BPETokenizer, load_tokenizer
from minigpt_input.formats.encodings import PUBLISHED_ENCODINGS
from minigpt_input.testing import tricky_text
from tests.support import CORPORA, corpus_text, shared_path

tiktoken = pytest.importorskip("tiktoken")

every_encoding = pytest.mark.parametrize("name", PUBLISHED_ENCODINGS)
every_pattern = pytest.mark.parametrize("name", ["gpt2", "cl100k_base", "o200k_base"])
SPECIAL = ["<|endoftext|>", "<|fim_prefix|>", "<|endofprompt|>", "<|reserved_200018|>", "<|end"]


@functools.cache
def both(name):
    shared_path("tiktoken-cache")
    return load_tokenizer(name), tiktoken.get_encoding(name)


def assert_same_ids(name, text):
    ours, theirs = (side.encode_to_numpy(text, allowed_special="all") for side in both(name))
    np.testing.assert_array_equal(ours, theirs, strict=True)
    return ours


@every_encoding
@pytest.mark.parametrize("corpus", CORPORA)
def test_corpora(name, corpus):
    text = corpus_text(corpus)
    assert both(name)[0].decode(assert_same_ids(name, text)) == text


@every_encoding
@pytest.mark.parametrize("context", ["{}'s", " {0}{0}Ab{0}A ", "1{}2'{}\n"])
def test_every_code_point(name, context):
    characters = [chr(code) for code in range(0x110000) if not 0xD800 <= code <= 0xDFFF]
    assert_same_ids(name, "".join(context.format(each, each) for each in characters))


@every_pattern
def test_every_assigned_code_point_the_plain_way(name):
    ours, theirs = both(name)
    codes = [*range(0xD800), *range(0xE000, 0x20000), *range(0xE0000, 0xE0200)]
    for start in range(0, len(codes), 100):
        text = "".join(f"{chr(code)}'s a{chr(code)}B" for code in codes[start : start + 100])
        assert ours.encode(text) == theirs.encode(text)


@every_encoding
@given(texts=st.lists(tricky_text(surrogates=True, extra=SPECIAL), max_size=5))
def test_tricky_text(name, texts):
    ours, theirs = both(name)
    for options in (
        {"allowed_special": "all"},
        {"allowed_special": {"<|endoftext|>"}, "disallowed_special": ()},
        {"disallowed_special": ()},
    ):
        expected = [theirs.encode(text, **options) for text in texts]
        assert [ours.encode(text, **options) for text in texts] == expected
        # A short list would go the plain way. An iterator goes through the arrays.
        assert ours.encode_batch(iter(texts), **options) == expected
    assert ours.encode_ordinary_batch(texts) == [ours.encode_ordinary(t) for t in texts] == expected


@every_pattern
@given(
    text=tricky_text(extra=SPECIAL),
    allowed=st.just("all") | st.sets(st.sampled_from(SPECIAL)),
    disallowed=st.just("all") | st.sets(st.sampled_from([*SPECIAL, "a"])),
)
def test_the_same_texts_are_refused(name, text, allowed, disallowed):
    def outcome(encode, argument):
        try:
            return encode(argument, allowed_special=allowed, disallowed_special=disallowed)
        except ValueError:
            return "refused"

    ours, theirs = both(name)
    assert outcome(ours.encode, text) == outcome(theirs.encode, text)
    assert outcome(ours.encode_batch, iter([text])) == outcome(theirs.encode_batch, [text])


@every_pattern
@pytest.mark.parametrize(
    "unit", ["a", "7", "\n", " ", "-", "😀", "中", "ab", " \n", "\0", "é\u0301"]
)
def test_long_runs(name, unit):
    assert_same_ids(name, "x" + unit * 50_001)


@every_pattern
@pytest.mark.parametrize("letters", [string.ascii_lowercase, "ACGT", "-=*#", "的一是了我不人在"])
def test_long_random_pieces(name, letters):
    generator = random.Random(0)
    lengths = [200_000, *range(240, 640, 3)]
    assert_same_ids(name, " ".join("".join(generator.choices(letters, k=n)) for n in lengths))


@every_pattern
@settings(max_examples=25)
@given(text=tricky_text(max_size=10, extra=SPECIAL[:1]).filter(lambda text: text[-1:] != " "))
def test_encode_with_unstable(name, text):
    ours, theirs = (side.encode_with_unstable(text, allowed_special="all") for side in both(name))
    assert (ours[0], ours[1]) == (theirs[0], sorted(theirs[1]))


@pytest.mark.parametrize("text", ["hello fanta", "a\n\n ", "x \t\n", ""])
def test_encode_with_unstable_examples(text):
    ours, theirs = (side.encode_with_unstable(text) for side in both("gpt2"))
    assert (ours[0], ours[1]) == (theirs[0], sorted(theirs[1]))


@every_pattern
@given(ids=st.lists(st.integers(0, 50256), max_size=20), text=tricky_text())
def test_decoding(name, ids, text):
    ours, theirs = both(name)
    for method in ("decode", "decode_bytes", "decode_tokens_bytes"):
        assert getattr(ours, method)(ids) == getattr(theirs, method)(ids)
    assert ours.decode(ids * 100, errors="ignore") == theirs.decode(ids * 100, errors="ignore")
    assert ours.decode_batch([ids, []]) == theirs.decode_batch([ids, []])
    assert ours.decode_bytes_batch([ids, []]) == theirs.decode_bytes_batch([ids, []])
    whole = theirs.encode(text)
    assert ours.decode_with_offsets(whole) == theirs.decode_with_offsets(whole)


@every_encoding
def test_the_vocabulary(name):
    ours, theirs = both(name)
    for attribute in (
        "name", "n_vocab", "max_token_value", "eot_token", "special_tokens_set",
        "_pat_str", "_mergeable_ranks", "_special_tokens",
    ):  # fmt: skip
        assert getattr(ours, attribute) == getattr(theirs, attribute)
    assert repr(ours) == f"<BPETokenizer {name!r} of {theirs.n_vocab:,} tokens>"
    assert ours.token_byte_values() == theirs.token_byte_values()
    ids = list(theirs._mergeable_ranks.values())
    assert ours.decode_bytes(ids) == theirs.decode_bytes(ids)
    for token in ["hello", b"\xff", *theirs.special_tokens_set]:
        token_id = theirs.encode_single_token(token)
        assert ours.encode_single_token(token) == token_id
        assert ours.is_special_token(token_id) == (token in theirs.special_tokens_set)
        assert ours.encode_single_token(ours.decode_single_token_bytes(token_id)) == token_id
    assert ours._encode_single_piece(b"a b\xff") == theirs._encode_single_piece(b"a b\xff")


def test_no_public_name_is_missing():
    assert {name for name in dir(tiktoken.Encoding) if name[0] != "_"} <= set(dir(BPETokenizer))


@pytest.mark.parametrize("suffix", ["", "|x"], ids=["named pattern", "custom pattern"])
def test_extending_an_encoding_as_the_readme_of_tiktoken_does(suffix):
    base, _ = both("cl100k_base")
    parts = {
        "pat_str": base._pat_str + suffix,
        "mergeable_ranks": base._mergeable_ranks,
        "special_tokens": {**base._special_tokens, "<|im_start|>": 100264},
    }
    ours = pickle.loads(pickle.dumps(BPETokenizer(name="chat", **parts)))
    text = "<|im_start|>" + corpus_text("multilingual")[::20]
    expected = tiktoken.Encoding(name="chat", **parts).encode(text, allowed_special="all")
    assert ours.encode(text, allowed_special="all") == expected
    with pytest.raises(AssertionError, match="explicit_n_vocab"):
        BPETokenizer("chat", **parts, explicit_n_vocab=5)


@pytest.mark.parametrize(
    "start",
    [
        r"[[:alpha:]]+",
        r"[[:^upper:]x]+",
        r"[[:punct:][:space:]]+",
        r"\h+",
        r"\H\H",
        r"\<..",
        r"..\>",
        r"\u{e9}+ß",
    ],
)
def test_custom_patterns_are_read_as_tiktoken_reads_them(start):
    text = "aéß Éab1 f00d\xa0¿! éß x"
    data = text.encode()
    runs = dict.fromkeys(data[i:j] for i in range(len(data)) for j in range(i + 1, len(data) + 1))
    parts = {
        "pat_str": start + r"|[\s\S]",
        "mergeable_ranks": {run: rank for rank, run in enumerate(runs)},
        "special_tokens": {},
    }
    assert BPETokenizer("x", **parts).encode(text) == tiktoken.Encoding("x", **parts).encode(text)
