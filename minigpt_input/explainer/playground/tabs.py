"""What the playground shows: its page, and for each tab a view that turns the form into HTML."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from html import escape
from string import Template
from typing import Any

from minigpt_input.bpe.textbook import BYTE_IDS
from minigpt_input.corpus import Documents
from minigpt_input.display import visible
from minigpt_input.errors import MiniGPTError
from minigpt_input.explainer.brackets import character_groups
from minigpt_input.explainer.markup.elements import element
from minigpt_input.explainer.markup.pages import asset, page
from minigpt_input.explainer.playground.form import (
    MAX_CHARACTERS,
    TRAINED_NAME,
    Form,
    pack_trained,
)
from minigpt_input.explainer.playground.tokens_tab import tokens_view
from minigpt_input.explainer.playground.windows_tab import (
    MAX_WINDOW_SETTING,
    windows_view,
)
from minigpt_input.explainer.traces.encoding_trace import explain
from minigpt_input.explainer.traces.merge_tree import explain_token
from minigpt_input.explainer.traces.trace import as_figure
from minigpt_input.explainer.traces.training_trace import explain_training
from minigpt_input.explainer.traces.vectors_trace import trace_vectors
from minigpt_input.explainer.views.captions import TIE_RULES, counted
from minigpt_input.explainer.views.vectors_figure import COLUMNS_SHOWN
from minigpt_input.nn.positions import POSITION_SCHEMES
from minigpt_input.text.patterns import PATTERN_NAMES
from minigpt_input.tokenizers.base import Tokenizer

MAX_MERGES = 500
STEPPED_CHARACTERS = range(200, 400)  # where the Encoding tab may end a longer text
VECTOR_TOKENS = 40


def render_home(tokenizers: Sequence[Tokenizer]) -> str:
    def options(labels: dict[Any, str]) -> str:
        return "".join(
            f'<option value="{value}">{escape(label)}</option>' for value, label in labels.items()
        )

    names = [*(visible(tokenizer.name) for tokenizer in tokenizers), TRAINED_NAME]
    body = Template(asset("playground/playground.html")).substitute(
        tokenizers=options(dict(enumerate(names))),
        tie_rules=options({rule: f"{rule} ({who})" for rule, (_, who) in TIE_RULES.items()}),
        patterns=options({name: name for name in PATTERN_NAMES}),
        position_schemes=options({name: name for name in POSITION_SCHEMES}),
        max_characters=MAX_CHARACTERS,
        max_merges=MAX_MERGES,
        max_window_setting=MAX_WINDOW_SETTING,
        max_dim=COLUMNS_SHOWN,
    )
    scripts = ["playground/columns.js", "playground/playground.js"]
    return page("BPE playground", body, ["playground/playground.css"], scripts)


def warm_up(tokenizer: Tokenizer) -> None:
    """A tokenizer builds its tables on first use, which should not fall on a keystroke."""
    with suppress(MiniGPTError):  # a word tokenizer may not know these words
        explain(tokenizer, "Warming up")
        tokenizer.encode_batch([f"Warming up, 预热 {number}" for number in range(1000)])


def tree_view(form: Form) -> str:
    return as_figure(explain_token(form.tokenizer, form.integer("id", 0))).html()


def encoding_view(form: Form) -> str:
    """Every merge is a step, so of a long text only the start is shown."""
    tokenizer, text = form.tokenizer, form.text
    end, note = len(text), ""
    if end > STEPPED_CHARACTERS.stop:
        cut = tokenizer.safe_cut(text, STEPPED_CHARACTERS.start)
        end = cut if cut is not None and cut in STEPPED_CHARACTERS else STEPPED_CHARACTERS.start
        note = f"These are the first {end:,} characters. The command explain takes a longer text."
        if end != cut:
            note += " The cut may fall inside a piece, and so change the last tokens."
    figure = as_figure(explain(tokenizer, text[:end], allowed_special="all"))
    return element("p", "note", note) + figure.html()


def training_view(form: Form) -> str:
    pattern = form.choice("pattern", PATTERN_NAMES)
    trace = explain_training(
        Documents([form.text]),  # text, even if a file has that name
        vocab_size=len(BYTE_IDS) + form.integer("merges", 0, MAX_MERGES) + 1,  # and end-of-text
        min_frequency=form.integer("min_frequency", 1),
        pattern=pattern,
        tie_break=form.choice("tie_break", list(TIE_RULES)),
        on_merge=lambda _: form.stop_if_abandoned(),
    )
    packed = pack_trained(pattern, [merge.winner for merge in trace.merges])
    return element("div", "", as_figure(trace).html(), f' data-trained="{packed}"')


def vectors_view(form: Form) -> str:
    tokenizer = form.tokenizer
    ids = tokenizer.encode(form.text, allowed_special="all")
    end, note = len(ids), ""
    if end > VECTOR_TOKENS:
        # One token more shows whether the last character goes on past the limit.
        tokens = [tokenizer.decode_single_token_bytes(one) for one in ids[: VECTOR_TOKENS + 1]]
        end = character_groups(tokens)[-1].places.start or VECTOR_TOKENS
        note = f"These are the first {end} of {counted(len(ids), 'token')}."
    trace = trace_vectors(
        tokenizer,
        ids[:end],
        dim=form.integer("dim", 1, COLUMNS_SHOWN),
        positions=form.choice("positions", POSITION_SCHEMES),
    )
    return element("p", "note", note) + as_figure(trace).html()


VIEWS: dict[str, Callable[[Form], str]] = {
    "/tokens": tokens_view,
    "/tree": tree_view,
    "/encoding": encoding_view,
    "/training": training_view,
    "/windows": windows_view,
    "/vectors": vectors_view,
}
