"""The Dask cluster that a command runs on."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, InvalidStateError
from contextlib import contextmanager, suppress
from typing import Any

from minigpt_input.errors import InputError, needs_extra

CONNECT_SECONDS = 10
PATIENCE_SECONDS = 20  # long enough for a worker to restart, or for a cluster to start one
_POLL_SECONDS = 0.5


@contextmanager
def cluster_at(address: str) -> Iterator[tuple[Executor, int]]:
    """An executor on the cluster with this scheduler, and how many threads the cluster has now."""
    with needs_extra("dask"):
        from distributed import Client
        from distributed.comm.addressing import normalize_address, resolve_address

    try:
        # A client that is given a malformed address hangs as it closes.
        resolve_address(normalize_address(address))
        client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address} ({error}); give its address as tcp://HOST:PORT"
        ) from error
    with client, _WatchedExecutor(client, address) as executor:
        yield executor, sum(client.nthreads().values())


class _WatchedExecutor(Executor):
    """Dask keeps a task until some worker comes. Here it fails once none has been there a while."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._executor = client.get_executor(pure=False)
        self._waiting: set[Future[Any]] = set()
        self._closing = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        ours: Future[Any] = Future()
        self._waiting.add(ours)
        ours.add_done_callback(self._waiting.discard)
        theirs = self._executor.submit(function, *args, **kwargs)
        theirs.add_done_callback(lambda done: _pass_on(done, ours))
        return ours

    def _watch(self) -> None:
        last_well = time.monotonic()
        while not self._closing.wait(_POLL_SECONDS):
            if not self._waiting or self._has_workers():
                last_well = time.monotonic()
            elif time.monotonic() - last_well > PATIENCE_SECONDS:
                error = InputError(
                    f"the Dask cluster at {self._address} has had no workers for "
                    f"{PATIENCE_SECONDS} seconds; start some with `dask worker {self._address}`, "
                    "then run the same command again"
                )
                for future in list(self._waiting):
                    with suppress(InvalidStateError):
                        future.set_exception(error)

    def _has_workers(self) -> bool:
        try:
            return bool(self._client.nthreads())
        except Exception:  # the scheduler is gone, which Dask reports in several ways
            return False

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._closing.set()  # the tasks end with the client


def _pass_on(done: Future[Any], ours: Future[Any]) -> None:
    with suppress(InvalidStateError):  # ours has been cancelled, or has failed already
        if done.cancelled():
            ours.cancel()
        elif error := done.exception():
            ours.set_exception(error)
        else:
            ours.set_result(done.result())
