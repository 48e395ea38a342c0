import json
import os
import subprocess
import sys

import numpy as np
import pytest

import minigpt_input as mi
from minigpt_input.data import (
    Tokens,
    Windows,
    hold_out_tail,
)
from minigpt_input.errors import FormatError, InputError
from tests.data.layouts import llmc_file, nanogpt_file
from tests.support import ROOT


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
        ("a.bin", llmc_file([65535, 9], 20240522), "llm.c evaluation file"),
        ("a.bin", llmc_file([1, 2], 20240326, 3), "llm.c model"),
        ("a.bin", llmc_file([1, 2], 20240328, 2), "llm.c tokenizer"),
        ("a.bin", b"PK\3\4weights.", "torch.save"),
        ("a.npy", b"text", "not a finished .npy"),
        ("a.txt", b"text", "expected a folder"),
        ("a.npy", np.zeros(3), "integers"),
        ("a.npy", np.zeros((2, 2), int), "1-D"),
        ("a.npy", np.array([{}]), "integers"),
    ],
    ids=range(12),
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


def test_slips_in_a_call_are_named(tmp_path):
    np.save(tmp_path / "ids.npy", np.arange(9))
    with pytest.raises(InputError, match="'gpt2' is not a tokenizer"):
        mi.open_tokens(tmp_path / "ids.npy", "gpt2")
    with pytest.raises(InputError, match="one flat"):
        mi.DataLoader([[1, 2], [3]], context_size=1, batch_size=1)


@pytest.mark.parametrize("dtype", ["uint32", "int32", "int64", ">u4"])
def test_wide_ids_are_not_read_as_uint16(dtype, gpt2, tmp_path):
    ids = gpt2.encode_to_numpy("Hello world")
    ids.astype(dtype).tofile(tmp_path / "train.bin")
    for path in (tmp_path / "train.bin", tmp_path):
        for tokenizer in (gpt2, None):
            with pytest.raises(FormatError, match=r"every second value is zero.*dtype='uint32'"):
                mi.open_tokens(path, tokenizer)
            assert list(mi.open_tokens(path, tokenizer, dtype=dtype)) == [15496, 995]


def test_a_large_vocabulary_is_not_read_as_uint16(tmp_path):
    ranks = {bytes([byte]): byte for byte in range(256)}
    large = mi.BPETokenizer(
        "large", pat_str=r"[\s\S]", mergeable_ranks=ranks, special_tokens={"<s>": 200_000}
    )
    ids = np.random.default_rng(0).integers(200_000, size=500)
    ids.astype("<u4").tofile(tmp_path / "a.bin")
    with pytest.raises(FormatError, match="the tokenizer has 200,001 IDs"):
        mi.open_tokens(tmp_path / "a.bin", large)
    with pytest.raises(FormatError, match="every second value is at most 3"):
        mi.open_tokens(tmp_path / "a.bin")
    assert list(mi.open_tokens(tmp_path / "a.bin", large, dtype=np.uint32)) == ids.tolist()


@pytest.mark.parametrize("ids", [[], [5, 0, 7], [5, 0] * 99 + [5, 9], [300, 2], [3, 1, 2, 2] * 99])
def test_true_uint16_opens(ids, tmp_path):
    (tmp_path / "a.bin").write_bytes(nanogpt_file(ids))
    assert list(mi.open_tokens(tmp_path / "a.bin")) == ids


def test_dtype_settles_doubt_but_never_overrules_a_header(folder, tmp_path):
    (tmp_path / "a.bin").write_bytes(nanogpt_file([5, 0]))
    assert list(mi.open_tokens(tmp_path / "a.bin", dtype="uint16")) == [5, 0]
    (tmp_path / "b.bin").write_bytes(llmc_file([5, 0]))
    with open(tmp_path / "c.bin", "wb") as file:
        np.save(file, np.array([5, 0], np.uint16))
    for path in (folder, tmp_path / "b.bin", tmp_path / "c.bin"):
        assert mi.open_tokens(path).dtype == mi.open_tokens(path, dtype="uint16").dtype == "uint16"
        with pytest.raises(InputError, match="holds uint16, not uint32"):
            mi.open_tokens(path, dtype="uint32")
    for wrong in ("float32", "wide", 32, bool):
        with pytest.raises(InputError, match="dtype must be an integer type"):
            mi.open_tokens(tmp_path / "a.bin", dtype=wrong)


def test_numbered_files_are_read_in_numeric_order(tmp_path):
    for index in (9, 10):
        (tmp_path / f"train_{index}.bin").write_bytes(llmc_file([index]))
    assert list(mi.open_tokens(tmp_path)) == [9, 10]


def test_document_offsets_are_not_tokens(folder):
    with pytest.raises(InputError, match="where documents start"):
        mi.open_tokens(folder / "train-documents.npy")


MANY_SHARDS = """
import resource, warnings
import numpy as np
import minigpt_input as mi
from minigpt_input.data import export_tokens, hold_out_tail

resource.setrlimit(resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
ids = list(open("a.txt", "rb").read())
tokens = mi.prepare("a.txt", mi.BPETokenizer.train("", 257), "out", shard_size=4, end_of_text=False)
assert tokens.document(0).tolist() == np.asarray(tokens).tolist() == ids
kept = [tokens[start : start + 2] for start in range(0, len(ids), 2)]
assert np.concatenate(kept).tolist() == ids
train, val = hold_out_tail(tokens, 0.01)
loader = mi.DataLoader(train, 5, batch_size=1000, shuffle=False, drop_last=False)
assert next(iter(loader))[0].ravel().tolist() == ids[:4355] and val.tolist() == ids[4356:]
warnings.simplefilter("ignore")
export_tokens("out", "nanogpt", "nanogpt")
assert np.fromfile("nanogpt/train.bin", "<u2").tolist() == ids
"""


def test_1100_shards_with_1024_descriptors(tmp_path):
    (tmp_path / "a.txt").write_text("a dozen is " * 400)
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    subprocess.run([sys.executable, "-c", MANY_SHARDS], cwd=tmp_path, env=environment, check=True)


@pytest.mark.parametrize(
    ("share", "at_most", "start"),
    [(0, None, 10), (0.29, None, 8), (0.5, None, 5), (0.5, 3, 7), (0.99, None, 1)],
)
def test_holding_out_a_tail(share, at_most, start):
    tokens = Tokens([np.arange(5), np.arange(0), np.arange(5, 10)])
    train, val = hold_out_tail(tokens, share, at_most=at_most)
    assert list(train) == list(range(start)) and val.tolist() == list(range(start, 10))


def test_no_argument_is_taken_for_another():
    for name in ("shuffle", "drop_last", "copy", "document_ids"):
        for wrong in ("False", None, 42):
            with pytest.raises(InputError, match=f"{name} must be True or False"):
                mi.DataLoader(range(9), 2, batch_size=1, **{name: wrong})
    for wrong in ("<|endoftext|>", True):
        with pytest.raises(InputError, match="end_of_text must be an integer"):
            Tokens.from_ids([1, 2, 3], end_of_text=wrong)
    for wrong in ("train.bin", b"some text", [1.0, 2.0, 3.0], [True, False, True], {1, 2, 3}):
        with pytest.raises(InputError, match="token IDs must be"):
            Windows(wrong, 1)
    mixed = Tokens([np.array([1], np.uint8), np.array([300, 301], np.uint16)])
    assert Windows(mixed, 2)[0][1].tolist() == [300, 301]
