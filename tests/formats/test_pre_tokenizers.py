import pytest
from hypothesis import given
from hypothesis import strategies as st

import minigpt_input as mi
from minigpt_input.errors import FormatError, SpecialTokenError
from minigpt_input.text.patterns import LLAMA3, PATTERNS
from minigpt_input.text.rules import Split
from tests.formats.pipelines import (
    LAYOUTS,
    byte_level,
    digits,
    layout,
    layouts,
    metaspace,
    replace,
    texts,
)
from tests.formats.samples import (
    assert_same_ids,
    everything_in,
    hugging_face,
    load_both,
    split,
    write_json,
)
from tests.support import corpus_text


@given(layouts, st.lists(texts, min_size=4, max_size=4))
def test_any_layout_gives_hugging_faces_ids_before_and_after_saving(
    tmp_path_factory, content, samples
):
    folder = tmp_path_factory.mktemp("layout")
    ours, theirs = load_both(folder, content)
    ours.save(folder / "again.json")
    assert everything_in(mi.load_tokenizer(folder / "again.json")) == everything_in(ours)
    again = hugging_face(folder / "again.json")
    for text in samples:
        assert_same_ids(ours, theirs, text)
        assert_same_ids(ours, again, text)
    rows = ours.encode_batch(iter(samples), allowed_special="all")  # this goes through arrays
    assert rows == [theirs.encode(text).ids for text in samples]


@pytest.mark.parametrize("name", LAYOUTS)
def test_long_text_gives_hugging_faces_ids_whole_and_streamed(name, tmp_path):
    ours, theirs = load_both(tmp_path, LAYOUTS[name])
    corpora = ("prose", "code", "multilingual", "cjk")
    text = " <a> ".join(corpus_text(corpus)[-8000:] for corpus in corpora)
    assert_same_ids(ours, theirs, text)
    chunks = (text[start : start + 300] for start in range(0, len(text), 300))
    streamed = [*ours.encode_stream(chunks, allowed_special="all")]
    assert [token for ids in streamed for token in ids.tolist()] == theirs.encode(text).ids


def test_a_split_that_keeps_only_matches_is_plain_if_they_cover_all_text(tmp_path):
    def loaded(pattern):
        steps = [split(pattern, "Removed", invert=True), byte_level(regex=False)]
        return mi.load_tokenizer(write_json(tmp_path / "t.json", layout(steps=steps)))

    for pattern in (r" ?\S+|\s", LLAMA3, PATTERNS["o200k"]):
        assert loaded(pattern).vocabulary.rules.steps == (Split(pattern),)
    assert loaded(r"\S+").pieces("a  b") == [b"a", b"b"]


REFUSED = {
    "Metaspace after ByteLevel": layout(steps=[byte_level(), metaspace("always", True)]),
    "ByteLevel after ByteLevel": layout(steps=[byte_level(), byte_level()]),
    "the first step": layout(steps=[digits(True), metaspace("first", True), byte_level()]),
    "one character": layout(steps=[metaspace("never", True) | {"replacement": ""}, byte_level()]),
    "'Halved' is not supported": layout(steps=[split("a", "Halved"), byte_level()]),
    "'BertNormalizer' is not supported": layout([{"type": "BertNormalizer"}]),
    "lone surrogate": layout([replace("a", "\udc00")]),
    "can match no text": layout([replace("b*", "x", "Regex")]),
    "not a valid regular expression": layout([replace("(", "", "Regex")]),
}


@pytest.mark.parametrize("named", REFUSED)
def test_anything_else_is_refused_by_name(named, tmp_path):
    with pytest.raises(FormatError, match=named):
        mi.load_tokenizer(write_json(tmp_path / "t.json", REFUSED[named]))


def test_thousands_of_added_tokens_give_hugging_faces_ids(tmp_path):
    tokens = [(f"<|{number}|>", {}) for number in range(1000)]
    tokens += [(f"A{number}", {"special": False, "normalized": True}) for number in range(1000)]
    ours, theirs = load_both(tmp_path, layout([{"type": "Lowercase"}], tokens=tokens))
    lines = [f"<|{number}|>é a{number * 7}A{number}<|" for number in range(0, 1500, 3)]
    assert_same_ids(ours, theirs, "".join(lines))
    expected = [theirs.encode(line).ids for line in lines]
    assert ours.encode_batch(lines, allowed_special="all") == expected
    assert [ours.encode(line, allowed_special="all") for line in lines] == expected
    with pytest.raises(SpecialTokenError, match=r"'<\|3\|>', after ''"):
        ours.encode_batch(["a" * 9000, *lines[1:]])


@pytest.mark.parametrize("in_config", [False, True])
def test_an_added_token_that_normalises_to_nothing_is_refused(in_config, tmp_path):
    content = layout([replace("-", "")], tokens=[("---", {"normalized": True})])
    if in_config:
        token = content["added_tokens"].pop()
        listed = {"added_tokens_decoder": {token["id"]: token}}
        write_json(tmp_path / "tokenizer_config.json", listed)
    write_json(tmp_path / "tokenizer.json", content)
    with pytest.raises(FormatError, match="leaves nothing of the added token '---'"):
        mi.load_tokenizer(tmp_path)
