import os
import pickle
import signal
import subprocess
import sys
import warnings

import numpy as np
import pytest

import minigpt_input as mi
from minigpt_input.cli import main
from minigpt_input.data import export_tokens, exporting, token_splits
from minigpt_input.errors import InputError, MiniGPTWarning
from minigpt_input.files import locked
from tests.data.layouts import llmc_file, nanogpt_file
from tests.support import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::minigpt_input.errors.MiniGPTWarning")


def notes_of(*arguments, **options):
    with warnings.catch_warnings(record=True, action="always", category=MiniGPTWarning) as notes:
        export_tokens(*arguments, **options)
    return "\n".join(str(note.message) for note in notes)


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


def test_nanogpt_is_told_of_another_vocabulary(folder, tokenizer, tmp_path):
    assert "keep meta.pkl" in notes_of(folder, tmp_path / "out", "nanogpt")
    meta = pickle.loads((tmp_path / "out/meta.pkl").read_bytes())
    assert meta["vocab_size"] == tokenizer.n_vocab
    text = "the cat on a mat.\n"
    assert "".join(meta["itos"][token] for token in tokenizer.encode(text)) == text
    assert tokenizer.decode([meta["stoi"][character] for character in text]) == text


def test_the_vocabularys_size_is_exported_without_its_tokenizer(folder, tmp_path):
    (folder / "tokenizer.json").unlink()
    np.save(tmp_path / "a.npy", [5, 60_000])
    for source, size in [(folder, 290), (tmp_path / "a.npy", 60_001)]:
        export_tokens(source, tmp_path / str(size), "nanogpt")
        assert pickle.loads((tmp_path / f"{size}/meta.pkl").read_bytes()) == {"vocab_size": size}


@pytest.mark.parametrize("format", ["nanogpt", "llmc"])
def test_gpt2_needs_nothing_else(format, gpt2, tmp_path):
    for split in ("train", "val"):
        np.arange(5000, dtype="<u2").tofile(tmp_path / f"{split}.bin")
    assert notes_of(tmp_path, tmp_path / "out", format, tokenizer=gpt2) == ""
    assert sorted(os.listdir(tmp_path / "out")) == ["train.bin", "val.bin"]
    notes = notes_of(tmp_path / "train.bin", tmp_path / "other", format)
    assert "also needs val.bin" in notes and "take these IDs for GPT-2's" in notes


def test_a_vocabulary_of_gpt2s_size_is_not_gpt2s(tmp_path):
    ranks = {bytes([byte]): byte for byte in range(256)}
    other = mi.BPETokenizer(
        "other", pat_str=r"[\s\S]", mergeable_ranks=ranks, special_tokens={"<s>": 50256}
    )
    np.save(tmp_path / "a.npy", [5, 6])
    notes = notes_of(tmp_path / "a.npy", tmp_path / "out", "llmc", tokenizer=other)
    assert "vocab_size of at least 50,257" in notes and "train.bin has 2 tokens" in notes


def test_llmc_gets_no_short_last_file(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(20_003))
    counts = export_tokens(tmp_path / "a.npy", tmp_path / "out", "llmc", shard_size=10_000)
    assert list(counts.values()) == [6667, 6668, 6668]
    assert list(mi.open_tokens(tmp_path / "out")) == list(range(20_003))


def test_the_command_takes_a_dtype(tmp_path, capsys):
    np.array([5, 6], "<u4").tofile(tmp_path / "a.bin")
    words = f"export {tmp_path}/a.bin --format nanogpt -o {tmp_path}/out".split()
    assert main(words) == 1 and "--dtype uint32" in capsys.readouterr().err
    assert main([*words, "--dtype", "uint32"]) == 0 and "val.bin" in capsys.readouterr().err
    assert (tmp_path / "out/train.bin").read_bytes() == nanogpt_file([5, 6])


@pytest.mark.parametrize("name", ["meta.pkl", "TRAIN.BIN", "val_000007.bin"])
def test_older_files_are_neither_replaced_nor_mixed_in(name, folder, tmp_path, contents):
    (out := tmp_path / "out").mkdir()
    (out / name).write_bytes(b"mine")
    with pytest.raises(InputError, match=f"{name}: exists already"):
        export_tokens(folder, out, "nanogpt")
    assert contents(out) == {name: b"mine"}


def test_two_exports_cannot_share_a_folder(folder, tmp_path):
    with locked(tmp_path / "out"), pytest.raises(InputError, match="another run"):
        export_tokens(folder, tmp_path / "out", "nanogpt")


KILLED = """
import os, pathlib, signal
from minigpt_input.data import export_tokens

rename = pathlib.Path.rename
pathlib.Path.rename = lambda path, target: (
    os.kill(os.getpid(), signal.SIGKILL) if path.name == {name!r} else rename(path, target)
)
export_tokens("tokens", "out", "nanogpt")
"""


@pytest.mark.parametrize("name", [".export.partial", "val.bin"], ids=["staged", "half moved"])
def test_the_next_export_clears_up_after_kill_9(name, folder, tmp_path, contents):
    command = [sys.executable, "-c", KILLED.format(name=name)]
    run = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)})
    assert run.returncode == -signal.SIGKILL
    if name == "val.bin":
        with pytest.raises(InputError, match="exists already"):
            export_tokens(folder, tmp_path / "out", "nanogpt")
    else:
        export_tokens(folder, tmp_path / "out", "nanogpt")
    export_tokens(folder, tmp_path / "unbroken", "nanogpt")
    assert contents(tmp_path / "out") == contents(tmp_path / "unbroken")


def test_only_staging_folders_of_exports_are_cleared(folder, tmp_path):
    for name in (".k3_x9a7q.partial/.train.bin.0badc0de.partial", ".theirs.partial/model.bin"):
        (tmp_path / "out" / name).parent.mkdir(parents=True)
        (tmp_path / "out" / name).touch()
    export_tokens(folder, tmp_path / "out", "llmc")
    assert sorted(os.listdir(tmp_path / "out")) == [".theirs.partial", "train.bin", "val.bin"]
