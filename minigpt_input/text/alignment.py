"""The text as its tokens spell it, with the place in the source that each character comes from.

Normalizers and some steps add, drop or replace characters, but keep their order. So each change is
told by *shares*: for each old character, how many new ones stand for it. Where there is a choice,
it is Hugging Face's. A prefix goes with the character after it, and a replacement with the last
character that it replaces.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np

from minigpt_input.arrays.ragged import Array, Indices, Ragged, offsets_of, ranges
from minigpt_input.text.added_tokens import TokenFinder, TokenPolicy
from minigpt_input.text.byte_spelling import spelled
from minigpt_input.text.clusters import ClusterRewriter
from minigpt_input.text.match_places import match_finder
from minigpt_input.text.normalizing import WHITESPACE, keeps_start, normalize
from minigpt_input.text.pretokenizer import Pretokenizer
from minigpt_input.text.rules import (
    AddedToken,
    CollapseSpaces,
    Continued,
    Delimiter,
    Lowercase,
    Normalizer,
    OnBytes,
    PrefixSpace,
    Prepend,
    Punctuation,
    Replace,
    ReplaceMatches,
    Step,
    Strip,
    UnicodeForm,
)
from minigpt_input.text.steps import as_pattern, delimited_places, splitter_for
from minigpt_input.text.unicode import code_points
from minigpt_input.text.unicode_forms import FORMS, LOWER_CASE, lower_case, shares_in_form

# Characters from a start to an end go, and this many new ones stand for the one before the end.
Edit = tuple[int, int, int]
_FILLER = "\0"  # stands for each character of an added token: it is one byte, and never changes


class AlignedText:
    """A text on its way through a pretokenizer, as far as that changes it.

    >>> from minigpt_input.text.rules import SplitRules
    >>> pretokenizer = Pretokenizer(SplitRules((), (), (CollapseSpaces(), Prepend("_"))))
    >>> aligned = AlignedText(" a  b", pretokenizer, pretokenizer.policy())
    >>> aligned.text, aligned.sources(np.arange(4)).tolist()
    ('_a b', [1, 1, 2, 4])
    """

    def __init__(self, text: str, pretokenizer: Pretokenizer, policy: TokenPolicy) -> None:
        """`text` must be well formed."""
        self.stretches = [text]
        self.tokens: list[AddedToken | None] = [None]  # for each stretch
        self.is_spelled = False  # whether each character is one byte, in GPT-2's spelling
        self._sources: Indices | None = None  # None while each character is in its own place

        normalizers, continues = pretokenizer.rules.normalizers, isinstance(text, Continued)
        self._take_out(policy.raw)
        is_start = not continues and keeps_start(self.stretches[0], normalizers)
        for normalizer in normalizers:
            self._normalize(normalizer, continues)
        self._take_out(policy.normalized)
        steps = list(pretokenizer.rules.steps)
        while steps and not _changes_text(steps[-1]):
            steps.pop()  # where they cut makes no difference here
        for step in steps:
            self._run(step, is_start)

    @property
    def text(self) -> str:
        """All stretches, with fillers in place of added tokens."""
        return "".join(self.stretches)

    def sources(self, places: Indices) -> Indices:
        """The index in the source of the character that each of some places in `text` is from."""
        return places if self._sources is None else self._sources.take(places)

    def token_places(self) -> tuple[Indices, Indices, Indices]:
        """Where each added token starts and ends in `text`, and its ID."""
        bounds = self._bounds()
        ids = np.array([token.id if token else -1 for token in self.tokens], np.intp)
        is_token = ids >= 0
        return bounds[:-1][is_token], bounds[1:][is_token], ids[is_token]

    def _bounds(self) -> Indices:
        return offsets_of(np.fromiter(map(len, self.stretches), np.intp, len(self.stretches)))

    def _texts(self) -> Iterator[tuple[int, int, str]]:
        """The index, the start and the text of each stretch that is not empty or an added token."""
        start = 0
        for index, (stretch, token) in enumerate(zip(self.stretches, self.tokens, strict=True)):
            if stretch and not token:
                yield index, start, stretch
            start += len(stretch)

    def _take_out(self, finder: TokenFinder) -> None:
        if not finder.tokens:
            return
        stretches: list[str] = []
        tokens: list[AddedToken | None] = []
        for stretch, token in zip(self.stretches, self.tokens, strict=True):
            smaller, found = ([stretch], []) if token else finder.take_out(stretch)
            smaller[1::2] = [_FILLER * len(spelling) for spelling in smaller[1::2]]
            stretches += smaller
            tokens.append(token)
            for each in found:
                tokens += each, None
        self.stretches, self.tokens = stretches, tokens

    def _normalize(self, normalizer: Normalizer, continues: bool) -> None:
        old_text, edits, is_changed = self.text, list[Edit](), False
        for index, start, old in self._texts():
            goes_on = continues and index == 0
            new = self.stretches[index] = normalize(old, [normalizer], goes_on)
            is_changed |= new != old
            edits += _moved(_edits_of(normalizer, old, goes_on), start)
        if is_changed and isinstance(normalizer, UnicodeForm):
            shares_of = partial(shares_in_form, normalizer.name)
            self._share_out(_cluster_shares(old_text, FORMS[normalizer.name], shares_of))
        elif is_changed and isinstance(normalizer, Lowercase) and len(self.text) > len(old_text):
            self._share_out(_cluster_shares(old_text, LOWER_CASE, lambda c: [len(lower_case(c))]))
        else:
            self._edit(edits, len(old_text))

    def _run(self, step: Step, is_start: bool) -> None:
        if isinstance(step, OnBytes):
            self._spell()
            step = step.step
        if isinstance(step, Replace):
            self._normalize(step, continues=False)
            return
        split, size = splitter_for(step), len(self.text)
        pieces, edits = [[stretch] for stretch in self.stretches], list[Edit]()
        for index, start, text in self._texts():
            if isinstance(step, PrefixSpace) and step.first_only and (index or not is_start):
                break
            pieces[index] = split(text)
            edits += _moved(_edits_of_step(step, text), start)
        self.stretches = [*chain.from_iterable(pieces)]
        self.tokens = [token for token, row in zip(self.tokens, pieces, strict=True) for _ in row]
        self._edit(edits, size)

    def _spell(self) -> None:
        if not self.is_spelled and (text := self.text):
            self._share_out(utf8_lengths(text))
            for index, _, stretch in self._texts():
                self.stretches[index] = spelled(stretch)
        self.is_spelled = True

    def _edit(self, edits: list[Edit], size: int) -> None:
        if edits:
            starts, ends, counts = np.fromiter(chain.from_iterable(edits), np.intp).reshape(-1, 3).T
            shares = np.ones(size, np.intp)
            shares[ranges(starts, ends - starts)] = 0
            np.add.at(shares, ends - 1, counts)
            self._share_out(shares)

    def _share_out(self, shares: Array) -> None:
        self._sources = self.sources(np.arange(len(shares))).repeat(shares)


def utf8_lengths(text: str) -> Array:
    """
    >>> utf8_lengths("aé中😀").tolist()
    [1, 2, 3, 4]
    """
    characters = code_points(text)
    lengths = np.ones(len(text), np.uint8)
    for first_longer in (0x80, 0x800, 0x10000):
        lengths += characters >= first_longer
    return lengths


def _changes_text(step: Step) -> bool:
    match step:
        case OnBytes(inner):
            return _changes_text(inner)
        case Delimiter() | Punctuation():
            return step.behavior == "Removed"
    return isinstance(step, PrefixSpace | Replace)


def _moved(edits: list[Edit], distance: int) -> list[Edit]:
    return [(start + distance, end + distance, count) for start, end, count in edits]


def _replacements(places: Sequence[tuple[int, int]], new: str) -> list[Edit]:
    return [(start, end, len(new)) for start, end in places]


def _prefixed(prefix: str) -> list[Edit]:
    return [(1, 1, len(prefix))]  # nothing goes, and the first character gets more


def _edits_of(normalizer: Normalizer, text: str, continues: bool) -> list[Edit]:
    """Forms and lower case have none: their shares are worked out for the whole text at once."""
    match normalizer:
        case Prepend(prefix) if not continues:
            return _prefixed(prefix)
        case Replace(old, new) if (len(old), len(new)) != (1, 1):
            return _replacements([found.span() for found in re.finditer(re.escape(old), text)], new)
        case ReplaceMatches(pattern, new):
            return _replacements(match_finder(pattern)(text), new)
        case Strip(left, right):
            start = len(text) - len(text.lstrip(WHITESPACE)) if left and not continues else 0
            end = len(text.rstrip(WHITESPACE)) if right else len(text)
            return _removals([(start, end)], len(text))
        case CollapseSpaces():
            start = 0 if continues else len(text) - len(text.lstrip(" "))
            end = len(text.rstrip(" ▁"))
            runs = re.compile("  +").finditer(text, start, end)
            extra = [(run.start() + 1, run.end(), 0) for run in runs]
            return _removals([(start, end)], len(text)) + extra
    return []


def _edits_of_step(step: Step, text: str) -> list[Edit]:
    if isinstance(step, PrefixSpace) and not text.startswith(step.mark):
        return _prefixed(step.mark)
    if isinstance(step, Delimiter | Punctuation) and step.behavior == "Removed":
        delimiter = as_pattern(step)
        assert isinstance(delimiter, Delimiter)
        return _removals(delimited_places(delimiter, text), len(text))
    return []


def _removals(kept: list[tuple[int, int]], size: int) -> list[Edit]:
    """
    >>> _removals([(1, 3)], 5)
    [(0, 1, 0), (3, 5, 0)]
    """
    bounds = [0, *chain.from_iterable(kept), size]
    gaps = zip(bounds[::2], bounds[1::2], strict=True)
    return [(start, end, 0) for start, end in gaps if start < end]


def _cluster_shares(
    text: str, rewriter: ClusterRewriter, shares_of: Callable[[str], list[int]]
) -> Array:
    clusters = rewriter.clusters(text, code_points(text))
    rows = Ragged.from_lists([*map(shares_of, clusters.distinct)], np.int32)
    return clusters.splice(np.ones(len(text), np.int32), rows)
