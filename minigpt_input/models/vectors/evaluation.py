"""Files that test word vectors, word pairs and analogies, and the scores that come of them."""

import csv
import io
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from minigpt_input.arrays.ragged import Array
from minigpt_input.corpus import DEFAULT_ENCODING, text_chunks
from minigpt_input.errors import FormatError
from minigpt_input.files import StrPath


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
    sections: dict[str, "AnalogyScore"] = field(default_factory=dict, repr=False)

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
    """Lines of `word word rating`, perhaps under a row of column names."""
    pairs = []
    for index, (number, line) in enumerate(_lines(path, encoding)):
        fields = _fields(line)
        if index == 0 and len(fields) == 3 and _is_column_name(fields[2]):
            continue
        try:
            first, second, rating = fields
            if not (first and second and math.isfinite(float(rating))):
                raise ValueError
        except ValueError:
            raise FormatError(
                f"{path}: line {number}: expected two words and a number such as 7.5, "
                f"not {line[:80]!r}"
            ) from None
        pairs.append((first, second, float(rating)))
    return pairs


def _is_column_name(text: str) -> bool:
    return text[:1].isalpha() and text.lower() not in ("nan", "inf")


def read_analogies(path: StrPath, encoding: str = DEFAULT_ENCODING) -> dict[str, list[list[str]]]:
    """Lines of four words, `man king woman queen`, by section. A line `: name` opens a section."""
    sections: dict[str, list[list[str]]] = {}
    name = ""
    for number, line in _lines(path, encoding):
        if line.startswith(":"):
            name = line[1:].strip()
        elif len(words := _fields(line)) == 4:
            sections.setdefault(name, []).append(words)
        else:
            raise FormatError(
                f"{path}: line {number}: expected four words or ': section', not {line[:80]!r}"
            )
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
