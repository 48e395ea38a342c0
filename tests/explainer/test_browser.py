"""The HTML file, a notebook cell and the playground, in headless Chromium."""

import pytest

from minigpt_input.display import visible
from minigpt_input.explainer import explain, explain_token, explain_training
from tests.explainer.samples import AWKWARD, CORPUS, MARKUP, awkward_tokenizer, small_tokenizer


@pytest.fixture
def open_trace(page, tmp_path):
    def open_file(trace):
        trace.save_html(tmp_path / "steps.html")
        page.goto((tmp_path / "steps.html").as_uri())

    return open_file


def texts(page, selector):
    return page.locator(f"{selector}:visible").all_text_contents()


def settle(page):
    page.wait_for_selector('#view[aria-busy="false"]')


def choose_view(page, name):
    page.get_by_role("radio", name=name).check()
    settle(page)


def type_text(page, text):
    page.get_by_label("Your text").fill(text)
    settle(page)


def test_keys_step_through_every_merge_of_an_encoding(page, open_trace):
    trace = explain(small_tokenizer(), "lowest newer é")
    open_trace(trace)
    words = [piece.states[0] for piece in trace.pieces]
    assert texts(page, ".piece .token") == [visible(token) for word in words for token in word]
    for place, piece in enumerate(trace.pieces):
        for step in piece.steps:
            page.keyboard.press("ArrowRight")
            words[place] = step.after
            assert texts(page, ".piece .token") == [visible(t) for word in words for t in word]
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
    assert texts(page, ".node .token") == ["l", "o", "w", "lo", "low"]
    page.keyboard.press("Home")
    assert texts(page, ".node .token") == ["l", "o", "w"]


def test_awkward_text_stays_text_in_order_and_on_a_narrow_screen(page, open_trace):
    page.set_viewport_size({"width": 360, "height": 700})
    tokenizer = awkward_tokenizer()
    for trace in (explain_token(tokenizer, MARKUP), explain_training(AWKWARD * 2, 300)):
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


def test_without_scripts_every_step_is_listed(browser):
    trace = explain(small_tokenizer(), "lowest")
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.set_content(trace._repr_html_())
        assert len(texts(page, ".rung")) == len(trace.pieces[0].states)
        assert texts(page, ".piece .token") == ["low", "est"]


def test_playground_typing_and_clicking(page, playground):
    page.goto(playground.url)
    type_text(page, "")
    page.keyboard.type("low lower")
    settle(page)
    for number, tokenizer in enumerate(playground.tokenizers):
        tokens = page.locator(f'.column[data-number="{number}"] .token').all()
        ids = tokenizer.encode("low lower")
        assert [int(token.get_attribute("data-id")) for token in tokens] == ids
        assert texts(page, ".count b")[number].startswith(f"{len(ids)} token")

    page.locator(".line .token").first.click()
    page.wait_for_selector("dialog[open]")
    assert texts(page, "dialog .node .token") == ["l", "o", "w", "lo", "low"]
    page.get_by_label("Close").press("Enter")
    page.locator(".line .token").nth(1).press("Enter")
    page.wait_for_selector("dialog[open]")
    assert texts(page, "dialog .node .token")[-1] == "␣lower"
    page.keyboard.press("Escape")
    assert not page.locator("dialog").is_visible()


def test_playground_builds_a_long_text_as_it_scrolls_into_view(page, playground):
    page.goto(playground.url)
    text = "low --> <!-- lower\n" * 300 + f"--!>{MARKUP}"
    type_text(page, text)
    column = page.locator('[data-number="0"]')
    assert column.locator(".token").count() < 1000
    column.locator(".line").last.scroll_into_view_if_needed()
    last_line = column.locator(".line").last.locator(".token")
    last_line.first.wait_for()
    assert "".join(last_line.all_text_contents()) == f"--!>{MARKUP}"
    type_text(page, f"{text}.")
    assert column.locator(".lines").evaluate("box => box.scrollTop") > 1000


def test_playground_training_with_a_cutoff_and_a_tie_rule(page, playground):
    page.goto(playground.url)
    type_text(page, "mn ab\nyz")
    choose_view(page, "Training")
    page.get_by_label("Next step").click()
    assert "below the cutoff of 2" in texts(page, ".caption")[0]
    page.get_by_label("Cutoff").fill("1")
    settle(page)
    assert texts(page, ".winner .token") == ["␣", "a"]
    page.get_by_label("Tie rule").select_option("largest_bytes")
    settle(page)
    assert texts(page, ".winner .token") == ["y", "z"]


def test_playground_windows_and_refusals(page, playground):
    page.goto(playground.url)
    type_text(page, "12345678")
    choose_view(page, "Windows")
    page.get_by_label("Context size").fill("2")
    page.get_by_label("Stride").fill("4")
    settle(page)
    assert texts(page, ".x .id") == [str(ord(digit)) for digit in "1256"]
    assert texts(page, ".y .id") == [str(ord(digit)) for digit in "2367"]
    page.get_by_label("Stride").fill("0")
    settle(page)
    assert "Stride must be" in texts(page, ".error")[0]


def test_playground_keeps_awkward_text_as_text_in_every_view(page, playground):
    page.goto(playground.url)
    type_text(page, MARKUP * 2)
    assert "".join(texts(page, '[data-number="1"] .token')) == MARKUP * 2
    page.locator('[data-number="1"] .token').first.click()
    page.get_by_label("Close").click()
    for name in ("Encoding", "Training", "Windows"):
        choose_view(page, name)
        assert page.locator("#view .token").count() > 10
        assert page.locator("#view :is(img, script)").count() == 0
