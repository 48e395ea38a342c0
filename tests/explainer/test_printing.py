"""Figures printed to PDF by Chromium, with its default of leaving backgrounds out."""

import re

import pytest

from minigpt_input.explainer import explain, explain_token, explain_training, explain_vectors
from tests.explainer.browsing import texts, type_text
from tests.support import published_tokenizer

pdfium = pytest.importorskip("pypdfium2")

GOLD, MERGED = (0xE8, 0xA2, 0x00), (0xD6, 0xE6, 0xFF)  # of figure.css's light theme
SMALLEST_POINTS = 6  # a line of text is at least this high


def printed(page):
    """The text that lies on the paper, without spaces, and the colours there."""
    page.emulate_media(color_scheme="dark")  # paper is white all the same
    document = pdfium.PdfDocument(page.pdf(format="A4"))
    sheets = [sheet.get_textpage() for sheet in document]
    for sheet in sheets:
        for index in range(sheet.count_chars()):
            _, bottom, _, top = sheet.get_charbox(index, loose=True)
            assert top - bottom >= SMALLEST_POINTS or not sheet.get_text_range(index, 1).isalnum()
    pictures = [sheet.render().to_pil().convert("RGB") for sheet in document]
    text = "".join(sheet.get_text_bounded() for sheet in sheets)
    return re.sub(r"\s", "", text), {
        color for picture in pictures for _, color in picture.getcolors(1 << 24)
    }


def test_a_tree(page, open_trace):
    token = ".translatesAutoresizingMaskIntoConstraints"
    tree = explain_token(published_tokenizer("cl100k_base"), token)
    open_trace(tree)
    text, colors = printed(page)
    assert sorted(map(int, re.findall(r"ID(\d+)", text))) == sorted(tree.node_ids)
    assert token in text
    assert MERGED in colors


def test_a_tree_that_is_open_in_the_playground(page, gpt2_playground):
    page.goto(gpt2_playground.url)
    type_text(page, " telecommunications")
    page.locator(".line .token").first.click()
    page.wait_for_selector("dialog .tree")
    labels = texts(page, "dialog .label")
    text, _ = printed(page)
    assert text.count("ID") == len(labels) == 37


def test_a_ladder(page, open_trace, gpt2):
    word = "antidisestablishmentarianism"
    trace = explain(gpt2, word)
    open_trace(trace)
    page.get_by_role("slider").fill(str(len(trace.pieces[0].steps)))
    text, colors = printed(page)
    rows_above = 3  # Text, Pieces and Tokens
    assert re.sub(r"\d", "", text).count(word) == rows_above + len(trace.pieces[0].states)
    assert {GOLD, MERGED} <= colors


def test_a_training_step(page, open_trace, verdict):
    trace = explain_training(verdict, 277)
    open_trace(trace)
    page.get_by_role("slider").fill("15")
    text, colors = printed(page)
    assert text.count("×") == len(trace.merges[14].changed)
    assert {GOLD, MERGED} <= colors


def test_heat_maps(page, open_trace, gpt2):
    open_trace(explain_vectors(gpt2, "to be or not to be"))
    text, colors = printed(page)
    assert text.count("ID307") == 4  # " be", twice in each of two maps
    assert (0xD9, 0x48, 0x0F) in colors or (0x25, 0x63, 0xD9) in colors  # the largest value
