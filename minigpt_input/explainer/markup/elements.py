"""The elements that every HTML view is made of. Users' text enters a page only through `shown`."""

import re
from collections.abc import Iterable
from functools import lru_cache
from html import escape

from minigpt_input.display import visible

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


def sentence(caption: Iterable[str | bytes]) -> str:
    """Words (str) with tokens (bytes) among them."""
    return "".join(
        escape(item) if isinstance(item, str) else chip(item, kind_of(item)) for item in caption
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


def caption_at(step: int, content: str) -> str:
    return element("p", "caption", content, during(step, step + 1))


def name_of(tokenizer: str) -> str:
    return f"<bdi>{shown(tokenizer)}</bdi>"
