"""Saved pages, in headless Chromium."""

import pytest

from minigpt_input import InputEmbedding, WordTokenizer
from minigpt_input.display import visible
from minigpt_input.explainer import explain, explain_token, explain_training, explain_vectors
from tests.explainer.browsing import (
    JAPANESE,
    LAPTOP,
    PHONE,
    current_step,
    is_in_sight,
    sticking_out,
    texts,
)
from tests.explainer.samples import (
    AWKWARD,
    CORPUS,
    MARKUP,
    awkward_tokenizer,
    small_tokenizer,
    tokenizer_of,
)
from tests.support import published_tokenizer

every_screen = pytest.mark.parametrize("screen", [LAPTOP, PHONE], ids=["laptop", "phone"])


def test_keys_step_through_every_merge_of_an_encoding(page, open_trace):
    trace = explain(small_tokenizer(), "lowest newer 猫")
    open_trace(trace)
    words = [piece.states[0] for piece in trace.pieces]
    assert texts(page, ".so-far .token") == [visible(token) for word in words for token in word]
    for place, piece in enumerate(trace.pieces):
        if not piece.steps:
            page.keyboard.press("ArrowRight")
            assert texts(page, ".rung .token") == [*map(visible, piece.tokens)]
        for step in piece.steps:
            page.keyboard.press("ArrowRight")
            words[place] = step.after
            assert texts(page, ".so-far .token") == [visible(t) for word in words for t in word]
            assert texts(page, ".caption .rank") == [f"rank {step.candidates[0][0]}"]
            assert texts(page, ".rung.now .token") == [visible(token) for token in step.after]
    page.keyboard.press("ArrowRight")
    assert texts(page, ".card b") == [str(token_id) for token_id in trace.ids]


def test_the_slider_the_buttons_and_a_click_on_a_piece(page, open_trace):
    trace = explain(small_tokenizer(), "lowest newer")
    open_trace(trace)
    slider = page.get_by_role("slider")
    slider.fill("2")
    page.get_by_label("Next step").click()
    assert slider.input_value() == "3"
    page.get_by_label("Previous step").click()
    slider.press("ArrowLeft")
    assert slider.input_value() == "1"
    page.locator(".piece").nth(1).click()
    assert slider.input_value() == str(len(trace.pieces[0].steps) + 1)
    page.keyboard.press("End")
    assert slider.input_value() == slider.get_attribute("max")
    page.keyboard.press("Home")
    page.keyboard.press("ArrowLeft")
    assert page.locator("output").text_content().startswith("0 /")


def test_stepping_through_training(page, open_trace):
    trace = explain_training(CORPUS, 300)
    open_trace(trace)
    for number, merge in enumerate(trace.merges, 1):
        page.keyboard.press("ArrowRight")
        corpus = [visible(token) for word in trace.corpus_after(number) for token in word]
        assert texts(page, ".corpus .token") == corpus
        assert texts(page, ".winner .token") == [visible(token) for token in merge.winner]
        assert len(texts(page, ".tie")) == (merge.tied > 1)
    page.keyboard.press("ArrowRight")
    assert texts(page, ".caption")[0].startswith("Training stops")


def test_a_tree_opens_whole_and_comes_apart(page, open_trace):
    open_trace(explain_token(small_tokenizer(), "low"))
    assert texts(page, ".node .token") == ["low", "lo", "l", "o", "w"]
    page.keyboard.press("Home")
    assert texts(page, ".node .token") == ["l", "o", "w"]


def test_awkward_text_stays_text_in_order_and_on_a_narrow_screen(page, open_trace):
    page.set_viewport_size({"width": 360, "height": 700})
    tokenizer = awkward_tokenizer()
    for trace in (
        explain_token(tokenizer, MARKUP),
        explain_training(AWKWARD * 2, 300),
        explain_vectors(tokenizer, AWKWARD),
    ):
        open_trace(trace)
        page.keyboard.press("End")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    open_trace(explain(tokenizer, AWKWARD))
    assert texts(page, ".text") == [visible(AWKWARD)]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    open_trace(explain(tokenizer, "שלום عالم"))
    lefts = [piece.bounding_box()["x"] for piece in page.locator(".token.whole").all()]
    assert len(lefts) == 3
    assert lefts == sorted(lefts)


def test_notebook_cells_step_on_their_own(page):
    cell = explain(small_tokenizer(), "lowest")._repr_html_()
    page.set_content(f"<!doctype html><p class='token'>The notebook's own</p>{cell}{cell}")
    page.locator(".stepper").nth(1).press("ArrowRight")
    assert [slider.input_value() for slider in page.get_by_role("slider").all()] == ["0", "1"]
    assert page.evaluate("getComputedStyle(document.querySelector('p')).display") == "block"


def test_without_scripts_the_steps_are_listed(browser):
    trace = explain(small_tokenizer(), "lowest")
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.set_content(trace.to_html())
        assert page.locator("body").inner_text().strip() == str(trace)


@every_screen
@pytest.mark.parametrize(
    ("name", "token"),
    [
        ("gpt2", " telecommunications"),
        ("cl100k_base", ".translatesAutoresizingMaskIntoConstraints"),
    ],
)
def test_a_long_tree_fits_and_stays_legible(page, open_trace, screen, name, token):
    page.set_viewport_size(screen)
    open_trace(explain_token(published_tokenizer(name), token))
    assert len(texts(page, ".node .token")) == 2 * len(token) - 1
    assert sticking_out(page, ".node *") == []
    assert is_in_sight(page.locator(".node .token").first)
    assert (
        page.locator(".node .token").last.evaluate(
            "token => parseFloat(getComputedStyle(token).fontSize)"
        )
        >= 14
    )


def test_a_deep_tree_turns_when_the_window_narrows(page, open_trace):
    open_trace(
        explain_token(tokenizer_of([f"b{'a' * length} a" for length in range(12)]), 256 + 11)
    )
    assert page.locator(".sideways").count() == 0
    page.set_viewport_size(PHONE)
    page.locator(".sideways").first.wait_for()
    assert sticking_out(page, ".node *") == []


@every_screen
@pytest.mark.parametrize("text", [" unbelievably", JAPANESE[:8]], ids=["English", "Japanese"])
def test_the_step_and_the_controls_stay_in_view_and_in_place(page, open_trace, gpt2, screen, text):
    page.set_viewport_size(screen)
    trace = explain(gpt2, text)
    open_trace(trace)
    button = page.get_by_label("Next step")
    place = button.bounding_box()
    for _ in range(sum(len(piece.steps) for piece in trace.pieces)):
        page.mouse.click(place["x"] + 9, place["y"] + 9)
        assert button.bounding_box() == place
        assert is_in_sight(page.locator(".rung.now .new"))
    assert sticking_out(page, ".ladder .token") == []


def test_a_word_of_a_long_text_is_found_and_jumps_to_its_steps(page, open_trace, gpt2, verdict):
    trace = explain(gpt2, verdict[:5000])
    open_trace(trace)
    for row in (".text", ".wholes"):
        page.keyboard.press("Home")
        page.locator(row).get_by_text("Hermia").first.click()
        assert "".join(texts(page, ".rung.now .token")) == "␣Hermia"
        assert is_in_sight(page.locator(".so-far .current"))
    page.locator(".wholes").get_by_text(",", exact=True).last.click()  # it has no merge
    assert texts(page, ".rung .token") == [","]
    page.keyboard.press("End")
    assert texts(page, ".id-list code") == [str(trace.ids)]


def test_an_empty_text_and_an_empty_corpus(page, open_trace):
    for trace in (explain(small_tokenizer(), ""), explain_training("", 300)):
        open_trace(trace)
        page.keyboard.press("End")
        assert current_step(page) == 1


def test_a_word_tokenizers_text_is_shown_as_typed(page, open_trace):
    open_trace(explain(WordTokenizer.train("a cat"), " a  dog"))
    assert texts(page, ".text > *") == ["␣a␣␣", "dog"]
    page.locator(".text").get_by_text("dog").click()
    assert texts(page, ".rung .token") == ["<|unk|>"]


def test_a_long_japanese_text_makes_a_small_page_that_draws_one_step(page, open_trace, gpt2):
    # No two pieces are alike, since those would be stored once.
    text = "".join(chr(0x4E00 + number) + JAPANESE[16:] for number in range(280))
    trace = explain(gpt2, text)
    assert len(text) > 5000
    assert len(trace.to_html().encode()) < 2_000_000
    open_trace(trace)
    page.get_by_role("slider").fill("3000")
    assert page.locator("body *").count() < 10_000
    assert is_in_sight(page.locator(".rung.now .new"))


def test_ties_and_the_reason_to_stop_show_from_the_start(page, open_trace, verdict):
    trace = explain_training(verdict[:3000], 400, min_frequency=8)
    open_trace(trace)
    assert "below the cutoff of 8" in texts(page, ".subtitle")[0]
    kinds = page.locator(".timeline > *").evaluate_all(
        "marks => marks.map((mark) => mark.classList[1])"
    )
    disputed = []
    for number, (kind, merge) in enumerate(zip(kinds, trace.merges, strict=True), 1):
        assert (kind in ("agreed", "disputed")) == (merge.tied > 1)
        assert (kind == "disputed") == any(pair != merge.winner for pair in merge.choices.values())
        disputed += [number] * (kind == "disputed")
    page.get_by_role("button", name="Go to merge").click()
    assert current_step(page) == disputed[0]
    page.keyboard.press("Shift+ArrowRight")
    assert current_step(page) == disputed[1]
    page.locator(".learned .token").last.click()
    assert current_step(page) == len(trace.merges)


def test_a_merge_counts_and_shows_the_pieces_that_it_changes(page, open_trace, verdict):
    trace = explain_training(verdict, 277)
    open_trace(trace)
    page.get_by_role("slider").fill("14")
    page.locator(".corpus").evaluate("box => box.scrollTop = box.scrollHeight")
    page.keyboard.press("ArrowRight")
    changed = trace.merges[14].changed
    assert f"This merge changes {len(changed)} distinct pieces" in texts(page, ".name")
    by_frequency = sorted(changed, key=lambda change: -trace.counts[change[0]])
    assert texts(page, ".corpus .token") == [
        visible(token) for _, word in by_frequency for token in word
    ]
    assert is_in_sight(page.locator(".corpus .piece").first)


def test_heat_maps_show_a_shared_row_the_sum_and_the_gradient(page, open_trace):
    tokenizer = small_tokenizer()
    embedding = InputEmbedding(300, 4, 8)
    trace = explain_vectors(tokenizer, "low low low", embedding)
    open_trace(trace)

    def colors(name, row):
        cells = page.locator(f'[data-map="{name}"] [data-row="{row}"] .heat')
        return cells.evaluate_all(
            "cells => cells.map((cell) => getComputedStyle(cell).backgroundColor)"
        )

    assert colors("tokens", 0) != colors("tokens", 1) == colors("tokens", 2)
    assert colors("inputs", 1) != colors("inputs", 2)
    page.locator('[data-map="inputs"] [data-row="2"] .heat').last.hover()
    token, position = embedding.token.weight[trace.ids[2], 3], embedding.position.weight[2, 3]
    assert texts(page, ".reading")[0].endswith(
        f"token {token:.4g} + position {position:.4g} = {token + position:.4g}"
    )
    assert page.locator('[data-map="tokens"] .same').count() == 2
    page.keyboard.press("End")
    page.locator(f'[data-map="tokenGradient"] [data-id="{trace.ids[2]}"] .heat').first.hover()
    assert texts(page, ".reading")[0].endswith("1 + 1 → 2")
