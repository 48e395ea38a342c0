"""Where a long text can be cut without changing its pieces."""

from collections.abc import Iterator

import numpy as np

from minigpt_input.arrays.bits import unpack
from minigpt_input.arrays.ragged import Mask
from minigpt_input.text.added_tokens import Finder
from minigpt_input.text.masks import MASK_RULES, Classes
from minigpt_input.text.normalizing import nfc
from minigpt_input.text.rules import PrefixSpace, Split, SplitRules
from minigpt_input.text.unicode import MARK, code_points, shape_table


def _cut_tables() -> tuple[Mask, Mask]:
    """By the shapes of two neighbours, (256, 256): whether every named pattern parts them.

    The first table has only the cuts before a space, and the second has all.
    """
    shapes = np.arange(256, dtype=np.uint8)
    classes = Classes(shapes)
    white, letter, number = (
        unpack(bits, 256) for bits in (classes.white, classes.letter, classes.number)
    )
    before_space = np.outer(~white, shapes == ord(" "))
    ends_word = np.outer(letter, ~letter & (shapes != MARK) & (shapes != ord("'")))
    ends_number = np.outer(number, ~number & (shapes != MARK))
    return before_space, before_space | ends_word | ends_number


_BEFORE_SPACE, _ALL_CUTS = _cut_tables()


class Cutter:
    """Finds safe cuts. Whether a place is one depends only on the text within `reach` of it."""

    def __init__(self, rules: SplitRules) -> None:
        self.rules = rules
        self.tokens = Finder(token.text for token in rules.added_tokens)
        self.reach = max(map(len, self.tokens.strings), default=1)
        self.strips_right = any(token.rstrip for token in rules.added_tokens)
        patterns = [step.pattern for step in rules.steps if isinstance(step, Split)]
        self.can_cut = len(patterns) == 1 and patterns[0] in MASK_RULES
        # A prefix space would be added after any cut that has no space after it.
        self.cuts = _BEFORE_SPACE if PrefixSpace() in rules.steps else _ALL_CUTS

    def safe_cut(self, text: str, start: int) -> int | None:
        """The first safe index from `start` on, whatever text may follow.

        >>> from minigpt_input.text.pretokenizer import training_rules
        >>> Cutter(training_rules("gpt2", [])).safe_cut("it's two  words", 1)
        4
        """
        start, last, window = max(start, 1), len(text) - self.reach, 64
        while self.can_cut and start <= last:
            nearby = text[start - 1 : min(start + window, last + 1)]
            shape = shape_table().take(code_points(nearby)).astype(np.intp)
            for place in self.cuts.take(256 * shape[:-1] + shape[1:]).nonzero()[0]:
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
        """`text` in safe parts of about `size` characters, or more where no cut is near."""
        start = 0
        while len(text) - start > size + size // 4 and (cut := self.safe_cut(text, start + size)):
            yield text[start:cut]
            start = cut
        yield text[start:]
