"""Where a long text can be cut without changing its pieces."""

import re
from collections.abc import Iterator

from minigpt_input.text.added_tokens import Finder
from minigpt_input.text.masks import MASK_RULES
from minigpt_input.text.normalizing import nfc
from minigpt_input.text.rules import PrefixSpace, Split, SplitRules
from minigpt_input.text.unicode import shape_of_text

# In a shape, the last character before a place where every named pattern ends a piece.
_BEFORE_SPACE = r"[^\t-\r ](?= )"
_END_OF_WORD = "[A-Za-zªſ](?=[^A-Za-zªſ\u0300'])"
_END_OF_NUMBER = "[0-9](?=[^0-9\u0300])"


class Cutter:
    """Finds safe cuts. Whether a place is one depends only on the text within `reach` of it."""

    def __init__(self, rules: SplitRules) -> None:
        self.rules = rules
        self.tokens = Finder(token.text for token in rules.added_tokens)
        self.reach = max(map(len, self.tokens.strings), default=1)
        self.strips_right = any(token.rstrip for token in rules.added_tokens)
        patterns = [step.pattern for step in rules.steps if isinstance(step, Split)]
        self.can_cut = len(patterns) == 1 and patterns[0] in MASK_RULES
        self.candidates = _BEFORE_SPACE
        if PrefixSpace() not in rules.steps:  # which would add a space after any other cut
            self.candidates += f"|{_END_OF_WORD}|{_END_OF_NUMBER}"

    def safe_cut(self, text: str, start: int) -> int | None:
        """The first safe index from `start` on, whatever text may follow.

        >>> from minigpt_input.text.pretokenizer import training_rules
        >>> Cutter(training_rules("gpt2", [])).safe_cut("it's two  words", 1)
        4
        """
        start, last, window = max(start, 1), len(text) - self.reach, 64
        while self.can_cut and start <= last:
            shape = shape_of_text(text[start - 1 : min(start + window, last + 1)])
            for match in re.finditer(self.candidates, shape):
                if self._is_clear(text, cut := start + match.start()):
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
