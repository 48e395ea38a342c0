"""Words with their vectors: neighbours, analogies, evaluation, files and a plot."""

import difflib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from minigpt_input.arrays.ragged import Array, Indices
from minigpt_input.checks import as_array, check_integer
from minigpt_input.corpus import DEFAULT_ENCODING
from minigpt_input.display import visible
from minigpt_input.errors import InputError, UnknownTokenError, WrongTypeError
from minigpt_input.files import StrPath
from minigpt_input.models.token_ids import tokens_by_id
from minigpt_input.models.vectors.evaluation import (
    AnalogyScore,
    PairScore,
    ranks,
    read_analogies,
    read_pairs,
)
from minigpt_input.models.vectors.vector_files import read_vectors, vector_writer
from minigpt_input.text.unicode import well_formed
from minigpt_input.tokenizers.base import Tokenizer, check_is_tokenizer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SPACE = visible(" ")  # how the name of a token shows its leading space
SIMILARITIES_AT_ONCE = 1 << 23
MAX_PLOTTED = 1000

Words = str | Iterable[str]


class WordVectors:
    """Row i of `vectors` belongs to `words[i]`. Similarity is the cosine of two vectors' angle.

    >>> vectors = WordVectors(["man", "woman", "king", "queen"], [[1, 0], [1, 1], [3, 0], [3, 2]])
    >>> round(vectors.similarity("man", "woman"), 3)
    0.707
    >>> [word for word, _ in vectors.analogy("man", "king", "woman")]
    ['queen']
    """

    def __init__(self, words: Iterable[str], vectors: ArrayLike) -> None:
        if isinstance(words, str | set | frozenset):  # its letters, or no order
            raise WrongTypeError(f"expected a list of words, not a {type(words).__name__}")
        self.words = list(words)
        # Read-only, since the lengths of the rows are worked out once.
        self.vectors: Array = np.asarray(as_array(vectors), np.float32).view()  # (words, dim)
        self.vectors.flags.writeable = False
        if self.vectors.ndim != 2 or len(self.vectors) != len(self.words) or not self.vectors.size:
            raise InputError(
                f"{len(self.words):,} words need vectors of shape ({len(self.words)}, dim), "
                f"none of them empty, not {self.vectors.shape}"
            )
        self._rows: dict[str, int] = {}
        for row, word in enumerate(self.words):
            if not isinstance(word, str) or self._rows.setdefault(word, row) != row:
                raise InputError(f"words must be distinct strings; word {row:,} is {word!r}")
        self._lengths = _lengths(self.vectors)
        if not (is_finite := np.isfinite(self._lengths)).all():
            word = self.words[is_finite.argmin()]
            raise InputError(f"the vector of {word!r} holds NaN, or a number that is too large")

    @classmethod
    def load(cls, path: StrPath, *, format: str | None = None, limit: int | None = None) -> Self:
        """Read a "word2vec", "binary" or "glove" file, or only its first `limit` words."""
        return cls(*read_vectors(path, format, limit))

    @classmethod
    def from_table(cls, table: ArrayLike, tokenizer: Tokenizer) -> Self:
        """A copy of a model's token table. Tokens are named as `visible` spells them: `␣king`."""
        check_is_tokenizer(tokenizer)
        rows = as_array(table)
        if rows.ndim != 2:
            raise InputError("expected a 2-D array, such as embedding.token.weight")
        if len(rows) < tokenizer.n_vocab:
            raise InputError(
                f"a table of shape {rows.shape} has no row for each of the {tokenizer.n_vocab:,} "
                f"IDs of {tokenizer.name}; pass the tokenizer that the model was trained with"
            )
        ids: dict[str, int] = {}
        for token_id, token in tokens_by_id(tokenizer).items():
            ids.setdefault(visible(token), token_id)
        return cls(ids, rows[list(ids.values())])

    def save(self, path: StrPath, *, format: str | None = None) -> None:
        """Write "word2vec", "binary" or "glove". By default .bin is binary, all else word2vec."""
        with vector_writer(path, format) as write:
            write(self.words, self.vectors)

    def save_word2vec(self, path: StrPath, *, binary: bool | None = None) -> None:
        """Write word2vec's text or binary format. By default, a .bin file is binary."""
        self.save(path, format=None if binary is None else "binary" if binary else "word2vec")

    def save_glove(self, path: StrPath) -> None:
        self.save(path, format="glove")

    @property
    def dim(self) -> int:
        return int(self.vectors.shape[1])

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        return self._find(word) is not None

    def __getitem__(self, word: str) -> Array:
        vector: Array = self.vectors[self.row(word)]
        return vector

    def __repr__(self) -> str:
        return f"<WordVectors: {len(self):,} words, {self.dim} dimensions>"

    def row(self, word: str) -> int:
        """A word's index. A token may be given as its text, `" king"`, or its name, `"␣king"`."""
        if (row := self._find(word)) is not None:
            return row
        close = difflib.get_close_matches(_plain(str(word)[:100]), self._plain_rows, cutoff=0.75)
        known = ", ".join(repr(self.words[self._plain_rows[match]]) for match in close)
        hint = f"the closest spellings: {known}" if close else "training leaves out rare words"
        raise UnknownTokenError(f"{word!r} is not among the {len(self):,} words; {hint}")

    def similarity(self, first: str, second: str) -> float:
        return float(np.vecdot(*self._directions([self.row(first), self.row(second)])))

    def most_similar(
        self, positive: Words, negative: Words = (), *, count: int = 10
    ) -> list[tuple[str, float]]:
        """The words nearest to the `positive` ones minus the `negative` ones, those left out."""
        added, subtracted = self._rows_of(positive), self._rows_of(negative)
        if not added + subtracted:
            raise InputError("give at least one word")
        target = self._directions(added).sum(axis=0) - self._directions(subtracted).sum(axis=0)
        return self._nearest(target, count, excluded=added + subtracted)

    def analogy(self, a: str, b: str, c: str, *, count: int = 10) -> list[tuple[str, float]]:
        """`a` is to `b` as `c` is to what? The words nearest to b - a + c."""
        return self.most_similar([b, c], [a], count=count)

    def nearest(self, vector: ArrayLike, *, count: int = 10) -> list[tuple[str, float]]:
        """The words nearest to any vector, with their similarities."""
        target = as_array(vector).astype(np.float32)
        if target.shape != (self.dim,) or not np.isfinite(target).all():
            raise InputError(f"expected {self.dim} finite numbers; their shape is {target.shape}")
        return self._nearest(target, count, excluded=[])

    def evaluate_pairs(self, path: StrPath, *, encoding: str = DEFAULT_ENCODING) -> PairScore:
        """Correlate similarity with a file's ratings. Case is ignored, unknown words skipped."""
        pairs = read_pairs(path, encoding)
        rows = self._find_plain([pair[:2] for pair in pairs], width=2)
        known = (rows >= 0).all(axis=1)
        ratings = np.array([rating for _, _, rating in pairs])[known]
        cosines = np.vecdot(self._directions(rows[known, 0]), self._directions(rows[known, 1]))
        if len(set(ratings)) < 2 or len(set(cosines)) < 2:
            raise InputError(
                f"{path}: the vectors know {len(ratings):,} of its {len(pairs):,} pairs; a "
                "correlation needs two that differ in rating and in similarity"
            )
        spearman = float(np.corrcoef(ranks(ratings), ranks(cosines))[0, 1])
        pearson = float(np.corrcoef(ratings, cosines)[0, 1])
        return PairScore(spearman, pearson, len(ratings), len(pairs) - len(ratings))

    def evaluate_analogies(
        self, path: StrPath, *, encoding: str = DEFAULT_ENCODING
    ) -> AnalogyScore:
        """Answer a file's analogies. Case is ignored, and unknown words are skipped."""
        sections = {}
        for name, questions in read_analogies(path, encoding).items():
            rows = self._find_plain(questions, width=4)
            rows = rows[(rows >= 0).all(axis=1)]
            step = max(SIMILARITIES_AT_ONCE // len(self), 1)
            batches = (rows[start : start + step] for start in range(0, len(rows), step))
            correct = sum(int((self._answers(batch) == batch[:, 3]).sum()) for batch in batches)
            sections[name] = AnalogyScore(correct, len(rows), len(questions) - len(rows))
        scored = sum(section.scored for section in sections.values())
        skipped = sum(section.skipped for section in sections.values())
        if not scored:
            raise InputError(f"{path}: the vectors know the words of none of {skipped:,} analogies")
        correct = sum(section.correct for section in sections.values())
        return AnalogyScore(correct, scored, skipped, sections)

    def project(self, words: Words) -> Array:
        """(words, 2) points: the words' directions, seen along their first two principal axes."""
        rows = self._rows_of(words)
        check_integer("the number of words to plot", len(rows), 2, MAX_PLOTTED)
        directions = self._directions(rows)
        left, sizes, _ = np.linalg.svd(directions - directions.mean(axis=0), full_matrices=False)
        points = np.zeros((len(rows), 2))
        points[:, : self.dim] = (left * sizes)[:, :2]
        points *= np.where(points[0] > 0, -1, 1)  # an axis has no sign of its own, so fix one
        return points

    def plot(self, words: Words) -> "Figure":
        """A Matplotlib figure of the labelled points from `project`."""
        from minigpt_input import charts  # needs the extra `plot`

        labels = [self.words[row] for row in self._rows_of(words)]
        points = self.project(labels)
        figure = charts.new_picture(7, 5.5)
        axes = figure.add_subplot(xlabel="first principal axis", ylabel="second principal axis")
        axes.spines[["top", "right"]].set_visible(False)
        axes.margins(0.1)
        axes.scatter(points[:, 0], points[:, 1], s=14)
        for label, (x, y) in zip(labels, points, strict=True):
            text, fonts = charts.drawable(label)
            axes.annotate(
                text, (x, y), (4, 3), textcoords="offset points", fontfamily=fonts, parse_math=False
            )
        return figure

    def _find(self, word: object) -> int | None:
        if not isinstance(word, str):
            return None
        if word in self._rows:
            return self._rows[word]
        return self._rows.get(visible(word), self._rows.get(well_formed(word)))

    def _rows_of(self, words: Words) -> list[int]:
        return [self.row(word) for word in ([words] if isinstance(words, str) else words)]

    def _directions(self, rows: Sequence[int] | Indices) -> Array:
        """The rows' vectors, scaled to length 1."""
        directions: Array = self.vectors[rows] / self._lengths[rows, None]
        return directions

    def _nearest(self, target: Array, count: int, excluded: list[int]) -> list[tuple[str, float]]:
        cosines = self.vectors @ (target / _lengths(target)) / self._lengths
        cosines[excluded] = -np.inf
        count = min(check_integer("count", count, 1), len(self) - len(set(excluded)))
        close = np.flatnonzero(cosines >= np.partition(cosines, -count)[-count])
        best = close[np.argsort(-cosines[close], kind="stable")[:count]]
        return [(self.words[row], float(cosines[row])) for row in best]

    @cached_property
    def _plain_rows(self) -> dict[str, int]:
        """The row for each plain spelling: the first, but `␣king` before the word ending `king`."""
        rows = sorted(range(len(self)), key=lambda row: not self.words[row].startswith(SPACE))
        return {_plain(self.words[row]): row for row in reversed(rows)}

    @cached_property
    def _plain_row_of(self) -> Indices:
        """(words,) the row that stands for each word's plain spelling."""
        return np.array([self._plain_rows[_plain(word)] for word in self.words])

    def _find_plain(self, lines: Iterable[Sequence[str]], width: int) -> Indices:
        """(lines, width) rows, with -1 for unknown words."""
        rows = [self._plain_rows.get(_plain(word), -1) for words in lines for word in words]
        return np.array(rows, np.intp).reshape(-1, width)

    def _answers(self, questions: Indices) -> Indices:
        """For rows a, b, c, the word nearest to b - a + c that is no spelling of those three."""
        given = questions[:, :3]
        a, b, c = map(self._directions, given.T)
        scores = (b - a + c) @ self.vectors.T  # (questions, words)
        scores /= self._lengths
        np.put_along_axis(scores, given, -np.inf, axis=1)
        answers: Indices = self._plain_row_of[scores.argmax(axis=1)]
        for index in np.flatnonzero((answers[:, None] == given).any(axis=1)):  # such as "King"
            scores[index, np.isin(self._plain_row_of, given[index])] = -np.inf
            answers[index] = self._plain_row_of[scores[index].argmax()]
        return answers


def _plain(word: str) -> str:
    return unicodedata.normalize("NFC", word.removeprefix(SPACE).casefold())


def _lengths(vectors: Array) -> Array:
    """Lengths to divide by. A zero vector counts as 1, so that it is similar to nothing."""
    with np.errstate(over="ignore", invalid="ignore"):
        lengths: Array = np.sqrt(np.vecdot(vectors, vectors))
    return np.where(lengths == 0, 1, lengths)
