"""Finding special and other added tokens in text, by tiktoken's rules."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Literal

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.errors import InputError, SpecialTokenError
from minigpt_input.text.finding import LONG_TEXT, Finder
from minigpt_input.text.normalizing import WHITESPACE, normalize
from minigpt_input.text.rules import AddedToken, Normalizer, SplitRules
from minigpt_input.text.unicode import BOUNDARY_CHARACTER

Followers = list[AddedToken | None]  # what comes after each of some texts; None ends a document
Specials = Literal["all"] | Collection[str]


class TokenFinder(Finder):
    """Takes added tokens out of text."""

    def __init__(
        self, tokens: Iterable[AddedToken], normalizers: Sequence[Normalizer] = ()
    ) -> None:
        """In text that has been through `normalizers`, a token is spelled as they leave it."""
        self.tokens = {
            normalize(token.text, normalizers)
            if normalizers and not token.verbatim
            else token.text: token
            for token in tokens
        }
        self.tokens.pop("", None)
        self._stripping = {
            text for text, token in self.tokens.items() if token.lstrip or token.rstrip
        }
        super().__init__(self.tokens)

    def take_out(self, text: str) -> tuple[list[str], list[AddedToken]]:
        """`text` cut into what precedes a token, the token, what follows...; and the tokens.

        >>> TokenFinder([AddedToken("<a>", 7, lstrip=True)]).take_out("x <a> y")[0]
        ['x', ' <a>', ' y']
        """
        if len(stretches := self.split(text)) == 1:
            return stretches, []
        spellings = stretches[1::2]
        tokens = [*map(self.tokens.__getitem__, spellings)]
        if self._stripping and not self._stripping.isdisjoint(spellings):
            return _with_whitespace(stretches, tokens)
        return stretches, tokens

    def take_out_of_all(
        self, texts: list[str], followers: Followers
    ) -> tuple[list[str], Followers]:
        """The texts that are left, and what follows each: a token, or what followed before.

        >>> TokenFinder([AddedToken("-", 7)]).take_out_of_all(["a-b", "c"], [None, None])[0]
        ['a', 'b', 'c']
        """
        if len(texts) == 1 and len(texts[0]) < LONG_TEXT:  # where every call counts
            stretches, tokens = self.take_out(texts[0])
            return stretches[::2], [*tokens, *followers]
        if not self.may_be_in(joined := BOUNDARY_CHARACTER.join(texts)):
            return texts, followers
        if self._needs_trie(joined) and not self._stripping:
            return self._take_out_with_arrays(joined, [*map(len, texts)], followers)
        left: list[str] = []
        following: Followers = []
        for text, follower in zip(texts, followers, strict=True):
            stretches, tokens = self.take_out(text)
            left += stretches[::2]
            following += tokens
            following.append(follower)
        return left, following

    def _take_out_with_arrays(
        self, joined: str, lengths: list[int], followers: Followers
    ) -> tuple[list[str], Followers]:
        """The boundary after each text is taken out like a token that stands for its follower."""
        starts, ends, indices = self._trie.find(joined)
        boundary_ends = np.cumsum(np.array(lengths) + 1)
        places = starts.searchsorted(boundary_ends)
        text_ends = np.insert(starts, places, boundary_ends - 1).tolist()
        text_starts = [0, *np.insert(ends, places, boundary_ends)[:-1].tolist()]
        following = np.insert(self._token_array.take(indices), places, np.array(followers, object))
        texts = [joined[start:end] for start, end in zip(text_starts, text_ends, strict=True)]
        return texts, following.tolist()

    @cached_property
    def _token_array(self) -> Array:
        return np.fromiter(self.tokens.values(), object)


def _with_whitespace(
    stretches: list[str], tokens: list[AddedToken]
) -> tuple[list[str], list[AddedToken]]:
    """Give each token the whitespace that it swallows."""
    moved, kept = stretches[:1], list[AddedToken]()
    for token, spelling, after in zip(tokens, stretches[1::2], stretches[2::2], strict=True):
        follows_rstrip = bool(kept) and kept[-1].rstrip and not moved[-1]
        if token.lstrip and follows_rstrip and not spelling.strip(WHITESPACE):
            moved.pop()  # the token before swallows this one, as it does any whitespace
            token, spelling = kept.pop(), moved.pop() + spelling
        elif token.lstrip:
            before = moved[-1].rstrip(WHITESPACE)
            moved[-1], spelling = before, moved[-1][len(before) :] + spelling
        rest = after.lstrip(WHITESPACE) if token.rstrip else after
        moved += spelling + after[: len(after) - len(rest)], rest
        kept.append(token)
    return moved, kept


class TokenPolicy:
    """Which added tokens one call turns into their IDs, and which strings it refuses."""

    def __init__(self, rules: SplitRules, allowed: Specials, disallowed: Specials) -> None:
        tokens = rules.added_tokens
        for name, value in (("allowed_special", allowed), ("disallowed_special", disallowed)):
            if isinstance(value, str) and value not in ("all", ""):
                raise InputError(f'{name} must be "all" or a set, such as {{{value!r}}}')
        refused: Collection[str] = () if disallowed == "all" else disallowed
        active: Sequence[AddedToken] = tokens
        if allowed != "all":
            active = [token for token in tokens if not token.special or token.text in allowed]
        if allowed != "all" and disallowed == "all":
            refused = [
                token.text for token in tokens if token.special and token.text not in allowed
            ]
        self.refused = Finder(refused)
        self.refuses_other_strings = disallowed != "all" and not {
            token.text for token in tokens if token.special
        }.issuperset(refused)
        self.raw = TokenFinder(token for token in active if not token.normalized)
        self.normalized = TokenFinder(
            (token for token in active if token.normalized), rules.normalizers
        )
        self.finders = [each for each in (self.refused, self.raw, self.normalized) if each.strings]
        # One search tells whether a text that normalising leaves alone needs any of the three.
        self.any = (
            self.finders[0]
            if len(self.finders) == 1
            else Finder(chain.from_iterable(finder.strings for finder in self.finders))
        )

    def check(self, *texts: str) -> None:
        if len(stretches := self.refused.split(BOUNDARY_CHARACTER.join(texts))) > 1:
            before, token = stretches[0].rpartition(BOUNDARY_CHARACTER)[2], stretches[1]
            raise SpecialTokenError(
                f"the text holds the disallowed special token {token!r}, after {before[-30:]!r}",
                f'. To encode it as one token, pass allowed_special={{{token!r}}} or "all". '
                "To encode it as ordinary text, "
                "pass disallowed_special=() or call encode_ordinary",
            )
