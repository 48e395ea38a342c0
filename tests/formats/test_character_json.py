"""Each layout of a tokenizer.json over characters gives the IDs and text of tokenizers."""

import functools
import json

import pytest
from hypothesis import given

from minigpt_input import load_tokenizer
from minigpt_input.errors import FormatError, InputError
from tests.formats.character_models import on_every_route, texts, trained_model
from tests.support import CORPORA, corpus_text

tokenizers = pytest.importorskip("tokenizers")
sentencepiece = pytest.importorskip("sentencepiece")

MARK = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
UNMARK = {"type": "Replace", "pattern": {"String": "▁"}, "content": " "}
PREPEND = {"type": "Prepend", "prepend": "▁"}
DECODERS = [UNMARK, {"type": "ByteFallback"}, {"type": "Fuse"}]
STRIP = {"type": "Strip", "content": " ", "start": 1, "stop": 0}
AT_SPACES = {
    "type": "Split",
    "pattern": {"String": " "},
    "behavior": "MergedWithPrevious",
    "invert": False,
}
DIGITS = {"type": "Digits", "individual_digits": True}


def metaspace(scheme, split=False):
    return {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": split}


def document(normalizers=(), steps=(), decoders=(*DECODERS, STRIP), normalized=False, **model):
    """As transformers converts a model: every way to cut a token in two is a merge."""
    data = trained_model(byte_fallback=True, remove_extra_whitespaces=False, character_coverage=1)
    source = sentencepiece.SentencePieceProcessor(model_proto=data)
    entries = [*map(source.id_to_piece, range(len(source)))]
    entries += ["▁▁", "▁▁▁", ">", "<", "/", "</", "▁</", ">▁</", "中", "文", "中文", "a b", "<tag>"]
    entries[entries.index("<0x09>")] = "\t"  # as in Gemma
    ids = {entry: token_id for token_id, entry in enumerate(dict.fromkeys(entries))}
    halves = ([entry[:cut], entry[cut:]] for entry in ids for cut in range(1, len(entry)))
    added = [
        {"id": ids[text], "content": text, "special": text not in ("<tag>", "▁▁")}
        | {"single_word": False, "lstrip": False, "rstrip": False, "normalized": normalized}
        for text in ["<unk>", "<s>", "</s>", "<tag>", "▁▁"]
    ]
    return {
        "added_tokens": added,
        "normalizer": {"type": "Sequence", "normalizers": list(normalizers)},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": list(steps)} if steps else None,
        "decoder": {"type": "Sequence", "decoders": list(decoders)},
        "model": {
            "type": "BPE",
            "unk_token": "<unk>",
            "fuse_unk": True,
            "byte_fallback": True,
            "vocab": ids,
            "merges": [pair for pair in halves if pair[0] in ids and pair[1] in ids],
            **model,
        },
    }


LAYOUTS = {
    "Llama 2": {"normalizers": [PREPEND, MARK]},
    "normalized tokens": {"normalizers": [PREPEND, MARK], "normalized": True},
    "Mistral": {"steps": [metaspace("first")]},
    "always": {"steps": [metaspace("always")], "normalized": True},
    "Gemma": {"normalizers": [MARK], "steps": [AT_SPACES], "decoders": DECODERS},
    "digits": {"normalizers": [{"type": "NFKC"}, PREPEND, MARK], "steps": [DIGITS]},
    "whole pieces": {"steps": [metaspace("always", split=True)], "ignore_merges": True},
    "fused": {"steps": [metaspace("first")], "byte_fallback": False},
    "not fused": {
        "steps": [metaspace("always", split=True)],
        "decoders": [metaspace("always")],
        "byte_fallback": False,
        "fuse_unk": False,
    },
}


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    @functools.cache
    def load(layout):
        path = tmp_path_factory.mktemp("layout") / "model.json"
        path.write_text(json.dumps(document(**LAYOUTS[layout])))
        return load_tokenizer(path), tokenizers.Tokenizer.from_file(str(path))

    return load


@pytest.mark.parametrize("layout", LAYOUTS)
@given(text=texts)
def test_ids_and_text_are_those_of_tokenizers(both, layout, text):
    ours, theirs = both(layout)
    ids = on_every_route(ours, text, allowed_special="all")
    assert ids == theirs.encode(text).ids
    expected = theirs.decode(ids, skip_special_tokens=False)
    assert ours.decode(ids) == "".join(ours.decode_stream(ids)) == expected


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("corpus", CORPORA)
def test_corpora(both, layout, corpus):
    ours, theirs = both(layout)
    text = corpus_text(corpus)[:20_000]
    ids = theirs.encode(text).ids
    assert ours.encode(text, allowed_special="all") == ids
    assert ours.decode(ids) == theirs.decode(ids, skip_special_tokens=False)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("pattern", [None, r"[^\n]+|\n"], ids=["as loaded", "across words"])
def test_saving_changes_nothing(both, layout, pattern, tmp_path):
    ours, _ = both(layout)
    if pattern:
        text = corpus_text("prose")[:5000]
        ours = ours.train(text, ours.n_vocab + 40, base=ours, pattern=pattern)
    ours.save(path := tmp_path / "saved.json")
    assert load_tokenizer(path).fingerprint == ours.fingerprint
    theirs = tokenizers.Tokenizer.from_file(str(path))

    @given(texts)
    def check(text):
        ids = ours.encode(text, allowed_special="all")
        assert theirs.encode(text).ids == ids
        assert theirs.decode(ids, skip_special_tokens=False) == ours.decode(ids)

    check()


def test_text_is_cut_only_where_no_token_reaches_across(both):
    assert both("Gemma")[0].pieces("a  b> </c d") == [b"a", b"  b> </c", b" d"]


def test_a_character_that_tokenizers_would_drop_is_an_error(tmp_path):
    content = document(normalizers=[MARK], byte_fallback=False, unk_token=None)
    (path := tmp_path / "model.json").write_text(json.dumps(content))
    for text in ("a 🙂", "a 🙂" * 3000):
        with pytest.raises(InputError, match="holds '🙂'"):
            load_tokenizer(path).encode(text)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"normalizers": [MARK, {"type": "NFKC"}]}, "only Prepend"),
        (
            {"normalizers": [MARK], "steps": [AT_SPACES | {"pattern": {"Regex": r"\s"}}]},
            "only at ▁",
        ),
        ({"normalizers": [MARK], "decoders": [UNMARK, STRIP]}, "only after Fuse"),
        ({"decoders": [UNMARK]}, "only put back the spaces"),
        ({"vocab": {"<unk>": 0, "<0x00>": 1}, "merges": [], "decoders": []}, "needs <0x01>"),
        ({"type": "Unigram"}, "Unigram.*stats, compare"),
    ],
)
def test_refusals(settings, message, tmp_path):
    (path := tmp_path / "model.json").write_text(
        json.dumps(document(**settings) | {"added_tokens": []})
    )
    with pytest.raises(FormatError, match=message):
        load_tokenizer(path)
