"""Helper processes, which take pickled tasks over a pipe.

A helper never imports the user's script, so that needs no `__main__` guard. It stops when its pipe
closes, so even `kill -9` leaves no orphan.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, NoReturn

Function = Callable[[Any], Any]

_PIPE_BYTES = 1 << 20
_CODE = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import main; main()"
# Tasks do no linear algebra, and each helper would start a pool of threads for it.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def can_fork() -> bool:
    """Whether a copy of this process is safe: another thread could hold a lock in it for ever.

    NumPy's linear algebra keeps a thread for each further core, and parks them for a fork.
    """
    if sys.platform != "linux" or threading.active_count() > 1:
        return False
    return os.path.isdir("/proc/self") and len(os.listdir("/proc/self/task")) <= available_cores()


def attempt(function: Function, task: Any) -> list[Any]:
    """`[result]`, or `[]` if the task failed."""
    try:
        return [function(task)]
    except Exception:
        return []


class Helper:
    requests: IO[bytes]
    replies: IO[bytes]
    kill: Callable[[], None]
    wait: Callable[[], object]

    def wait_until_ready(self) -> None:
        pickle.load(self.replies)

    def attempt(self, task: Any) -> list[Any]:
        self._send(pickle.dumps(task, pickle.HIGHEST_PROTOCOL))
        outcome: list[Any] = pickle.load(self.replies)
        return outcome

    def _send(self, message: bytes) -> None:
        self.requests.write(message)
        self.requests.flush()

    def close(self) -> None:
        with suppress(OSError):  # half a request may be left, with nobody to read it
            self.requests.close()
        self.replies.close()
        with suppress(ChildProcessError):
            self.wait()


class SpawnedHelper(Helper):
    """A new interpreter. It works everywhere, and takes about a quarter of a second to start."""

    def __init__(self, pickled_function: bytes) -> None:
        process = subprocess.Popen(
            [sys.executable, "-c", _CODE, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD,
            start_new_session=True,  # Ctrl-C is for the caller alone
        )
        assert process.stdin and process.stdout
        self.requests, self.replies = process.stdin, process.stdout
        self.kill, self.wait = process.kill, process.wait
        self._pickled_function = pickled_function

    def wait_until_ready(self) -> None:
        self._send(self._pickled_function)
        super().wait_until_ready()


class ForkedHelper(Helper):
    """A copy of this process. It starts in milliseconds, so even a short job gains."""

    def __init__(self, function: Function, siblings: list[Helper]) -> None:
        requests, self.requests = _pipe()
        self.replies, replies = _pipe()
        with requests, replies:
            if (pid := os.fork()) == 0:
                try:
                    gc.freeze()  # the caller's garbage is not ours to clean up after
                    os.setsid()
                    for helper in (*siblings, self):  # or their pipes would outlive the caller
                        helper.requests.close()
                        helper.replies.close()
                    _serve(lambda: function, requests, replies)
                finally:
                    os._exit(1)  # never return into the caller's code
        self.kill = lambda: os.kill(pid, signal.SIGKILL)
        self.wait = lambda: os.waitpid(pid, 0)


def _pipe() -> tuple[IO[bytes], IO[bytes]]:
    reading, writing = os.pipe()
    return os.fdopen(reading, "rb"), os.fdopen(writing, "wb")


def main() -> NoReturn:
    """Where a spawned helper starts."""
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a stray print must not end up among the replies
    _serve(lambda: pickle.load(requests), requests, replies)


def _serve(
    get_function: Callable[[], Function], requests: IO[bytes], replies: IO[bytes]
) -> NoReturn:
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # a reply that fits the pipe wakes the busy caller only once
            fcntl.fcntl(replies, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        function = get_function()
        reply: list[Any] = []
        while True:
            replies.write(pickle.dumps(reply, pickle.HIGHEST_PROTOCOL))
            replies.flush()
            reply = attempt(function, pickle.load(requests))
    os._exit(0)  # with the caller gone, flushing the pipe at exit would print an error
