"""Tokens as text. A space inside a token shows as ␣, so a real space always parts two tokens."""

import os
import unicodedata
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TextIO

from minigpt_input.display import isolated, visible
from minigpt_input.explainer.brackets import character_groups, is_fragment
from minigpt_input.explainer.views.captions import Caption

BOLD, DIM, TOKEN, NEW = "1", "2", "36", "1;33"  # ANSI styles
_LEGEND = (
    r"\xNN is one byte, in hexadecimal. ⟨ ⟩ holds the tokens that share the character before it."
)


def wants_color(stream: TextIO) -> bool:
    """Colour suits a terminal, unless NO_COLOR is set or the terminal cannot show it."""
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


@lru_cache(maxsize=1 << 14)
def spelled(token: bytes | str) -> str:
    return isolated(visible(token))


@dataclass(frozen=True)
class Pen:
    color: bool

    def styled(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.color else text

    def token(self, token: bytes | str, style: str = TOKEN) -> str:
        return self.styled(spelled(token), style)

    def tokens(self, word: Sequence[bytes], new: Container[int] = ()) -> str:
        r"""Neighbouring tokens, of which those at the places `new` stand out.

        >>> print(Pen(color=False).tokens([b"a", b"\xe7\x8c", b"\xab"]))
        a 猫⟨\xe7\x8c \xab⟩
        """
        drawn = []
        for group in character_groups(word):
            inside = " ".join(
                self.token(word[at], NEW if at in new else TOKEN) for at in group.places
            )
            drawn.append(f"{isolated(group.label)}⟨{inside}⟩" if group.needs_bracket else inside)
        return " ".join(drawn)

    def caption(self, caption: Caption) -> str:
        return "".join(item if isinstance(item, str) else self.token(item) for item in caption)

    def legend(self, tokens: Iterable[bytes]) -> Iterator[str]:
        """One line, if any of the tokens needs it."""
        if any(map(is_fragment, tokens)):
            yield self.styled(_LEGEND, DIM)


def width(text: str) -> int:
    """The columns that a terminal gives text without styles."""
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in text
        if unicodedata.category(character) not in ("Mn", "Me", "Cf")
    )
