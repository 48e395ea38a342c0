"""The plain splitter: one text to a list of pieces. `blocks` does the same with arrays."""

from collections.abc import Sequence

from minigpt_input.checks import check_text
from minigpt_input.errors import InputError
from minigpt_input.text.added_tokens import Specials, TokenPolicy
from minigpt_input.text.byte_spelling import piece_bytes
from minigpt_input.text.cuts import Cutter
from minigpt_input.text.normalizing import normalize
from minigpt_input.text.patterns import resolve_pattern
from minigpt_input.text.rules import AddedToken, Metaspace, Split, SplitRules
from minigpt_input.text.steps import splitter_for
from minigpt_input.text.unicode import well_formed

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
        self.splitters = [splitter_for(step) for step in rules.steps]
        match rules.steps:
            case (Metaspace(replacement, "first"), *_):
                self._first_prefix = replacement
            case _:
                self._first_prefix = ""
        is_plain = len(rules.steps) == 1 and not rules.normalizers and not self._first_prefix
        self._only_splitter = self.splitters[0] if is_plain else None
        last = rules.steps[-1] if rules.steps else None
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

    def pieces(self, text: str, policy: TokenPolicy | None = None) -> list[bytes | AddedToken]:
        """By default, every special token is recognised."""
        parts = self.split(text, policy or self.policy("all"))
        return [piece_bytes(part) if isinstance(part, str) else part for part in parts]

    def split(
        self, text: str, policy: TokenPolicy, steps: int | None = None
    ) -> Sequence[str | AddedToken]:
        """Added tokens, and the text between them as the first `steps` steps cut it."""
        check_text(text)
        text = text if text.isascii() else well_formed(text)
        if self._only_splitter and steps is None and policy.any.common_prefix not in text:
            return self._only_splitter(text)  # the usual case, where every call counts
        parts = self._take_out_tokens(text, policy)
        for splitter in self.splitters[:steps]:
            pieces: list[str | AddedToken] = []
            for part in parts:
                pieces += splitter(part) if isinstance(part, str) else [part]
            parts = pieces
        return parts

    def _take_out_tokens(self, text: str, policy: TokenPolicy) -> list[str | AddedToken]:
        policy.check(text)
        items: list[str | AddedToken] = []
        for item in policy.raw.split(text):
            if isinstance(item, str):
                items += policy.normalized.split(normalize(item, self.rules.normalizers))
            else:
                items.append(item)
        prefix, first = self._first_prefix, items[0] if items else None
        if prefix and isinstance(first, str) and not first.startswith((" ", prefix)):
            items[0] = prefix + first
        return items
