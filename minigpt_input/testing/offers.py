"""Checks of what else an object offers. Each way to encode or decode must agree with the plain one.

Methods are known by their usual names. One that cannot be called in the usual way is left out.
"""

import inspect
import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from minigpt_input.testing.findings import brief, difference
from minigpt_input.testing.general_checks import OTHER_TEXT, Check, Properties
from minigpt_input.testing.subject import Subject, attempt, guarded, has_surrogates
from minigpt_input.tokenizers.bpe import BPETokenizer
from minigpt_input.tokenizers.foreign import ids_in
from minigpt_input.tokenizers.libraries import unpadded
from minigpt_input.tokenizers.loading import load_tokenizer
from minigpt_input.tokenizers.words import WordTokenizer

SHORT_TEXT = 200  # characters; up to here, a stream is also fed one character at a time
LONGEST_AS_WORDS = 20_000  # characters; up to here, a text's words also make one large batch
# What a method raises when we have guessed its arguments wrongly.
_MISUNDERSTOOD = (TypeError, AttributeError, NotImplementedError, OSError, pickle.PicklingError)

Method = Callable[..., Any]


class Offers:
    def __init__(self, properties: Properties) -> None:
        self.subject, self.ids = properties.subject, properties.ids
        self.original = self.subject.original
        self.left_out: list[str] = []
        self._token_text = cache(lambda token_id: attempt(self.subject.decode, [token_id]))

    def checks(self) -> dict[str, list[Check]]:
        """By the name of each rule, a check for each method that the object has."""
        found: dict[str, list[Check]] = {}
        for rule, name, method, compare in self._candidates():
            check = partial(guarded, name, compare, name, method)
            try:
                check("a b")
            except Exception as error:
                if isinstance(error.__cause__, _MISUNDERSTOOD):
                    self.left_out.append(f"{name} was left out: {error}")
                    continue
            found.setdefault(rule, []).append(check)
        return found

    def _candidates(self) -> Iterator[tuple[str, str, Method, Callable[..., str | None]]]:
        methods = self._methods()
        for rule, compare, names in (
            ("other methods", self._same_ids, ("encode_ordinary", "encode_to_numpy")),
            ("other methods", self._same_count, ("count_tokens",)),
            ("batch", self._batch, ("encode_batch", "batch_encode", "encode_ordinary_batch")),
            ("batch", self._decoded_batch, ("decode_batch", "batch_decode")),
            ("stream", self._stream, ("encode_stream", "encode_iterable")),
            ("stream", self._decoded_stream, ("decode_stream",)),
            ("offsets", self._offsets, ("encode_with_offsets",)),
            ("offsets", self._decoded_offsets, ("decode_with_offsets",)),
            ("saving", self._same_after_loading, ("save", "pickle")),
        ):
            for name in names:
                if callable(methods.get(name)) and (
                    "decode" not in name or self.subject.raw_decode
                ):
                    yield rule, name, methods[name], compare

    def _methods(self) -> dict[str, Any]:
        """The object's methods. Those of the well-known libraries are put under the usual names."""
        original, library = self.original, self.subject.adapter.library
        plain = {"add_special_tokens": False}
        methods: dict[str, Any] = {}
        if library == "tokenizers":
            methods["encode_batch"] = lambda rows: map(
                unpadded, original.encode_batch(rows, **plain)
            )
            if hasattr(original, "decode_batch"):  # tokenizers 1.0 has neither this nor offsets
                methods["decode_batch"] = partial(original.decode_batch, skip_special_tokens=False)
                methods["encode_with_offsets"] = lambda text: _with_offsets(
                    original.encode(text, **plain)
                )
        elif library == "transformers":
            call = partial(original, verbose=False, **plain)
            methods["encode_batch"] = lambda rows: call(rows)["input_ids"]
            if original.is_fast:
                methods["encode_with_offsets"] = lambda text: _with_offsets(call(text).encodings[0])
        elif library == "sentencepiece":
            methods["encode_batch"] = self.subject.adapter.encode_as_given
        else:
            methods = {name: attempt(getattr, original, name) for name in dir(type(original))}
            methods |= getattr(original, "__dict__", {})
        can_save = hasattr(original, "save") or library == "transformers"
        methods["save"] = (
            cache(lambda: Subject(_reloaded(original, library), ...)) if can_save else None
        )
        methods["pickle"] = cache(lambda: Subject(pickle.loads(pickle.dumps(original)), ...))
        if attempt(methods["pickle"]) is None:  # many a good object cannot be pickled
            del methods["pickle"]
        return methods

    def _spells_special(self, name: str, text: str) -> bool:
        """There, the `ordinary` methods are meant to differ from `encode`."""
        return "ordinary" in name and self.subject.special_pattern.search(text) is not None

    def _same_ids(self, name: str, method: Method, text: str) -> str | None:
        if self._spells_special(name, text):
            return None
        return difference("encode", self.ids(text), name, ids_in(method(text)))

    def _same_count(self, name: str, method: Method, text: str) -> str | None:
        expected, count = len(self.ids(text)), method(text)
        return (
            None if count == expected else f"encode gives {expected} IDs, and {name} says {count}"
        )

    def _rows_of(self, text: str) -> tuple[list[str], list[list[int]]]:
        """A batch of uneven texts around this one, and their IDs one at a time."""
        others = ["", OTHER_TEXT, *(text.split(" ") if len(text) <= LONGEST_AS_WORDS else ())]
        ids = {row: attempt(self.subject.encode, row) for row in set(others)} | {
            text: self.ids(text)
        }
        rows = [row for row in (text, *others) if ids[row] is not None]
        return rows, [ids[row] for row in rows]

    def _batch(self, name: str, method: Method, text: str) -> str | None:
        if self._spells_special(name, text):
            return None
        rows, expected = self._rows_of(text)
        return _row_difference(rows, "encode", expected, name, [*map(ids_in, method(rows[:]))])

    def _decoded_batch(self, name: str, method: Method, text: str) -> str | None:
        rows, ids = self._rows_of(text)
        expected = [*map(self.subject.decode, ids)]
        return _row_difference(rows, "decode", expected, name, [*method([*map(list, ids)])])

    def _stream(self, name: str, method: Method, text: str) -> str | None:
        expected = self.ids(text)
        if has_surrogates(text):  # a pair that is cut in two is no longer the same text
            return None
        feeds = {"line by line": text.splitlines(keepends=True)}
        for size in (1, 3) if len(text) <= SHORT_TEXT else (len(text) // 7,):
            feeds[f"{size} characters at a time"] = [
                text[start : start + size] for start in range(0, len(text), size)
            ]
        if len(text) > LONGEST_AS_WORDS:
            del feeds["line by line"]
        for how, chunks in feeds.items():
            ids = _flattened(method(iter(chunks)))
            if problem := difference("encode", expected, f"{name}, fed {how},", ids):
                return problem
        return None

    def _decoded_stream(self, name: str, method: Method, text: str) -> str | None:
        ids = self.ids(text)[:LONGEST_AS_WORDS]
        return difference("decode", self.subject.decode(ids), name, "".join(method(iter(ids))))

    def _offsets(self, name: str, method: Method, text: str) -> str | None:
        expected = self.ids(text)
        ids, offsets = method(text)
        if problem := difference("encode", expected, name, ids_in(ids)):
            return problem
        return self._misplaced(name, text, expected, np.asarray(offsets).reshape(-1, 2).tolist())

    def _decoded_offsets(self, name: str, method: Method, text: str) -> str | None:
        ids = self.ids(text)[:SHORT_TEXT]
        if "\ufffd" in self.subject.decode(ids):  # tiktoken's takes only whole characters
            return None
        decoded, starts = method(list(ids))
        offsets = [[start, None] for start in starts]
        return self._misplaced(name, decoded, ids, offsets)

    def _misplaced(self, name: str, text: str, ids: list[int], offsets: list[Any]) -> str | None:
        """Each token lies inside the text. If no text is lost, it lies where it is spelled."""
        if len(offsets) != len(ids):
            return f"{name} gives {len(offsets)} offsets for {len(ids)} IDs"
        is_exact, last_start = self.subject.round_trips and not has_surrogates(text), 0
        for token_id, (start, end) in zip(ids, offsets, strict=True):
            if not last_start <= start <= (start if end is None else end) <= len(text):
                return f"{name} puts ID {token_id} at {start}:{end}, out of order or past the end"
            # Libraries differ on whether spaces count, and on tokens that cut a character.
            token = (self._token_text(token_id) or "").strip() if is_exact else ""
            if token and "\ufffd" not in token:
                last_start, there = start, text[start:end].strip()
                if not (there.startswith(token) if end is None else there == token):
                    return f"{name} puts the token {token!a} at {start}, on {brief(there)}"
        return None

    def _same_after_loading(self, name: str, load: Method, text: str) -> str | None:
        subject, loaded, source = self.subject, load(), f"the copy from {name}"
        has_specials = subject.special_pattern.search(text)
        ids = subject.encode_specials(text) if has_specials else self.ids(text)
        copied = loaded.encode_specials(text) if has_specials else loaded.encode(text)
        problem = difference("encode", ids, source, copied)
        if problem or not subject.adapter.can_decode:
            return problem
        texts = [attempt(one.adapter.decode_as_given, list(ids)) for one in (subject, loaded)]
        return difference("decode", texts[0], source, texts[1])


def _with_offsets(encoding: Any) -> tuple[list[int], list[Any]]:
    kept = zip(encoding.offsets, encoding.attention_mask, strict=True)
    return unpadded(encoding), [offsets for offsets, is_token in kept if is_token]


def _flattened(stream: Iterable[Any]) -> list[int]:
    """The IDs of a stream that yields them singly or in groups."""
    return [one for item in stream for one in (ids_in(item) if np.iterable(item) else [int(item)])]


def _row_difference(
    rows: list[str], source: str, expected: list[Any], name: str, results: list[Any]
) -> str | None:
    if len(results) != len(rows):
        return f"{name} gives {len(results):,} results for the {len(rows):,} texts {brief(rows)}"
    for place, (one, other) in enumerate(zip(expected, results, strict=True)):
        if problem := difference(source, one, name, other):
            return f"for text {place} of {brief(rows)}, {problem}"
    return None


def _reloaded(original: Any, library: str) -> Any:
    """A copy that has been through a file."""
    kind = type(original)
    with TemporaryDirectory() as folder:
        if library == "transformers":
            original.save_pretrained(folder)
            return kind.from_pretrained(folder)
        original.save(path := str(Path(folder, "tokenizer.json")))
        if isinstance(original, BPETokenizer):  # perhaps a subclass, with methods of its own
            return kind.from_vocabulary(load_tokenizer(path).vocabulary)  # type: ignore[union-attr]
        if isinstance(original, WordTokenizer):
            return load_tokenizer(path)
        name = next((one for one in ("load", "from_file") if hasattr(kind, one)), "load")
        if not inspect.isfunction(inspect.getattr_static(kind, name)):
            return getattr(kind, name)(path)
        # As in minbpe: `save` takes the start of a name, and `load` fills a new object.
        fresh, files = kind(), [*Path(folder).glob("*.model"), path]
        return getattr(fresh, name)(str(files[0])) or fresh
