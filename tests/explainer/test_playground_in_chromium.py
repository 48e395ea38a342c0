"""The playground, in headless Chromium."""

import threading

import pytest

from minigpt_input import BPETokenizer
from minigpt_input.explainer.playground.tabs import VIEWS
from tests.explainer.browsing import (
    JAPANESE,
    PHONE,
    choose_view,
    current_step,
    fill,
    is_in_sight,
    settle,
    sticking_out,
    texts,
    type_text,
)
from tests.explainer.samples import CORPUS, MARKUP

TABS = ["Tokens", "Encoding", "Training", "Windows", "Vectors"]


def wait_until_closed(page):
    page.wait_for_function("() => !history.state && !document.querySelector('dialog').open")


def test_typing_and_clicking(page, playground):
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
    page.wait_for_selector("dialog[open] .tree")
    assert texts(page, "dialog .node .token") == ["low", "lo", "l", "o", "w"]
    page.get_by_label("Close").press("Enter")
    wait_until_closed(page)
    page.locator(".line .token").first.press("ArrowRight")
    page.keyboard.press("Enter")
    page.wait_for_selector("dialog[open] .tree")
    assert texts(page, "dialog .node .token")[0] == "␣lower"
    page.keyboard.press("Escape")
    assert not page.locator("dialog").is_visible()


def test_builds_a_long_text_as_it_scrolls_into_view(page, playground):
    page.goto(playground.url)
    text = "low --> <!-- lower\n" * 120 + f"--!>{MARKUP}"
    type_text(page, text)
    column = page.locator('[data-number="0"]')
    assert column.locator(".token").count() < 1000
    column.locator(".line").last.scroll_into_view_if_needed()
    last_line = column.locator(".line").last.locator(".token")
    last_line.first.wait_for()
    assert "".join(last_line.all_text_contents()) == f"--!>{MARKUP}"
    type_text(page, f"{text}.")
    assert column.locator(".lines").evaluate("box => box.scrollTop") > 1000


def test_training_with_a_cutoff_and_a_tie_rule(page, playground):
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


def test_windows_and_refusals(page, playground):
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


def test_keeps_awkward_text_as_text_in_every_view(page, playground):
    page.goto(playground.url)
    type_text(page, MARKUP * 2)
    assert "".join(texts(page, '[data-number="1"] .token')) == MARKUP * 2
    page.locator('[data-number="1"] .token').first.click()
    page.get_by_label("Close").click()
    wait_until_closed(page)
    for name in ("Encoding", "Training", "Windows", "Vectors"):
        choose_view(page, name)
        assert page.locator("#view .token").count() > 10
        assert page.locator("#view :is(img, script)").count() == 0


def test_text_tab_and_settings_survive_reload_back_and_forward(page, playground):
    def state():
        settle(page)
        tab = page.locator("[name=view]:checked").input_value()
        return (
            tab,
            page.locator("textarea").input_value(),
            page.locator("[name=merges]").input_value(),
        )

    page.goto(playground.url)
    type_text(page, CORPUS)
    choose_view(page, "Training")
    fill(page, "Merges", "30")
    page.get_by_role("slider").fill("3")
    page.reload()
    assert (*state(), current_step(page)) == ("training", CORPUS, "30", 3)
    page.go_back()
    page.locator(".side-by-side").wait_for()
    assert state() == ("tokens", CORPUS, "30")
    page.go_back()  # away from the playground
    page.go_forward()
    assert state() == ("tokens", CORPUS, "30")
    page.go_forward()
    page.locator(".timeline").wait_for()
    assert state() == ("training", CORPUS, "30")


def test_a_tree_outlasts_a_double_click_and_back_closes_it(page, playground):
    page.goto(playground.url)
    page.locator(".line .token").first.dblclick(delay=30)
    page.wait_for_selector("dialog[open] .tree")
    page.go_back()
    wait_until_closed(page)
    page.go_forward()
    page.reload()
    page.wait_for_selector("dialog[open] .tree")
    page.mouse.click(2, 2)
    wait_until_closed(page)


@pytest.mark.parametrize(("text", "character"), [("👍🏽 👍🏽 👍🏽", "🏽"), (JAPANESE, "猫")])
def test_fragments_are_bracketed_in_every_tab(page, gpt2_playground, text, character):
    page.set_viewport_size(PHONE)
    page.goto(gpt2_playground.url)
    type_text(page, text)
    for name in TABS:
        choose_view(page, name)
        assert character in texts(page, ".character")
        assert len(texts(page, ".legend")) == 1
        assert sticking_out(page, "#view .token") == []
    choose_view(page, "Tokens")
    bracket = page.locator(".bracket", has=page.get_by_text(character, exact=True)).first
    spelled = "".join(bracket.locator(".token").all_text_contents())
    assert bytes.fromhex(spelled.replace("\\x", "")) == character.encode()
    bracket.locator(".token").first.click()
    page.wait_for_selector("dialog .tree")
    assert texts(page, "dialog .subtitle")[0].endswith(character)


def test_a_slow_answer_shows_a_sign_and_holds_nothing_up(page, playground, monkeypatch):
    may_answer = threading.Event()
    monkeypatch.setitem(VIEWS, "/training", lambda form: str(may_answer.wait(300)))
    page.goto(playground.url)
    settle(page)
    try:
        page.get_by_role("radio", name="Training").check()
        page.get_by_text("Working…").first.wait_for()
        assert page.locator("#view *").count() == 0
        choose_view(page, "Tokens")
        assert len(texts(page, ".column")) == 3
        assert texts(page, ".busy") == []
    finally:
        may_answer.set()


def test_scrolled_down_the_controls_stay_under_the_pointer(page, gpt2_playground):
    page.goto(gpt2_playground.url)
    type_text(page, " unbelievably so")
    choose_view(page, "Encoding")
    button = page.get_by_label("Next step")
    for _ in range(12):
        button.click()
        assert is_in_sight(page.locator(".rung.now .new"))
    assert page.evaluate("scrollY") == 0
    page.set_viewport_size({"width": 1280, "height": 500})
    page.evaluate("scrollTo(0, 1000)")
    place = button.bounding_box()
    while current_step(page) < 15:
        page.mouse.click(place["x"] + 9, place["y"] + 9)
        assert button.bounding_box() == place


def test_a_column_is_one_stop_and_its_ids_can_be_copied(page, gpt2_playground, gpt2, verdict):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(gpt2_playground.url)
    type_text(page, verdict[:5000])
    ids = gpt2.encode(verdict[:5000])
    page.get_by_role("button", name="Copy IDs").first.press("Enter")
    page.get_by_role("button", name="Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == str(ids)

    def focus_after(key):
        page.keyboard.press(key)
        return page.evaluate("Number(document.activeElement.dataset.id)")

    assert [*map(focus_after, ["Tab", "ArrowRight", "End", "ArrowLeft", "Home"])] == [
        ids[at] for at in (0, 1, -1, -2, 0)
    ]
    assert focus_after("ArrowDown") in ids[2:30]
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.closest('.column').dataset.number") == "1"
    page.keyboard.press("Tab")
    page.keyboard.press("Control+c")
    page.locator('[data-number="1"]').get_by_role("button", name="Copied").wait_for()
    other_ids = gpt2_playground.tokenizers[1].encode(verdict[:5000])
    assert page.evaluate("navigator.clipboard.readText()") == str(other_ids)


def test_errors_name_the_field_and_an_unbroken_text_shows_its_start(page, gpt2_playground):
    page.goto(gpt2_playground.url)
    type_text(page, "吾輩は猫である" * 60)
    choose_view(page, "Encoding")
    assert texts(page, ".text")[0].startswith("吾輩は猫である")
    assert "the first 200 characters" in texts(page, ".note")[0]
    choose_view(page, "Training")
    assert texts(page, ".error") == []
    page.get_by_label("Cutoff").clear()
    page.keyboard.type("abc")
    settle(page)
    assert texts(page, ".error") == ["Cutoff must be a whole number"]


def test_every_window_can_be_reached(page, gpt2_playground, gpt2, verdict):
    ids = gpt2.encode(verdict)
    page.goto(gpt2_playground.url)
    type_text(page, verdict)
    choose_view(page, "Windows")
    page.get_by_role("button", name="Later").click()
    settle(page)
    assert texts(page, ".x th")[0] == "x[8]"
    fill(page, "Stride", "1024")
    assert (
        "Dropped between windows, as the stride jumps over them: 5,095 tokens"
        in texts(page, ".count")[0]
    )
    fill(page, "Context size", "1024")
    fill(page, "From window", "4")
    assert texts(page, ".y .id") == [str(one) for one in ids[4097:5121]]
    assert (
        "Dropped at the end, as too few for another window: 24 tokens" in texts(page, ".count")[0]
    )
    assert page.locator("#view td").count() < 4 * 1024  # what a keystroke has to lay out


def test_a_newcomers_first_look(page, gpt2_playground):
    page.goto(gpt2_playground.url)
    page.keyboard.type("hello")
    settle(page)
    assert page.get_by_label("Your text").input_value() == "hello"
    assert texts(page, ".column:has(.cheapest) .title") == ["gpt2"]
    terms = ["Byte-pair encoding", "pieces", "cutoff", "stride", "gradient"]
    for name, term in zip(TABS, terms, strict=True):
        choose_view(page, name)
        (about,) = texts(page, ".about")
        assert term in about


def test_a_trained_tokenizer_serves_the_other_tabs(page, playground):
    page.goto(playground.url)
    type_text(page, "banana bandana banana")
    choose_view(page, "Training")
    page.get_by_role("button", name="Use in the other tabs").click()
    type_text(page, "a banana band and a ban")
    page.reload()
    ids = BPETokenizer.train("banana bandana banana", 277).encode("a banana band and a ban")
    choose_view(page, "Encoding")
    page.get_by_role("slider").press("End")
    assert texts(page, ".id-list code") == [str(ids)]
    choose_view(page, "Windows")
    assert texts(page, ".x .id")[:4] == [str(one) for one in ids[:4]]
    choose_view(page, "Vectors")
    assert texts(page, '[data-map="tokens"] th > :last-child') == [f"ID {one}" for one in ids]
    page.get_by_label("Positions").select_option("rope")
    settle(page)
    assert page.locator('[data-map="positions"]').count() == 0
    choose_view(page, "Tokens")
    page.locator('[data-number="3"] .token').last.click()
    page.wait_for_selector("dialog .tree")
    assert texts(page, "dialog .title") == [f"Token {ids[-1]} of trained"]
    page.go_back()
    page.get_by_role("button", name="Remove").click()
    settle(page)
    assert len(texts(page, ".column")) == 3
