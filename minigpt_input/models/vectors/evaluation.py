"""Files that test word vectors, word pairs and analogies, and the scores that come of them."""

import csv
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.corpus import DEFAULT_ENCODING, text_chunks
from minigpt_input.errors import FormatError
from minigpt_input.files import StrPath

MAX_HEADER_LINES = 10  # a title and the like may stand above the names of the columns

# The names of columns in WordSim-353, SimLex-999 and tables like them.
_WORD_COLUMN = re.compile(r"(word|term|w)[ _]?[12]", re.IGNORECASE)
_RATING_COLUMN = re.compile(
    r"score|rating|similarity|relatedness|simlex-?999|human \(mean\)", re.IGNORECASE
)
_DECIMAL_COMMA = re.compile(r"^(-?\d+),(\d\d?)$")  # 7,5 but not 1,234, which may be a thousand


@dataclass(frozen=True)
class PairScore:
    """How well cosine similarity follows people's ratings, from -1 to 1."""

    spearman: float
    pearson: float
    scored: int
    skipped: int  # pairs with an unknown word


@dataclass(frozen=True)
class AnalogyScore:
    correct: int
    scored: int
    skipped: int  # questions with an unknown word
    sections: dict[str, AnalogyScore] = field(default_factory=dict, repr=False)

    @property
    def accuracy(self) -> float:
        return self.correct / self.scored if self.scored else math.nan


def ranks(values: Array) -> Array:
    """Each value's place in rising order, from 1. Equal values share their mean place.

    >>> ranks(np.array([30, 10, 30, 20]))
    array([3.5, 1. , 3.5, 2. ])
    """
    _, distinct, counts = np.unique(values, return_inverse=True, return_counts=True)
    mean_places: Array = np.cumsum(counts) - (counts - 1) / 2
    return mean_places[distinct]


def read_pairs(path: StrPath, encoding: str = DEFAULT_ENCODING) -> list[tuple[str, str, float]]:
    """Lines of `word word rating`, or a wider table whose header says which columns those are."""
    lines = list(_lines(path, encoding))
    n_header_lines, columns = _find_header([line for _, line in lines[:MAX_HEADER_LINES]])
    pairs = []
    for number, line in lines[n_header_lines:]:
        fields = _fields(line)
        try:
            first, second, rating = fields if columns is None else (fields[at] for at in columns)
            value = float(_DECIMAL_COMMA.sub(r"\1.\2", rating))
            if not (first and second and math.isfinite(value)):
                raise ValueError
        except ValueError, IndexError:
            raise FormatError(
                f"{path}: line {number}: expected two words and a number such as 7.5, not "
                f"{line[:80]!r}; in a wider table, name those columns word1, word2 and score"
            ) from None
        pairs.append((first, second, value))
    return pairs


def _find_header(first_lines: list[str]) -> tuple[int, list[int] | None]:
    """How many lines precede the pairs, and the columns of the words and the rating if named.

    >>> _find_header(["Our ratings", "word1,word2,POS,SimLex999", "old,new,A,1.58"])
    (2, [0, 1, 3])
    >>> _find_header(["left right verdict", "old new 1.58"]), _find_header(["old new 1.58"])
    ((1, None), (0, None))
    """
    rows = [_fields(line) for line in first_lines]
    for index, names in enumerate(rows):
        words = [at for at, name in enumerate(names) if _WORD_COLUMN.fullmatch(name)]
        ratings = [at for at, name in enumerate(names) if _RATING_COLUMN.fullmatch(name)]
        if len(words) == 2 and len(ratings) == 1:
            return index + 1, words + ratings
    has_header = rows and len(rows[0]) == 3 and _is_column_name(rows[0][2])
    return (1 if has_header else 0), None


def _is_column_name(text: str) -> bool:
    return text[:1].isalpha() and text.lower() not in ("nan", "inf")


def read_analogies(path: StrPath, encoding: str = DEFAULT_ENCODING) -> dict[str, list[list[str]]]:
    """Lines of four words, `man king woman queen`, by section. A line `: name` opens a section."""
    sections: dict[str, list[list[str]]] = {}
    name = ""
    lines = list(_lines(path, encoding))
    # In a file that parts its words with spaces, a comma belongs to a word, as in 1,000.
    questions = [line for _, line in lines if not line.startswith(":")]
    uses_spaces = 2 * sum(_fields(line) == line.split() for line in questions) > len(questions)
    for number, line in lines:
        if line.startswith(":"):
            name = line[1:].strip()
            continue
        words = line.split()
        if not uses_spaces or len(words) != 4 or re.search("[,;] ", line):
            words = _fields(line)
        if len(words) != 4:
            raise FormatError(
                f"{path}: line {number}: expected four words or ': section', not {line[:80]!r}"
            )
        sections.setdefault(name, []).append(words)
    return sections


def _lines(path: StrPath, encoding: str) -> Iterator[tuple[int, str]]:
    """The numbered lines, without comments and empty rows."""
    text = io.StringIO("".join(text_chunks(path, encoding)), newline=None)
    for number, line in enumerate(text, 1):
        if len(line) > csv.field_size_limit():
            raise FormatError(f"{path}: line {number} is too long to be a row of words")
        if (row := line.strip().rstrip("\t;, ")) and not row.startswith("#"):
            yield number, row


def _fields(line: str) -> list[str]:
    """Split at tabs, semicolons, commas or spaces: the first of these that the line holds."""
    delimiter = next((mark for mark in "\t;," if mark in line), None)
    if delimiter is None:
        return line.split()
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]
