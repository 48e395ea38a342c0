"""Saving a tokenizer beside a model, token files or another tokenizer."""

import pytest

import minigpt_input as mi
from minigpt_input.errors import InputError

OLD, NEW = (mi.BPETokenizer.train(text * 9, 259) for text in ("low ", "new "))
WORDS = mi.WordTokenizer.train("low and new")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(params=["model", "model with a pair", "token files"])
def result(request, tmp_path):
    if request.param == "token files":
        (tmp_path / "text.txt").write_text("low low")
        mi.prepare(tmp_path / "text.txt", OLD, tmp_path / "result")
    else:
        OLD.save(f"{tmp_path}/result/", "gpt2" if "pair" in request.param else None)
        (tmp_path / "result" / "model.safetensors").write_bytes(b"weights")
    return tmp_path / "result"


@pytest.mark.parametrize(
    ("tokenizer", "format"), [(NEW, "json"), (NEW, "gpt2"), (NEW, "tiktoken"), (WORDS, None)]
)
def test_a_result_keeps_its_tokenizer(result, tokenizer, format):
    before = contents(result)
    with pytest.raises(InputError, match=r"another tokenizer|belongs with"):
        tokenizer.save(result, *filter(None, [format]))
    assert contents(result) == before


def test_no_name_leads_past_the_check(result, tmp_path):
    before = contents(result)
    for name in before.keys() - {"merges.txt"}:
        (link := tmp_path / f"link-{name}").symlink_to(result / name)
        for path in (result / name, link):
            with pytest.raises(InputError):
                NEW.save(path)
    assert contents(result) == before


@pytest.mark.parametrize("format", ["json", "gpt2", "tiktoken"])
def test_the_same_tokenizer_may_be_saved_again_in_any_format(result, format):
    OLD.save(result, format)
    assert mi.load_tokenizer(result).encode("low new") == OLD.encode("low new")


def test_other_names_and_a_first_tokenizer_are_free(tmp_path):
    (tmp_path / "model.safetensors").touch()
    OLD.save(tmp_path)
    NEW.save(tmp_path / "other.json")
    assert mi.load_tokenizer(tmp_path).fingerprint == OLD.fingerprint


def test_a_tokenizer_on_its_own_is_replaced(tmp_path):
    (tmp_path / "manifest.json").write_text('{"name": "some web app"}')
    OLD.save(tmp_path)
    NEW.save(tmp_path)
    assert mi.load_tokenizer(tmp_path).fingerprint == NEW.fingerprint


@pytest.mark.parametrize(
    ("old", "new"), [("json", "gpt2"), ("json", "tiktoken"), ("gpt2", "tiktoken")]
)
def test_a_format_that_an_older_file_would_hide_is_refused(tmp_path, old, new):
    OLD.save(tmp_path, old)
    with pytest.raises(InputError, match="would still give"):
        NEW.save(tmp_path, new)


def test_a_pair_is_not_saved_under_another_tokenizers_settings(tmp_path):
    (tmp_path / "tokenizer_config.json").write_text('{"add_prefix_space": true}')
    with pytest.raises(InputError, match=r"tokenizer_config\.json"):
        NEW.save(tmp_path, "gpt2")


def test_words_keep_their_name_and_have_no_ranks(tmp_path):
    words = mi.WordTokenizer.train("low")
    words.name = "mine"
    words.save(tmp_path)
    assert mi.load_tokenizer(tmp_path).name == "mine"
    with pytest.raises(InputError, match="cannot hold a word-level"):
        words.save(tmp_path / "w.TikToken")
