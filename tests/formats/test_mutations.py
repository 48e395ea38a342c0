"""A damaged file loads or gives one of our errors. What loads also encodes, decodes and saves."""

import copy
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minigpt_input as mi
from tests.formats.samples import added, document, everything_in, sequence, split, write_json

# So few tokens that a mutation usually hits something that matters.
VOCAB = {"a": 0, "b": 1, "Ġ": 2, "ab": 3, "Ġab": 4, "<s>": 5}
MERGES = ["a b", "Ġ ab"]
OWN = {
    "version": 1,
    "name": "mine",
    "ranks_checksum": 1,
    "patterns": [{"written": "a+", "pattern": "a++", "keep_gaps": True}],
    "unlisted_tokens": [{"position": 1, **added("<t>", 5)}],
    "training": {
        "vocab_size": 9, "min_frequency": 2, "max_token_length": 4, "tie_break": "first_seen",
        "stop_reason": "no_pairs", "merge_counts": [3, 2],
    },
}  # fmt: skip
TOKENIZER = document(
    model={"vocab": VOCAB, "merges": ["a b", ["Ġ", "ab"]], "ignore_merges": True, "minigpt": OWN},
    added_tokens=[added("<s>", 5), added("bb", 6, special=False, lstrip=True)],
    normalizer={"type": "Sequence", "normalizers": [{"type": "NFC"}]},
    pre_tokenizer=sequence(
        {"type": "Digits", "individual_digits": True}, split("a+"), split(r"[^\s]{1,3}+|\s$")
    ),
    post_processor={"type": "TemplateProcessing", "single": [{"Sequence": {"id": "A"}}]},
)
CONFIG = {"add_prefix_space": True, "added_tokens_decoder": {"5": added("<s>", 5)}}
PAIR = {"vocab.json": VOCAB, "merges.txt": "#version: 0.2\na b\nĠ ab\n"}
FOLDERS = {
    "json": {"tokenizer.json": TOKENIZER},
    "pair": PAIR | {"tokenizer_config.json": CONFIG},
    "older pair": PAIR | {"added_tokens.json": {"<t>": 6, "bb": 7}},
    "ranks": {"tokenizer.tiktoken": "YQ== 0\nYg== 1\nIA== 2\nYWI= 3\nIGFi 4\n"},
    "words": None,
}

strings = st.sampled_from([*VOCAB, *MERGES, "", "\ud800", "é", "Sequence", "ByteLevel", "(", "7"])
leaves = st.sampled_from([None, True, False, -1, 0, 3, 5, 7, 2**22, 2**70, 1.5]) | strings
values = leaves | st.lists(leaves, max_size=2) | st.dictionaries(strings, leaves, max_size=2)


def files_of(kind, folder):
    if kind != "words":
        return copy.deepcopy(FOLDERS[kind])
    mi.WordTokenizer.train("a ab", bos_token="<s>").save(folder)
    return {"tokenizer.json": json.loads((folder / "tokenizer.json").read_text())}


def places_in(value):
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield value, key
        yield from places_in(value[key])


def write(folder, files):
    for name, content in files.items():
        if name.endswith(".json"):
            write_json(folder / name, content)
        else:
            (folder / name).write_text(content, encoding="utf-8")


def load(kind, folder):
    return mi.load_tokenizer(folder, pattern="gpt2" if kind == "ranks" else None)


def check(kind, folder):
    try:
        tokenizer = load(kind, folder)
    except mi.MiniGPTError as error:
        assert str(folder) in str(error)
        return
    for text in ("ab ab<s>bb a", "ab ba " * 400):
        with suppress(mi.MiniGPTError):
            tokenizer.decode(tokenizer.encode(text, allowed_special="all"))
    tokenizer.save(folder / "saved.json")
    again = mi.load_tokenizer(folder / "saved.json")
    if kind == "words":
        assert again.fingerprint == tokenizer.fingerprint
    else:
        assert everything_in(again) == everything_in(tokenizer)


@pytest.mark.parametrize("kind", FOLDERS)
def test_the_files_load_before_any_mutation(kind, tmp_path):
    write(tmp_path, files_of(kind, tmp_path))
    assert load(kind, tmp_path).encode("ab")


@pytest.mark.parametrize("kind", FOLDERS)
@given(data=st.data())
def test_mutated_bytes(kind, tmp_path, data):
    files = files_of(kind, tmp_path)
    write(tmp_path, files)
    path = tmp_path / data.draw(st.sampled_from(list(files)))
    content = path.read_bytes()
    start = data.draw(st.integers(0, len(content)))
    end = start + data.draw(st.sampled_from([0, 1, 2, 9, len(content)]))
    inserted = data.draw(
        st.binary(max_size=2) | st.text('ab Ġ\n09=-"\\', max_size=2).map(str.encode)
    )
    path.write_bytes(content[:start] + inserted + content[end:])
    check(kind, tmp_path)


@pytest.mark.parametrize("kind", [kind for kind in FOLDERS if kind != "ranks"])
@settings(max_examples=2 * settings.default.max_examples)
@given(data=st.data())
def test_mutated_values(kind, tmp_path, data):
    files = files_of(kind, tmp_path)
    for _ in range(data.draw(st.integers(1, 2))):
        places = [place for place in places_in(files) if place[0] is not files]
        parent, key = places[data.draw(st.integers(0, len(places) - 1))]
        match data.draw(st.sampled_from(["replace", "delete", "rename"])):
            case "replace":
                parent[key] = data.draw(values)
            case "rename" if isinstance(parent, dict):
                parent[data.draw(strings)] = parent.pop(key)
            case _:
                del parent[key]
    write(tmp_path, files)
    check(kind, tmp_path)
