import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from itertools import count, islice
from multiprocessing import get_context

import pytest

from minigpt_input.errors import InputError, MiniGPTError
from minigpt_input.parallel import helpers, map_in_order, mapping
from tests.support import ROOT

# Helpers can import eval wherever they run, unlike a function of this file.
run_code = partial(eval)
SLOW_PID = "__import__('time').sleep(0.02) or __import__('os').getpid()"


@pytest.fixture(autouse=True)
def no_forks(monkeypatch):
    """Forks are tested in scripts, since the test runner may have threads."""
    monkeypatch.setattr(mapping, "can_fork", lambda: False)


def first_helper(results):
    return next(pid for pid in islice(results, 3000) if pid != os.getpid())


def test_helpers_and_the_caller_share_the_work_in_order():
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


def test_only_long_work_starts_helpers(monkeypatch):
    monkeypatch.setattr(mapping, "available_cores", lambda: 2)
    results = map_in_order(run_code, (SLOW_PID for _ in count()), expected=10**6)
    assert first_helper(results)
    results.close()
    monkeypatch.delattr(mapping, "Pool")
    assert list(map_in_order(abs, range(-50, 0))) == list(range(50, 0, -1))
    assert list(map_in_order(abs, [-1], workers=8)) == [1]


def test_a_dead_helper_loses_nothing(caplog):
    deadly = f"{SLOW_PID} and __import__('os').getpid() != {os.getpid()} and exit(1)"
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
            mapping._known_functions.clear()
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


def test_a_process_with_threads_is_not_forked():
    with ThreadPoolExecutor(1) as executor:
        assert not executor.submit(helpers.can_fork).result()


@pytest.mark.parametrize("fork", [True, False])
def test_a_script_needs_no_guard_outlives_a_helper_and_leaves_no_orphan(tmp_path, fork):
    (tmp_path / "script.py").write_text(f"""
import os, sys, time
sys.path.insert(0, {str(ROOT)!r})
from minigpt_input.parallel import map_in_order, mapping
mapping.can_fork = lambda: {fork}
print("started")
helpers, killed = set(), False
tasks = (f"{{n}}, " + {SLOW_PID!r} for n in range(3000))
for expected, (number, pid) in enumerate(map_in_order(eval, tasks, workers=4)):
    assert number == expected
    helpers |= {{pid}} - {{os.getpid()}}
    if len(helpers) == 3 and not killed:
        os.kill(pid, 9)
        killed = number
    if killed and number > killed + 40:
        print("shared", flush=True)
        time.sleep(60)
""")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, tmp_path / "script.py"], **pipes) as script:
        lines = [script.stdout.readline(), script.stdout.readline()]
        script.send_signal(signal.SIGKILL)
        # The helpers share a pipe with the script, so it ends only once they are gone too.
        assert script.communicate(timeout=30) == ("", "a worker stopped; the others take over\n")
    assert lines == ["started\n", "shared\n"]
