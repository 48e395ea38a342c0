"""The plain splitter: one text to a list of pieces. `blocks` does the same with arrays."""

from collections.abc import Sequence
from itertools import chain, takewhile, zip_longest

from minigpt_input.checks import check_text
from minigpt_input.errors import InputError
from minigpt_input.text.added_tokens import Specials, TokenFinder, TokenPolicy
from minigpt_input.text.byte_spelling import piece_bytes
from minigpt_input.text.cuts import Cutter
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
        self.cutter = Cutter(rules)
        # Steps that rewrite the text before any has cut it are done along with the normalizers.
        self.rewrites = [*takewhile(_is_rewrite, rules.steps)]
        self.steps = rules.steps[len(self.rewrites) :]
        self.splitters = [splitter_for(step) for step in self.steps]
        self.changes_text = bool(rules.normalizers or self.rewrites)
        self._keeps_ascii = not self.rewrites and set(rules.normalizers) <= {NFC}
        is_plain = len(self.steps) == 1 and not self.changes_text
        self._only_splitter = self.splitters[0] if is_plain else None
        last = self.steps[-1] if self.steps else None
        if not isinstance(last, Split):  # blocks take it that the last step only cuts
            self.splitters.append(lambda text: [text])
        self._policies: dict[tuple[Specials, Specials], TokenPolicy] = {}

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
        parts = self.split(text, policy or self.policy("all"))
        return [piece_bytes(part) if isinstance(part, str) else part for part in parts]

    def split(
        self, text: str, policy: TokenPolicy, steps: int | None = None
    ) -> Sequence[str | AddedToken]:
        """Added tokens, and the text between them as the first `steps` steps cut it."""
        check_text(text)
        if self._only_splitter and steps is None and policy.any.common_prefix not in text:
            # The usual case, where every call counts.
            return self._only_splitter(text if text.isascii() else well_formed(text))
        splitters = self.splitters if steps is None else self.splitters[:steps]
        if self._keeps_ascii and text.isascii() and not policy.any.may_be_in(text):
            return _cut(text, splitters)
        texts, tokens = self._take_out_tokens(text, policy)
        items: list[str | AddedToken] = [*_cut(texts[0], splitters)]
        for index, token in enumerate(tokens, 1):
            items.append(token)
            items += _cut(texts[index], splitters)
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
        policy.check(text)
        stretches, tokens = policy.raw.take_out(text)
        texts = stretches[::2]
        if normalizers := self.rules.normalizers:
            texts[0] = normalize(texts[0], normalizers, continues)
            for index in range(1, len(texts)):
                texts[index] = normalize(texts[index], normalizers)
        if policy.normalized.tokens:
            texts, tokens = _take_out_more(texts, tokens, policy.normalized)
        for step in self.rewrites:
            if isinstance(step, Replace):
                texts = [each.replace(step.old, step.new) for each in texts]
            elif texts[0] and not continues and keeps_start(stretches[0], normalizers):
                (texts[0],) = splitter_for(step)(texts[0])
        return texts, tokens


def _is_rewrite(step: Step) -> bool:
    return isinstance(step, Replace) or (isinstance(step, PrefixSpace) and step.first_only)


def _cut(text: str, splitters: list[Splitter]) -> list[str]:
    pieces = [text] if text else []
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
