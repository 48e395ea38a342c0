import functools
import shutil
import sys
from types import SimpleNamespace

import huggingface_hub
import pytest
from hypothesis import given

import minigpt_input as mi
from minigpt_input.errors import DownloadError, InputError, MissingExtraError
from minigpt_input.testing.strategies import tricky_text
from tests.formats.samples import (
    assert_same_ids,
    everything_in,
    hub_file,
    hugging_face,
    write_pair,
)
from tests.support import CORPORA, corpus_text

SMOLLM, PYTHIA = "HuggingFaceTB/SmolLM2-135M-Instruct", "EleutherAI/pythia-70m"
ROBERTA = "FacebookAI/roberta-base"
ADDED = ["<|endoftext|>", "<|im_start|>", "<s>", "<mask>", " <mask>", " " * 30, "e\u0301", "<|en|>"]

each_model = pytest.mark.parametrize("model", [SMOLLM, PYTHIA, ROBERTA, "openai/whisper-tiny"])


@functools.cache
def both(model):
    theirs = hugging_face(hub_file(model, "tokenizer.json"))
    return mi.load_tokenizer(model), theirs


def encodable(tokenizer, text):
    """The text without the characters whose bytes the vocabulary lacks."""
    missing = {byte for byte in range(256) if bytes([byte]) not in tokenizer.vocabulary.token_ids}
    return text.translate({ord(c): None for c in set(text) if missing.intersection(c.encode())})


@each_model
@given(text=tricky_text(extra=ADDED))
def test_ids_equal_hugging_faces_on_tricky_text(model, text):
    ours, theirs = both(model)
    assert_same_ids(ours, theirs, encodable(ours, text))


@each_model
def test_ids_equal_hugging_faces_on_the_corpora(model):
    ours, theirs = both(model)
    text = "".join(corpus_text(name)[500_000:540_000] for name in CORPORA)
    assert_same_ids(ours, theirs, encodable(ours, text))


@each_model
def test_saving_loses_nothing_that_hugging_face_uses(model, tmp_path):
    ours, theirs = both(model)
    ours.save(tmp_path)
    assert everything_in(mi.load_tokenizer(tmp_path)) == everything_in(ours)
    text, again = " and ".join(ADDED), hugging_face(tmp_path / "tokenizer.json")
    assert again.encode(text).ids == theirs.encode(text).ids  # with the post-processor's tokens


def test_text_that_needs_a_missing_byte_is_never_dropped():
    ours, theirs = both(SMOLLM)
    assert theirs.encode("a\x04").ids == ours.encode("a")
    with pytest.raises(InputError, match="0x04"):
        ours.encode("a\x04")


def test_robertas_pair_gives_its_ids(tmp_path):
    for name in ("vocab.json", "merges.txt"):
        shutil.copy(hub_file(ROBERTA, name), tmp_path / name)
    assert_same_ids(mi.load_tokenizer(tmp_path), both(ROBERTA)[1], "<s>madeupword0000 café</s>")


@pytest.mark.parametrize(
    ("model", "named"),
    [("google-bert/bert-base-uncased", "WordPiece"), ("google-t5/t5-small", "Unigram")],
)
def test_other_kinds_of_model_are_refused_by_name(model, named):
    hub_file(model, "tokenizer.json")
    with pytest.raises(InputError, match=named):
        mi.load_tokenizer(model)


def test_a_repository_with_only_the_pair_loads(monkeypatch, tmp_path):
    def download(_repository, filename):
        if not (tmp_path / filename).exists():
            not_found = huggingface_hub.errors.RemoteEntryNotFoundError
            raise not_found.__new__(not_found)  # its constructor wants an HTTP response
        return tmp_path / filename

    write_pair(tmp_path)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    tokenizer = mi.load_tokenizer("someone/pair")
    assert (tokenizer.name, len(tokenizer.merges)) == ("someone/pair", 10)


def test_a_cached_pair_loads_offline(monkeypatch, tmp_path):
    repository, commit = tmp_path / "models--someone--pair", "0" * 40
    for folder in ("refs", f"snapshots/{commit}", f".no_exist/{commit}"):
        (repository / folder).mkdir(parents=True)
    (repository / "refs" / "main").write_text(commit)
    write_pair(repository / "snapshots" / commit)
    for name in ("tokenizer.json", "tokenizer_config.json", "added_tokens.json"):
        (repository / ".no_exist" / commit / name).touch()
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert len(mi.load_tokenizer("someone/pair").merges) == 10


def test_a_mistyped_encoding_lists_the_real_ones(monkeypatch):
    def download(*_):
        raise ConnectionError("no route")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(DownloadError, match=r"no route.*offline.*cl100k_base"):
        mi.load_tokenizer("cl100k")


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(MissingExtraError, match=r"\[hub\]"):
        mi.load_tokenizer(PYTHIA)
    with pytest.raises(MissingExtraError, match="cl100k_base"):
        mi.load_tokenizer("cl100k")


def test_a_pair_loads_from_a_mirror_that_answers_a_bare_404(monkeypatch, tmp_path):
    def download(_repository, filename):
        if not (tmp_path / filename).exists():
            answer = OSError("404")
            answer.response = SimpleNamespace(status_code=404)
            raise huggingface_hub.errors.LocalEntryNotFoundError("not cached") from answer
        return tmp_path / filename

    write_pair(tmp_path)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert len(mi.load_tokenizer("someone/mirrored").merges) == 10
