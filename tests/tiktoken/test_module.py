import sys
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import pytest
import tiktoken as reference
import tiktoken.load as reference_load

import minigpt_input as mi
from minigpt_input import tiktoken
from minigpt_input.formats.encodings import FILE_HASHES, OPENAI_HOST, PUBLISHED_ENCODINGS
from tests.formats.samples import MERGES, write_pair
from tests.support import shared_path

PLUGIN = """
def tiny():
    ranks = {b"a": 0, b"b": 1, b"ab": 2}
    return {"name": "tiny", "pat_str": ".+", "mergeable_ranks": ranks, "special_tokens": {}}

ENCODING_CONSTRUCTORS = {"tiny": tiny}
"""


@pytest.fixture(autouse=True)
def _empty_registries(monkeypatch):
    monkeypatch.setattr(tiktoken.registry, "ENCODINGS", {})
    monkeypatch.setattr(reference.registry, "ENCODINGS", {})


@pytest.fixture
def plugin(monkeypatch, tmp_path):
    reference.list_encoding_names()  # tiktoken looks for plugins once; let that be before ours
    (tmp_path / "tiktoken_ext").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "tiktoken_ext" / "mine.py"
    sys.modules.pop("tiktoken_ext.mine", None)


def test_every_public_name_is_there():
    for theirs, ours in (
        (reference, tiktoken), (reference_load, tiktoken.load), (reference.model, tiktoken.model)
    ):  # fmt: skip
        defined = {
            name
            for name, value in vars(theirs).items()
            if str(getattr(value, "__module__", "")).startswith("tiktoken")
        }
        assert defined
        assert defined <= set(vars(ours))
    assert tiktoken.Encoding is tiktoken.core.Encoding is mi.BPETokenizer
    assert tiktoken.list_encoding_names() == reference.list_encoding_names()


@pytest.mark.parametrize("name", PUBLISHED_ENCODINGS)
def test_an_encoding_has_tiktokens_data(name):
    shared_path("tiktoken-cache")
    reference.list_encoding_names()
    theirs, ours = reference.registry.ENCODING_CONSTRUCTORS[name](), tiktoken.get_encoding(name)
    assert (ours.name, ours._pat_str) == (theirs["name"], theirs["pat_str"])
    assert ours._special_tokens == theirs["special_tokens"]
    assert ours._mergeable_ranks == theirs["mergeable_ranks"]


def test_threads_get_one_shared_object():
    shared_path("tiktoken-cache")
    with ThreadPoolExecutor(8) as pool:
        encodings = list(pool.map(tiktoken.get_encoding, ["r50k_base"] * 8))
    assert all(each is tiktoken.encoding_for_model("davinci") for each in encodings)


def test_models_have_tiktokens_encodings():
    assert tiktoken.model.MODEL_TO_ENCODING == reference.model.MODEL_TO_ENCODING
    assert tiktoken.model.MODEL_PREFIX_TO_ENCODING == reference.model.MODEL_PREFIX_TO_ENCODING
    prefixed = [f"{prefix}x" for prefix in reference.model.MODEL_PREFIX_TO_ENCODING]
    for model in [*reference.model.MODEL_TO_ENCODING, *prefixed]:
        assert tiktoken.encoding_name_for_model(model) == reference.encoding_name_for_model(model)


@pytest.mark.parametrize("module", [reference, tiktoken])
def test_errors_have_tiktokens_types(module):
    with pytest.raises(ValueError, match="Unknown encoding cl200k"):
        module.get_encoding("cl200k")
    with pytest.raises(ValueError, match="string"):
        module.get_encoding(["gpt2"])
    with pytest.raises(KeyError, match="llama"):
        module.encoding_for_model("llama")
    with pytest.raises(FileNotFoundError):
        module.load.load_tiktoken_bpe("missing.tiktoken")


def test_a_plugin_adds_an_encoding(plugin):
    plugin.write_text(PLUGIN)
    assert tiktoken.list_encoding_names() == [*PUBLISHED_ENCODINGS, "tiny"]
    assert tiktoken.get_encoding("tiny").encode("bab") == [1, 2]


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("", "lacks ENCODING_CONSTRUCTORS"),
        ("ENCODING_CONSTRUCTORS = {'gpt2': dict}", "second time"),
    ],
)
def test_a_bad_plugin_is_named(plugin, source, problem):
    plugin.write_text(source)
    with pytest.raises(ValueError, match=f"tiktoken_ext.mine .*{problem}"):
        tiktoken.list_encoding_names()


def test_tiktoken_reads_the_ranks_that_we_dump(monkeypatch, tmp_path):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path / "cache"))
    path, ranks = str(tmp_path / "t.tiktoken"), {b"\xff\n": 7, b"a": 0, b" a": 3}
    tiktoken.load.dump_tiktoken_bpe(ranks, path)
    digest = sha256(tiktoken.load.read_file(path)).hexdigest()
    assert tiktoken.load.load_tiktoken_bpe(path, digest) == ranks
    assert reference_load.load_tiktoken_bpe(path, digest) == ranks

    tiktoken.load.dump_tiktoken_bpe({b"b": 0}, path)
    assert tiktoken.load.load_tiktoken_bpe(path) == {b"b": 0}  # tiktoken gives its stale copy
    with pytest.raises(ValueError, match="SHA-256"):
        tiktoken.load.load_tiktoken_bpe(path, digest)
    with pytest.raises(ValueError, match="write a local file"):
        tiktoken.load.dump_tiktoken_bpe(ranks, "az://container/t.tiktoken")


def test_gpt2s_pair_gives_tiktokens_ranks():
    shared_path("tiktoken-cache")
    names = ("vocab.bpe", "encoder.json")
    arguments = [f"{OPENAI_HOST}/gpt-2/encodings/main/{name}" for name in names]
    arguments += [FILE_HASHES[name] for name in names]
    expected = reference_load.data_gym_to_mergeable_bpe_ranks(*arguments)
    assert tiktoken.load.data_gym_to_mergeable_bpe_ranks(*arguments) == expected


def test_a_pair_whose_ids_are_no_ranks_is_refused(tmp_path):
    (write_pair(tmp_path) / "merges.txt").write_text("\n".join(MERGES[::-1]), encoding="utf-8")
    with pytest.raises(ValueError, match="cannot serve as ranks"):
        tiktoken.load.data_gym_to_mergeable_bpe_ranks(
            tmp_path / "merges.txt", tmp_path / "vocab.json"
        )
