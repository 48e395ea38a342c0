"""Results as small tables. Commands print them, and notebooks show them as HTML."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

LEFT_OUT = "-"


@dataclass(frozen=True)
class ResultTable:
    """Users' text goes only into the first `text_columns`, and is already safe to print."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    text_columns: int = 1

    def to_html(self) -> str:
        """Plain elements, since an untrusted notebook loses all styles and scripts."""
        header = "".join(f"<th>{escape(name)}</th>" for name in self.header)
        rows = "".join(f"<tr>{self._cells(row)}</tr>" for row in self.rows)
        table = f"<table><thead><tr>{header}</tr></thead><tbody>{rows}</tbody></table>"
        return _paragraphs([self.title]) + table + _paragraphs(self.notes)

    def _cells(self, row: Sequence[str]) -> str:
        # Within <code>, a notebook does not take dollar signs for mathematics.
        texts = [f"<code>{escape(cell)}</code>" for cell in row[: self.text_columns]]
        figures = map(escape, row[self.text_columns :])
        return "".join(f"<td>{cell}</td>" for cell in (*texts, *figures))


class Tabular:
    """Base of the results that a notebook shows as tables."""

    def tables(self) -> list[ResultTable]:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return "".join(table.to_html() for table in self.tables())


def cell(figure: float | None, format_spec: str = ",") -> str:
    """
    >>> cell(1234), cell(0.25, ".1%"), cell(None)
    ('1,234', '25.0%', '-')
    """
    return LEFT_OUT if figure is None else format(figure, format_spec)


def _paragraphs(lines: Iterable[str]) -> str:
    return "".join(f"<p>{escape(line)}</p>" for line in lines if line)
