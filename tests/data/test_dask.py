"""A real cluster of two processes on loopback, which loses one of them during each job."""

import os
import signal
from concurrent.futures import Executor

import pytest

import minigpt_input as mi
from minigpt_input.tokenizers import counting
from tests.support import run_command

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        # By default the scheduler calls a dead worker for 30 seconds before it gives up.
        dask.config.set({"distributed.comm.timeouts.connect": "4s"}),
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


class LosingAWorker(Executor):
    """The cluster's own executor. One worker is killed as the tenth task is submitted."""

    def __init__(self, client):
        client.wait_for_workers(2, timeout=60)
        self.victim = min(client.run(os.getpid).values())
        self.executor, self.submitted = client.get_executor(), 0

    def submit(self, *arguments):
        future = self.executor.submit(*arguments)
        self.submitted += 1
        if self.submitted == 10:
            os.kill(self.victim, signal.SIGKILL)
        return future


def test_prepare(client, corpus, tokenizer, tmp_path, contents):
    executor = LosingAWorker(client)
    mi.prepare(corpus, tokenizer, tmp_path / "cluster", executor=executor, workers=2)
    mi.prepare(corpus, tokenizer, tmp_path / "alone", workers=1)
    assert executor.submitted > 20
    assert contents(tmp_path / "cluster") == contents(tmp_path / "alone")


def test_training(client, corpus, tokenizer, monkeypatch):
    monkeypatch.setattr(counting, "PIECE_TASK_BYTES", 4000)
    executor = LosingAWorker(client)
    trained = mi.BPETokenizer.train(mi.Corpus(corpus), 290, executor=executor, workers=2)
    assert executor.submitted > 20 and trained.merges == tokenizer.merges


@pytest.mark.parametrize("address", ["unknown://scheduler", "tcp://127.0.0.1:port"])
def test_a_malformed_address_is_one_line(address, corpus, tmp_path):
    result = run_command("prepare", corpus, "-o", tmp_path / "out", "--dask", address)
    assert result.returncode == 1 and result.stderr.count(b"\n") == 1
    assert b"tcp://HOST:PORT" in result.stderr


def test_the_commands_take_an_address(client, corpus, tokenizer, expected, tmp_path):
    cluster = ["--dask", client.scheduler.address]
    train = run_command("train", corpus, "--vocab-size", 290, "-o", tmp_path / "t.json", *cluster)
    assert train.returncode == 0
    run_command("prepare", corpus, "-t", tmp_path / "t.json", "-o", tmp_path / "out", *cluster)
    tokens = mi.open_tokens(tmp_path / "out", tokenizer)
    assert tokens[:].tolist() == [token for row in expected for token in row]
