"""The one way in for an argument that holds texts: strings, paths or a Corpus."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, repeat
from numbers import Integral
from typing import Any

from minigpt_input.corpus.byte_cuts import SafeCut
from minigpt_input.corpus.corpus import Corpus
from minigpt_input.corpus.tasks import Chunk, MemoryChunk, Task, tasks_from
from minigpt_input.errors import InputError

Texts = str | os.PathLike[str] | Iterable[str | os.PathLike[str] | Corpus]

_LONGEST_PATH = 4096
_GLOB_OF_FILES = re.compile(r"\S*(\*\S*\.\w+|\w/\*+)")  # such as *.txt or books/*


class Documents:
    """Strings, each of which is one document, perhaps with paths among them.

    It reads as a Corpus does, and can be read again if `items` can.

    >>> [task.texts() for task in Documents(["one", "two", "three"]).tasks(6, None)]
    [['one', 'two'], ['three']]
    """

    def __init__(self, items: Iterable[object]) -> None:
        self._items = items

    def __iter__(self) -> Iterator[str]:
        for item in self._each_item():
            if isinstance(item, str):
                yield item
            else:
                yield from _corpus_of(item)

    def _each_item(self) -> Iterable[object]:
        if isinstance(self._items, Mapping):
            return chain.from_iterable(repeat(*counted) for counted in self._items.items())
        return self._items

    @property
    def size(self) -> int | None:
        """Characters of text, or None if only reading them would tell."""
        if isinstance(self._items, list | tuple) and all(map(isinstance, self._items, repeat(str))):
            return sum(map(len, self._items))
        return None

    def tasks(
        self, size: int, safe_cut: SafeCut | None, *, checksums: bool = False
    ) -> Iterator[Task]:
        """Tasks of about `size` characters, as `Corpus.tasks` gives them."""
        return tasks_from(self._chunks(size, safe_cut), size, checksums)

    def _chunks(self, size: int, safe_cut: SafeCut | None) -> Iterator[Chunk]:
        waiting: list[str] = []
        room = size
        for item in self._each_item():
            if not isinstance(item, str):
                if waiting:
                    yield MemoryChunk(waiting)
                    waiting, room = [], size
                yield from _corpus_of(item).chunks(size, safe_cut)
                continue
            start = 0
            while len(item) - start > size and safe_cut and (cut := safe_cut(item, start + size)):
                yield MemoryChunk([*waiting, item[start:cut]], ends_document=False)
                waiting, room, start = [], size, cut
            waiting.append(item[start:] if start else item)
            room -= len(item) - start or 1  # so that empty documents cannot pile up
            if room <= 0:
                yield MemoryChunk(waiting)
                waiting, room = [], size
        if waiting:
            yield MemoryChunk(waiting)


def open_texts(texts: Texts) -> Corpus | Documents:
    """The documents that an argument stands for. A string is a document, and a Path is read.

    A Counter holds each of its strings as often as it says.

    >>> list(open_texts("one text")), list(open_texts({"ab": 2, "c": 1}))
    (['one text'], ['ab', 'ab', 'c'])
    """
    if isinstance(texts, Corpus | Documents):
        return texts
    if isinstance(texts, Mapping):
        _check_counts(texts)
        return Documents(texts)
    if hasattr(texts, "columns"):  # looping over a data frame gives the names of its columns
        raise InputError("a table is not a list of texts; pass one column, such as table['text']")
    is_single = isinstance(texts, str | bytes | bytearray) or not isinstance(texts, Iterable)
    items: Any = [texts] if is_single else texts

    # Look only as far as the first real text, which is nearly always the first item.
    rest, seen = iter(items), []
    for item in rest:
        seen.append(item)
        if not isinstance(item, str):
            _check_is_files(item)
        elif not _names_files(item):
            break
    else:
        if names := [item for item in seen if isinstance(item, str)]:
            shown = repr(names[0]) if len(seen) == 1 else f"[{names[0]!r}, ...]"
            raise InputError(
                f"{names[0]!r} names a file or folder, but a string is taken as the text itself; "
                f"to read files, pass Corpus({shown}) or Path objects"
            )
        if seen and all(isinstance(item, os.PathLike) for item in seen):
            return Corpus(seen)
    return Documents(items if isinstance(items, list | tuple) else _Resumed(seen, rest, items))


class _Resumed:
    """`items` once more from the start, though `seen` have been taken from its iterator `rest`."""

    def __init__(self, seen: list[object], rest: Iterator[object], items: Iterable[object]) -> None:
        self._next_pass: Iterable[object] = chain(seen, rest)
        self._items = items

    def __iter__(self) -> Iterator[object]:
        this_pass, self._next_pass = self._next_pass, self._items
        return iter(this_pass)


def _names_files(text: str) -> bool:
    """Texts such as "." and "/" name folders too, but nobody means them so."""
    if len(text) > _LONGEST_PATH or "\0" in text or not any(map(str.isalnum, text)):
        return False
    try:
        name = os.path.expanduser(text)
        return os.path.exists(name) or bool(_GLOB_OF_FILES.fullmatch(name) and glob.glob(name))
    except ValueError:  # a character that no file name can hold
        return False


def _check_counts(counts: Mapping[object, object]) -> None:
    for text, count in counts.items():
        if not (isinstance(text, str) and isinstance(count, Integral) and int(count) >= 0):
            raise InputError(
                "a mapping must give each text's count, as a Counter does, not "
                f"{text!r:.40}: {count!r:.40}; otherwise pass a list of the texts"
            )


def _check_is_files(item: object) -> None:
    if not isinstance(item, os.PathLike | Corpus):
        raise InputError(
            f"documents must be strings, not {type(item).__name__}; "
            "to read files, pass Corpus(paths)"
        )


def _corpus_of(item: Any) -> Corpus:
    _check_is_files(item)
    return item if isinstance(item, Corpus) else Corpus(item)
