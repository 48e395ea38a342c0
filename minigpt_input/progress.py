"""Progress bars, shown on a terminal only."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Advance(Protocol):
    """Moves a bar on by `amount`, and shows `note` beside it."""

    def __call__(self, amount: int, note: str = "") -> None: ...


@contextmanager
def progress_bar(
    description: str, total: int | None, unit: str, show: bool | None = None
) -> Iterator[Advance]:
    """A bar on standard error. With `show=None` it appears only if that is a terminal."""
    if show is None:
        show = sys.stderr is not None and sys.stderr.isatty()
    if not show:
        yield lambda amount, note="": None
        return

    from tqdm import tqdm  # slow to import, and most runs show no bar

    with tqdm(desc=description, total=total, unit=unit, unit_scale=True, leave=False) as bar:

        def advance(amount: int, note: str = "") -> None:
            if note:
                bar.set_postfix_str(note, refresh=False)
            bar.update(amount)

        yield advance
