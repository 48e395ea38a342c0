"""Search for text on which anybody's tokenizer goes wrong."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, filterfalse
from random import Random
from typing import TYPE_CHECKING, Any

from minigpt_input.checks import check_integer, check_number, check_texts
from minigpt_input.corpus import Texts, open_texts
from minigpt_input.errors import InputError, Option, WrongTypeError, needs_extra
from minigpt_input.testing.findings import Coverage, Failure, TokenizerCheckError
from minigpt_input.testing.general_checks import Check, Properties
from minigpt_input.testing.offers import Offers
from minigpt_input.testing.pacing import effort
from minigpt_input.testing.search import EXAMPLES, LONG_AND_DENSE, Search
from minigpt_input.testing.search_texts import MEDIUM, Sample, SearchTexts
from minigpt_input.testing.subject import Subject, attempt

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

# For plain functions, a test needs nothing from this package.
_ASSERTIONS = {
    "round trip": "assert decode(encode(text)) == text",
    "reference": "assert list(encode(text)) == list(reference(text))",
    "not constant": "assert set(encode(text)) != set(encode('Quite other words, 123.'))",
}


def check_tokenizer(
    encode: Any,
    decode: Any = ...,
    reference: Any = None,
    *,
    texts: "SearchStrategy[str] | None" = None,
    examples: Texts = (),
    search: bool = True,
    characters: Collection[str] | Callable[[str], bool] | None = None,
    special_tokens: Sequence[str] = (),
    max_examples: int = 1000,
    max_length: int = 300_000,
    max_seconds: float = 30,
    threads: int = 4,
    seed: int = 0,
) -> Coverage:
    """Return the number of texts that passed, which prints what they covered, or raise.

    encode: a function from a text to IDs, or a tokenizer, whose other methods are checked too.
    decode: a function. By default the tokenizer's own; None for one that normalises its input.
    reference: a function or a tokenizer that must give the same IDs.
    examples: your own texts, tried first. With `search=False`, they are the only ones.
    texts: a Hypothesis strategy, to draw from in place of the built-in search.
    characters: the only ones to use, or a test of one character, such as `str.isascii`.
    special_tokens: spellings to try, which `encode` may refuse with a ValueError.
    max_examples, max_length: how many random short texts to try, and how long the long ones are.
    max_seconds: of processor time, roughly. A slow tokenizer gets fewer and shorter texts.
    threads: how many call it at once; 1 for a tokenizer that is not meant for that.

    >>> try:
    ...     check_tokenizer(lambda text: text.strip(" ").encode(), lambda ids: bytes(ids).decode())
    ... except TokenizerCheckError as error:
    ...     print(error.failures[0])
    round trip fails on ' ': IDs [] decode to ''
    """
    _check_callables(encode, decode, reference)
    check_integer("max_examples", max_examples, 1)
    check_integer("max_length", max_length, 1, 1 << 24)
    check_integer("threads", threads, 1, 64)
    check_integer("seed", seed, 0)
    check_number("max_seconds", max_seconds)
    subject = Subject(encode, decode, check_texts(special_tokens))
    properties = Properties(subject, None if reference is None else Subject(reference))
    offers = Offers(properties)
    general, offered = _general_checks(properties), offers.checks() if subject.is_object else {}
    run = Search(properties, general, offered, _cleaner(characters))

    for text in open_texts(examples):
        run.try_text(EXAMPLES, text)
    if search and texts is not None:
        _draw_from(texts, run, max_examples, seed)
    elif search:
        _search_built_in(run, seed, max_examples, max_length, max_seconds)

    together = {
        "not constant": run.check_not_constant,
        "determinism": lambda: run.check_recalled("determinism", 1),
    } | ({"threads": lambda: run.check_recalled("threads", threads)} if threads > 1 else {})
    for check in together.values():
        if not run.failures:
            check()
    if run.failures:
        raise TokenizerCheckError(
            [
                Failure(name, text, detail, _assertion(name, properties, encode, decode))
                for name, (text, detail) in run.failures.items()
            ]
        )
    _check_something_was_checked(run)
    return Coverage(
        run.kinds.total(),
        checks=tuple(dict.fromkeys([*general, *offered, *together])),
        kinds=dict(run.kinds),
        longest=run.longest,
        refused=run.refused,
        notes=(*_notes(properties), *offers.left_out, *run.notes),
    )


def _check_callables(encode: Any, decode: Any, reference: Any) -> None:
    if not (decode in (None, ...) or callable(decode)):
        raise WrongTypeError(Option("decode"), " must be a function, such as a tokenizer's method")
    for name, value in (
        ("encode", encode),
        ("reference", str.encode if reference is None else reference),
    ):
        if isinstance(value, str) or not callable(getattr(value, "encode", value)):
            raise WrongTypeError(
                Option(name), " must be a function or a tokenizer, such as load_tokenizer('gpt2')"
            )


def _general_checks(properties: Properties) -> dict[str, list[Check]]:
    subject = properties.subject
    # The libraries have settings, such as single_word, under which a spelling stays text.
    is_plain_object = subject.is_object and subject.adapter.library == "your code"
    return {
        name: [check]
        for name, check, applies in (
            ("round trip", properties.round_trip, subject.round_trips),
            ("determinism", properties.determinism, True),
            ("reference", properties.agreement, properties.reference is not None),
            ("IDs in range", properties.ids_in_range, True),
            ("whole text", properties.whole_text, not subject.round_trips and properties.two_words),
            (
                "special tokens",
                properties.special_tokens,
                is_plain_object and subject.specials and subject.round_trips,
            ),
        )
        if applies and not (name == "whole text" and properties.reference)
    }


def _cleaner(characters: Collection[str] | Callable[[str], bool] | None) -> Callable[[str], str]:
    if characters is None:
        return str
    is_allowed = cache(characters if callable(characters) else set(characters).__contains__)
    return lambda text: "".join(filter(is_allowed, text))


def _draw_from(texts: "SearchStrategy[str]", run: Search, max_examples: int, seed: int) -> None:
    with needs_extra("testing"):
        from hypothesis import Phase, find, settings
        from hypothesis.errors import NoSuchExample
        from hypothesis.strategies import SearchStrategy

    if not isinstance(texts, SearchStrategy):
        raise InputError("texts must be a Hypothesis strategy; pass fixed strings as examples=")

    def try_and_go_on(text: str) -> bool:
        run.try_text("your strategy", text)
        return False

    options = settings(
        max_examples=max_examples,
        phases=[Phase.generate],
        database=None,
        derandomize=False,
        deadline=None,
    )
    with suppress(NoSuchExample):
        find(texts, try_and_go_on, settings=options, random=Random(seed))


def _search_built_in(
    run: Search, seed: int, max_examples: int, max_length: int, max_seconds: float
) -> None:
    sides = [one for one in (run.properties.subject, run.properties.reference) if one]
    tokens = next((side.tokens for side in sides if side.tokens), [])
    specials = [special for side in sides for special in side.specials]
    specials = list(dict.fromkeys(specials)) or sides[0].tokens_that_look_special
    # One special token would have a whole packed text refused.
    ordinary = list(filterfalse(set(specials).__contains__, tokens))
    make = SearchTexts(seed, max_length, specials, ordinary)

    def short(texts: Iterable[str]) -> Iterator[Sample]:
        return (("short", text[:max_length]) for text in texts)

    stages = [
        ("fragments", short(make.fragments())),
        ("fragments in a row", short(make.fragments_in_a_row())),
        ("random", short(make.drawn(max_examples))),
        ("special spellings", short(make.spellings())),
        ("look-alikes", short(make.look_alikes())),
        ("tokens and neighbours", short(make.neighbours(max_examples // 2))),
        ("buffer sizes", chain(make.buffers(0, MEDIUM), make.dense(0, MEDIUM))),
        ("vocabulary", make.vocabulary()),
        ("code points", make.code_points()),
        ("runs", make.runs()),
        ("buffer sizes", make.buffers(MEDIUM + 1, max_length)),
        (LONG_AND_DENSE, make.dense(MEDIUM + 1, max_length)),
    ]
    deadline = effort() + max_seconds  # only now, as a large vocabulary takes seconds to set up
    for done, (kind, samples) in enumerate(stages):
        # Most stages need less than an equal share of the time, so each may take two.
        share = min(1, 2 / (len(stages) - done + 1)) * max(0, deadline - effort())
        run.try_in_time(kind, samples, share)
        if run.failures and kind not in ("fragments", "fragments in a row"):
            return


def _check_something_was_checked(run: Search) -> None:
    properties = run.properties
    if not run.kinds:
        raise InputError("no text was checked: none was given, or every one was refused")
    if properties.not_compared and not properties.compared:
        raise InputError(f"the reference encoded none of the texts: {properties.reference_problem}")


def _assertion(name: str, properties: Properties, encode: Any, decode: Any) -> str:
    """It calls things what `check_tokenizer` calls them, and an object `tokenizer`."""
    reference, is_object = properties.reference, hasattr(encode, "encode")
    if name in _ASSERTIONS and not is_object and not (reference and reference.is_object):
        return _ASSERTIONS[name]
    arguments = ["tokenizer" if is_object else "encode"]
    arguments += [] if decode is ... else ["None" if decode is None else "decode"]
    arguments += ["reference=reference"] if reference else []
    # These faults show only among other texts.
    arguments += ["examples=[text]"] + ["search=False"] * (name not in ("threads", "determinism"))
    call = f"check_tokenizer({', '.join(arguments)})"
    return f"from minigpt_input.testing import check_tokenizer\n{call}"


def _notes(properties: Properties) -> Iterator[str]:
    subject = properties.subject
    if subject.is_lossy:
        yield "no round trip, since it is set to normalise text or has an unknown token"
    elif not subject.round_trips:
        yield "no round trip, since there is no decode"
    if properties.reference is None:
        yield "no reference, so wrong merges would go unseen"
    if properties.not_compared:
        yield f"{properties.not_compared:,} texts were not compared, since the reference declined"
    if properties.shares_lists:
        yield "encode returns the same list again, so a caller that changes it spoils later calls"
    if subject.raw_decode and attempt(subject.decode, [-1]):
        yield "decode([-1]) gives text, where an error would be safer"
