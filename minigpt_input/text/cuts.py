"""Where a long text can be cut without changing its pieces."""

from collections.abc import Iterator

import numpy as np

from minigpt_input.arrays.bits import unpack
from minigpt_input.arrays.ragged import Mask
from minigpt_input.text.added_tokens import Finder
from minigpt_input.text.masks import MASK_RULES, Masks
from minigpt_input.text.normalizing import nfc
from minigpt_input.text.rules import PrefixSpace, Split, SplitRules
from minigpt_input.text.unicode import MARK, class_table, code_points


def _cut_tables() -> tuple[Mask, Mask]:
    """By the classes of two neighbours, (256, 256): whether every named pattern parts them.

    The first table has only the cuts before a space, and the second has all.
    """
    every_class = np.arange(256, dtype=np.uint8)
    masks = Masks(every_class)
    white, letter, number = (
        unpack(bits, 256) for bits in (masks.white, masks.letter, masks.number)
    )
    before_space = np.outer(~white, every_class == ord(" "))
    ends_word = np.outer(letter, ~letter & (every_class != MARK) & (every_class != ord("'")))
    ends_number = np.outer(number, ~number & (every_class != MARK))
    return before_space, before_space | ends_word | ends_number


_BEFORE_SPACE, _ALL_CUTS = _cut_tables()
BEFORE_WHITESPACE = np.tile(np.isin(np.arange(256), list(b"\t\n\v\f\r ")), (256, 1))


def _cuts_under(rules: SplitRules) -> Mask | None:
    """The table that holds for these rules, or None if no cut is known to be safe."""
    patterns = [step.pattern for step in rules.steps if isinstance(step, Split)]
    if len(patterns) != 1 or patterns[0] not in MASK_RULES:
        return None
    # A prefix space would be added after any cut that has no space after it.
    return _BEFORE_SPACE if PrefixSpace() in rules.steps else _ALL_CUTS


class Cutter:
    """Finds safe cuts. Whether a place is one depends only on the text within `reach` of it."""

    def __init__(self, rules: SplitRules, cuts: Mask | None = None) -> None:
        """`cuts` replaces the table that the rules imply, for a splitter of another kind."""
        self.rules = rules
        self.tokens = Finder(token.text for token in rules.added_tokens)
        self.reach = max(map(len, self.tokens.strings), default=1)
        self.strips_right = any(token.rstrip for token in rules.added_tokens)
        self.cuts = _cuts_under(rules) if cuts is None else cuts

    def safe_cut(self, text: str, start: int) -> int | None:
        """The first safe index from `start` on, whatever text may follow.

        >>> from minigpt_input.text.pretokenizer import training_rules
        >>> Cutter(training_rules("gpt2", [])).safe_cut("it's two  words", 1)
        4
        """
        start, last, window = max(start, 1), len(text) - self.reach, 64
        while self.cuts is not None and start <= last:
            nearby = text[start - 1 : min(start + window, last + 1)]
            classes = class_table().take(code_points(nearby)).astype(np.intp)
            for place in self.cuts.take(256 * classes[:-1] + classes[1:]).nonzero()[0]:
                if self._is_clear(text, cut := start + int(place)):
                    return cut
            start += window
            window = min(2 * window, 1 << 16)
        return None

    def _is_clear(self, text: str, cut: int) -> bool:
        """Whether a cut leaves characters, added tokens and normalisation undisturbed."""
        if "\ud800" <= text[cut] <= "\udfff":  # may be half of a letter
            return False
        before = text[max(0, cut - self.reach) : cut]
        nearby = before + text[cut : cut + self.reach]
        if self.rules.nfc and nfc(nearby) != nearby:
            return False
        position = 0
        while (match := self.tokens.search(nearby, position)) and match.start() < len(before):
            if match.end() + self.strips_right > len(before):
                return False
            position = match.start() + 1
        return True

    def chunks(self, text: str, size: int) -> Iterator[str]:
        """`text` in chunks of about `size` characters, or more where no cut is near."""
        start = 0
        while len(text) - start > size + size // 4 and (cut := self.safe_cut(text, start + size)):
            yield text[start:cut]
            start = cut
        yield text[start:]
