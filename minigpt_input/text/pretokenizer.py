"""The plain splitter: one text to a list of pieces. `blocks` does the same with arrays."""

from collections.abc import Sequence
from functools import partial
from itertools import chain, takewhile, zip_longest
from typing import TYPE_CHECKING

from minigpt_input.checks import check_text
from minigpt_input.errors import InputError
from minigpt_input.lazy import lazy_property
from minigpt_input.text.added_tokens import Specials, TokenFinder, TokenPolicy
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
    added = tuple(map(AddedToken, dict.fromkeys(special_tokens), range(len(special_tokens))))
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
        self._keeps_ascii = not self._rewrites and set(rules.normalizers) <= {NFC}
        splitters = [splitter_for(step) for step in self.steps]
        self._cut = splitters[0] if len(splitters) == 1 else partial(_cut_by_all, splitters)
        self._policies: dict[tuple[Specials, Specials], TokenPolicy] = {}

    @lazy_property
    def cutter(self) -> "Cutter":
        from minigpt_input.text.cuts import Cutter  # only long texts need it, and all it imports

        return Cutter(self.rules)

    def policy(
        self, allowed_special: Specials = (), disallowed_special: Specials = "all"
    ) -> TokenPolicy:
        try:
            return self._policies[allowed_special, disallowed_special]
        except (KeyError, TypeError):  # new, or a set, which cannot be a key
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
        if policy.any.common_prefix not in check_text(text) and text:
            # The usual cases, where every call counts.
            if self._keeps_ascii and text.isascii():
                return self._cut(text)
            if not self.changes_text:
                return self._cut(well_formed(text))
        texts, tokens = self._take_out_tokens(text, policy)
        items: list[str | AddedToken] = [*self._cut(texts[0])] if texts[0] else []
        for index, token in enumerate(tokens, 1):
            items.append(token)
            if texts[index]:
                items += self._cut(texts[index])
        return items

    def between_tokens(
        self, documents: list[str], policy: TokenPolicy
    ) -> tuple[list[str], list[int]]:
        """The texts that `self.steps` have to cut, and what follows each.

        That is an added token's ID, or `END_OF_DOCUMENT`. A text may be empty or hold surrogates.
        """
        if not self.changes_text and not policy.any.may_be_in("".join(documents)):
            return documents, [END_OF_DOCUMENT] * len(documents)
        all_texts: list[str] = []
        followers: list[int] = []
        for document in documents:
            texts, tokens = self._take_out_tokens(document, policy)
            all_texts += texts
            followers += [token.id for token in tokens]
            followers.append(END_OF_DOCUMENT)
        return all_texts, followers

    def _take_out_tokens(
        self, text: str, policy: TokenPolicy
    ) -> tuple[list[str], list[AddedToken]]:
        """The added tokens, and the normalised texts round them, of which there is one more."""
        continues = isinstance(text, Continued)
        text = text if text.isascii() else well_formed(text)
        if policy.refused.strings:
            policy.check(text)
        stretches, tokens = policy.raw.take_out(text)
        texts = stretches[::2]
        normalizers = () if self._keeps_ascii and text.isascii() else self.rules.normalizers
        if normalizers:
            texts[0] = normalize(texts[0], normalizers, continues)
            for index in range(1, len(texts)):
                texts[index] = normalize(texts[index], normalizers)
        if policy.normalized.tokens and policy.normalized.may_be_in("".join(texts)):
            texts, tokens = _take_out_more(texts, tokens, policy.normalized)
        for step in self._rewrites:
            if isinstance(step, Replace):
                texts = [each.replace(step.old, step.new) for each in texts]
            elif texts[0] and not continues and keeps_start(stretches[0], normalizers):
                (texts[0],) = splitter_for(step)(texts[0])
        return texts, tokens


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


def _take_out_more(
    texts: list[str], tokens: list[AddedToken], finder: TokenFinder
) -> tuple[list[str], list[AddedToken]]:
    all_texts: list[str] = []
    all_tokens: list[AddedToken] = []
    for text, token in zip_longest(texts, tokens):
        stretches, found = finder.take_out(text)
        all_texts += stretches[::2]
        all_tokens += [*found, token] if token else found
    return all_texts, all_tokens
