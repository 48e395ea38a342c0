"""Text to words and special tokens, for the word-level tokenizer."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

import numpy as np

from minigpt_input.arrays.ragged import Indices, offsets_of
from minigpt_input.corpus import Texts, open_texts
from minigpt_input.formats.word_lists import MARK_PATTERN, MARKS
from minigpt_input.text.added_tokens import Specials
from minigpt_input.text.cuts import BEFORE_WHITESPACE, Cutter
from minigpt_input.text.pretokenizer import Pretokenizer
from minigpt_input.text.rules import AddedToken, SplitRules
from minigpt_input.text.surrogates import places_before_joining
from minigpt_input.text.unicode import code_points, well_formed

_CHUNK_SIZE = 1 << 16  # characters split at a time, so that a long text's words are never all held
_SEPARATOR = re.compile(rf"({MARK_PATTERN}|\s)")


def split_words(text: str, keep_whitespace: bool = False) -> list[str]:
    """Split at whitespace, and around `--` and each of `, . : ; ? _ ! " ( ) '`.

    >>> split_words("Is this-- a test?")
    ['Is', 'this', '--', 'a', 'test', '?']
    >>> split_words("Hi,  you", keep_whitespace=True)
    ['Hi', ',', ' ', ' ', 'you']
    """
    if keep_whitespace:
        return list(filter(None, _SEPARATOR.split(text)))
    for mark in MARKS:  # several times quicker than the pattern
        text = text.replace(mark, f" {mark} ")
    return text.split()


class WordSplitter:
    """Special tokens are found as for BPE, and a text may be cut before any whitespace."""

    def __init__(self, special_tokens: Iterable[AddedToken], keep_whitespace: bool) -> None:
        rules = SplitRules((), tuple(special_tokens))  # no step, so only the tokens are taken out
        self.pretokenizer = Pretokenizer(rules)
        self.cutter = Cutter(rules, BEFORE_WHITESPACE)
        self.keep_whitespace = keep_whitespace

    def runs(
        self, text: str, allowed: Specials, disallowed: Specials
    ) -> Iterator[list[str] | AddedToken]:
        """Special tokens, and the words between them in lists of a bounded size."""
        for piece in self.pretokenizer.split(text, self.pretokenizer.policy(allowed, disallowed)):
            if isinstance(piece, AddedToken):
                yield piece
            else:
                for chunk in self.cutter.chunks(piece, _CHUNK_SIZE):
                    yield split_words(chunk, self.keep_whitespace)

    def offsets(self, text: str, allowed: Specials, disallowed: Specials) -> Indices:
        """(tokens, 2) The start and the end of each word and special token.

        >>> WordSplitter([], keep_whitespace=False).offsets(" to be?", (), ()).tolist()
        [[1, 3], [4, 6], [6, 7]]
        """
        lengths: list[int] = []
        for run in self.runs(text, allowed, disallowed):
            lengths += [len(run.text)] if isinstance(run, AddedToken) else map(len, run)
        bounds = offsets_of(np.array(lengths, np.intp))
        offsets = np.stack([bounds[:-1], bounds[1:] - 1], axis=1)  # the first and last character
        mended = well_formed(text)
        if lengths and not self.keep_whitespace:  # tokens spell all but the whitespace between them
            stretches = self.pretokenizer.policy(allowed, disallowed).raw.split(mended)
            stretches[1::2] = ["x" * len(token) for token in stretches[1::2]]
            characters = code_points("".join(stretches)).view("U1")
            offsets = (~np.strings.isspace(characters)).nonzero()[0].take(offsets)
        offsets[:, 1] += 1
        return places_before_joining(offsets, text) if len(mended) < len(text) else offsets

    def count(self, texts: Texts | Mapping[str, int]) -> Counter[str]:
        """How often each word occurs. A mapping says how often each of its texts does.

        >>> WordSplitter([], keep_whitespace=False).count({"to be": 1000, "or not to": 1})
        Counter({'to': 1001, 'be': 1000, 'or': 1, 'not': 1})
        """
        documents = open_texts(texts)  # which also checks the counts of a mapping
        counts: Counter[str] = Counter()
        if isinstance(texts, Mapping):
            for text, weight in texts.items():
                for word in self._words(text):
                    counts[word] += int(weight)
        else:
            for text in documents:
                counts.update(self._words(text))
        return counts

    def _words(self, text: str) -> Iterator[str]:
        runs = self.runs(text, "all", ())
        return chain.from_iterable(run for run in runs if not isinstance(run, AddedToken))
