import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import count, islice, repeat, takewhile
from multiprocessing import get_context

import pytest

from minigpt_input import parallel
from minigpt_input.errors import InputError, MiniGPTError, Option
from minigpt_input.parallel import map_in_order
from tests.support import ROOT

run_code = partial(eval)
SLOW_PID = "__import__('time').sleep(0.02) or __import__('os').getpid()"


def first_worker(results):
    return next(pid for pid in islice(results, 3000) if pid != os.getpid())


def test_workers_and_the_caller_share_the_work_in_order():
    results = map_in_order(run_code, (f"{n}, {SLOW_PID}" for n in count()), workers=3)
    pids = set()
    for expected, (number, pid) in enumerate(islice(results, 3000)):
        assert number == expected
        pids.add(pid)
        if len(pids) == 3:
            break
    results.close()
    assert len(pids) == 3 and os.getpid() in pids
    for pid in pids - {os.getpid()}:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_only_long_work_starts_workers(monkeypatch):
    monkeypatch.setattr(parallel, "available_cores", lambda: 2)
    results = map_in_order(run_code, (SLOW_PID for _ in count()), expected=10**6)
    assert first_worker(results)
    results.close()
    monkeypatch.delattr(parallel, "_LocalPool")
    assert list(map_in_order(abs, range(-50, 0))) == list(range(50, 0, -1))
    assert list(map_in_order(abs, [-1], workers=8)) == [1]


def test_a_dead_worker_loses_nothing(caplog):
    in_a_worker = f"{SLOW_PID} != {os.getpid()}"
    deadly = f"({in_a_worker}) and __import__('os')._exit(1)"
    tasks = (f"{n}, {deadly}" for n in range(3000) if not caplog.records)
    numbers = [number for number, _ in map_in_order(run_code, tasks, workers=2)]
    assert numbers == list(range(len(numbers))) and "a worker stopped" in caplog.text


@pytest.mark.parametrize("executor", [None, ThreadPoolExecutor(2)])
def test_tasks_are_read_lazily_and_errors_come_in_order(executor):
    tasks = iter(["1", "2", "1 / 0", "unknown", *"3" * 100])
    results = map_in_order(run_code, tasks, workers=2, executor=executor)
    assert list(islice(results, 2)) == [1, 2]
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert len(list(tasks)) > 90


def test_an_executors_new_workers_are_sent_the_function():
    class Forgetful(ThreadPoolExecutor):
        def submit(self, function, *arguments):
            parallel._known_functions.clear()
            future = super().submit(function, *arguments)
            future.exception()
            return future

    with Forgetful(1) as executor:
        results = map_in_order(abs, range(0, -30, -1), workers=1, executor=executor)
        assert list(results) == list(range(30))


def test_a_broken_executor_is_a_clear_error():
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        assert list(map_in_order(abs, [-1, -2], executor=executor)) == [1, 2]
        with pytest.raises(MiniGPTError, match="lost its workers"):
            list(map_in_order(os._exit, [1], executor=executor))


def test_workers_must_be_positive():
    with pytest.raises(InputError, match="workers"):
        map_in_order(abs, [], workers=0)


def test_a_failed_task_runs_once(tmp_path):
    caller = os.getpid()

    def fail_in_a_worker(task):
        time.sleep(0.02)
        with open(tmp_path / "runs", "a") as runs:
            print(task, file=runs)
        if os.getpid() != caller:
            raise InputError("bad ", Option("field"))

    with pytest.raises(InputError, match="bad field"):
        list(map_in_order(fail_in_a_worker, range(3000), workers=2))
    runs = (tmp_path / "runs").read_text().split()
    assert len(runs) == len(set(runs))


def test_a_worker_that_dies_halfway_through_a_reply_loses_nothing(caplog):
    caller = os.getpid()

    def die_while_replying(task):
        time.sleep(0.02)
        if os.getpid() != caller:
            replies = sys._getframe()
            while "result_queue" not in replies.f_locals:
                replies = replies.f_back
            queue = replies.f_locals["result_queue"]
            queue._wlock.acquire()
            os.write(queue._writer.fileno(), (10**6).to_bytes(4, "big") + b"half")
            os._exit(1)
        return task

    tasks = takewhile(lambda _: not caplog.records, range(3000))
    results = list(map_in_order(die_while_replying, tasks, workers=3))
    assert results == list(range(len(results))) and "a worker stopped" in caplog.text


def test_closing_with_large_tasks_under_way_leaves_no_thread():
    before = set(threading.enumerate())
    tasks = (SLOW_PID + " " * 10**6 for _ in count())
    with closing(map_in_order(run_code, tasks, workers=2)) as results:
        first_worker(results)
    for thread in set(threading.enumerate()) - before:
        thread.join(10)
        assert not thread.is_alive()


def test_a_function_that_cannot_be_sent_runs_here():
    lock = threading.Lock()
    assert list(map_in_order(lambda n: lock and n, range(5), workers=2)) == [0, 1, 2, 3, 4]


def test_a_daemon_works_alone():
    code = (
        "list(__import__('minigpt_input.parallel').parallel.map_in_order(abs, [-1, -2], workers=2))"
    )
    with get_context("spawn").Pool(1) as pool:
        assert pool.apply(eval, [code]) == [1, 2]


def test_the_host_is_left_alone():
    def state():
        handlers = [signal.getsignal(number) for number in signal.valid_signals()]
        return dict(os.environ), handlers, signal.pthread_sigmask(signal.SIG_BLOCK, [])

    before = state()
    with closing(map_in_order(run_code, repeat(SLOW_PID), workers=2)) as results:
        assert first_worker(results) and state() == before
    assert state() == before


def test_a_containers_cpu_limit_counts(monkeypatch):
    monkeypatch.setattr("loky.backend.context._cpu_count_cgroup", lambda cores: 1)
    assert parallel.available_cores() == 1


SCRIPT = f"""
import os, signal, sys, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it at first
sys.path.insert(0, {str(ROOT)!r})
from minigpt_input.parallel import map_in_order

class Work:
    def __call__(self, task):
        time.sleep(0.02)
        return os.getpid()

print("started")
try:
    for pid in map_in_order(Work(), range(3000), workers=2):
        if pid != os.getpid() or sys.argv[1] == "starting":
            print("shared", flush=True)
            for _ in range(600):  # Python sees a signal that lands as a sleep starts only after it
                time.sleep(0.1)
except KeyboardInterrupt:
    pass
"""


@pytest.mark.parametrize(
    ("stop", "moment"), [("kill", "working"), ("kill", "starting"), ("ctrl-c", "starting")]
)
def test_a_script_needs_no_guard_and_leaves_no_orphan(tmp_path, stop, moment):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, tmp_path / "script.py", moment]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as script:
        lines = [script.stdout.readline(), script.stdout.readline()]
        if stop == "kill":
            script.kill()
        else:
            os.killpg(script.pid, signal.SIGINT)
        # The workers share these pipes with the script, so they end only once all are gone.
        output, errors = script.communicate(timeout=60)
    assert (lines, output) == (["started\n", "shared\n"], "")
    assert stop == "kill" or errors == ""
