import io
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given

import minigpt_input as mi
from minigpt_input.display import visible
from minigpt_input.errors import InputError
from minigpt_input.explainer import explain, explain_token, explain_training, explain_vectors
from minigpt_input.explainer.markup.elements import shown
from minigpt_input.explainer.views.terminal import wants_color
from minigpt_input.testing import tricky_text
from tests.explainer.samples import (
    AWKWARD,
    CODES,
    MARKUP,
    awkward_tokenizer,
    small_tokenizer,
    tokenizer_of,
)

STYLE_CODE = re.compile(r"\x1b\[[\d;]+m")
CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066\u2067]")


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


@pytest.fixture(
    scope="module", params=["encoding", "training", "markup", "codes", "special", "vectors"]
)
def awkward_trace(request):
    tokenizer = awkward_tokenizer()
    return {
        "encoding": lambda: explain(tokenizer, f"{AWKWARD}<b>{CODES}</b>", allowed_special="all"),
        "training": lambda: explain_training([AWKWARD] * 2, 600, pattern=r"[^ ]+| "),
        "markup": lambda: explain_token(tokenizer, MARKUP),
        "codes": lambda: explain_token(tokenizer, CODES),
        "special": lambda: explain_token(tokenizer, tokenizer.n_vocab - 1),
        "vectors": lambda: explain_vectors(tokenizer, AWKWARD * 2),
    }[request.param]()


def test_the_terminal_gets_no_control_codes_but_our_own(awkward_trace):
    plain = awkward_trace.to_text()
    assert not CONTROL.search(plain)
    assert STYLE_CODE.sub("", awkward_trace.to_text(color=True)) == plain
    # Right-to-left letters stand only inside a fence.
    assert not re.search("[\u0590-\u06ff]", re.sub("\u2068[^\u2068\n]*\u2069", "", plain))


@pytest.mark.parametrize("view", ["to_html", "_repr_html_"])
def test_html_gets_no_elements_but_our_own(awkward_trace, view):
    html = getattr(awkward_trace, view)()
    parsed = Parsed(html)
    assert (parsed.tags.count("script"), parsed.tags.count("style")) == (1, 1)
    assert "img" not in parsed.tags
    assert not [name for name in parsed.attributes if name.startswith("on") or name == "src"]
    assert not CONTROL.search(html)


@given(tricky_text(surrogates=True, extra=[MARKUP, "\\x", "\\u12<", "\\n", "␣", "&"]))
def test_shown_text_reads_back_as_its_visible_spelling(text):
    parsed = Parsed(shown(text))
    assert parsed.text == visible(text)
    assert set(parsed.tags) <= {"i"}


def test_an_encoding_in_the_terminal():
    trace = explain(tokenizer_of(["a a", "aa b", "a b"]), "aaab\taaab")
    assert str(trace).splitlines() == [
        "How bpe encodes a text",
        r"  text  aaab\taaab",
        r"pieces  aaab \t aaab",
        "",
        "Piece 1  aaab",
        "        bytes  a a a b",
        "  rank      0  aa a b   a + a, as the leftmost of equals, beats a + a (0), a + b (2)",
        "  rank      2  aa ab    a + b is the only pair with a rank",
        "          IDs  256 258",
        "",
        r"Piece 2  \t",
        r"        bytes  \t",
        "          IDs  9",
        "",
        "Piece 3  aaab",
        "  the same as piece 1",
        "          IDs  256 258",
        "",
        r"tokens  aa ab \t aa ab",
        "   IDs  256 258 9 256 258",
        "3 pieces, 9 bytes, 4 merges, 5 tokens",
    ]


def test_the_terminal_brackets_fragments_in_every_view():
    tokenizer = mi.BPETokenizer.train("猫 猫 猫", 258)
    fragments = r"猫⟨\xe7 \x8c\xab⟩"
    traces = [
        explain(tokenizer, "猫"),
        explain_training("猫 猫 猫", 258),
        explain_vectors(tokenizer, "猫"),
    ]
    for trace in traces:
        assert fragments in str(trace)
        assert str(trace).count("one byte, in hexadecimal") == 1
    assert "hexadecimal" not in str(explain(tokenizer, "cat"))


def test_what_a_notebook_stores_of_a_long_trace_is_brief_and_ends_in_the_ids():
    trace = explain(small_tokenizer(), " ".join(f"{'lowest' * 5}{'x' * n}" for n in range(60)))
    assert len(repr(trace)) < len(str(trace)) / 3
    assert repr(trace).splitlines()[-3:] == str(trace).splitlines()[-3:]


def test_training_in_the_terminal():
    lines = str(explain_training(["ab", "ab", "cd", "cd", "ef"], 258)).splitlines()
    assert lines[1:3] == [
        "Training stops after 1 merge: the vocabulary is full, "
        "with 256 bytes + 1 merge + 1 special token = 258 IDs.",
        "1 tie. The tie rules part ways at merge 1, and disagree at 1 in all.",
    ]
    assert lines[7:] == [
        "Merge 1  a + b occurs 2 times and becomes ab with ID 256.",
        f"          2 {'█' * 20} a + b",
        f"          2 {'█' * 20} c + d",
        f"          1 {'█' * 10:20} e + f",
        "  2 pairs tie. The rule smallest_ids picks the smallest IDs.",
        "    largest_bytes (Stanford CS336) would pick c + d",
        "  This merge changes 1 distinct piece:",
        "          2 ×  ab",
        "          2 ×  c d",
        "          1 ×  e f",
    ]


def test_colour_is_for_terminals_without_no_color(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("NO_COLOR", "")
    assert wants_color(terminal)
    assert not wants_color(io.StringIO())
    monkeypatch.setenv("NO_COLOR", "1")
    assert not wants_color(terminal)


def test_a_page_does_not_replace_a_token_folders_tokenizer(tmp_path):
    tokenizer = small_tokenizer()
    (tmp_path / "text.txt").write_text("low lower")
    mi.prepare(tmp_path / "text.txt", tokenizer, tmp_path / "tokens")
    with pytest.raises(InputError):
        explain(tokenizer, "low").save_html(tmp_path / "tokens" / "tokenizer.json")
    assert mi.load_tokenizer(tmp_path / "tokens").fingerprint == tokenizer.fingerprint
