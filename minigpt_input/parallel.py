"""`map` in order, on this machine's cores or on any Executor.

This is the one way that work reaches other processes. Local workers come from loky. They are new
interpreters that never import the user's script, so that needs no `__main__` guard.
"""

import logging
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import closing, contextmanager, suppress
from itertools import chain, islice
from typing import Any

from minigpt_input.checks import check_integer
from minigpt_input.errors import MiniGPTError

type Outcome[Result] = list[Result]  # [result], or [] if the task has yet to be run

MAX_WORKERS = 4096
_WORTH_SHARING = 0.8  # seconds of work left; a new interpreter needs about a third of that to start
_FIRST_TASK_SLOWNESS = 3  # the first task also fills the caches
_TASKS_PER_WORKER = 3  # read ahead: enough to keep each busy, and a bound on memory
_QUEUED_PER_WORKER = 2  # on this machine: one running, and one to start at once
_EXECUTOR_WORKERS = 8  # the least that is assumed of an executor, which does not tell its size
_KEPT_FUNCTIONS = 4  # by a worker that serves one job after another
_HEALTH_CHECK_SECONDS = 0.5
_WORKER_ENVIRONMENT = {
    # Tasks do no linear algebra, and each worker would start a pool of threads for it.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONSAFEPATH": "1",  # a random.py in the current folder is not the standard library's
    "LOKY_MAX_MEMORY_LEAK_SIZE": str(1 << 60),  # a tokenizer's growing tables are no leak
}


def available_cores() -> int:
    """The cores that this process may use, within its affinity and its container's CPU limit."""
    import loky  # here, so that programs which share no work start faster

    return int(loky.cpu_count())


def map_in_order[Task, Result](
    function: Callable[[Task], Result],
    tasks: Iterable[Task],
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    expected: int | None = None,
) -> Generator[Result]:
    """`map(function, tasks)` on many cores, reading only a few tasks ahead.

    Each worker keeps `function`, so it may carry something large, such as a tokenizer.
    `workers` counts this process too. By default the others start only if the first results, and
    the `expected` number of tasks, show that they will gain. With an `executor`, `workers` says
    how many it has. Closing the generator stops the work.

    >>> list(map_in_order(abs, [-1, 2, -3]))
    [1, 2, 3]
    """
    if workers is not None:
        workers = check_integer("workers", workers, 1, MAX_WORKERS)
    if executor is not None:
        size = workers or max(_EXECUTOR_WORKERS, available_cores())
        return _map_on_executor(function, iter(tasks), executor, size * _TASKS_PER_WORKER)
    return _map_on_this_machine(function, iter(tasks), workers, expected)


# On any executor

_known_functions: dict[bytes, Callable[[Any], Any]] = {}  # in a worker, by job


def _learn_function(job_id: bytes, pickled: bytes) -> None:
    for old_job in list(_known_functions)[: 1 - _KEPT_FUNCTIONS]:
        _known_functions.pop(old_job, None)
    _known_functions[job_id] = pickle.loads(pickled)


def _run_in_worker(job_id: bytes, pickled: bytes | None, task: Any) -> Outcome[Any]:
    if pickled is not None and job_id not in _known_functions:
        _learn_function(job_id, pickled)
    function = _known_functions.get(job_id)
    return [] if function is None else [function(task)]


class _Job[Task, Result]:
    """One function on one executor. Only the first tasks carry it, until a worker lacks it."""

    def __init__(self, function: Callable[[Task], Result], executor: Executor, copies: int) -> None:
        import cloudpickle  # which, unlike pickle, can send a class defined in the user's script

        self.id, self.pickled = os.urandom(16), cloudpickle.dumps(function)
        self._executor = executor
        self._copies = self._copies_left = copies

    def submit(self, task: Task) -> Future[Outcome[Result]]:
        pickled = self.pickled if self._copies_left > 0 else None
        self._copies_left -= 1
        return self._executor.submit(_run_in_worker, self.id, pickled, task)

    def send_function_again(self) -> None:
        self._copies_left = self._copies


def _map_on_executor[Task, Result](
    function: Callable[[Task], Result], tasks: Iterator[Task], executor: Executor, ahead: int
) -> Generator[Result]:
    job = _Job(function, executor, ahead)
    pending: deque[tuple[Task, Future[Outcome[Result]]]] = deque()
    try:
        while True:
            pending.extend((task, job.submit(task)) for task in islice(tasks, ahead - len(pending)))
            if not pending:
                return
            task, future = pending.popleft()
            while not (outcome := future.result()):
                job.send_function_again()
                future = job.submit(task)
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
        for _, future in pending:
            future.cancel()
        _known_functions.pop(job.id, None)  # an executor's threads share this process


# On this machine


def _map_on_this_machine[Task, Result](
    function: Callable[[Task], Result],
    tasks: Iterator[Task],
    workers: int | None,
    expected: int | None,
) -> Generator[Result]:
    if workers is None:
        if (yield from _map_while_short(function, tasks, expected)):
            return
        workers = available_cores()
    first = deque(islice(tasks, workers))
    others = len(first) - 1  # never more processes than tasks
    tasks = chain((first.popleft() for _ in range(len(first))), tasks)
    for size in range(others, 0, -1):  # a worker that dies is not replaced
        try:
            pool = _LocalPool(function, size)
        except Exception as error:  # a daemon may have no children, a lock cannot be pickled...
            logging.getLogger(__name__).warning("working without other processes: %s", error)
            break
        with closing(pool):
            if (yield from pool.map(tasks)):
                return
        logging.getLogger(__name__).warning("a worker stopped; the others take over")
    yield from map(function, tasks)


def _map_while_short[Task, Result](
    function: Callable[[Task], Result], tasks: Iterator[Task], expected: int | None
) -> Generator[Result, None, bool]:
    """Work alone, until it seems that enough is left to share. Returns whether all is done."""
    started = time.perf_counter()
    quickest = float("inf")
    for done, task in enumerate(tasks, 1):
        before = time.perf_counter()
        yield function(task)
        now = time.perf_counter()
        quickest = min(quickest, now - before)
        if expected is None or done > expected:
            seconds_left = now - started  # with nothing else to go by, as long again as so far
        else:
            seconds_left = quickest * (expected - done) / (_FIRST_TASK_SLOWNESS if done == 1 else 1)
        if seconds_left > _WORTH_SHARING:
            return False
    return True


class _LocalPool[Task, Result]:
    """loky's workers, with this process doing a task itself whenever they all have enough."""

    def __init__(self, function: Callable[[Task], Result], size: int) -> None:
        import loky

        self._function, self._size, self._is_broken = function, size, False
        # Only this process can write to the pipe, so workers see it close even after `kill -9`.
        workers_end, self._lifeline = loky.backend.get_context("loky").Pipe(duplex=False)
        with workers_end, _ctrl_c_held_back():
            self._executor = loky.ProcessPoolExecutor(
                size, initializer=_start_worker, initargs=(workers_end,), env=_WORKER_ENVIRONMENT
            )
            self._job = _Job(function, self._executor, size * _QUEUED_PER_WORKER)
            self._started = self._executor.submit(_learn_function, self._job.id, self._job.pickled)
        # If a worker dies halfway through a reply, loky waits for the rest for as long as anybody
        # could write it. So give up this process's own end, and let `_outcome` stop the workers.
        self._executor._result_queue._writer.close()
        self._processes = list(self._executor._processes.values())

    def map(self, tasks: Iterator[Task]) -> Generator[Result, None, bool]:
        """Returns whether all is done. If a worker dies, it finishes only the tasks it has read."""
        pending: deque[tuple[Task, Future[Outcome[Result]]]] = deque()
        ahead = (self._size + 1) * _TASKS_PER_WORKER
        for task in tasks:
            queued = sum(not future.done() for _, future in pending)
            pending.append((task, self._start(task, queued)))
            while pending and (pending[0][1].done() or len(pending) >= ahead):
                yield self._result(*pending.popleft())
            if self._is_broken:
                break
        while pending:
            yield self._result(*pending.popleft())
        return not self._is_broken

    def _start(self, task: Task, queued: int) -> Future[Outcome[Result]]:
        """Give the task to the workers if they are up and have room. Otherwise run it now."""
        is_up = self._started.done() and not self._started.exception()
        if is_up and queued < self._size * _QUEUED_PER_WORKER:
            try:
                return self._job.submit(task)
            except BrokenExecutor:
                self._is_broken = True
        future: Future[Outcome[Result]] = Future()
        try:
            future.set_result([self._function(task)])
        except Exception as error:  # raised in its turn, after the results before it
            future.set_exception(error)
        return future

    def _result(self, task: Task, future: Future[Outcome[Result]]) -> Result:
        if outcome := self._outcome(future):
            return outcome[0]
        self._job.send_function_again()
        return self._function(task)

    def _outcome(self, future: Future[Outcome[Result]]) -> Outcome[Result]:
        while not wait([future], _HEALTH_CHECK_SECONDS).done:
            if not all(process.is_alive() for process in self._processes):
                self._stop_workers()
        if isinstance(future.exception(), BrokenExecutor):
            self._is_broken = True
            return []
        return future.result()

    def _stop_workers(self) -> None:
        self._lifeline.close()
        for process in self._processes:  # those that are still starting do not watch it yet
            process.terminate()

    def close(self) -> None:
        sending = self._executor._call_queue
        self._stop_workers()
        self._executor.shutdown()
        # The thread that sends tasks may be halfway through one. With no reader left, it gives up.
        sending._reader.close()
        # loky does not wait for that thread. If the program ends first, it warns of a leak.
        if sending._thread:
            sending._thread.join(_HEALTH_CHECK_SECONDS)


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Workers started in here never see Ctrl-C. This process gets it when the block ends."""
    if sys.platform == "win32":
        yield
        return
    from multiprocessing import resource_tracker

    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    try:
        resource_tracker.ensure_running()  # loky needs it, and starting it lets Ctrl-C through
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _start_worker(lifeline: Any) -> None:
    def exit_with_the_caller() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows has no signal mask to inherit
    threading.Thread(target=exit_with_the_caller, daemon=True).start()
