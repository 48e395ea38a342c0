"""A figure travels as data, and its script draws each step when that step is shown.

Drawing every step in advance would take space that grows with the square of a piece's length.
All text in the data is HTML that `elements` has made safe.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from minigpt_input.explainer.brackets import character_groups
from minigpt_input.explainer.markup.elements import element, sentence, shown

Join = tuple[int, int, bytes]  # a step, the position of the left token, and the joined token


@dataclass(frozen=True)
class Figure:
    kind: str  # the key of its script in stepper.js's `figureKinds`
    title: str
    subtitle: str
    legend: str
    last_step: int
    data: dict[str, Any]  # for that script
    first_shown: int = 0

    def html(self, listing: str = "") -> str:
        """`listing` is plain text that stays where scripts do not run, or have been taken out."""
        data = json.dumps(vars(self), ensure_ascii=False, separators=(",", ":"), allow_nan=False)
        quoted = escape(data, quote=False).replace("'", "&#39;")
        # These classes keep a notebook from typesetting "$5-$10" as mathematics.
        classes = "bpe stepper mathjax_ignore tex2jax_ignore"
        content = element("pre", "listing", escape(listing))
        return element("div", classes, content, f" data-figure='{quoted}'")


class Snippets:
    """Each distinct bit of HTML once. A figure's data refers to them by their place in `html`.

    >>> snippets = Snippets()
    >>> snippets.piece([b"l", b"o", b"l"], [(1, 0, b"lo")]), snippets.html
    ({'tokens': [0, 1, 0], 'characters': [0, 1, 0], 'joins': [[1, 0, 2]]}, ['l', 'o', 'lo'])
    """

    def __init__(self) -> None:
        self._places: dict[str, int] = {}

    @property
    def html(self) -> list[str]:
        return list(self._places)

    def add(self, html: str) -> int:
        return self._places.setdefault(html, len(self._places))

    def token(self, token: bytes) -> int:
        return self.add(shown(token))

    def caption(self, caption: Iterable[str | bytes]) -> list[int]:
        return [self.add(sentence([item])) for item in caption if item]

    def piece(self, first_tokens: Sequence[bytes], joins: Iterable[Join]) -> dict[str, Any]:
        """What `tokensAt` in drawing.js needs to replay a piece's merges.

        `characters` has, for each first token, the character that starts there, or "" if none does.
        """
        characters = [
            self.add(escape(group.label) if place == group.places.start else "")
            for group in character_groups(first_tokens)
            for place in group.places
        ]
        return {
            "tokens": [self.token(token) for token in first_tokens],
            "characters": characters,
            "joins": [[step, position, self.token(token)] for step, position, token in joins],
        }
