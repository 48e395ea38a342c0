from hypothesis import given
from hypothesis import strategies as st

from minigpt_input.display import from_visible, one_line, visible
from minigpt_input.testing import tricky_text


@given(st.sets(st.binary(max_size=4) | tricky_text(max_size=3).map(str.encode)))
def test_different_tokens_look_different(tokens):
    shown = {visible(token) for token in tokens}
    assert len(shown) == len(tokens)
    assert all(text.isprintable() and " " not in text for text in shown)


@given(st.binary(max_size=6) | tricky_text(max_size=6, extra=["\\x41", "␣"]).map(str.encode))
def test_a_spelling_reads_back(token):
    assert from_visible(visible(token)) == token


def test_text_that_is_no_spelling():
    for text in ("a b", "\\", r"\x41", r"\ud800", r"\U00ffffff", "\n"):
        assert from_visible(text) is None


def test_nothing_hides():
    assert visible("\u0301e\u0301 \u0301\u3164␣\\") == "\\u0301e\u0301␣\\u0301\\u3164\\u2423\\\\"
    assert one_line("a\x1b\tא") == "\u2068a\\x1b\\tא\u2069"
