"""How a notebook shows a tokenizer."""

from collections.abc import Mapping
from html import escape

from minigpt_input.display import visible

MOST_SHOWN = 8  # values in one row of the table

# A name such as "$x$" must not be typeset. MathJax 2 and 3 each skip one of these classes, and
# KaTeX skips <code>. All survive in a notebook that is not trusted, unlike a style or a script.
_NO_MATHEMATICS = "tex2jax_ignore mathjax_ignore"


def summary_table(title: str, rows: Mapping[str, list[str]]) -> str:
    """An HTML table with a row for each label that has values. The values stay text."""
    body = "".join(
        f"<tr><th>{label}</th><td>{_cell(values)}</td></tr>"
        for label, values in rows.items()
        if values
    )
    head = f'<tr><th colspan="2">{escape(title)}</th></tr>'
    return f'<table class="{_NO_MATHEMATICS}"><thead>{head}</thead><tbody>{body}</tbody></table>'


def _cell(values: list[str]) -> str:
    """
    >>> _cell(["<s>", "$x$"])
    '<code>&lt;s&gt;</code> <code>$x$</code>'
    """
    shown = [f"<code>{escape(visible(value))}</code>" for value in values[:MOST_SHOWN]]
    if len(values) > MOST_SHOWN:
        shown.append(f"and {len(values) - MOST_SHOWN:,} more")
    return " ".join(shown)
