"""Search for text on which anybody's tokenizer goes wrong."""

import reprlib
import string
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import takewhile
from operator import index
from random import Random
from typing import SupportsIndex

from minigpt_input.checks import check_integer
from minigpt_input.corpus import Texts, open_texts
from minigpt_input.display import printable
from minigpt_input.errors import InputError, MiniGPTError, needs_extra
from minigpt_input.testing.strategies import tie_heavy_corpora, tricky_text

with needs_extra("testing"):
    from hypothesis import Phase, find, settings
    from hypothesis import strategies as st
    from hypothesis.errors import NoSuchExample

Encode = Callable[[str], Iterable[SupportsIndex]]
Decode = Callable[[list[int]], str]
Check = Callable[[str], str | None]  # what is wrong with this text's encoding, if anything

# Encoded between two calls, to upset a tokenizer that keeps state.
_OTHER_TEXT = "Other text, 12.\n"

_SHORT = reprlib.Repr()
_SHORT.maxlist, _SHORT.maxstring = 30, 200


@dataclass(frozen=True)
class Failure:
    check: str  # "round trip", "determinism" or "reference"
    text: str  # shrunk: without any one of its characters, the check passes
    detail: str


class TokenizerCheckError(MiniGPTError, AssertionError):
    """A tokenizer that failed. `failures` holds a counter-example for each check that it failed."""

    def __init__(self, failures: Sequence[Failure]) -> None:
        super().__init__(failures)
        self.failures = tuple(failures)

    def __str__(self) -> str:
        return "\n".join(
            f"{failure.check} fails on {_SHORT.repr(failure.text)}: {printable(failure.detail)}"
            for failure in self.failures
        )


def check_tokenizer(
    encode: Encode,
    decode: Decode | None,
    reference: Encode | None = None,
    *,
    texts: st.SearchStrategy[str] | None = None,
    examples: Texts = (),
    max_examples: int = 1000,
    seed: int = 0,
) -> int:
    """Return the number of distinct texts that passed, or raise TokenizerCheckError.

    `decode(encode(text))` must be the text, `encode` must give the same IDs each time, and they
    must equal `reference(text)`. Pass `decode=None` for a tokenizer that normalises its input.
    Your own `examples` are tried first, then up to `max_examples` from the strategy `texts`.

    >>> try:
    ...     check_tokenizer(lambda text: text.strip(" ").encode(), lambda ids: bytes(ids).decode())
    ... except TokenizerCheckError as error:
    ...     print(error)
    round trip fails on ' ': IDs [] decode to ''
    """
    for name, function in {"encode": encode, "decode": decode, "reference": reference}.items():
        if not callable(function) and (function is not None or name == "encode"):
            raise InputError(f"{name} must be a function, such as a tokenizer's method")
    if texts is not None and not isinstance(texts, st.SearchStrategy):
        raise InputError("texts must be a Hypothesis strategy; pass fixed strings as examples=")
    search = _Search(
        texts=_default_texts() if texts is None else texts,
        examples=list(open_texts(examples)),
        max_examples=check_integer("max_examples", max_examples, 1),
        seed=check_integer("seed", seed, 0),
    )

    tried: set[str] = set()
    checks = _checks(partial(_ids, "encode", encode), decode, reference)

    def fails(text: str) -> bool:
        tried.add(text)
        return any(check(text) for check in checks.values())

    failures = []
    while checks and (found := search.counter_example(fails)) is not None:
        for name in [name for name, check in checks.items() if check(found)]:
            check = checks.pop(name)
            text = _shrink(found, check)
            failures.append(Failure(name, text, str(check(text))))
    if failures:
        raise TokenizerCheckError(failures)
    return len(tried)


def _default_texts() -> st.SearchStrategy[str]:
    # Faults of splitting need odd characters. Faults of merging need long, unusual words.
    words = st.lists(st.text(string.ascii_lowercase, min_size=3, max_size=16), max_size=12)
    runs = tie_heavy_corpora(max_documents=1).map("".join)
    return st.one_of(tricky_text(), tricky_text(max_size=200), words.map(" ".join), runs)


@dataclass(frozen=True)
class _Search:
    texts: st.SearchStrategy[str]
    examples: list[str]
    max_examples: int
    seed: int

    def counter_example(self, fails: Callable[[str], bool]) -> str | None:
        for text in filter(fails, self.examples):
            return text
        options = settings(
            max_examples=self.max_examples,
            phases=(Phase.generate, Phase.shrink),
            database=None,
            derandomize=False,
            deadline=None,
        )
        try:
            return find(self.texts, fails, settings=options, random=Random(self.seed))
        except NoSuchExample:
            return None


def _shrink(text: str, check: Check) -> str:
    """Delete ever smaller stretches of `text` for as long as the check still fails."""
    size = len(text)
    while size:
        before, start = text, 0
        while start < len(text):
            shorter = text[:start] + text[start + size :]
            if check(shorter):
                text = shorter
            else:
                start += size
        if text == before:
            size //= 2
    return text


# The checks


class _CrashError(Exception):
    """A function under test raised an exception, which counts as a failure."""


def _ids(name: str, encode: Encode, text: str) -> list[int]:
    try:
        return [index(token_id) for token_id in encode(text)]
    except Exception as error:
        raise _CrashError(f"{name} gave no IDs: {error!r}") from error


def _checks(
    encode: Callable[[str], list[int]], decode: Decode | None, reference: Encode | None
) -> dict[str, Check]:
    checks: dict[str, Check] = {}
    if decode is not None:
        checks["round trip"] = partial(_round_trip, encode, decode)
    checks["determinism"] = partial(_determinism, encode)
    if reference is not None:
        checks["reference"] = partial(_agreement, encode, partial(_ids, "the reference", reference))
    # A verdict is kept, since a fault that comes and goes would derail the shrinking.
    return {name: cache(partial(_verdict, check)) for name, check in checks.items()}


def _verdict(check: Check, text: str) -> str | None:
    try:
        return check(text)
    except _CrashError as error:
        return str(error)


def _round_trip(encode: Callable[[str], list[int]], decode: Decode, text: str) -> str | None:
    ids = encode(text)
    try:
        decoded = decode(list(ids))
    except Exception as error:
        raise _CrashError(f"decoding {_SHORT.repr(ids)} raised {error!r}") from error
    return None if decoded == text else f"IDs {_SHORT.repr(ids)} decode to {_SHORT.repr(decoded)}"


def _determinism(encode: Callable[[str], list[int]], text: str) -> str | None:
    first, second = encode(text), encode(text)
    if first == second:
        encode(_OTHER_TEXT)
        second = encode(text)
    return _difference(first, "and a later call gives", second)


def _agreement(
    encode: Callable[[str], list[int]], reference: Callable[[str], list[int]], text: str
) -> str | None:
    return _difference(encode(text), "and the reference gives", reference(text))


def _difference(ids: list[int], other_source: str, other: list[int]) -> str | None:
    if ids == other:
        return None
    same = len(list(takewhile(lambda two: two[0] == two[1], zip(ids, other, strict=False))))
    place = f"from position {same}, " if same else ""
    ours, theirs = _SHORT.repr(ids[same:]), _SHORT.repr(other[same:])
    return f"{place}encode gives {ours} {other_source} {theirs}"
