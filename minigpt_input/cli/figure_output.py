"""Saving a plot to the file that -o names."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from minigpt_input.errors import InputError
from minigpt_input.files import atomic_writer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf")


def save_figure(path: str, draw: Callable[[], "Figure"]) -> None:
    """Check the name and Matplotlib first, so that a fault in either costs no work."""
    if (suffix := Path(path).suffix.lower()) not in SUFFIXES:
        raise InputError(f"{path}: a plot's name must end in {', '.join(SUFFIXES)}")
    import_module("minigpt_input.charts")
    figure = draw()
    with atomic_writer(path) as file:
        figure.savefig(file, format=suffix[1:])
