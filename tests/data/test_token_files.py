import json
import os
import struct

import numpy as np
import pytest

import minigpt_input as mi
from minigpt_input.data import export_tokens, exporting, token_splits
from minigpt_input.errors import FormatError, InputError


def llmc_file(ids, magic=20240520, version=1, code="H"):
    return struct.pack(f"<3i1012x{len(ids)}{code}", magic, version, len(ids), *ids)


def nanogpt_file(ids):
    return struct.pack(f"<{len(ids)}H", *ids)


@pytest.fixture
def folder(corpus, tokenizer, tmp_path):
    mi.prepare(corpus, tokenizer, tmp_path / "tokens", validation=0.1, shard_size=9000)
    return tmp_path / "tokens"


def test_other_tools_files(tmp_path, tokenizer):
    end = tokenizer.eot_token
    np.save(tmp_path / "a.npy", np.array([1, 2, end, 3], ">i4"))
    (tmp_path / "b.BIN").write_bytes(nanogpt_file([1, 2, end, 3, end]))
    (tmp_path / "c.bin").write_bytes(llmc_file([end, 1, 2, end, 3]))
    for name, second in [("a.npy", [3]), ("b.BIN", [3, end]), ("c.bin", [end, 3])]:
        tokens = mi.open_tokens(tmp_path / name, tokenizer)
        assert tokens.document_offsets[1] == 3 and tokens.document(1).tolist() == second
        assert not tokens[:].flags.owndata and not tokens[:].flags.writeable
    (tmp_path / "d.bin").write_bytes(llmc_file([70_000], 20240801, 7, "I"))
    assert mi.open_tokens(tmp_path / "d.bin")[0] == 70_000
    with pytest.raises(InputError, match="70,000, but the tokenizer has"):
        mi.open_tokens(tmp_path / "d.bin", tokenizer)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.bin", b"abc", "cut short"),
        ("a.bin", llmc_file([1, 2])[:-2], "cut short"),
        ("a.bin", llmc_file([1], version=2), "version 2"),
        ("a.npy", b"text", "not a finished .npy"),
        ("a.txt", b"text", "expected a folder"),
        ("a.npy", np.zeros(3), "integers"),
        ("a.npy", np.zeros((2, 2), int), "1-D"),
        ("a.npy", np.array([{}]), "integers"),
    ],
    ids=range(8),
)
def test_bad_files(name, data, message, tmp_path):
    path = tmp_path / name
    path.write_bytes(data) if isinstance(data, bytes) else np.save(path, data)
    with pytest.raises(FormatError, match=f"{name}: .*{message}"):
        mi.open_tokens(path)


def test_another_tokenizer_is_an_error(folder, documents):
    other = mi.BPETokenizer.train(documents[:9], 290)
    for path in (folder, folder / "val-00000.npy"):
        with pytest.raises(InputError, match="another tokenizer"):
            mi.open_tokens(path, other)
    other.save(folder.parent / "other.json")
    os.replace(folder.parent / "other.json", folder / "tokenizer.json")
    with pytest.raises(InputError, match="another tokenizer"):
        _ = mi.open_tokens(folder).tokenizer


def test_damage_is_found(folder):
    shard = folder / "train-00001.npy"
    shard.write_bytes(shard.read_bytes()[:-2] + b"\xff\xff")
    with pytest.raises(FormatError, match=r"train-00001\.npy: does not match"):
        mi.open_tokens(folder, verify=True)
    os.truncate(shard, 1000)
    with pytest.raises(FormatError, match="cut short"):
        mi.open_tokens(folder)
    with pytest.raises(InputError, match="no split 'test', only train, val"):
        mi.open_tokens(folder, split="test")


def test_many_shards_need_few_descriptors(corpus, tokenizer, expected, tmp_path):
    tokens = mi.prepare(corpus, tokenizer, tmp_path / "out", shard_size=200)
    before = len(os.listdir("/dev/fd"))
    assert list(tokens) == [token for row in expected for token in row]
    assert len(tokens) > 200 * 200 and len(os.listdir("/dev/fd")) <= before + 128


VERSION_1 = """{"format": "minigpt_input.tokens", "version": 1, "dtype": "uint16",
 "tokenizer_fingerprint": "00", "tokenizer_name": "tiny", "n_vocab": 9, "end_of_text": 8,
 "settings": {}, "input_bytes": 3, "input_digest": "00",
 "splits": {"train": {"tokens": 5, "documents": 2,
  "shards": [{"file": "train-00000.npy", "length": 5, "sha256": "00"}],
  "document_offsets": {"file": "train-documents.npy", "length": 3, "sha256": "00"}}}}"""


def test_version_1_opens_and_others_are_refused(tmp_path):
    np.save(tmp_path / "train-00000.npy", np.array([1, 2, 8, 3, 8], "<u2"))
    np.save(tmp_path / "train-documents.npy", np.array([0, 3, 5], "<i8"))
    (tmp_path / "manifest.json").write_text(VERSION_1)
    assert mi.open_tokens(tmp_path).document(1).tolist() == [3, 8]
    for text, message in [
        (json.dumps(json.loads(VERSION_1) | {"version": 2}), "version 2.*upgrade"),
        (VERSION_1[:-9], "damaged"),
        (VERSION_1.replace('"tokens": 5', '"tokens": 6'), "damaged"),
        (VERSION_1.replace('"train-00000', '"../train-00000'), "damaged"),
    ]:
        (tmp_path / "manifest.json").write_text(text)
        with pytest.raises(FormatError, match=message):
            mi.open_tokens(tmp_path)


def test_exports_have_each_formats_layout(folder, tokenizer, tmp_path, monkeypatch, contents):
    monkeypatch.setattr(exporting, "BLOCK_TOKENS", 1000)
    export_tokens(folder, tmp_path / "nanogpt", "nanogpt")
    export_tokens(folder, tmp_path / "llmc", "llmc")
    for split in ("train", "val"):
        tokens = mi.open_tokens(folder, split=split)
        bodies = [tokens.document(number)[:-1].tolist() for number in range(tokens.n_documents)]
        after = [token for body in bodies for token in [*body, tokenizer.eot_token]]
        before = [token for body in bodies for token in [tokenizer.eot_token, *body]]
        assert (tmp_path / f"nanogpt/{split}.bin").read_bytes() == nanogpt_file(after)
        assert (tmp_path / f"llmc/{split}.bin").read_bytes() == llmc_file(before)
    assert len(export_tokens(folder, tmp_path / "parts", "llmc", shard_size=20_001)) > 3
    export_tokens(tmp_path / "parts", tmp_path / "back", "nanogpt", tokenizer=tokenizer)
    assert contents(tmp_path / "back") == contents(tmp_path / "nanogpt")
    assert token_splits(tmp_path / "back") == ["train", "val"]
    with pytest.raises(InputError, match="exists already"):
        export_tokens(folder, tmp_path / "back", "llmc")


def test_exports_never_wrap(tmp_path):
    np.save(tmp_path / "a.npy", [5, 70_000])
    with pytest.raises(InputError, match="65,535"):
        export_tokens(tmp_path / "a.npy", tmp_path / "out", "nanogpt")
    export_tokens(tmp_path / "a.npy", tmp_path / "out", "llmc")
    assert (tmp_path / "out/train.bin").read_bytes() == llmc_file([5, 70_000], 20240801, 7, "I")
    np.save(tmp_path / "a.npy", [-1])
    with pytest.raises(InputError, match="not token IDs"):
        export_tokens(tmp_path / "a.npy", tmp_path / "other", "llmc")


def test_slips_in_a_call_are_named(tmp_path):
    np.save(tmp_path / "ids.npy", np.arange(9))
    with pytest.raises(InputError, match="'gpt2' is not a tokenizer"):
        mi.open_tokens(tmp_path / "ids.npy", "gpt2")
    with pytest.raises(InputError, match="one flat"):
        mi.DataLoader([[1, 2], [3]], context_size=1, batch_size=1)
