"""Whatever stops a run, the same call finishes it with the same bytes."""

import errno
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import minigpt_input as mi
from minigpt_input.cli import main
from minigpt_input.data import folder_writer, job
from minigpt_input.errors import FormatError, InputError
from tests.support import ROOT

OPTIONS = {"validation": 0.2, "shard_size": 9000}

# Runs prepare with a checkpoint after every task, and does ACTION at a function's n-th call.
SCRIPT = """
import os, resource, signal, sys
import minigpt_input as mi
from minigpt_input.data import folder_writer, job, journal, shards

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
job.TASK_BYTES, folder_writer.CHECKPOINT_SECONDS = 4000, 0
save, calls = journal.Journal.save, []
journal.Journal.save = lambda self, *arguments: (save(self, *arguments), self.wait())
original = {function}

def faulty(*arguments):
    calls.append(1)
    if len(calls) == {call}:
        {action}
    return original(*arguments)

{function} = faulty
mi.prepare("corpus", mi.load_tokenizer("tokenizer.json"), "out", workers=2, **{options})
"""
KILL = "os.kill(os.getpid(), signal.SIGKILL)"
APPEND = "shards.ArrayWriter.append"


@pytest.fixture
def start(corpus, tokenizer, tmp_path):
    def start(function, call, action=KILL):
        tokenizer.save(tmp_path / "tokenizer.json")
        script = SCRIPT.format(function=function, call=call, action=action, options=OPTIONS)
        return subprocess.Popen(
            [sys.executable, "-c", script],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(ROOT)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return start


@pytest.fixture
def resume(corpus, tokenizer, tmp_path, contents, monkeypatch):
    """Finishes `out`, compares it with an unbroken run, and returns the share encoded anew."""

    def resume():
        calls, encode = [], folder_writer.encode_task
        monkeypatch.setattr(folder_writer, "encode_task", lambda *a: calls.append(1) or encode(*a))
        mi.prepare(corpus, tokenizer, tmp_path / "out", workers=1, **OPTIONS)
        resumed = len(calls)
        mi.prepare(corpus, tokenizer, tmp_path / "unbroken", workers=1, **OPTIONS)
        assert contents(tmp_path / "out") == contents(tmp_path / "unbroken")
        return resumed / (len(calls) - resumed)

    return resume


@pytest.mark.parametrize(
    ("function", "call", "most_redone"),
    [
        ("journal.Journal._append", 1, 1),  # before the journal has its first line
        ("os.replace", 1, 1),  # while the tokenizer is saved
        (APPEND, 83, 0.6),  # between a task's writes
        ("journal.Journal._append", 20, 0.6),
        ("shards.ArrayWriter.finish", 2, 0),
        ("os.replace", 2, 0),  # while the manifest is saved
    ],
)
def test_kill_9(function, call, most_redone, start, resume, tmp_path):
    run = start(function, call)
    assert "Traceback" not in run.communicate()[0] and run.returncode == -signal.SIGKILL
    with pytest.raises(FormatError, match="unfinished"):
        mi.open_tokens(tmp_path / "out")
    assert resume() <= most_redone


def test_kill_9_after_the_manifest(start, resume):
    start("journal.Journal.remove", 1).communicate()
    assert resume() == 0


def test_ctrl_c(start, resume, tmp_path):
    output = start(APPEND, 83, "signal.raise_signal(signal.SIGINT)").communicate()[0]
    assert output.endswith("KeyboardInterrupt\n")
    with pytest.raises(ValueError, match="pickled"):
        np.load(tmp_path / "out/train-00000.npy")
    with pytest.raises(FormatError, match="not a finished"):
        mi.open_tokens(tmp_path / "out/train-00000.npy")
    assert resume() < 0.6


def test_a_full_disk(start, resume):
    # A limit on file size makes the system itself cut a write short and refuse the next.
    run = start(APPEND, 40, "resource.setrlimit(resource.RLIMIT_FSIZE, (12_345, 12_345))")
    output = run.communicate()[0]
    assert f"[Errno {errno.EFBIG}]" in output and "make room" in output
    assert resume() < 1


def test_a_torn_journal_and_a_damaged_shard(start, resume, tmp_path):
    start(APPEND, 83).communicate()
    with open(tmp_path / "out/unfinished.jsonl", "ab") as journal:
        journal.write(b'{"portions": 9')
    with open(tmp_path / "out/train-00000.npy", "r+b") as shard:
        shard.seek(500)
        shard.write(b"\xff\xff")
    assert resume() == 1


def test_changes_are_noticed_and_lose_no_work(start, resume, corpus, tokenizer, tmp_path):
    start(APPEND, 83).communicate()
    with pytest.raises(InputError, match="seed=0, not 1"):
        mi.prepare(corpus, tokenizer, tmp_path / "out", seed=1, **OPTIONS)
    path = corpus / "a.jsonl"
    data, status = path.read_bytes(), path.stat()
    path.write_bytes(data.replace(b"cat", b"dog", 1))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))  # the same size and time
    with pytest.raises(InputError, match="other input"):
        mi.prepare(corpus, tokenizer, tmp_path / "out", **OPTIONS)
    path.write_bytes(data)
    assert resume() < 0.6


def test_mending_a_bad_record_resumes(start, resume, corpus):
    (corpus / "c.jsonl").write_text('{"text": 1}')
    assert "c.jsonl:1" in start(APPEND, 0).communicate()[0]
    (corpus / "c.jsonl").write_text('{"text": "1"}')
    assert resume() < 0.1


def test_two_runs_cannot_share_a_folder(start, resume, corpus, tokenizer, tmp_path):
    run = start(APPEND, 20, "print('writing', flush=True); sys.stdin.read()")
    try:
        assert run.stdout.readline() == "writing\n"
        with pytest.raises(InputError, match="another run"):
            mi.prepare(corpus, tokenizer, tmp_path / "out", **OPTIONS)
    finally:
        run.communicate()
    assert run.returncode == 0 and resume() == 0


def test_two_threads_cannot_share_a_folder(resume, corpus, tokenizer, tmp_path, monkeypatch):
    encode, second_runs = folder_writer.encode_task, []

    def encode_beside_a_second_run(*arguments):
        if not second_runs:
            with ThreadPoolExecutor(1) as thread:
                second_runs.append(thread.submit(run))
        return encode(*arguments)

    def run():
        mi.prepare(corpus, tokenizer, tmp_path / "out", workers=1, **OPTIONS)

    monkeypatch.setattr(folder_writer, "encode_task", encode_beside_a_second_run)
    run()
    with pytest.raises(InputError, match="another run"):
        second_runs[0].result()
    assert resume() == 0


def test_starting_again_keeps_a_models_tokenizer(start, corpus, documents, tmp_path):
    start(APPEND, 1).communicate()  # after the tokenizer is saved, and before any checkpoint
    (tmp_path / "out/model.safetensors").touch()
    before = (tmp_path / "out/tokenizer.json").read_bytes()
    other = mi.BPETokenizer.train(documents, 270)
    for _ in range(2):
        with pytest.raises(InputError, match="another tokenizer"):
            mi.prepare(corpus, other, tmp_path / "out")
    assert (tmp_path / "out/tokenizer.json").read_bytes() == before
    (tmp_path / "out/model.safetensors").unlink()
    assert mi.prepare(corpus, other, tmp_path / "out").manifest.n_vocab == 270


def test_the_command_resumes_with_the_folders_own_tokenizer(start, corpus, tmp_path):
    start(APPEND, 1).communicate()
    out = (tmp_path / "out").rename(corpus / "out")  # within the input, too
    for _ in range(2):
        assert main(f"prepare {corpus} -t {out}/tokenizer.json -o {out}".split()) == 0
    assert mi.open_tokens(out, verify=True).tokenizer.n_vocab == 290


# As the first release wrote it, with tasks of 100 bytes. It has no word of special tokens.
JOURNAL_1 = [
    {
        "format": "minigpt_input.tokens",
        "version": 1,
        "settings": {
            "tokenizer": "1869778ed028d5467c82a01fa63895fae7cd2df5bd667eea030035d89cc4c4be",
            "end_of_text": 256,
            "validation": 0.0,
            "tail_start": None,
            "seed": None,
            "shard_size": 268435456,
            "field": "text",
            "encoding": "utf-8-sig",
            "separator": "<|endoftext|>",
        },
    },
    {
        "portions": 2,
        "input_bytes": 9,
        "input_digest": "429b0c67befa5a34f6516f6c6ce29a1b79bdc9a4296d74734b24d5a3ba584f43",
        "splits": {
            "train": [11, 2, "30006f88f7ae3000e417fe2b81800524a10100d2f600f9298c021007b1c55cd8"]
        },
    },
]


def test_a_journal_of_the_first_release_resumes(tmp_path, monkeypatch, contents):
    monkeypatch.setattr(job, "TASK_BYTES", 100)
    tokenizer = mi.BPETokenizer.train("", 258, special_tokens=["<|endoftext|>", "<s>"])
    inputs = [tmp_path / f"{name}.txt" for name in "abc"]
    for path, text in zip(inputs, ["<s>ab", "<s>c", "d"], strict=True):
        path.write_text(text)
    (out := tmp_path / "out").mkdir()
    (out / "unfinished.jsonl").write_text("".join(json.dumps(line) + "\n" for line in JOURNAL_1))
    for name, values in [
        ("train-00000.npy", np.array([*b"<s>ab", 256, *b"<s>c", 256], "<u2")),
        ("train-documents.npy", np.array([0, 6, 11], "<i8")),
    ]:
        (out / name).write_bytes(bytes(128) + values.tobytes())
    mi.prepare(inputs, tokenizer, out)  # a run from the start would ask what <s> is
    mi.prepare(inputs, tokenizer, tmp_path / "unbroken", special="text")
    assert contents(out) == contents(tmp_path / "unbroken")

    manifest = json.loads((out / "manifest.json").read_text())
    del manifest["special_spellings"], manifest["settings"]["special"]
    (out / "manifest.json").write_text(json.dumps(manifest))
    assert len(mi.prepare(inputs, tokenizer, out)) == 13


def test_a_run_that_cut_crlf_by_another_rule_starts_again(tokenizer, tmp_path, contents):
    (text := tmp_path / "windows.txt").write_bytes(b"one\r\ntwo\r\n" * 900)
    out, corpus = tmp_path / "out", mi.Corpus(text, separator="\n")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(folder_writer, "CHECKPOINT_SECONDS", 0)
        patch.setattr("minigpt_input.corpus.tasks.split_documents", lambda t, s: t.split(s)[:-1])
        patch.setattr(folder_writer._FolderWriter, "finish", None)
        mi.prepare(corpus, tokenizer, out, workers=1)
    settings, checkpoint = map(json.loads, (out / "unfinished.jsonl").read_text().splitlines())
    del checkpoint["special_spellings"]
    (out / "unfinished.jsonl").write_text(f"{json.dumps(settings)}\n{json.dumps(checkpoint)}\n")
    assert tokenizer.decode(mi.prepare(corpus, tokenizer, out).document(0)[:-1]) == "one"
    mi.prepare(corpus, tokenizer, tmp_path / "unbroken")
    assert contents(out) == contents(tmp_path / "unbroken")
