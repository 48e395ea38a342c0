import pytest
import tiktoken.load
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import ByteLevelBPETokenizer

import minigpt_input as mi
from minigpt_input.errors import InputError
from minigpt_input.formats.encodings import FILE_HASHES, PUBLISHED_ENCODINGS
from minigpt_input.testing.strategies import merge_tables, trained_tokenizers, tricky_text
from minigpt_input.text.patterns import PATTERNS
from tests.formats.samples import (
    BYTE_LEVEL,
    added,
    assert_same_ids,
    document,
    everything_in,
    hugging_face,
    load_both,
    sequence,
    split,
    vocab_of,
)
from tests.support import ROOT, shared_path

PROSE = (ROOT / "minigpt_input" / "bpe" / "textbook.py").read_text(encoding="utf-8")
SAMPLE = PROSE[:3000] + " I'LL pay 1234567 €\r\n\n  <|endoftext|>naïveHTTP 中文 \n\n  "
BYTE_RANKS = {bytes([byte]): byte for byte in range(256)}
abc_texts = st.lists(st.text("abc ", max_size=12), min_size=8, max_size=8)


@pytest.fixture(autouse=True)
def _tiktoken_reads_files_afresh(monkeypatch):
    monkeypatch.setattr(tiktoken.load, "read_file_cached", _read_uncached)


def _read_uncached(path, _expected_hash):
    return tiktoken.load.read_file(path)


def from_ranks(longer=(), special_tokens=(), pattern=PATTERNS["gpt2"]):
    ranks = BYTE_RANKS | {token: rank for rank, token in enumerate(longer, 256)}
    return mi.BPETokenizer(
        "mine", pat_str=pattern, mergeable_ranks=ranks, special_tokens=dict(special_tokens)
    )


def tiktoken_from(path, pattern, special_tokens):
    ranks = tiktoken.load.load_tiktoken_bpe(str(path))
    return tiktoken.Encoding(
        "", pat_str=pattern, mergeable_ranks=ranks, special_tokens=special_tokens
    )


def assert_lossless(tokenizer, path):
    tokenizer.save(path)
    assert everything_in(mi.load_tokenizer(path)) == everything_in(tokenizer)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_other_tools_give_a_trained_vocabulary_the_same_ids(pattern, tmp_path):
    from transformers import AutoTokenizer

    ours = mi.BPETokenizer.train([PROSE, SAMPLE * 2], vocab_size=700, pattern=pattern)
    ours.save(tmp_path)
    ours.save(tmp_path / "t.tiktoken")
    by_ranks = tiktoken_from(tmp_path / "t.tiktoken", PATTERNS[pattern], {"<|endoftext|>": 699})
    by_merges = hugging_face(tmp_path / "tokenizer.json")
    transformers = AutoTokenizer.from_pretrained(tmp_path)

    @settings(max_examples=40)
    @given(tricky_text(extra=["<|endoftext|>", SAMPLE[-50:]]) | st.just(SAMPLE))
    def check(text):
        ids = ours.encode(text, allowed_special="all")
        assert ids == by_ranks.encode(text, allowed_special="all")
        assert ids == by_merges.encode(text).ids == transformers.encode(text)
        assert by_merges.decode(ids, skip_special_tokens=False) == text

    check()


def test_the_pair_gives_the_same_ids_in_hugging_face(tmp_path):
    ours = mi.BPETokenizer.train(PROSE, vocab_size=500)
    ours.save(tmp_path / "pair", format="gpt2")
    theirs = ByteLevelBPETokenizer(
        *(str(tmp_path / "pair" / n) for n in ("vocab.json", "merges.txt"))
    )
    assert_same_ids(ours, theirs, PROSE)
    assert mi.load_tokenizer(tmp_path / "pair").vocabulary.rules == ours.vocabulary.rules


@settings(max_examples=30)
@given(trained_tokenizers(special_tokens=["<|endoftext|>", "Ġ <é>"]))
def test_saving_a_trained_tokenizer_is_lossless(tmp_path, tokenizer):
    assert_lossless(tokenizer, tmp_path / "t.json")


@given(merge_tables(), abc_texts)
def test_any_table_is_saved_losslessly_and_for_hugging_face(tmp_path, vocabulary, texts):
    ours = mi.BPETokenizer.from_vocabulary(vocabulary)
    assert_lossless(ours, tmp_path / "t.json")
    theirs = hugging_face(tmp_path / "t.json")
    for text in [*texts, *(token.decode() for token in vocabulary.tokens if len(token) > 1)]:
        assert_same_ids(ours, theirs, text)


@given(merge_tables(max_merges=8), abc_texts, st.sampled_from(["tiktoken", "gpt2"]))
def test_an_export_keeps_the_ids_or_is_refused(tmp_path_factory, vocabulary, texts, format):
    ours, folder = mi.BPETokenizer.from_vocabulary(vocabulary), tmp_path_factory.mktemp("export")
    try:
        ours.save(folder, format=format)
    except InputError:
        assert not list(folder.iterdir())
        return
    again = mi.load_tokenizer(folder, pattern="gpt2")
    texts += [token.decode() for token in vocabulary.tokens if len(token) > 1]
    assert again.encode_batch(texts) == ours.encode_batch(texts)


@pytest.mark.parametrize("name", [name for name in PUBLISHED_ENCODINGS if name != "o200k_base"])
def test_an_encoding_is_saved_losslessly_and_for_hugging_face(name, tmp_path):
    shared_path("tiktoken-cache")  # o200k_harmony has the ranks of o200k_base
    ours = mi.load_tokenizer(name)
    assert_lossless(ours, tmp_path / "t.json")
    assert_same_ids(ours, hugging_face(tmp_path / "t.json"), SAMPLE + "<|endofprompt|>")


def test_gpt2_exports_to_the_files_that_openai_published(gpt2, tmp_path):
    gpt2.save(tmp_path / "t.tiktoken")
    gpt2.save(tmp_path, format="gpt2")
    for ours, theirs in (("t.tiktoken", "r50k_base.tiktoken"), ("merges.txt", "vocab.bpe")):
        assert tiktoken.load.check_hash((tmp_path / ours).read_bytes(), FILE_HASHES[theirs])


def test_the_two_merge_rules_differ_and_the_export_is_refused(tmp_path):
    by_list, _ = load_both(tmp_path, document(["b c", "a b", "ab c"]))
    by_rank = from_ranks([b"bc", b"ab", b"abc"])
    assert by_list.decode_tokens_bytes(by_list.encode("abcd")) == [b"a", b"bc", b"d"]
    assert by_rank.decode_tokens_bytes(by_rank.encode("abcd")) == [b"abc", b"d"]
    (tmp_path / "t.tiktoken").write_text("precious")
    with pytest.raises(InputError, match="abc"):
        by_list.save(tmp_path / "t.tiktoken")
    assert (tmp_path / "t.tiktoken").read_text() == "precious"


def test_a_token_that_only_a_whole_piece_reaches_has_no_pair(tmp_path):
    with pytest.raises(InputError, match="xyz"):
        from_ranks([b"xyz"]).save(tmp_path, format="gpt2")


@pytest.mark.parametrize("format", ["tiktoken", "gpt2"])
@pytest.mark.parametrize(
    ("parts", "named"),
    [
        ({"normalizer": {"type": "NFC"}}, "NFC"),
        ({"pre_tokenizer": {**BYTE_LEVEL, "add_prefix_space": True}}, "PrefixSpace"),
        ({"pre_tokenizer": sequence(split("a"))}, "between its matches"),
        ({"added_tokens": [added("<a>", len(vocab_of()), lstrip=True)]}, "'<a>'"),
        ({"added_tokens": [added("<a>", len(vocab_of()), special=False)]}, "'<a>'"),
    ],
)
def test_rules_that_a_format_cannot_hold_are_refused(format, parts, named, tmp_path):
    with pytest.raises(InputError, match=f"cannot hold .*{named}"):
        load_both(tmp_path, document(**parts))[0].save(tmp_path / "out", format=format)
    assert not (tmp_path / "out").exists()


def test_the_pair_holds_no_other_pattern_and_no_unmarked_special_token(tmp_path):
    with pytest.raises(InputError, match="other than GPT-2's"):
        from_ranks(pattern=PATTERNS["cl100k"]).save(tmp_path, format="gpt2")
    with pytest.raises(InputError, match="'END' is a special token"):
        from_ranks(special_tokens={"END": 256}).save(tmp_path, format="gpt2")


@pytest.mark.parametrize(
    "options",
    [
        {"longer": [b"ab"], "special_tokens": {"<a>": 300, "ab": 301, "<b>": 302}},
        {"special_tokens": {"é": 300}},
        {"special_tokens": {"Ġx": 300}},
        {"pattern": r"(?<=a(?=b))b|[\s\S]"},
    ],
    ids=str,
)
def test_what_hugging_face_would_misread_it_cannot_open(options, tmp_path):
    assert_lossless(from_ranks(**options), tmp_path / "t.json")
    with pytest.raises(Exception, match=r"did not match any variant|Oniguruma"):
        hugging_face(tmp_path / "t.json")


def test_a_merge_that_looks_like_a_header_survives(tmp_path):
    word = b"#versions"
    ours = from_ranks([word[:end] for end in range(2, 10)], pattern=r"\S+")
    ours.save(tmp_path / "t.json")
    assert hugging_face(tmp_path / "t.json").encode("#versions!").ids == [263, 33]


def test_the_path_chooses_the_format(tmp_path):
    tokenizer = from_ranks([b"ab"])
    for path in ("new/", "T.TIKTOKEN", "vocab.json", "merges.txt", "plain"):
        tokenizer.save(f"{tmp_path}/{path}")
        pattern = "gpt2" if path == "T.TIKTOKEN" else None
        assert mi.load_tokenizer(tmp_path / path, pattern=pattern).encode("ab") == [256]
    assert (tmp_path / "new" / "tokenizer.json").exists()
    with pytest.raises(InputError, match="json, tiktoken, gpt2"):
        tokenizer.save(tmp_path, format="yaml")
    with pytest.raises(InputError, match="give a folder"):
        tokenizer.save(tmp_path / "vocab.json", format="gpt2")
