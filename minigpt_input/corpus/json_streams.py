"""Records in JSON that is not one to a line: an array, or indented objects one after another.

Only the brackets and commas around the records are read here. `json` parses each record, so
memory holds one record and one block however long the array is.
"""

import json
import re
from collections.abc import Iterable, Iterator

from minigpt_input.corpus.records import LONGEST_RECORD, json_problem, parse_json, record_problem
from minigpt_input.errors import FormatError

_NOT_SPACE = re.compile(r"[^ \t\r\n\ufeff]")
_LONGEST_WORD = len(r"\ud83d\ude00")  # a value that is cut short fails within this of its end


def is_cut_short(error: json.JSONDecodeError) -> bool:
    """Whether more text could mend the error."""
    return error.msg.startswith("Unterminated") or len(error.doc) - error.pos <= _LONGEST_WORD


class JsonRecords:
    """The values in a text, where an array stands for its items.

    >>> list(JsonRecords("a.json", ['[{"text": "a"}, {"te', 'xt": "b"}]']).documents("text"))
    ['a', 'b']
    """

    def __init__(self, name: str, blocks: Iterable[str]) -> None:
        self._name, self._blocks = name, iter(blocks)
        self._text, self._position = "", 0
        self._lines_before = 0  # in the text that has been let go
        self._record_start = 0

    def documents(self, field: str) -> Iterator[str]:
        for count, record in enumerate(self, 1):
            document = record.get(field) if isinstance(record, dict) else None
            if not isinstance(document, str):
                problem = record_problem(record, field)
                raise self._error(self._record_start, f"record {count}: ", *problem)
            yield document

    def __iter__(self) -> Iterator[object]:
        while character := self._next_character():
            if character == "[":
                yield from self._items()
            else:
                yield self._record()

    def _items(self) -> Iterator[object]:
        self._position += 1
        while (character := self._next_character()) != "]":
            if not character:
                raise self._error(self._position, "the array has no end; the file is cut short")
            yield self._record()
            if (character := self._next_character()) == ",":
                self._position += 1
            elif character not in ("]", ""):
                raise self._error(self._position, "not valid JSON: a comma is missing; mend it")
        self._position += 1

    def _next_character(self) -> str:
        """Move on to the next character that is not whitespace. At the end, it is ""."""
        while not (match := _NOT_SPACE.search(self._text, self._position)):
            self._position = len(self._text)
            if not self._read_more():
                return ""
        self._position = match.start()
        return match[0]

    def _record(self) -> object:
        while True:
            try:
                record, end = parse_json(self._text, self._position)
            except json.JSONDecodeError as error:
                if is_cut_short(error) and self._read_more():
                    continue
                raise self._error(error.pos, *json_problem(error.msg)) from None
            except ValueError, RecursionError:
                raise self._error(self._position, *json_problem(None)) from None
            self._record_start, self._position = self._position, end
            return record

    def _read_more(self) -> bool:
        """At least double the unread text, so that a long record is parsed only a few times."""
        unread = len(self._text) - self._position
        if unread > LONGEST_RECORD:
            raise self._error(
                self._position,
                f"a record is longer than {LONGEST_RECORD >> 20} MB; save the records as one "
                "array with nothing around it, or as JSON Lines",
            )
        blocks, wanted = [], min(unread, LONGEST_RECORD - unread)
        while wanted >= 0 and (block := next(self._blocks, "")):
            blocks.append(block)
            wanted -= len(block)
        if blocks:
            self._lines_before += self._text.count("\n", 0, self._position)
            self._text, self._position = "".join([self._text[self._position :], *blocks]), 0
        return bool(blocks)

    def _error(self, position: int, *problem: object) -> FormatError:
        line = self._lines_before + self._text.count("\n", 0, position) + 1
        return FormatError(f"{self._name}:{line}: ", *problem)
