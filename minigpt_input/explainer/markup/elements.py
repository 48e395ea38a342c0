"""The elements that every HTML view is made of. Users' text enters a page only through here."""

import re
from collections.abc import Iterable
from functools import lru_cache
from html import escape

from minigpt_input.display import visible
from minigpt_input.explainer.brackets import Group, is_fragment

HUES = 5  # the colours that figure.css has for telling neighbouring tokens apart
# What `visible` writes in place of a character.
_STAND_IN = re.compile(r"(?:␣|\\(?:x..|u.{4}|U.{8}|[nrt]))+|\\\\")
_LEGEND = (
    r"<code>\xNN</code> is one byte, in hexadecimal: a fragment of a character. "
    "A bracket joins a character to its fragments."
)


@lru_cache(maxsize=1 << 14)
def shown(text: bytes | str) -> str:
    r"""Text with nothing hidden, and with its stand-ins set apart in a lighter style.

    >>> shown(b" <b>\n")
    '<i>␣</i>&lt;b&gt;<i>\\n</i>'
    """
    return _STAND_IN.sub(r"<i>\g<0></i>", escape(visible(text)))


def element(tag: str, classes: str, content: str | Iterable[str], attributes: str = "") -> str:
    inside = content if isinstance(content, str) else "".join(content)
    return f'<{tag} class="{classes}"{attributes}>{inside}</{tag}>'


def chip(token: bytes, classes: str = "", attributes: str = "") -> str:
    """One token. `bdi` keeps right-to-left text from reordering its neighbours."""
    return f'<bdi dir="ltr" class="token {classes}"{attributes}>{shown(token)}</bdi>'


def character_label(label: str) -> str:
    return element("bdi", "character", escape(label))


def bracket(label: str, content: str) -> str:
    """Fragments, under the character that they belong to."""
    return element("span", "bracket", character_label(label) + element("span", "under", content))


def grouped(group: Group, content: str) -> str:
    return bracket(group.label, content) if group.needs_bracket else content


def legend(tokens: Iterable[bytes]) -> str:
    """One line, if any of the tokens needs it."""
    return element("p", "note legend", _LEGEND) if any(map(is_fragment, tokens)) else ""


def sentence(caption: Iterable[str | bytes]) -> str:
    """Words (str) with tokens (bytes) among them."""
    return "".join(
        escape(item) if isinstance(item, str) else chip(item, "merged" if len(item) > 1 else "")
        for item in caption
    )


def id_list(ids: Iterable[int]) -> str:
    """The IDs as Python writes a list, and a button that copies them."""
    listed = element("code", "", str(list(ids)), ' tabindex="-1"')
    return element("div", "id-list", f'<button type="button" data-copy>Copy IDs</button>{listed}')


def name_of(tokenizer: str) -> str:
    return f"<bdi>{shown(tokenizer)}</bdi>"
