"""What goes around a figure: a whole web page, or a notebook's cell."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from html import escape
from importlib.resources import files

FIGURE_STYLE, PAGE_STYLE, SCRIPT = "markup/figure.css", "markup/page.css", "markup/stepper.js"


@cache
def asset(name: str) -> str:
    """A file, by its path below explainer/."""
    return files("minigpt_input.explainer").joinpath(name).read_text(encoding="utf-8")


def page(title: str, body: str, styles: Sequence[str] = (), scripts: Sequence[str] = ()) -> str:
    """A whole document. Its policy lets no other script run, and nothing load from elsewhere."""
    style = "".join(map(asset, [FIGURE_STYLE, PAGE_STYLE, *styles]))
    script = "".join(map(asset, [SCRIPT, *scripts]))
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
    """A notebook's page is not ours, so figure.css styles nothing outside the figure."""
    return f"<style>{asset(FIGURE_STYLE)}</style>{figure}<script>{asset(SCRIPT)}</script>"
