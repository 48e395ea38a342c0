"""Text to words and special tokens, for the word-level tokenizer."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from minigpt_input.corpus import Texts, open_texts
from minigpt_input.formats.word_lists import MARK_PATTERN, MARKS
from minigpt_input.text.added_tokens import Specials
from minigpt_input.text.cuts import BEFORE_WHITESPACE, Cutter
from minigpt_input.text.pretokenizer import Pretokenizer
from minigpt_input.text.rules import AddedToken, SplitRules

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
