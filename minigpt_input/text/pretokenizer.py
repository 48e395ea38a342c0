"""The plain splitter: one text to a list of pieces. `blocks` does the same with arrays."""

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import chain, takewhile
from typing import TYPE_CHECKING
from unicodedata import is_normalized

from minigpt_input.checks import check_text
from minigpt_input.errors import InputError
from minigpt_input.text.added_tokens import Followers, Specials, TokenPolicy
from minigpt_input.text.byte_spelling import piece_bytes
from minigpt_input.text.normalizing import keeps_start, normalize
from minigpt_input.text.patterns import resolve_pattern
from minigpt_input.text.rules import (
    NFC,
    AddedToken,
    Continued,
    PrefixSpace,
    Replace,
    Split,
    SplitRules,
    Step,
)
from minigpt_input.text.steps import Splitter, splitter_for
from minigpt_input.text.unicode import well_formed

if TYPE_CHECKING:
    from minigpt_input.text.cuts import Cutter

END_OF_DOCUMENT = -1  # in place of an added token's ID
_MOST_POLICIES = 64  # that are remembered; a program seldom has more than two


def training_rules(pattern: str, special_tokens: Sequence[str]) -> SplitRules:
    """Rules for a pattern's name or a regular expression. The tokens' IDs are not yet final."""
    pattern = resolve_pattern(pattern)
    if isinstance(special_tokens, str) or not isinstance(special_tokens, Sequence):
        raise InputError(
            f"special_tokens must be a list, whose order gives the IDs, "
            f"not a {type(special_tokens).__name__}"
        )
    for token in special_tokens:
        if not isinstance(token, str) or not token or well_formed(token) != token:
            raise InputError(f"a special token must be a string of valid text, not {token!r}")
    texts = dict.fromkeys(special_tokens)  # each once, in order
    added = tuple(AddedToken(text, place) for place, text in enumerate(texts))
    return SplitRules((Split(pattern),), added)


class Pretokenizer:
    """Applies `SplitRules`.

    >>> Pretokenizer(training_rules("gpt2", [])).pieces("We've  won 3:0")
    [b'We', b"'ve", b' ', b' won', b' 3', b':', b'0']
    """

    def __init__(self, rules: SplitRules) -> None:
        self.rules = rules
        # Steps that rewrite the text before any has cut it are done along with the normalizers.
        self._rewrites = [*takewhile(_is_rewrite, rules.steps)]
        self.steps = rules.steps[len(self._rewrites) :]
        self.changes_text = bool(rules.normalizers or self._rewrites)
        self._only_nfc = not self._rewrites and set(rules.normalizers) == {NFC}
        splitters = [splitter_for(step) for step in self.steps]
        self._cut = splitters[0] if len(splitters) == 1 else partial(_cut_by_all, splitters)
        self._policies: dict[tuple[Specials, Specials], TokenPolicy] = {}

    @cached_property
    def cutter(self) -> "Cutter":
        from minigpt_input.text.cuts import Cutter  # only long texts need it, and all it imports

        return Cutter(self.rules)

    def policy(
        self, allowed_special: Specials = (), disallowed_special: Specials = "all"
    ) -> TokenPolicy:
        try:
            return self._policies[allowed_special, disallowed_special]
        except KeyError, TypeError:  # new, or a set, which cannot be a key
            allowed, disallowed = allowed_special, disallowed_special or ()
        key = (
            allowed if isinstance(allowed, str | tuple) else frozenset(allowed),
            disallowed if isinstance(disallowed, str | tuple) else frozenset(disallowed),
        )
        if (policy := self._policies.get(key)) is None:
            if len(self._policies) >= _MOST_POLICIES:
                self._policies.clear()
            policy = self._policies[key] = TokenPolicy(self.rules, *key)
        return policy

    def build_tables(self) -> None:
        """Make what finds added tokens in a long text, with all special ones allowed or none."""
        for policy in (self.policy(frozenset()), self.policy("all")):
            for finder in policy.finders:
                finder.build_tables()

    def pieces(self, text: str, policy: TokenPolicy | None = None) -> list[bytes | AddedToken]:
        """By default, every special token is recognised."""
        items = self.split(text, policy or self.policy("all"))
        return [piece_bytes(item) if isinstance(item, str) else item for item in items]

    def split(self, text: str, policy: TokenPolicy) -> Sequence[str | AddedToken]:
        """Added tokens, and the pieces of the text between them."""
        text = text if type(text) is str else check_text(text)
        if not self.changes_text and policy.any.common_prefix not in text:
            # The usual case, where every call counts.
            return self._cut(text if text.isascii() else well_formed(text)) if text else []
        if text and self._only_nfc:
            # The next most usual. Nearly all text is in NFC already.
            mended = text if text.isascii() else well_formed(text)
            if not policy.any.may_be_in(mended) and is_normalized("NFC", mended):
                return self._cut(mended)
        texts, followers = self._take_out_tokens([text], policy)
        items: list[str | AddedToken] = []
        for index, follower in enumerate(followers):
            if texts[index]:
                items += self._cut(texts[index])
            if follower:
                items.append(follower)
        return items

    def between_tokens(
        self, documents: list[str], policy: TokenPolicy
    ) -> tuple[list[str], list[int]]:
        """The texts that `self.steps` have to cut, and what follows each.

        That is an added token's ID, or `END_OF_DOCUMENT`. A text may be empty or hold surrogates.
        """
        if not self.changes_text and not policy.any.may_be_in("".join(documents)):
            return documents, [END_OF_DOCUMENT] * len(documents)
        texts, followers = self._take_out_tokens(documents, policy)
        return texts, [token.id if token else END_OF_DOCUMENT for token in followers]

    def _take_out_tokens(
        self, documents: list[str], policy: TokenPolicy
    ) -> tuple[list[str], Followers]:
        """The normalised texts between added tokens, and what follows each."""
        texts = documents
        followers: Followers = [None] * len(documents)
        if not (is_ascii := all(map(str.isascii, documents))):
            texts = [*map(well_formed, documents)]
        if policy.refused.strings:
            policy.check(*texts)
        if policy.raw.strings:
            texts, followers = policy.raw.take_out_of_all(texts, followers)
        raw_texts, raw_followers = texts, followers
        if self.rules.normalizers and not (is_ascii and self._only_nfc):
            texts = self._normalized(documents, texts, followers)
        if policy.normalized.strings:
            texts, followers = policy.normalized.take_out_of_all(texts, followers)
        for step in self._rewrites:
            if isinstance(step, Replace):
                texts = [text.replace(step.old, step.new) for text in texts]
                continue
            texts = texts.copy()
            firsts = zip(documents, _firsts(raw_followers), _firsts(followers), strict=True)
            for document, raw_first, first in firsts:
                is_start = keeps_start(raw_texts[raw_first], self.rules.normalizers)
                if texts[first] and is_start and not isinstance(document, Continued):
                    (texts[first],) = splitter_for(step)(texts[first])
        return texts, followers

    def _normalized(
        self, documents: list[str], texts: list[str], followers: Followers
    ) -> list[str]:
        normalizers = self.rules.normalizers
        if Continued not in map(type, documents):
            return [text and normalize(text, normalizers) for text in texts]
        firsts = zip(_firsts(followers), documents, strict=True)
        continuing = {first for first, document in firsts if isinstance(document, Continued)}
        return [
            text and normalize(text, normalizers, index in continuing)
            for index, text in enumerate(texts)
        ]


def _firsts(followers: Followers) -> list[int]:
    """The index of each document's first text.

    >>> _firsts([AddedToken("<a>", 7), None, None])
    [0, 2]
    """
    return [0, *(index for index, follower in enumerate(followers[:-1], 1) if not follower)]


def _is_rewrite(step: Step) -> bool:
    return isinstance(step, Replace) or (isinstance(step, PrefixSpace) and step.first_only)


def _cut_by_all(splitters: list[Splitter], text: str) -> list[str]:
    pieces = [text]
    for splitter in splitters:
        if len(pieces) == 1:  # the usual case, where every call counts
            pieces = splitter(pieces[0])
        else:
            pieces = [*chain.from_iterable(map(splitter, pieces))]
    return pieces
