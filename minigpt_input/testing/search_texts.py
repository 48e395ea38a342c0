"""The texts that `check_tokenizer` tries: short ones first, since their faults shrink soonest."""

import string
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, product
from pydoc_data.topics import topics
from random import Random

from minigpt_input.arrays.ragged import grouped
from minigpt_input.testing.fragments import (
    CLEANED_UP,
    KINDS,
    MARKERS,
    SPECIAL_SPELLINGS,
    SURROGATES,
)

# A text and its family. Within a family texts grow, so the time of one foretells the next one's.
Sample = tuple[str, str]

MEDIUM = 5000  # characters; also the size of a text that packs many small cases
ROUND_SIZES = (100, 200, 500, 1000, 2000, 5000, 10_000, 50_000, 100_000)
BUFFER_SIZES = sorted({*(1 << power for power in range(6, 25)), *ROUND_SIZES})
RUN_UNITS = ("a", " ", "\n", "1", "!", "中", "😀", "\u0301", "ab", "A", "\x00")
LINE_ENDS = ("\n\n", "\r\n", " \n", "\n\n\n", "\n  ", "  ", ".\n", "\t\t", "   ")
MOST_SPECIALS = 100  # some vocabularies reserve thousands
_SURROGATE_CODES = range(0xD800, 0xE000)


class SearchTexts:
    """Seeded texts for a tokenizer with these special tokens and these ordinary ones."""

    def __init__(
        self, seed: int, max_length: int, specials: Sequence[str], tokens: Sequence[str]
    ) -> None:
        self.random, self.max_length, self.tokens = Random(seed), max_length, tokens
        self.own_specials = list(specials[:MOST_SPECIALS]) or [SPECIAL_SPELLINGS[0]]
        self.kinds = [*KINDS.values(), MARKERS, CLEANED_UP]

    # Short texts

    def fragments(self) -> Iterator[str]:
        """Each alone, at either end of a word, and inside one."""
        yield ""
        for fragment in chain(*self.kinds, map(chr, range(0x100))):
            yield from (fragment, f"a{fragment}", f"{fragment}a", f"a {fragment}b{fragment * 2} c")
        for surrogate in SURROGATES:
            yield from (surrogate, f"a{surrogate}b")

    def fragments_in_a_row(self) -> Iterator[str]:
        """All of them in a few texts, for the checks that cannot afford many."""
        for group in grouped(chain(*self.kinds, map(chr, range(0x100))), len, 60):
            yield "a".join(group)

    def drawn(self, count: int) -> Iterator[str]:
        # Faults of splitting need odd characters. Faults of merging need long, unusual words.
        makers = (self._tricky, self._tricky, self._random_words, self._ties)
        for _ in range(count):
            yield self._text_of(self.random.choice(makers), self.random.randint(1, 80))

    def spellings(self) -> Iterator[str]:
        """Special tokens in every position, and what only looks like one."""
        for special in dict.fromkeys([*self.own_specials, *SPECIAL_SPELLINGS]):
            other = self.random.choice(self.own_specials)
            yield from (special, special * 2, special + other, f"a{special}b{other}c{special}")
            yield from (f"a {special} b", f"a\n\n{special}\n\n", f"a  {special}'s", f"<{special}>")
            yield from (special[:-1], special[1:], special[:2], special.swapcase())
            yield special.replace("|", "") + special[:-1] + " " + special[-1]

    def look_alikes(self) -> Iterator[str]:
        """Words and texts that a cache with too short a key would take for each other."""
        for size in (3, 4, 7, 8, 9, 15, 16, 17, 32, 33, 64, 65, 128, 256):
            word = self._letters(size)
            twins = [word + "a", word + "b", "a" + word, "b" + word, word.upper(), word[::-1]]
            twins += [word + "a" + word, word + "b" + word]
            twins += ["!" * size + "\x00" * count for count in range(3)]
            yield from (*twins, " ".join(twins))

    def neighbours(self, count: int) -> Iterator[str]:
        """Tokens of the vocabulary: side by side, cut short, and with a character more."""
        longest = sorted(self.tokens, key=len)[-20:]
        yield from chain(self.tokens[:20], self.tokens[-20:], longest)
        for _ in range(count if self.tokens else 0):
            yield self._token_and_neighbour()

    # Many small cases packed into each text

    def vocabulary(self) -> Iterator[Sample]:
        """Every token once. A digit or a line end keeps each a piece by itself."""
        tokens = self.random.sample(self.tokens, len(self.tokens))
        yield from self._packed(token + ("0" if token[-1].isalpha() else "\n") for token in tokens)
        count = min(len(tokens), MEDIUM)
        yield from self._packed(self._token_and_neighbour() for _ in range(count))

    def code_points(self) -> Iterator[Sample]:
        """Before `'s`, the IDs tell whether a character was taken for a letter."""
        yield from self._packed(map("".join, product(chain(*KINDS.values()), repeat=2)))
        in_use = 0x20000  # further up lie only Chinese characters, tags and private ones
        codes = chain(range(in_use), range(in_use, sys.maxunicode, 251), range(0xE0000, 0xE0200))
        yield from self._packed(f"{chr(code)}'s" for code in codes if code not in _SURROGATE_CODES)

    def _packed(self, cases: Iterable[str]) -> Iterator[Sample]:
        for group in grouped(cases, len, min(MEDIUM, self.max_length // 2 + 1)):
            yield "packed", "".join(group)

    # Long texts

    def buffers(self, shortest: int, longest: int) -> Iterator[Sample]:
        """Texts that just fill a buffer of characters, bytes or tokens, or overflow it by one."""
        prose = "\n".join(topics.values()).encode("ascii", "ignore").decode()
        exact = [size + more for size in BUFFER_SIZES for more in (-1, 0, 1) if size <= MEDIUM]
        for size in sorted({*range(1, 130), *exact, *BUFFER_SIZES, self.max_length}):
            if shortest <= size <= min(longest, self.max_length):
                yield "prose", (prose * (size // len(prose) + 1))[:size]
                if size <= 1 << 16:
                    yield "one token for each character", ("a." * size)[:size]

    def dense(self, shortest: int, longest: int) -> Iterator[Sample]:
        """Texts in which nearly any cut changes the IDs, wherever a buffer happens to end."""
        families: dict[str, Callable[[], str]] = {
            "tricky text": self._tricky,
            "line ends": lambda: self._letters(2) + self.random.choice(LINE_ENDS),
            "one line": lambda: self.random.choice((" it's", " 12345", "  the", " 中文😀é")),
            "special tokens": lambda: self.random.choice(self.own_specials) + self._letters(1),
        }
        for size in _growing_sizes(self.max_length):
            if shortest <= size <= longest:
                for family, make in families.items():
                    yield family, self._text_of(make, size)

    def runs(self) -> Iterator[Sample]:
        """One long piece, which is where recursion and counters give out."""
        for size in _growing_sizes(self.max_length // 4):
            for unit in RUN_UNITS:
                yield f"runs of {unit!a}", unit * (size // len(unit)) + "x"
            yield "one random word", self._letters(size)

    # What texts are made of

    def _text_of(self, make: Callable[[], str], size: int) -> str:
        # A long text draws on a stock, which is many times quicker than making all anew.
        stock = [make() for _ in range(min(size // 2 + 1, MEDIUM))]
        return "".join(stock + self.random.choices(stock, k=size - len(stock)))[:size]

    def _tricky(self) -> str:
        fragment = self.random.choice(self.random.choice(self.kinds))
        return fragment * self.random.choice((1, 1, 1, 1, 1, 2, 3, 5))

    def _letters(self, count: int) -> str:
        return "".join(self.random.choices(string.ascii_lowercase, k=count))

    def _random_words(self) -> str:
        return " " + self._letters(self.random.randint(3, 16))

    def _ties(self) -> str:
        return self.random.choice("aab ") * self.random.randint(1, 6)

    def _token_and_neighbour(self) -> str:
        token, other = self.random.choices(self.tokens, k=2)
        variants = (token + other.lstrip(), token[:-1], token[1:], token + token[-1], token * 2)
        return self.random.choice((*variants, token + self._tricky(), self._tricky() + token))


def _growing_sizes(largest: int) -> list[int]:
    """
    >>> _growing_sizes(1000)
    [15, 62, 250, 1000]
    """
    return [*_growing_sizes(largest // 4), largest] if largest >= 10 else []
