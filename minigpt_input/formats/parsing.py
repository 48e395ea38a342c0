"""Files as text or as JSON, with errors that give the file and the line."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from types import NoneType
from typing import Any

from minigpt_input.bpe.vocabulary import MAX_VOCABULARY_SIZE
from minigpt_input.errors import FormatError, Option
from minigpt_input.files import StrPath, note_input
from minigpt_input.formats.downloads import MAX_FILE_BYTES

MAX_NESTING = 32  # of one part of a tokenizer.json; real ones reach 7
_LONG_TABLE = 100  # entries; those of a longer one get no layout of their own


_KINDS = {
    dict: "an object",
    list: "a list",
    str: "a string",
    int: "an integer",
    bool: "true or false",
}
_PUNCTUATION = re.compile(r"\s*[\[{:,]?\s*")


def read_bytes(path: StrPath) -> bytes:
    note_input(path)
    with open(path, "rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise FormatError(f"{path}: over {MAX_FILE_BYTES:,} bytes is too large for a vocabulary")
    return data


def brief(value: object) -> str:
    """A value from a file, short enough for a message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


@dataclass(frozen=True)
class TextFile:
    name: str
    text: str

    @classmethod
    def read(cls, path: StrPath) -> TextFile:
        return cls.decode(str(path), read_bytes(path))

    @classmethod
    def decode(cls, name: str, data: bytes) -> TextFile:
        try:
            return cls(name, data.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise FormatError(
                f"{name}, line {line}: not UTF-8. The file is cut short, saved in another "
                "encoding, or binary"
            ) from None

    def error(self, line: int, *problem: str | Option) -> FormatError:
        return FormatError(f"{self.name}, line {line}: ", *problem)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The number and the words of each line that is not blank."""
        lines = self.text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        return (row for row in enumerate(map(str.split, lines), 1) if row[1])

    def json(self) -> Node:
        try:
            return Node(json.loads(self.text), self)
        except json.JSONDecodeError as error:
            problem = f"not valid JSON ({error.msg}: column {error.colno})"
            rest = self.text[error.pos :].strip()
            if "\n" not in rest and rest != "}":
                problem += "; is the file cut short?"
            raise self.error(error.lineno, problem) from None
        except RecursionError, ValueError:
            raise self.error(1, "the JSON is nested too deeply or holds a huge number") from None


@dataclass(slots=True)  # a frozen one takes three times as long to make, and a file needs many
class Node:
    r"""A value in a JSON file that knows its place. A missing key reads as null.

    >>> model = TextFile("t.json", '{"model":\n {"merges": 7}}').json()["model"]
    >>> model["dropout"].value is None
    True
    >>> model["merges"].expect(list)
    Traceback (most recent call last):
    minigpt_input.errors.FormatError: t.json, line 2: model.merges: expected a list, found 7
    """

    value: Any
    file: TextFile
    path: tuple[str | int, ...] = ()

    def __getitem__(self, key: str | int) -> Node:
        value = self.expect(dict).get(key) if isinstance(key, str) else self.expect(list)[key]
        return Node(value, self.file, (*self.path, key))

    def __iter__(self) -> Iterator[Node]:
        """The items of a list. Null is an empty list."""
        items = enumerate(self.expect(list, []))
        return (Node(value, self.file, (*self.path, index)) for index, value in items)

    def expect[Value](self, kind: type[Value], default: Value | None = None) -> Value:
        """The value, which must be of this kind, or null if there is a default."""
        if self.value is None and default is not None:
            return default
        if type(self.value) is not kind:
            raise self._unexpected(_KINDS[kind])
        return self.value

    def entries(self) -> list[Node]:
        """The values of an object, or the items of a list."""
        return [*map(self.__getitem__, self.value)] if type(self.value) is dict else [*self]

    def column(self, key: str, kind: type, optional: bool = False) -> list[Any]:
        """The value of `key` in each of the `entries`, with no node made for any of them.

        >>> TextFile("t.json", '[{"id": 7}, {}]').json().column("id", int, optional=True)
        [7, None]
        """
        entries = self.value.values() if type(self.value) is dict else self.expect(list, [])
        with suppress(TypeError):  # an entry is no object
            values = [*map(dict.get, entries, repeat(key))]
            if set(map(type, values)) <= {kind, NoneType if optional else kind}:
                return values
        # Something is wrong, and the nodes can say where.
        fields = (entry[key] for entry in self.entries())
        return [None if optional and each.value is None else each.expect(kind) for each in fields]

    def one_of(self, choices: Collection[str]) -> Any:
        if self.expect(str) not in choices:
            raise self.error(f"{brief(self.value)} is not supported, only {', '.join(choices)}")
        return self.value

    def token_id(self) -> int:
        if not 0 <= (token_id := self.expect(int)) < MAX_VOCABULARY_SIZE:
            raise self._unexpected(f"an ID from 0 to {MAX_VOCABULARY_SIZE - 1:,}")
        return token_id

    def shallow(self) -> Node:
        """This node, once it is known to be safe to walk by recursion."""
        level = [self.value]
        for _ in range(MAX_NESTING):
            level = [
                child
                for parent in level
                if isinstance(parent, dict | list)
                for child in (parent.values() if isinstance(parent, dict) else parent)
            ]
        if level:
            raise self.error(f"nested over {MAX_NESTING} levels deep")
        return self

    def error(self, *problem: str | Option) -> FormatError:
        place = "".join(
            f".{key}" if isinstance(key, str) and key.isidentifier() else f"[{brief(key)}]"
            for key in self.path
        )
        return self.file.error(self._line(), place and f"{place.lstrip('.')}: ", *problem)

    def _unexpected(self, wanted: str) -> FormatError:
        found = "nothing" if self.value is None else brief(self.value)
        return self.error(f"expected {wanted}, found {found}")

    def _line(self) -> int:
        """The parser keeps no positions, so walk the text again, down this node's path."""
        text = self.file.text
        position = len(text) - len(text.lstrip())
        for key in self.path:
            position = next((at for name, at in _children(text, position) if name == key), position)
        return text.count("\n", 0, position) + 1


def _children(text: str, start: int) -> Iterator[tuple[str | int, int]]:
    """The key or index of each value in the object or list at `start`, and where it begins."""

    def past_punctuation(position: int) -> int:
        match = _PUNCTUATION.match(text, position)
        assert match  # it can match nothing
        return match.end()

    read_value = json.JSONDecoder().raw_decode
    position, index = past_punctuation(start), 0
    while text[start] in "[{" and text[position] not in "]}":
        key: str | int = index
        if text[start] == "{":
            key, end = read_value(text, position)
            position = past_punctuation(end)
        yield key, position
        position, index = past_punctuation(read_value(text, position)[1]), index + 1


def json_bytes(document: object) -> bytes:
    """JSON with one entry on each line, so that two vocabularies can be compared with diff."""
    text = "".join([*_indented(document, 0), "\n"])
    return text.encode(errors="backslashreplace")  # which is JSON's escape for a lone surrogate


def _indented(value: Any, depth: int) -> Iterator[str]:
    """Like `json.dumps(indent=1)`, which is several times slower since it runs in Python."""
    if not (value and isinstance(value, dict | list | tuple)):
        yield json.dumps(value, ensure_ascii=False)
        return
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    new_line = "\n" + " " * (depth + 1)
    yield opening + new_line
    if len(value) > _LONG_TABLE:
        yield json.dumps(value, ensure_ascii=False, separators=("," + new_line, ": "))[1:-1]
    else:
        for index, item in enumerate(value):
            yield "," + new_line if index else ""
            if isinstance(value, dict):
                yield json.dumps(item, ensure_ascii=False) + ": "
            yield from _indented(value[item] if isinstance(value, dict) else item, depth + 1)
    yield "\n" + " " * depth + closing
