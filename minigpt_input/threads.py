"""Threads that work beside the caller during one call. NumPy lets them run at the same time."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Self, TypeVar

from minigpt_input.checks import check_integer

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Item = TypeVar("Item")
Result = TypeVar("Result")

# What cannot be shared soon sets the pace, so more threads than this gain nothing.
MOST_THREADS = 4


def usable_threads(num_threads: int | None) -> int:
    """How many threads to use, the caller's among them. None asks for all that can gain."""
    wanted = MOST_THREADS if num_threads is None else check_integer("num_threads", num_threads, 1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(wanted, MOST_THREADS, cores or 1)


class Workers:
    """They start when first needed, and have ended when the `with` block is left.

    >>> with Workers(1) as workers:
    ...     list(workers.map(abs, [-1, 2, -3], ahead=2))
    [1, 2, 3]
    """

    def __init__(self, count: int) -> None:
        self.count = count
        self._executor: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._executor:
            self._executor.shutdown(cancel_futures=True)

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], ahead: int, alone: int = 0
    ) -> Iterator[Result]:
        """`map`, with up to `ahead` items in work. The caller does the first `alone` itself."""
        items = iter(items)
        yield from map(function, islice(items, alone) if self.count else items)
        in_work: deque[Future[Result]] = deque()
        for item in items:
            in_work.append(self._started().submit(function, item))
            if len(in_work) > ahead:
                yield in_work.popleft().result()
        while in_work:
            yield in_work.popleft().result()

    def _started(self) -> "ThreadPoolExecutor":
        from concurrent.futures import ThreadPoolExecutor  # here, so that short jobs start faster

        self._executor = self._executor or ThreadPoolExecutor(self.count, "minigpt_input")
        return self._executor
