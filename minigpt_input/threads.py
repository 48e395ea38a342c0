"""Threads that work beside the caller during one call. NumPy lets them run at the same time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count, islice
from queue import Empty, PriorityQueue
from threading import Event, Thread
from typing import Any, Self


class _Task[Result]:
    """One call, which any thread may make."""

    def __init__(self, call: Callable[[], Result]) -> None:
        self.call = call
        self.done = Event()
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            self.result = self.call()
        except Exception as error:  # the caller gets it when it is this task's turn
            self.error = error
        del self.call  # which holds a block of text
        self.done.set()


class Workers:
    """They start when first needed, and have ended when the `with` block is left.

    Unlike in an executor of the standard library, some tasks can go before others, and a caller
    that waits for a result does tasks itself. That keeps the threads about equally busy.

    >>> with Workers(1) as workers:
    ...     list(workers.map(abs, [-1, 2, -3], ahead=2))
    [1, 2, 3]
    """

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._started: list[Thread] = []
        # The lowest `delay` goes first, and of equals the oldest. None ends a thread.
        self._queue: PriorityQueue[tuple[int, int, _Task[Any] | None]] = PriorityQueue()
        self._serials = count()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for _ in self._started:
            self._queue.put((-1, next(self._serials), None))
        for thread in self._started:
            thread.join()

    def map[Item, Result](
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        ahead: int,
        alone: int = 0,
        delay: int = 0,
    ) -> Iterator[Result]:
        """`map`, with up to `ahead` items in work. The caller does the first `alone` itself.

        An item starts only when none with a lower `delay` is waiting.
        """
        items = iter(items)
        yield from map(function, islice(items, alone) if self.threads else items)
        in_work: deque[_Task[Result]] = deque()
        for item in items:
            in_work.append(_Task(partial(function, item)))
            self._queue.put((delay, next(self._serials), in_work[-1]))
            if len(self._started) < self.threads:
                self._start_thread()
            if len(in_work) > ahead:
                yield self._result_of(in_work.popleft())
        while in_work:
            yield self._result_of(in_work.popleft())

    def _start_thread(self) -> None:
        # As a daemon, it cannot hold up the end of a program that Ctrl-C has stopped just here.
        thread = Thread(target=self._work, name="minigpt_input", daemon=True)
        thread.start()
        self._started.append(thread)

    def _work(self) -> None:
        while task := self._queue.get()[-1]:
            task.run()

    def _result_of[Result](self, task: _Task[Result]) -> Result:
        with suppress(Empty):
            while not task.done.is_set() and (other := self._queue.get_nowait()[-1]):
                other.run()
        task.done.wait()
        if task.error is not None:
            raise task.error
        return task.result
