"""What every trace can become: plain data, terminal text, a notebook cell or a web page."""

from dataclasses import fields, is_dataclass
from typing import Any

from minigpt_input.display import visible
from minigpt_input.files import StrPath, write_atomically


class Trace:
    """Base of the traces, which are frozen dataclasses.

    The views are imported inside the methods, since they in turn import the traces.
    """

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for `json.dumps`. Bytes are spelled as in every other view."""
        data: dict[str, Any] = plain_data(self)
        return data

    def to_text(self, color: bool = False) -> str:
        """For a terminal. `print(trace)` shows the same."""
        from minigpt_input.explainer.terminal import render

        return render(self, color)

    def to_html(self) -> str:
        """A whole page with a step slider, which needs no other file."""
        from minigpt_input.explainer.slides import render_page

        return render_page(self)

    def save_html(self, path: StrPath) -> None:
        """Write `to_html()` to a file."""
        write_atomically(path, self.to_html().encode())

    def _repr_html_(self) -> str:
        from minigpt_input.explainer.slides import render_cell

        return render_cell(self)

    def __repr__(self) -> str:
        return self.to_text()


def plain_data(value: object) -> Any:
    """Dataclasses become dictionaries, tuples lists, and bytes visible strings."""
    if isinstance(value, bytes):
        return visible(value)
    if isinstance(value, list | tuple):
        return [plain_data(item) for item in value]
    if isinstance(value, dict):
        return {key: plain_data(item) for key, item in value.items()}
    if is_dataclass(value):
        return {field.name: plain_data(getattr(value, field.name)) for field in fields(value)}
    return value
