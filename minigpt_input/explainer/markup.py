"""The parts that every HTML view is made of. Users' text enters a page only through `shown`."""

import base64
import hashlib
import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from html import escape
from importlib.resources import files

from minigpt_input.display import visible
from minigpt_input.explainer.captions import Caption

# What `visible` writes in place of a character.
_STAND_IN = re.compile(r"(?:␣|\\(?:x..|u.{4}|U.{8}|[nrt]))+|\\\\")


def shown(text: bytes | str) -> str:
    r"""Text with nothing hidden, and with its stand-ins set apart in a lighter style.

    >>> shown(b" <b>\n")
    '<i>␣</i>&lt;b&gt;<i>\\n</i>'
    """
    return _STAND_IN.sub(r"<i>\g<0></i>", escape(visible(text)))


_shown_token = lru_cache(maxsize=1 << 14)(shown)


def chip(token: bytes, classes: str = "", attributes: str = "") -> str:
    """One token. `bdi` keeps right-to-left text from reordering its neighbours."""
    return f'<bdi dir="ltr" class="token {classes}"{attributes}>{_shown_token(token)}</bdi>'


def kind_of(token: bytes) -> str:
    return "byte" if len(token) == 1 else "merged"


def sentence(caption: Caption) -> str:
    return "".join(
        escape(part) if isinstance(part, str) else chip(part, kind_of(part)) for part in caption
    )


def during(first: int, end: int | None = None) -> str:
    """Attributes that make stepper.js show an element from step `first`, and before step `end`."""
    return f' data-from="{first}"' + ("" if end is None else f' data-until="{end}"')


def element(tag: str, classes: str, content: str | Iterable[str], attributes: str = "") -> str:
    inside = content if isinstance(content, str) else "".join(content)
    return f'<{tag} class="{classes}"{attributes}>{inside}</{tag}>'


def stepper(title: str, subtitle: str, last_step: int, body: str, first_shown: int = 0) -> str:
    """A figure with a slider. Where scripts do not run, it lists all of its steps instead."""
    return f"""<div class="bpe stepper" tabindex="0" role="group" aria-label="BPE, step by step">
<div class="heading"><div><div class="title" role="heading" aria-level="1">{title}</div>
<div class="subtitle">{subtitle}</div></div>
<div class="controls" hidden>
<button type="button" data-move="-1" aria-label="Previous step" title="Left arrow">‹</button>
<input type="range" min="0" max="{last_step}" value="{first_shown}" aria-label="Step"
 autocomplete="off">
<button type="button" data-move="1" aria-label="Next step" title="Right arrow">›</button>
<output></output></div></div>
{body}</div>"""


@cache
def asset(name: str) -> str:
    return files("minigpt_input.explainer").joinpath(name).read_text(encoding="utf-8")


def page(title: str, body: str, styles: Sequence[str] = (), scripts: Sequence[str] = ()) -> str:
    """A whole document. Its policy lets no other script run, and nothing load from elsewhere."""
    style = "".join(map(asset, ["figure.css", "page.css", *styles]))
    script = "".join(map(asset, ["stepper.js", *scripts]))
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
