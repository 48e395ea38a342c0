import json
from operator import attrgetter

import pytest
from hypothesis import given, settings

import minigpt_input as mi
from minigpt_input.errors import FormatError, InputError
from minigpt_input.testing.strategies import tricky_text
from minigpt_input.text.patterns import LLAMA3, PATTERNS
from tests.formats.samples import (
    BYTE_LEVEL,
    MERGES,
    TEXT,
    added,
    assert_same_ids,
    document,
    everything_in,
    hugging_face,
    load_both,
    sequence,
    split,
    vocab_of,
    write_json,
)

SIZE = len(vocab_of())
NFC = {"type": "NFC"}
TEXT_PIECE = {"Sequence": {"id": "A", "type_id": 0}}


def digits(individual):
    return {"type": "Digits", "individual_digits": individual}


def template(*pieces):
    return {"type": "TemplateProcessing", "single": pieces, "pair": [], "special_tokens": {}}


SUPPORTED = {
    "plain": document(),
    "prefix space": document(
        pre_tokenizer={**BYTE_LEVEL, "add_prefix_space": True}, added_tokens=[added("<a>", SIZE)]
    ),
    "no regex": document(pre_tokenizer={**BYTE_LEVEL, "use_regex": False}),
    "split": document(pre_tokenizer=sequence(split(LLAMA3))),
    "inverted split": document(pre_tokenizer=sequence(split(LLAMA3, "Removed", invert=True))),
    "tiktoken's spelling": document(pre_tokenizer=sequence(split(PATTERNS["cl100k"]))),
    "splits with gaps": document(
        pre_tokenizer=sequence(split(r"\p{N}{1,3}"), split(".", kind="String"), split(r"\s+$"))
    ),
    "prefix space after a split": document(
        pre_tokenizer=sequence(split("b"), add_prefix_space=True, use_regex=True)
    ),
    "single digits": document(pre_tokenizer=sequence(digits(True), use_regex=True)),
    "nested sequence": document(pre_tokenizer={
        "type": "Sequence", "pretokenizers": [digits(False), sequence(split(" "))]
    }),
    "nfc": document(
        normalizer={"type": "Sequence", "normalizers": [NFC]},
        added_tokens=[added("éa", SIZE, normalized=True), added("a<a>", SIZE + 1)],
    ),
    "no normalizers": document(normalizer={"type": "Sequence", "normalizers": []}),
    "added tokens": document(
        extra=["<a>"],
        added_tokens=[
            added("<a>", SIZE, lstrip=True),
            added("<a>b", SIZE + 1, rstrip=True),
            added("  ", SIZE + 2, special=False, normalized=True),
            added("he", vocab_of()["he"], special=False),
        ],
    ),
    "ignore_merges": document(extra=["low", "Ġlow"], model={"ignore_merges": True}),
    "a token that no merge makes": document(extra=["low"]),
    "a repeated merge": document(["a b", "b s", "a b"]),
    "two ways to one token": document(["a b", "b s", "ab s", "a bs"]),
    "a template": document(post_processor=template(TEXT_PIECE), model={"unk_token": "a"}),
}  # fmt: skip


@pytest.mark.parametrize("name", SUPPORTED)
def test_ids_equal_hugging_faces_before_and_after_saving(name, tmp_path):
    ours, theirs = load_both(tmp_path, SUPPORTED[name])
    ours.save(tmp_path / "again.json")
    again = hugging_face(tmp_path / "again.json")
    assert everything_in(mi.load_tokenizer(tmp_path / "again.json")) == everything_in(ours)

    @settings(max_examples=25)
    @given(tricky_text(extra=["<a>", "<a>b", "abs", " the", "e\u0301a", "low", "1212"]))
    def check(text):
        assert_same_ids(ours, theirs, text)
        assert_same_ids(ours, again, text)

    check()
    assert_same_ids(ours, theirs, TEXT + "abs <a> <a>b e\u0301a<a>low low")


def test_older_spellings_give_the_same_tokenizer(tmp_path):
    expected = everything_in(load_both(tmp_path, document())[0])
    as_pairs = document(model={"merges": [merge.split() for merge in MERGES]})
    no_type, no_use_regex = document(), document(pre_tokenizer=BYTE_LEVEL)
    del no_type["model"]["type"]
    empty = document(
        model={"continuing_subword_prefix": "", "end_of_word_suffix": "", "dropout": 0}
    )
    for content in (as_pairs, no_type, no_use_regex, empty):
        assert everything_in(load_both(tmp_path, content)[0]) == expected


REFUSED = [
    ("Precompiled", document(normalizer={"type": "Precompiled"})),
    ("decoder", document(pre_tokenizer=None)),
    (r"\X", document(pre_tokenizer=sequence(split(r"\X")))),
    ("not a valid regular expression", document(pre_tokenizer=sequence(split("[z-a]")))),
    ("Strip", document(decoder={"type": "Strip"})),
    ("Novel", document(post_processor={"type": "Novel"})),
    ("exactly once", document(post_processor=template(TEXT_PIECE, TEXT_PIECE))),
    ("WordPiece", document(model={"type": "WordPiece"})),
    ("WordLevel", document(model={"type": "WordLevel"})),
    ("Unigram", document(model={"type": None, "merges": None})),
    ("dropout", document(model={"dropout": 0.1})),
    ("byte_fallback", document(model={"byte_fallback": True})),
    ("continuing_subword_prefix", document(model={"continuing_subword_prefix": "##"})),
    ("end_of_word_suffix", document(model={"end_of_word_suffix": "</w>"})),
    ("novelty", document(novelty={})),
    ("single_word", document(added_tokens=[added("<a>", SIZE, single_word=True)])),
    (f"renumber '<a>' from 999 to {SIZE}", document(added_tokens=[added("<a>", 999)])),
    ("renumber 'ab'", document(added_tokens=[added("ab", SIZE)])),
    ("listed twice", document(added_tokens=[added("<a>", SIZE), added("<a>", SIZE + 1)])),
    ("cannot be empty", document(added_tokens=[added("", SIZE)])),
    ("to another token", document([], model={"vocab": {"a": 1}}, added_tokens=[added("<a>", 1)])),
    ("'▁the'", document(extra=["▁the"])),
    ("is also that of 'a'", document([], model={"vocab": {"a": 0, "b": 0}})),
    ("found 4194304", document([], model={"vocab": {"a": 1 << 22}})),
    ("found True", document([], model={"vocab": {"a": True}})),
    ("a merge is two tokens", document(model={"merges": ["a b c"]})),
    ("upgrade minigpt_input", document(model={"minigpt": {"version": 2}})),
    ("nested over 32", document(normalizer=json.loads("[" * 99 + "]" * 99))),
]  # fmt: skip


@pytest.mark.parametrize(("named", "content"), REFUSED, ids=[named for named, _ in REFUSED])
def test_anything_else_is_refused_by_name(named, content, tmp_path):
    path = write_json(tmp_path / "tokenizer.json", content)
    with pytest.raises(FormatError) as caught:
        mi.load_tokenizer(path)
    assert str(caught.value).startswith(str(path))
    assert named in str(caught.value).removeprefix(str(path))


def test_a_merge_of_unknown_tokens_is_placed_by_line(tmp_path):
    path = write_json(tmp_path / "t.json", document(model={"merges": [*MERGES, "a zz", "h e"]}))
    line = path.read_text().splitlines().index('   "a zz",') + 1
    with pytest.raises(FormatError, match=rf"t.json, line {line}: model.merges\[10\]: .*'zz'"):
        mi.load_tokenizer(path)


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ("<b>", ": expected an object"),
        ({"id": SIZE + 1}, ".content: expected a string, found nothing"),
        (added("\ud800", SIZE + 1), ": an added token cannot be empty or hold a lone surrogate"),
        (added("<b>", True), ".id: expected an integer, found True"),
        (added("<b>", SIZE + 1, lstrip=1), ".lstrip: expected true or false, found 1"),
        (added("<b>", SIZE + 1, single_word=True), ".single_word: tokens that match only whole"),
    ],
)
def test_the_added_token_at_fault_is_named(entry, problem, tmp_path):
    entries = [{"id": SIZE, "content": "<a>"}, entry, added("<c>", SIZE + 2)]
    (tmp_path / "t.json").write_text(json.dumps(document(added_tokens=entries)))
    with pytest.raises(FormatError) as caught:
        mi.load_tokenizer(tmp_path / "t.json")
    assert f"added_tokens[1]{problem}" in str(caught.value)


def test_flags_that_are_left_out_have_hugging_faces_defaults(tmp_path):
    tokenizers = pytest.importorskip("tokenizers")
    entries = [{"id": SIZE, "content": "<a>"}, {"id": SIZE + 1, "content": "<b>", "special": True}]
    ours = mi.load_tokenizer(write_json(tmp_path / "t.json", document(added_tokens=entries)))
    expected = tokenizers.AddedToken("<a>"), tokenizers.AddedToken("<b>", special=True)
    flags = attrgetter("special", "lstrip", "rstrip", "normalized")
    assert [*map(flags, ours.vocabulary.rules.added_tokens)] == [*map(flags, expected)]


def test_a_truncated_file_is_placed_by_line(tmp_path):
    path = write_json(tmp_path / "t.json", document())
    path.write_text("\n".join(path.read_text().splitlines()[:40]))
    with pytest.raises(FormatError, match=r"t.json, line 40: not valid JSON.*cut short"):
        mi.load_tokenizer(path)


@pytest.mark.parametrize("text", ['{"a":' * 100_000, '{"model": ' + "9" * 5000 + "}"], ids=len)
def test_json_past_the_parsers_limits_is_refused(text, tmp_path):
    (tmp_path / "t.json").write_text(text)
    with pytest.raises(FormatError, match="too deeply or holds a huge number"):
        mi.load_tokenizer(tmp_path / "t.json")


def test_a_missing_byte_is_an_error_only_when_it_is_needed(tmp_path):
    content = document([], model={"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]})
    ours, theirs = load_both(tmp_path, content)
    assert ours.encode("aba") == theirs.encode("abca").ids == [2, 0]  # it drops the c
    with pytest.raises(InputError, match="0x63"):
        ours.encode("abca")


def test_ordinary_text_never_gets_a_special_tokens_id(tmp_path):
    content = document(extra=["END"], model={"ignore_merges": True})
    ours, _ = load_both(tmp_path, content | {"added_tokens": [added("END", SIZE)]})
    assert ours.encode("END", allowed_special="all") == [SIZE]
    assert ours.encode_ordinary("END") == [vocab_of()[letter] for letter in "END"]


VERSION_1 = r"""{"version": "1.0", "truncation": null, "padding": null, "normalizer": null,
"added_tokens": [{"id": 7, "content": "<a>", "single_word": false, "lstrip": false,
  "rstrip": false, "normalized": false, "special": true}],
"pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "Split",
  "pattern": {"Regex": "(?>.{1,3})"}, "behavior": "Isolated", "invert": false},
  {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": false}]},
"post_processor": null, "decoder": null,
"model": {"type": "BPE", "ignore_merges": true, "vocab": {"a": 0, "Ġ": 1, "Ġa": 2, "<a>": 7},
  "merges": ["Ġ a"], "minigpt": {"version": 1, "name": "frozen", "ranks_checksum": 4051056898,
  "patterns": [{"written": "(?>.{1,3})", "pattern": ".{1,3}+", "keep_gaps": false}],
  "unlisted_tokens": [{"position": 1, "id": 7, "content": "<b>", "special": true}],
  "training": {"vocab_size": 9, "min_frequency": 2, "max_token_length": null,
    "tie_break": "first_seen", "stop_reason": "no_pairs", "merge_counts": [5]}}}}"""


def test_a_version_1_file_opens(tmp_path):
    (tmp_path / "t.json").write_text(VERSION_1, encoding="utf-8")
    tokenizer = mi.load_tokenizer(tmp_path / "t.json")
    assert tokenizer.encode(" a a<b><a>", allowed_special="all") == [2, 1, 0, 7, 7]
    assert (tokenizer.name, tokenizer._pat_str) == ("frozen", ".{1,3}+")
    assert tokenizer.vocabulary.merges is None
    assert tokenizer.vocabulary.training.merge_counts == (5,)


@pytest.mark.parametrize(
    ("old", "new", "ids"), [('["Ġ a"]', "[]", [1, 0, 0]), ('x": "(?>.{1,3})', 'x": "a', [1, 0, 0])]
)
def test_an_edit_wins_over_our_own_notes(old, new, ids, tmp_path):
    (tmp_path / "t.json").write_text(VERSION_1.replace(old, new), encoding="utf-8")
    theirs = hugging_face(tmp_path / "t.json")
    assert mi.load_tokenizer(tmp_path / "t.json").encode(" aa") == theirs.encode(" aa").ids == ids
