"""What every trace can become: plain data, terminal text, a notebook cell or a web page."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import singledispatch
from typing import Any

import numpy as np

from minigpt_input.display import visible
from minigpt_input.explainer.markup.figures import Figure
from minigpt_input.explainer.markup.pages import notebook_cell, page
from minigpt_input.files import StrPath, plan_output, write_atomically


class Trace:
    """Base of the traces, which are frozen dataclasses."""

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for `json.dumps`. Bytes are spelled as in every other view."""
        data: dict[str, Any] = plain_data(self)
        return data

    def to_text(self, color: bool = False) -> str:
        """For a terminal. `print(trace)` shows the same."""
        return "\n".join(as_lines(self, color, is_brief=False))

    def to_html(self) -> str:
        """A whole page with a step slider, which needs no other file."""
        return page("BPE, step by step", f"<main>{as_figure(self).html(repr(self))}</main>")

    def save_html(self, path: StrPath) -> None:
        """Write `to_html()` to a file."""
        plan_output(path)
        write_atomically(path, self.to_html().encode())

    def _repr_html_(self) -> str:
        return notebook_cell(as_figure(self).html(repr(self)))

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        """A notebook stores this with each cell, so a long trace leaves its later steps out."""
        return "\n".join(as_lines(self, False, is_brief=True))


@singledispatch
def as_lines(trace: Trace, color: bool, is_brief: bool) -> Iterator[str]:
    """The trace as text. For each kind of trace, a file of views/ registers a function."""
    raise TypeError(f"no view draws a {type(trace).__name__} as text")


@singledispatch
def as_figure(trace: Trace) -> Figure:
    """The trace in HTML. For each kind of trace, a file of views/ registers a function."""
    raise TypeError(f"no view draws a {type(trace).__name__} as HTML")


def plain_data(value: object) -> Any:
    """Dataclasses become dictionaries, tuples and arrays lists, and bytes visible strings."""
    if isinstance(value, bytes):
        return visible(value)
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [plain_data(item) for item in value]
    if isinstance(value, dict):
        return {key: plain_data(item) for key, item in value.items()}
    if is_dataclass(value):
        return {field.name: plain_data(getattr(value, field.name)) for field in fields(value)}
    return value
