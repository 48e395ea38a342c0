"""Whatever stops a run, the same call finishes it with the same bytes."""

import errno
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import minigpt_input as mi
from minigpt_input.data import folder_writer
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
    assert run.communicate()[0] == "" and run.returncode == -signal.SIGKILL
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
