"""One writer at a time in a folder."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from minigpt_input.errors import InputError
from minigpt_input.files.paths import StrPath, identity

LOCK_FILE = ".minigpt-input.lock"


@contextmanager
def locked(folder: StrPath) -> Iterator[None]:
    """Claim `folder`, making it if need be. A second process or thread is refused at once.

    The system drops the lock with the process, however that ends. A folder that was made for the
    claim and is still empty afterwards is removed again.
    """
    from filelock import FileLock, Timeout  # here, so that programs which only read start faster

    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file; choose a new or empty folder")
    busy = InputError(f"{folder}: another run is writing here; wait for it, or stop it")
    made = list(takewhile(lambda each: not each.exists(), (folder, *folder.parents)))
    folder.mkdir(parents=True, exist_ok=True)
    path = folder.absolute() / LOCK_FILE
    path.touch()
    opened = identity(path)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(path, timeout=0))
        except Timeout:
            raise busy from None
        # The last holder may have removed the file just now, and a lock on that keeps nobody out.
        if identity(path) != opened:
            raise busy
        try:
            yield
        finally:
            with suppress(OSError):  # Windows removes no open file
                path.unlink()
                for each in made:
                    each.rmdir()
