"""The automaton against the plain splitter, on drawn patterns and in lanes of any length."""

import random
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest

from benchmarks.split_patterns import DEEPSEEK, ONE_STEP
from minigpt_input.errors import InputError
from minigpt_input.text.array_steps import (
    BOUNDARY_PIECE,
    PieceArrays,
    apply_step,
    apply_steps,
    stages_of,
)
from minigpt_input.text.automaton import lanes, strides
from minigpt_input.text.automaton.compiled import Automaton, automaton_for
from minigpt_input.text.automaton.graph import NoTables
from minigpt_input.text.automaton.machines import Machine
from minigpt_input.text.cuts import Cutter
from minigpt_input.text.rules import Split, SplitRules
from minigpt_input.text.steps import splitter_for

SETS = ["a", "a", "b", "1", " ", "é", "[ab]", "[^a]", r"\p{L}", r"\S", r"\s", r"\d", r"[\s\S]"]
REPEATS = ["?", "*", "+", "+", "{2}", "{1,2}", "{1,3}", "{2,}"]
ALPHABETS = ["ab", "a1", "ab1 ", "aaaaaaaaaaaab \né", "abé中😀 1"]


def drawn_item(generator, depth):
    if depth and generator.random() < 0.3:
        opening = generator.choice(["(?:", "(?:", "(?>", "(?=", "(?!"])
        item = f"{opening}{drawn_pattern(generator, depth - 1)})"
        if opening in ("(?=", "(?!"):
            return item
    else:
        item = generator.choice(SETS)
    if generator.random() < 0.5:
        item += generator.choice(REPEATS) + generator.choice(["", "", "", "?", "+"])
    return item + "$" * (generator.random() < 0.03)


def drawn_pattern(generator, depth=2):
    return "|".join(
        "".join(drawn_item(generator, depth) for _ in range(generator.randint(1, 3)))
        for _ in range(generator.randint(1, 3))
    )


def by_tables(step, texts):
    assert automaton_for(step.pattern)
    return apply_step(step, PieceArrays.from_texts(texts)).tobytes()


def by_plain_splitter(step, texts):
    split = splitter_for(step)
    return [piece for text in texts for piece in (*map(str.encode, split(text)), BOUNDARY_PIECE)]


def check_safe_cuts(step, text):
    split, cutter, cut = splitter_for(step), Cutter(SplitRules((step,))), 0
    while cut := cutter.safe_cut(text, cut + 1):
        assert split(text[:cut]) + split(text[cut:]) == split(text), (step, text, cut)


def set_lanes(monkeypatch, generator):
    rows = generator.choice([1, 2, 3, 7, 50])
    monkeypatch.setattr(lanes, "rows_for", lambda symbols: rows)
    monkeypatch.setattr(lanes, "GUESS_ROWS", generator.randint(1, 3))
    monkeypatch.setattr(lanes, "FEWEST_REPAIRS", generator.choice([0, 1, 100]))


@pytest.mark.parametrize("seed", range(4))
def test_drawn_patterns_give_the_plain_pieces_and_safe_cuts(seed, monkeypatch):
    generator, compiled = random.Random(seed), 0
    for _ in range(100):
        set_lanes(monkeypatch, generator)
        step = Split(drawn_pattern(generator), keep_gaps=True)
        if automaton_for(step.pattern):
            compiled += 1
            for alphabet in ALPHABETS:
                lengths = generator.choices(range(16), k=6)
                texts = ["".join(generator.choices(alphabet, k=length)) for length in lengths]
                assert by_tables(step, texts) == by_plain_splitter(step, texts), (step, texts)
                check_safe_cuts(step, max(texts, key=len))
    assert compiled > 50


@pytest.mark.parametrize("seed", range(2))
def test_drawn_steps_in_a_row_run_as_one_automaton(seed, monkeypatch):
    generator, composed = random.Random(seed), 0
    for _ in range(60):
        set_lanes(monkeypatch, generator)
        steps = [Split(drawn_pattern(generator, 1), True) for _ in range(generator.randint(2, 3))]
        if not all(automaton_for(step.pattern) for step in steps):
            continue
        composed += len(stages_of(tuple(steps))) == 1
        for alphabet in ALPHABETS:
            texts = pieces = ["".join(generator.choices(alphabet, k=30))]
            for step in steps:
                pieces = [smaller for piece in pieces for smaller in splitter_for(step)(piece)]
            found = apply_steps(tuple(steps), PieceArrays.from_texts(texts)).tobytes()
            assert found == [*map(str.encode, pieces), BOUNDARY_PIECE], (steps, texts)
    assert composed > 25


def test_patterns_in_every_spelling_give_tiktokens_pieces():
    pytest.importorskip("tiktoken")
    from tests.text.pattern.engines import random_cases, tiktoken_pieces

    compared = 0
    for pattern, texts in random_cases(seed=0, count=150):
        if automaton_for(pattern) and not automaton_for(pattern).can_be_empty:
            for text, expected in zip(texts, tiktoken_pieces(pattern, texts), strict=True):
                assert by_tables(Split(pattern), [text])[:-1] == [*map(str.encode, expected)]
                compared += 1
    assert compared > 200


@pytest.mark.parametrize("pattern", [*ONE_STEP.values(), *DEEPSEEK], ids=[*ONE_STEP, 1, 2, 3])
def test_known_patterns_on_long_runs_in_any_lanes(pattern, monkeypatch):
    generator, step = random.Random(0), Split(pattern, keep_gaps=True)
    assert automaton_for(pattern).strides.width == 4
    for _ in range(20):
        set_lanes(monkeypatch, generator)
        runs = generator.choices([*"aA中\u0301'! \n/1٣", "'ll", "'S"], k=30)
        texts = ["".join(run * generator.choice([1, 1, 1, 2, 100]) for run in runs)]
        assert by_tables(step, texts) == by_plain_splitter(step, texts)


@pytest.mark.parametrize("pattern", ONE_STEP.values(), ids=ONE_STEP)
def test_safe_cuts_of_known_patterns_in_every_short_text(pattern):
    for letters in product("sA中\u0301'\n 1", repeat=4):
        check_safe_cuts(Split(pattern), "".join(letters))


def test_tables_too_large_for_four_bytes_a_step_take_two(monkeypatch):
    monkeypatch.setattr(strides, "MOST_CELLS", 10_000)
    automaton = Automaton(ONE_STEP["cl100k"])
    data = PieceArrays.from_texts(["We've 12345 né"]).through_padding
    assert automaton.find(data).starts.tolist() == [0, 2, 5, 6, 9, 11, 15, 16]
    assert automaton.strides.width == 2


@pytest.mark.parametrize("seed", range(20))
def test_lanes_equal_one_symbol_at_a_time(seed, monkeypatch):
    """Each symbol permutes the states, so the machine never forgets and most guesses are wrong."""
    set_lanes(monkeypatch, random.Random(seed))
    generator = np.random.default_rng(seed)
    next_state = np.array([generator.permutation(5) for _ in range(3)], np.uint8)
    machine = Machine(next_state, output=np.arange(15).reshape(3, 5))
    symbols, state, expected = generator.integers(3, size=1050), 0, []
    for symbol in symbols:
        expected.append(machine.output[symbol, state])
        state = next_state[symbol, state]
    folded = lanes.fold(symbols, lanes.rows_for(len(symbols)))
    assert lanes.run_in_lanes(machine, folded).T.ravel().tolist() == expected


def test_a_million_digits_go_in_threes_from_the_right():
    pieces = apply_step(Split(ONE_STEP["digits-from-right"]), PieceArrays.from_texts(["1" * 10**6]))
    assert np.array_equal(pieces.offsets[:-1], [0, *range(1, 10**6 + 1, 3)])


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        (r"\bx", "looks behind"),
        (r"(a)\1", "refers back"),
        (r"(?:a?b?)+c", "repeats something that can be empty"),
        (r"a{1,100000}", "nodes"),
        (r"[ab]{12}a", "states|outlooks"),
        ("|".join(f"{chr(0x4E00 + index)}x" for index in range(70)), "classes"),
    ],
)
def test_what_has_no_tables_stays_on_the_plain_splitter(pattern, reason):
    with pytest.raises(NoTables, match=reason):
        Automaton(pattern)
    step, texts = Split(pattern, keep_gaps=True), ["x aabc 一x", "", "ab" * 9]
    assert apply_step(step, PieceArrays.from_texts(texts)).tobytes() == by_plain_splitter(
        step, texts
    )


def test_skipped_text_is_an_error_in_a_later_step_too():
    pieces = apply_step(Split(r"\S+|\s+"), PieceArrays.from_texts(["one two"]))
    with pytest.raises(InputError, match="skips ' '"):
        apply_step(Split(r"\w+"), pieces)


def test_threads_may_share_the_tables():
    step = Split(ONE_STEP["o200k"])
    texts = [f"{index}: It's né 中文\n" * 3000 for index in range(8)]
    with ThreadPoolExecutor(4) as pool:
        results = [*pool.map(lambda text: by_tables(step, [text]), texts)]
    assert results == [by_plain_splitter(step, [text]) for text in texts]
