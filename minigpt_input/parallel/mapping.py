"""`map` in order, on this machine's cores or on an Executor."""

import os
import pickle
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from itertools import chain, islice
from typing import Any, TypeVar

from minigpt_input.checks import check_integer
from minigpt_input.errors import MiniGPTError
from minigpt_input.parallel.helpers import available_cores, can_fork
from minigpt_input.parallel.pool import Pool

Task = TypeVar("Task")
Result = TypeVar("Result")

_WORTH_SHARING = 0.8  # seconds of work left; a new interpreter needs about a third of that to start
_WORTH_FORKING = 3  # tasks
_TASKS_PER_WORKER = 3  # in flight: enough to keep each busy, and a bound on memory
_EXECUTOR_WORKERS = 8  # the least that is assumed of an executor, which does not tell its size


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
        if not (expected and expected >= _WORTH_FORKING and can_fork()):
            yield from _map_while_short(function, tasks, expected)
        workers = available_cores()
    ahead = deque(islice(tasks, workers))
    helpers = len(ahead) - 1  # never more processes than tasks
    tasks = chain((ahead.popleft() for _ in range(len(ahead))), tasks)
    if helpers < 1:
        yield from map(function, tasks)
        return
    pool = Pool(function)
    try:
        pool.start(helpers, can_fork())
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
