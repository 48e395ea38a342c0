"""Refusing a job that will not fit in memory, before the system kills it without a word."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from minigpt_input.errors import InputError

ALWAYS_FITS = 64 << 20  # bytes; a smaller job is not worth asking the system about

_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


class NotEnoughMemoryError(InputError, MemoryError):
    """A job that needs more memory than this process can have."""


class MemoryBudget:
    """The memory that one job may take. It is what was free when the job first grew large."""

    def __init__(self, job: str, remedy: str) -> None:
        self._job, self._remedy = job, remedy
        self._free: int | None = None

    def check(self, needed: int, reason: str) -> None:
        """Raise NotEnoughMemoryError unless `needed` bytes fit."""
        if needed <= ALWAYS_FITS:
            return
        if self._free is None:
            self._free = free_memory()
        if needed > self._free:
            raise NotEnoughMemoryError(
                f"{self._job} would run out of memory: {reason}, which takes about "
                f"{_spelled(needed)}, and {_spelled(self._free)} is free; {self._remedy}"
            )

    @contextmanager
    def explaining_failure(self) -> Iterator[None]:
        """Give the remedy also where the estimate was too low, and an allocation fails."""
        try:
            yield
        except NotEnoughMemoryError:
            raise
        except MemoryError as error:
            raise NotEnoughMemoryError(f"{self._job} ran out of memory; {self._remedy}") from error


def free_memory() -> int:
    """Bytes that this process can still take, within the machine, its container and `ulimit`."""
    import psutil  # here, so that small jobs start faster

    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available + psutil.swap_memory().free]
    if sys.platform == "linux":
        room += [limit - used.rss for limit in _container_limits()]
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            limit, _ = process.rlimit(kind)
            if limit != psutil.RLIM_INFINITY:
                room.append(limit - taken)
    return max(0, int(min(room)))


def _container_limits() -> Iterator[int]:
    """The limits of this process's control group and of those above it, as Docker and Slurm set."""
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers:  # version 2 of control groups
                root, file = _GROUPS, "memory.max"
            elif "memory" in controllers.split(","):
                root, file = _GROUPS / "memory", "memory.limit_in_bytes"
            else:
                continue
            group = Path(name.lstrip("/"))
            for folder in (group, *group.parents):
                with suppress(OSError, ValueError):  # not visible from here, or "max"
                    yield int((root / folder / file).read_text())


def _spelled(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
