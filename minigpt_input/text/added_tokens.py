"""Finding special and other added tokens in text, by tiktoken's rules."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile
from typing import Literal

from minigpt_input.errors import InputError, SpecialTokenError
from minigpt_input.lazy import lazy_property
from minigpt_input.text.normalizing import WHITESPACE, normalize
from minigpt_input.text.rules import AddedToken, Normalizer, SplitRules
from minigpt_input.text.unicode import BOUNDARY_CHARACTER

Specials = Literal["all"] | Collection[str]


def _common_prefix(strings: Collection[str]) -> str:
    """What all strings start with. The first and the last in sorted order differ soonest.

    >>> _common_prefix(["<|pad|>", "<|end|>", "<|eos|>"])
    '<|'
    """
    prefix, last = min(strings), max(strings)
    agreeing = takewhile(lambda pair: pair[0] == pair[1], zip(prefix, last, strict=False))
    return "".join(character for character, _ in agreeing)


class Finder:
    """Finds any of some strings: the leftmost, and of those the longest."""

    def __init__(self, strings: Iterable[str]) -> None:
        self.strings = sorted(strings, key=len, reverse=True)
        # Most text holds none, and a search for this shows that several times sooner than `re`.
        self.common_prefix = _common_prefix(self.strings) if self.strings else BOUNDARY_CHARACTER

    @lazy_property
    def pattern(self) -> re.Pattern[str]:
        # `re` tries alternatives one by one, and there may be a thousand. Grouped by the character
        # after the common prefix, most are passed over at once.
        groups: dict[str, list[str]] = {}
        for string in self.strings:
            groups.setdefault(string[: len(self.common_prefix) + 1], []).append(string)
        return re.compile("|".join(
            f"{re.escape(head)}(?:{'|'.join(re.escape(string[len(head) :]) for string in group)})"
            for head, group in groups.items()
        ))  # fmt: skip

    def search(self, text: str, start: int = 0) -> re.Match[str] | None:
        if not self.strings or (start := text.find(self.common_prefix, start)) < 0:
            return None
        return self.pattern.search(text, start)


class TokenFinder(Finder):
    """Takes added tokens out of text."""

    def __init__(
        self, tokens: Iterable[AddedToken], normalizers: Sequence[Normalizer] = ()
    ) -> None:
        """In text that has been through `normalizers`, a token is spelled as they leave it."""
        self.tokens = {normalize(token.text, normalizers): token for token in tokens}
        self.tokens.pop("", None)
        super().__init__(self.tokens)

    def split(self, text: str) -> list[str | AddedToken]:
        """The tokens, and the text between them where there is any.

        >>> TokenFinder([AddedToken("<a>", 7, lstrip=True)]).split("x <a> y")[::2]
        ['x', ' y']
        """
        parts: list[str | AddedToken] = []
        searched = taken = 0
        while match := self.search(text, searched):
            token = self.tokens[match[0]]
            if token.lstrip and match.end() <= taken:  # the token before has swallowed it
                searched = match.end()
                continue
            before = text[taken : match.start()]
            parts += [before.rstrip(WHITESPACE) if token.lstrip else before, token]
            searched = taken = match.end()
            while token.rstrip and taken < len(text) and text[taken] in WHITESPACE:
                taken += 1
        return [part for part in (*parts, text[taken:]) if part]


class TokenPolicy:
    """Which added tokens one call turns into their IDs, and which strings it refuses."""

    def __init__(self, rules: SplitRules, allowed: Specials, disallowed: Specials) -> None:
        tokens = rules.added_tokens
        for name, value in (("allowed_special", allowed), ("disallowed_special", disallowed)):
            if isinstance(value, str) and value not in ("all", ""):
                raise InputError(f'{name} must be "all" or a set, such as {{{value!r}}}')
        special = {token.text for token in tokens if token.special}
        allowed = special if allowed == "all" else allowed
        self.refused = Finder(special.difference(allowed) if disallowed == "all" else disallowed)
        self.refuses_other_strings = not special.issuperset(self.refused.strings)
        active = [token for token in tokens if not token.special or token.text in allowed]
        self.raw = TokenFinder(token for token in active if not token.normalized)
        self.normalized = TokenFinder(
            (token for token in active if token.normalized), rules.normalizers
        )
        # One search tells whether a text needs any of the three.
        self.any = Finder({*self.refused.strings, *(token.text for token in active)})

    def check(self, text: str) -> None:
        if match := self.refused.search(text):
            token = match[0]
            raise SpecialTokenError(
                f"the text holds the disallowed special token {token!r}, after "
                f"{text[max(0, match.start() - 30) : match.start()]!r}",
                f'. To encode it as one token, pass allowed_special={{{token!r}}} or "all". '
                "To encode it as ordinary text, "
                "pass disallowed_special=() or call encode_ordinary",
            )
