"""Added tokens that Hugging Face gives the ID of an ordinary token."""

import pytest

import minigpt_input as mi
from minigpt_input.errors import FormatError, MiniGPTWarning
from tests.formats.samples import added, document, hugging_face, vocab_of, write_json, write_pair


def after_adding(text, folder):
    theirs = hugging_face(write_json(folder / "base.json", document()))
    theirs.add_tokens([text])
    theirs.save(str(folder / "tokenizer.json"))
    return theirs


@pytest.mark.parametrize("text", ["é", "Ġ", "Ċ"])
def test_one_id_for_two_texts_is_refused(tmp_path, text):
    after_adding(text, tmp_path)
    with pytest.raises(FormatError, match=f"added_tokens: the added token '{text}' has ID"):
        mi.load_tokenizer(tmp_path)


def test_so_it_is_beside_a_pair(tmp_path):
    write_pair(tmp_path)
    write_json(tmp_path / "added_tokens.json", {"é": vocab_of()["é"]})
    with pytest.raises(FormatError, match="the added token 'é' has ID"):
        mi.load_tokenizer(tmp_path)


@pytest.mark.parametrize("text", ["a", "café", "首"])
def test_other_added_tokens_come_back(tmp_path, text):
    theirs, sample = after_adding(text, tmp_path), "a café, 首都"
    ours = mi.load_tokenizer(tmp_path)
    assert ours.encode(sample) == theirs.encode(sample).ids
    assert ours.decode(ours.encode(sample)) == sample


def test_a_file_that_we_saved_opens_with_a_warning(tmp_path):
    token_id = vocab_of()["é"]
    stored = document(
        model={"minigpt": {"version": 1}}, added_tokens=[added("é", token_id, special=False)]
    )
    with pytest.warns(MiniGPTWarning, match="decoding gives wrong text"):
        assert mi.load_tokenizer(write_json(tmp_path / "t.json", stored)).encode("é") == [token_id]
