"""What goes around a figure: a whole web page, or a notebook's cell."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from html import escape
from importlib.resources import files

KINDS = ("encoding", "training", "tree", "vectors")
FIGURE_STYLES = ("markup/figure.css", *(f"views/{kind}_figure.css" for kind in KINDS))
FIGURE_SCRIPTS = (
    "markup/drawing.js",
    "markup/stepper.js",
    *(f"views/{kind}_figure.js" for kind in KINDS),
)


@cache
def asset(name: str) -> str:
    """A file, by its path below explainer/."""
    return files("minigpt_input.explainer").joinpath(name).read_text(encoding="utf-8")


def _script(more: Sequence[str] = ()) -> str:
    """One function, so that each cell of a notebook can declare the same names."""
    code = "\n".join(map(asset, [*FIGURE_SCRIPTS, *more]))
    return f'(() => {{\n"use strict";\n{code}\nstartFigures();\n}})();'


def page(title: str, body: str, styles: Sequence[str] = (), scripts: Sequence[str] = ()) -> str:
    """A whole document. Its policy lets no other script run, and nothing load from elsewhere."""
    style = "".join(map(asset, [*FIGURE_STYLES, "markup/page.css", *styles]))
    script = _script(scripts)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
        "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'"
    )
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,"><title>{escape(title)}</title>
<style>{style}</style></head>
<body>{body}<script>{script}</script></body></html>
"""


def notebook_cell(figure: str) -> str:
    """A notebook's page is not ours, so these styles reach nothing outside the figure."""
    return (
        f"<style>{''.join(map(asset, FIGURE_STYLES))}</style>{figure}<script>{_script()}</script>"
    )
