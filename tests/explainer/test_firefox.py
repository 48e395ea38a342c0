"""Reload, Back and the keyboard, where Firefox has ways of its own."""

import shutil

import pytest

from tests.explainer.firefox import firefox_tab

websocket = pytest.importorskip("websocket")

TEXT = "low lower newest"
SETTLED = '#view[aria-busy="false"]'


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs firefox")
    profile = tmp_path_factory.mktemp("profile")
    with firefox_tab(program, profile, websocket.create_connection) as tab:
        yield tab


@pytest.fixture
def typed(firefox, playground):
    """The Tokens tab, just after typing TEXT."""
    firefox.goto(playground.url)
    firefox.evaluate("document.querySelector('textarea').select()")
    firefox.press(*TEXT)
    firefox.wait_for(SETTLED)
    return firefox


def test_the_keyboard_reaches_a_tree_and_back_closes_it(typed, playground):
    ids = playground.tokenizers[0].encode(TEXT)
    typed.press("Tab", "Tab", "Tab", "ArrowRight")  # Show IDs, Copy IDs, the first token
    assert typed.evaluate("document.activeElement.dataset.id") == str(ids[1])
    typed.press("Enter")
    typed.wait_for("dialog[open] .tree")
    assert typed.evaluate("document.querySelector('dialog .node .token').textContent") == "␣lower"
    typed.go(-1)
    typed.wait_for("dialog:not([open])")
    typed.press("End")
    assert typed.evaluate("document.activeElement.dataset.id") == str(ids[-1])
    typed.press("Tab")
    assert typed.evaluate("document.activeElement.closest('.column').dataset.number") == "1"


def test_text_tab_and_settings_survive_reload_back_and_forward(typed):
    def state():
        names = "view", "text", "merges"
        return [typed.evaluate(f"document.forms[0].elements.{name}.value") for name in names]

    typed.evaluate("document.querySelector('[name=view]').focus()")
    typed.press("ArrowRight", "ArrowRight", "Tab", "Tab", *"30")  # Training, the text, Merges
    typed.wait_for(f"{SETTLED} .timeline")
    typed.evaluate("document.querySelector('.stepper').focus()")
    typed.press("ArrowRight", "ArrowRight")
    typed.reload()
    typed.wait_for('.timeline .now[data-go="2"]')
    assert state() == ["training", TEXT, "30"]
    typed.go(-1)
    typed.wait_for(".encoding")
    assert state() == ["encoding", TEXT, "30"]
    typed.go(1)
    typed.wait_for(".timeline")
    assert state() == ["training", TEXT, "30"]
