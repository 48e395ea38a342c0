"""The one way that work reaches other processes or an Executor.

Our own helpers are fresh interpreters that take pickled tasks over a pipe. They never import the
user's script, so it needs no `__main__` guard, and they stop when the pipe closes, so even
`kill -9` leaves no orphan.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import suppress
from itertools import chain, islice
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from minigpt_input.errors import MiniGPTError, check_integer

Task = TypeVar("Task")
Result = TypeVar("Result")

_WORTH_SHARING = 0.8  # seconds of work left; a helper needs about a third of that to start
_TASKS_PER_WORKER = 3  # in flight: enough to keep each busy, and a bound on memory
_EXECUTOR_WORKERS = 8  # the least that is assumed of an executor, which does not tell its size
_PIPE_BYTES = 1 << 20
_HELPER_CODE = (
    "import sys; sys.path[:] = sys.argv[1:]; from minigpt_input.parallel import serve; serve()"
)
# Tasks do no linear algebra, and each helper would start a pool of threads for it.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_in_order(
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    expected: int | None = None,
) -> Generator[Result, None, None]:
    """`map(function, tasks)` on many cores, reading only a few tasks ahead.

    `function` reaches each worker once, so it may carry something large, such as a tokenizer.
    `workers` counts this process too. By default the others start only if the first results, and
    the `expected` number of tasks, show that they will gain. With an `executor`, `workers` says
    how many it has. Closing the generator stops the work.

    >>> list(map_in_order(abs, [-1, 2, -3]))
    [1, 2, 3]
    """
    if workers is not None:
        workers = check_integer("workers", workers, 1, 4096)
    if executor is not None:
        size = workers or max(_EXECUTOR_WORKERS, available_cores())
        return _map_on_executor(function, iter(tasks), executor, size * _TASKS_PER_WORKER)
    return _map_on_this_machine(function, iter(tasks), workers, expected)


def _map_on_this_machine(
    function: Callable[[Task], Result],
    tasks: Iterator[Task],
    workers: int | None,
    expected: int | None,
) -> Generator[Result, None, None]:
    if workers is None:
        yield from _map_while_short(function, tasks, expected)
        workers = available_cores()
    ahead = deque(islice(tasks, workers))
    helpers = len(ahead) - 1  # never more processes than tasks
    tasks = chain((ahead.popleft() for _ in range(len(ahead))), tasks)
    if helpers < 1:
        yield from map(function, tasks)
        return
    pool = _Pool(function)
    try:
        pool.start(helpers)
        for task, future in _ahead(pool.submit, tasks, (helpers + 1) * _TASKS_PER_WORKER):
            yield pool.result(task, future)
    finally:
        pool.close()


def _map_while_short(
    function: Callable[[Task], Result], tasks: Iterator[Task], expected: int | None
) -> Iterator[Result]:
    """Work alone, until it seems that enough is left to share."""
    started = time.perf_counter()
    quickest = float("inf")
    for done, task in enumerate(tasks, 1):
        before = time.perf_counter()
        yield function(task)
        now = time.perf_counter()
        quickest = min(quickest, now - before)
        if expected is None or done > expected:
            left = now - started  # with nothing else to go by, as long again as so far
        else:
            left = quickest * (expected - done)
            if done == 1:
                left /= 3  # the first task also fills the caches
        if left > _WORTH_SHARING:
            return


def _ahead(
    submit: Callable[[Task], Future[Any]], tasks: Iterator[Task], limit: int
) -> Iterator[tuple[Task, Future[Any]]]:
    """Each task with its future, once `limit` tasks from it on have been submitted."""
    pending: deque[tuple[Task, Future[Any]]] = deque()
    try:
        for task in tasks:
            pending.append((task, submit(task)))
            if len(pending) >= limit:
                yield pending.popleft()
        while pending:
            yield pending.popleft()
    finally:
        for _, future in pending:
            future.cancel()


class _Pool:
    """Helper processes and the calling one, all taking tasks from one queue.

    A future holds `[result]`, or `[]` if its task failed or its helper died. The caller then runs
    that task itself, so errors come in task order and with their own traceback.
    """

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function
        self._queue: SimpleQueue[tuple[Any, Future[Any]] | None] = SimpleQueue()
        self._helpers: list[tuple[subprocess.Popen[bytes], threading.Thread]] = []
        self._closing = False

    def start(self, helpers: int) -> None:
        pickled = pickle.dumps(self._function)
        for _ in range(helpers):
            process = subprocess.Popen(
                [sys.executable, "-c", _HELPER_CODE, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | _ONE_THREAD,
                start_new_session=True,  # Ctrl-C is for the caller alone
            )
            thread = threading.Thread(target=self._feed, args=(process, pickled), daemon=True)
            thread.start()
            self._helpers.append((process, thread))

    def submit(self, task: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()  # `close` stops the work, not `cancel`
        self._queue.put((task, future))
        return future

    def result(self, task: Any, future: Future[Any]) -> Any:
        with suppress(Empty):
            while not future.done() and (waiting := self._queue.get_nowait()):
                waiting[1].set_result(_attempt(self._function, waiting[0]))
        outcome = future.result()
        return outcome[0] if outcome else self._function(task)

    def _feed(self, process: "subprocess.Popen[bytes]", pickled: bytes) -> None:
        """Keep one helper busy. It gets no task before it is ready, so nothing waits for it."""
        waiting = None
        try:
            _exchange(process, pickled)
            while waiting := self._queue.get():
                waiting[1].set_result(_exchange(process, pickle.dumps(waiting[0])))
        except Exception:
            if not self._closing:
                logging.getLogger(__name__).warning("a worker stopped; the others take over")
            if waiting:
                waiting[1].set_result([])

    def close(self) -> None:
        self._closing = True
        for process, _ in self._helpers:
            process.kill()
            self._queue.put(None)
        for process, thread in self._helpers:
            thread.join()
            with suppress(OSError):
                process.__exit__(None, None, None)  # closes the pipes
            process.wait()


def _attempt(function: Callable[[Task], Result], task: Task) -> list[Result]:
    try:
        return [function(task)]
    except Exception:
        return []


def _exchange(process: "subprocess.Popen[bytes]", message: bytes) -> Any:
    assert process.stdin and process.stdout
    process.stdin.write(message)
    process.stdin.flush()
    return pickle.load(process.stdout)


def serve() -> None:
    """A helper's whole life: read the function, then answer tasks until the pipe closes."""
    requests, replies = sys.stdin.buffer, open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(2, 1)  # a stray print must not end up among the replies
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # a reply that fits the pipe wakes the busy caller only once
            fcntl.fcntl(replies, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        function = pickle.load(requests)
        reply: list[Any] = []
        while True:
            replies.write(pickle.dumps(reply, pickle.HIGHEST_PROTOCOL))
            replies.flush()
            reply = _attempt(function, pickle.load(requests))
    os._exit(0)  # with the caller gone, flushing the pipe at exit would print an error


_known_functions: dict[bytes, Callable[[Any], Any]] = {}  # in an executor's worker, by job
_KEPT_FUNCTIONS = 4


def _run_for_executor(job: bytes, pickled: bytes | None, task: Any) -> list[Any]:
    """`[result]`, or `[]` if this worker is new to the job and has to be sent its function."""
    function = _known_functions.get(job)
    if function is None:
        if pickled is None:
            return []
        for old_job in list(_known_functions)[: 1 - _KEPT_FUNCTIONS]:
            _known_functions.pop(old_job, None)
        function = _known_functions[job] = pickle.loads(pickled)
    return [function(task)]


def _map_on_executor(
    function: Callable[[Task], Result], tasks: Iterator[Task], executor: Executor, limit: int
) -> Generator[Result, None, None]:
    job, pickled = os.urandom(16), pickle.dumps(function)
    introductions = limit  # how many of the coming tasks carry the function

    def submit(task: Task) -> Future[list[Result]]:
        nonlocal introductions
        introductions -= 1
        return executor.submit(
            _run_for_executor, job, pickled if introductions >= 0 else None, task
        )

    try:
        for task, future in _ahead(submit, tasks, limit):
            if not (outcome := future.result()):
                introductions = limit
                outcome = submit(task).result()
            yield outcome[0]
    except Exception as error:
        # Dask is optional, so its error for a task that kills every worker is known by name.
        lost = type(error).__name__ == "KilledWorker"
        if not (lost or isinstance(error, BrokenExecutor | CancelledError)):
            raise
        raise MiniGPTError(
            f"the executor lost its workers ({type(error).__name__}); check their memory and "
            "logs, then run the same job again"
        ) from error
    finally:
        _known_functions.pop(job, None)  # an executor's threads share this process
