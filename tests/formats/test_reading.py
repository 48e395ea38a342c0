"""Rank files, GPT-2's pair, folders, and files as people save them."""

import shutil
from base64 import b64encode
from hashlib import sha1

import pytest
from tokenizers import ByteLevelBPETokenizer

import minigpt_input as mi
from minigpt_input.errors import FormatError, InputError
from minigpt_input.formats import parsing as sources
from minigpt_input.formats.encodings import OPENAI_HOST
from tests.formats.samples import (
    MERGES,
    TEXT,
    added,
    assert_same_ids,
    document,
    everything_in,
    vocab_of,
    write_json,
    write_pair,
)
from tests.support import shared_path

SIZE = len(vocab_of())
SAVED_AS = {
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "BOM": lambda data: b"\xef\xbb\xbf" + data,
    "blank lines": lambda data: b"\n" + data + b"\n \n\n",
    "no last line end": lambda data: data.rstrip(),
}


def write_ranks(path, *longer):
    tokens = [*(bytes([byte]) for byte in range(256)), *longer]
    path.write_bytes(b"".join(b"%s %d\n" % (b64encode(t), rank) for rank, t in enumerate(tokens)))
    return path


def published(path):
    return shared_path("tiktoken-cache") / sha1(f"{OPENAI_HOST}/{path}".encode()).hexdigest()


@pytest.mark.parametrize("change", SAVED_AS)
@pytest.mark.parametrize("name", ["tokenizer.json", "vocab.json", "merges.txt", "T.TIKTOKEN"])
def test_a_file_as_people_save_it_gives_the_same_tokenizer(name, change, tmp_path):
    write_json(write_pair(tmp_path) / "tokenizer.json", document())
    write_ranks(tmp_path / "T.TIKTOKEN", b"ab")
    path, pattern = tmp_path / name, "gpt2" if name == "T.TIKTOKEN" else None
    expected = everything_in(mi.load_tokenizer(path, pattern=pattern))
    path.write_bytes(SAVED_AS[change](path.read_bytes()))
    assert everything_in(mi.load_tokenizer(path, pattern=pattern)) == expected


def test_a_piece_that_is_a_token_is_emitted_whole(tmp_path):
    path = write_ranks(tmp_path / "t.tiktoken", b"xyz")
    tokenizer = mi.load_tokenizer(path, pattern="gpt2", special_tokens={"<s>": 300})
    assert tokenizer.encode("xyz<s>", allowed_special="all") == [256, 300]


def test_a_rank_file_of_unknown_hash_needs_a_pattern(tmp_path):
    with pytest.raises(InputError, match=r"t.tiktoken: .* pattern .*minigpt-input convert"):
        mi.load_tokenizer(write_ranks(tmp_path / "t.tiktoken"))


def test_a_published_rank_file_is_known_by_its_content(tmp_path):
    data = published("encodings/p50k_base.tiktoken").read_bytes()
    (tmp_path / "tokenizer.model").write_bytes(SAVED_AS["CRLF"](data))
    expected = everything_in(mi.load_tokenizer("p50k_base"))
    assert everything_in(mi.load_tokenizer(tmp_path / "tokenizer.model")) == expected


def test_whispers_empty_token_is_a_gap(tmp_path):
    (tmp_path / "t.tiktoken").write_text("YQ== 0\n= 1\nYg== 2\n")
    assert mi.load_tokenizer(tmp_path / "t.tiktoken", pattern="gpt2").encode("ab") == [0, 2]


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (b"Y!I= 256", "base64"), (b"YWI 256", "base64"), (b"YWI=", "base64 and a rank"),
        (b"YWI= 2.5", "base64 and a rank"), (b"YWI= 25", "rank 25 is also on line 26"),
        (b"YQ== 256", "b'a' is also on line 98"), (b"YWI= -1", "ranks run from 0"),
        (b"YWI= 99999999999", "ranks run from 0"), (b"\xff 256", "not UTF-8"),
    ],
)  # fmt: skip
def test_a_bad_rank_is_placed_by_line(line, problem, tmp_path):
    path = write_ranks(tmp_path / "t.tiktoken")
    path.write_bytes(path.read_bytes() + line)
    with pytest.raises(FormatError, match=f"t.tiktoken, line 257: .*{problem}"):
        mi.load_tokenizer(path, pattern="gpt2")


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"special_tokens": {"<s>": 97}}, "both have ID 97"),
        ({"special_tokens": ["<s>"]}, "must map texts to IDs"),
        ({"special_tokens": {"<s>": -1}}, "the ID of '<s>'"),
        ({"special_tokens": {"": 300}}, "valid text"),
        ({"pattern": "cl100"}, "unknown pattern"),
        ({"pattern": "(a"}, "not a valid regular expression"),
    ],
)
def test_bad_options_are_named(options, problem, tmp_path):
    with pytest.raises(InputError, match=problem):
        mi.load_tokenizer(write_ranks(tmp_path / "t.tiktoken"), **{"pattern": "gpt2", **options})


def test_a_complete_source_takes_no_pattern(tmp_path):
    for source in ("gpt2", write_json(tmp_path / "t.json", document())):
        with pytest.raises(InputError, match="its own pattern"):
            mi.load_tokenizer(source, pattern="cl100k")


@pytest.mark.parametrize("header", ["#version: 0.2\n", ""])
@pytest.mark.parametrize("first", ["# #", '{ "'])
def test_no_merge_is_lost(header, first, tmp_path):
    merges = list(dict.fromkeys([first, *MERGES]))
    write_pair(tmp_path, merges, header=header)
    theirs = ByteLevelBPETokenizer(str(tmp_path / "vocab.json"), str(tmp_path / "merges.txt"))
    for source in (tmp_path, tmp_path / "vocab.json", tmp_path / "merges.txt"):
        ours = mi.load_tokenizer(source)
        assert len(ours.merges) == len(merges)
        assert ours.special_tokens_set == {"<|endoftext|>"}
        assert_same_ids(ours, theirs, TEXT + '{"')


def test_openais_pair_is_gpt2(gpt2, tmp_path):
    for name in ("encoder.json", "vocab.bpe"):
        shutil.copy(published(f"gpt-2/encodings/main/{name}"), tmp_path / name)
    ours = mi.load_tokenizer(tmp_path)
    assert ours.merges == gpt2.merges
    assert sum(left.startswith(b"#") for left, _ in ours.merges) == 8
    assert ours.vocabulary.token_ids == gpt2.vocabulary.token_ids
    assert ours.vocabulary.rules == gpt2.vocabulary.rules


def test_a_pair_may_have_a_prefix_and_capitals(tmp_path):
    (write_pair(tmp_path) / "vocab.json").rename(tmp_path / "my-vocab.JSON")
    with pytest.raises(InputError, match=r"put my-merges\.txt beside it"):
        mi.load_tokenizer(tmp_path / "my-vocab.JSON")
    (tmp_path / "merges.txt").rename(tmp_path / "my-merges.TXT")
    assert len(mi.load_tokenizer(tmp_path / "my-vocab.JSON").merges) == len(MERGES)


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        (MERGES[:6], "line 6: .*none makes '12'; is the file cut short"),
        ([*MERGES[:6], "1"], "line 7: a merge is two tokens"),
        ([*MERGES[:2], "", "a zz"], "line 4: .*needs the token 'zz'"),
        (["G\u0307 t"], "line 1: .*decomposed its accents"),
        (["a c"], "line 1: .*needs the token 'ac'"),
        ([], "line 1: .*cut short"),
    ],
)
def test_bad_merges_are_placed_by_line(lines, problem, tmp_path):
    (write_pair(tmp_path) / "merges.txt").write_text("\n".join(lines), encoding="utf-8")
    with pytest.raises(FormatError, match=f"merges.txt, {problem}"):
        mi.load_tokenizer(tmp_path)


def test_a_pair_follows_its_configuration(tmp_path):
    from transformers import AutoTokenizer

    listed = [added("<|endoftext|>", SIZE, lstrip=True), added("theme", SIZE + 1, special=False)]
    config = {
        "tokenizer_class": "GPT2Tokenizer",
        "add_prefix_space": True,
        "added_tokens_decoder": {token.pop("id"): token for token in listed},
    }
    write_json(write_pair(tmp_path) / "tokenizer_config.json", config)
    text = TEXT + " <|endoftext|>the"
    expected = AutoTokenizer.from_pretrained(tmp_path).encode(text, add_special_tokens=False)
    assert mi.load_tokenizer(tmp_path).encode(text, allowed_special="all") == expected


def test_a_pair_takes_the_older_list_of_added_tokens(tmp_path):
    write_json(write_pair(tmp_path) / "added_tokens.json", {"<pad>": 300, "theme": 301})
    tokenizer = mi.load_tokenizer(tmp_path, special_tokens={"END": 302})
    assert tokenizer.encode("<pad>themeEND", allowed_special={"<pad>", "END"}) == [300, 301, 302]
    with pytest.raises(FormatError, match="also that of 'END'"):
        mi.load_tokenizer(tmp_path, special_tokens={"END": 5})


def test_clips_pair_is_refused_by_name(tmp_path):
    with pytest.raises(FormatError, match="end_of_word_suffix"):
        mi.load_tokenizer(write_pair(tmp_path, extra=["a</w>"]))


def test_a_pair_of_another_class_needs_its_pattern(tmp_path):
    config = {"tokenizer_class": "Qwen2Tokenizer"}
    write_json(write_pair(tmp_path) / "tokenizer_config.json", config)
    with pytest.raises(FormatError, match="'Qwen2Tokenizer' may not split text as GPT-2 does"):
        mi.load_tokenizer(tmp_path)
    assert len(mi.load_tokenizer(tmp_path, pattern=r"\d|\D+").encode("12")) == 2


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\n\x0e\n\x05<unk>\x15\x00\x00\x80\xbf", "SentencePiece"),
        (b'{"a": 0}', "no model"),
        (b"Once upon a time\n", "not 'Once upon a time'"),
    ],
)
def test_other_files_are_told_apart(content, problem, tmp_path):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(FormatError, match=problem):
        mi.load_tokenizer(tmp_path / "file")


def test_a_missing_source_is_named(tmp_path):
    with pytest.raises(InputError, match=r"holds none of tokenizer\.json"):
        mi.load_tokenizer(tmp_path)
    with pytest.raises(InputError, match=r"typo\.json: no such file or folder.*cl100k_base"):
        mi.load_tokenizer("run/typo.json")


def test_an_oversized_file_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(sources, "MAX_FILE_BYTES", 100)
    with pytest.raises(FormatError, match="over 100 bytes"):
        mi.load_tokenizer(write_ranks(tmp_path / "t.tiktoken"), pattern="gpt2")
