"""Helper processes and the calling one, all taking tasks from one queue."""

import logging
import pickle
import threading
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from minigpt_input.parallel.helpers import (
    ForkedHelper,
    Function,
    Helper,
    SpawnedHelper,
    attempt,
)


class Pool:
    """A future holds `[result]`, or `[]` if its task failed or its helper died.

    The caller then runs that task itself, so errors come in order and with their own traceback.
    """

    def __init__(self, function: Function) -> None:
        self._function = function
        self._queue: SimpleQueue[tuple[Any, Future[Any]] | None] = SimpleQueue()
        self._helpers: list[Helper] = []
        self._threads: list[threading.Thread] = []
        self._closing = False

    def start(self, helpers: int, fork: bool) -> None:
        pickled = b"" if fork else pickle.dumps(self._function)
        for _ in range(helpers):
            self._helpers.append(
                ForkedHelper(self._function, self._helpers) if fork else SpawnedHelper(pickled)
            )
        for helper in self._helpers:  # only now, since a fork must find no other thread
            thread = threading.Thread(target=self._feed, args=(helper,), daemon=True)
            thread.start()
            self._threads.append(thread)

    def submit(self, task: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()  # `close` stops the work, not `cancel`
        self._queue.put((task, future))
        return future

    def result(self, task: Any, future: Future[Any]) -> Any:
        """Work on the queue until `future` is done."""
        with suppress(Empty):
            while not future.done() and (waiting := self._queue.get_nowait()):
                waiting[1].set_result(attempt(self._function, waiting[0]))
        outcome = future.result()
        return outcome[0] if outcome else self._function(task)

    def _feed(self, helper: Helper) -> None:
        """Keep one helper busy. It gets no task before it is ready, so nothing waits for it."""
        waiting = None
        try:
            helper.wait_until_ready()
            while waiting := self._queue.get():
                waiting[1].set_result(helper.attempt(waiting[0]))
        except Exception:
            if not self._closing:
                logging.getLogger(__name__).warning("a worker stopped; the others take over")
            if waiting:
                waiting[1].set_result([])

    def close(self) -> None:
        self._closing = True
        for helper in self._helpers:
            with suppress(ProcessLookupError):
                helper.kill()
            self._queue.put(None)
        for thread in self._threads:
            thread.join()
        for helper in self._helpers:
            helper.close()
