"""Sentences whose words have tags, in the layouts that tagged corpora come in."""

import re
from collections import Counter
from collections.abc import Iterator

from minigpt_input.checks import check_integer
from minigpt_input.corpus.decoding import DEFAULT_ENCODING, text_chunks
from minigpt_input.corpus.tables import lines_of
from minigpt_input.errors import FormatError, InputError, Option
from minigpt_input.files import StrPath

Sentence = list[tuple[str, str]]  # (word, tag)

_JOINERS = "_/"
_QUOTED = re.compile(r'"(?:[^"]|"")+"')
_CONLLU_WIDTH, _CONLLU_TAG_COLUMN = 10, 4
_WORD_HEADINGS, _TAG_HEADINGS = {"word", "token", "form"}, {"tag", "pos", "upos", "label"}
_LAYOUTS = "write a sentence a line as word_TAG or word/TAG, or a word, a tab and its tag a line"


def read_tagged(
    path: StrPath, *, column: int | None = None, encoding: str = DEFAULT_ENCODING
) -> list[Sentence]:
    """A sentence a line as `word_TAG` or `word/TAG`, or a word a line, as in CoNLL and CoNLL-U.

    In the latter, a blank line ends a sentence, and `column` is the tag's, counted from 1.
    """
    name = str(path)
    lines = [line.strip() for line in lines_of(name, text_chunks(path, encoding))]
    # The layout is that of most lines, so that an error names the line that differs.
    fitting = {mark: sum(_is_joined(line, mark) for line in lines) for mark in _JOINERS}
    joiner = max(fitting, key=fitting.__getitem__)
    if 2 * fitting[joiner] < sum(map(bool, lines)):
        sentences = _from_columns(name, lines, column)
    elif column is None:
        sentences = _from_joined(name, lines, joiner)
    else:
        raise InputError(f"{name} has no columns; leave out ", Option("column"))
    if not (found := list(filter(None, sentences))):
        raise FormatError(f"{name}: has no tagged words; {_LAYOUTS}")
    return found


def _is_joined(line: str, joiner: str) -> bool:
    return bool(line) and all(joiner in item[1:-1] for item in _items(line))


def _items(line: str) -> list[str]:
    """Unlike `line.split()`, this leaves a no-break space inside its word."""
    return list(filter(None, line.replace("\t", " ").split(" ")))


def _cells(line: str) -> list[str]:
    r"""A spreadsheet may put quotes around a cell, but in a corpus a lone quote is a word.

    >>> _cells('"\t"NN"')
    ['"', 'NN']
    """
    cells = [cell.strip() for cell in line.split("\t")]
    return [cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell for cell in cells]


def _from_joined(name: str, lines: list[str], joiner: str) -> Iterator[Sentence]:
    for line_number, line in enumerate(lines, 1):
        sentence = []
        for item in _items(line):
            word, _, tag = item.rpartition(joiner)
            if not (word and tag):
                raise FormatError(
                    f"{name}:{line_number}: {item!r:.60} is not word{joiner}TAG, as the others are"
                )
            sentence.append((word, tag))
        yield sentence


def _from_columns(name: str, lines: list[str], column: int | None) -> Iterator[Sentence]:
    has_tabs = 2 * sum("\t" in line for line in lines) > sum(map(bool, lines))
    rows = [_cells(line) if has_tabs and line else _items(line) for line in lines]
    ((width, _),) = Counter(map(len, filter(None, rows))).most_common(1)
    is_conllu = any(len(row) == _CONLLU_WIDTH and row[0] == "1" for row in rows)
    word_column, usual_column = (2, _CONLLU_TAG_COLUMN) if is_conllu else (1, 2)
    width = _CONLLU_WIDTH if is_conllu else max(width, 2)
    column = usual_column if column is None else check_integer("column", column, 1, width)
    sentence: Sentence = []
    header = first if _is_header(first := next(filter(None, rows))) else None
    for line_number, row in enumerate(rows, 1):
        if not row:
            yield sentence
            sentence = []
        elif row is not header and _holds_word(row, is_conllu):
            if len(row) != width or not all(pair := (row[word_column - 1], row[column - 1])):
                raise FormatError(f"{name}:{line_number}: expected {width} columns; {_LAYOUTS}")
            sentence.append(pair)
    yield sentence


def _holds_word(row: list[str], is_conllu: bool) -> bool:
    if is_conllu:  # "#" starts a comment, 1-2 repeats two words as one, and 1.1 is not in the text
        return not any(mark in row[0] for mark in "#-.")
    return row[0] != "-DOCSTART-"


def _is_header(row: list[str]) -> bool:
    first, *others = (cell.lower() for cell in row)
    return first in _WORD_HEADINGS and not _TAG_HEADINGS.isdisjoint(others)
