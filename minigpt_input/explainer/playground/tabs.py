"""What the playground shows: each view turns the page's form into HTML."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from string import Template
from typing import Any

import numpy as np

from minigpt_input.checks import check_integer
from minigpt_input.corpus import Documents
from minigpt_input.data import DataLoader
from minigpt_input.display import printable, visible
from minigpt_input.errors import InputError, MiniGPTError
from minigpt_input.explainer.markup.elements import chip, element, name_of
from minigpt_input.explainer.markup.pages import asset, page
from minigpt_input.explainer.traces.encoding_trace import explain
from minigpt_input.explainer.traces.merge_tree import explain_token
from minigpt_input.explainer.traces.trace import as_figure
from minigpt_input.explainer.traces.training_trace import explain_training
from minigpt_input.explainer.views.captions import TIE_RULES, counted
from minigpt_input.text.patterns import PATTERNS
from minigpt_input.tokenizers.base import Tokenizer

MAX_CHARACTERS = 100_000
MAX_MERGES = 500
MAX_WINDOW_SETTING = 1024
LINE_TOKENS = 200  # the browser builds only the lines in view, so none may be endless
FIRST_TOKENS = 100  # these are in view from the start
WINDOWS_SHOWN = 8
STEPPED_CHARACTERS = 200
# What the page calls each value of its form, for errors.
FIELD_LABELS = {
    "merges": "Merges",
    "min_frequency": "Cutoff",
    "context_size": "Context size",
    "stride": "Stride",
}


@dataclass(frozen=True)
class Form:
    """The values that the page sent, checked as they are read."""

    values: dict[str, Any]
    tokenizers: Sequence[Tokenizer]

    @property
    def text(self) -> str:
        text = self.values.get("text")
        if not isinstance(text, str) or len(text) > MAX_CHARACTERS:
            raise InputError(f"the playground takes a text of up to {MAX_CHARACTERS:,} characters")
        return text

    @property
    def tokenizer(self) -> Tokenizer:
        return self.tokenizers[self.integer("tokenizer", 0, len(self.tokenizers) - 1)]

    def integer(self, name: str, minimum: int, maximum: int | None = None) -> int:
        return check_integer(name, self.values.get(name), minimum, maximum)

    def choice(self, name: str, options: Sequence[str]) -> Any:
        if (value := self.values.get(name)) not in options:
            raise InputError(f"{name} must be one of {', '.join(options)}")
        return value


def render_home(tokenizers: Sequence[Tokenizer]) -> str:
    def options(labels: dict[Any, str]) -> str:
        return "".join(
            f'<option value="{value}">{escape(label)}</option>' for value, label in labels.items()
        )

    body = Template(asset("playground/playground.html")).substitute(
        tokenizers=options(dict(enumerate(visible(tokenizer.name) for tokenizer in tokenizers))),
        tie_rules=options({rule: f"{rule} ({who})" for rule, (_, who) in TIE_RULES.items()}),
        patterns=options({name: name for name in PATTERNS}),
        max_characters=MAX_CHARACTERS,
        max_merges=MAX_MERGES,
        max_window_setting=MAX_WINDOW_SETTING,
    )
    styles, scripts = ["playground/playground.css"], ["playground/playground.js"]
    return page("BPE playground", body, styles, scripts)


def warm_up(tokenizer: Tokenizer) -> None:
    """A tokenizer builds its tables on first use, which should not fall on a keystroke."""
    with suppress(MiniGPTError):  # a word tokenizer may not know these words
        explain(tokenizer, "Warming up")
        tokenizer.encode_batch([f"Warming up, 预热 {number}" for number in range(1000)])


def render_error(error: MiniGPTError) -> str:
    return element("p", "error", escape(printable(error.spelled(FIELD_LABELS))), ' role="alert"')


# Tokens, side by side


def tokens_view(form: Form) -> str:
    text = form.text
    columns = []
    for number, tokenizer in enumerate(form.tokenizers):
        try:
            content = _token_column(tokenizer, text)
        except MiniGPTError as error:  # one vocabulary may lack what the others have
            content = render_error(error)
        title = name_of(tokenizer.name)
        size = element("span", "subtitle", f"{tokenizer.n_vocab:,} IDs")
        heading = element("div", "heading", element("h2", "title", title) + size)
        columns.append(element("section", "column", heading + content, f' data-number="{number}"'))
    return element("div", "side-by-side", columns)


def _token_column(tokenizer: Tokenizer, text: str) -> str:
    ids = tokenizer.encode(text, allowed_special="all")
    summary = f"<b>{counted(len(ids), 'token')}</b>"
    if ids:
        summary += f" · {len(text.encode(errors='surrogatepass')) / len(ids):.2f} bytes per token"
    tokens = {token_id: tokenizer.decode_single_token_bytes(token_id) for token_id in set(ids)}
    chips = {
        token_id: chip(token, attributes=f' data-id="{token_id}" tabindex="0"')
        for token_id, token in tokens.items()
    }
    lines = []
    for start, end in _lines(ids, tokens):
        content = "".join(map(chips.__getitem__, ids[start:end]))
        # A comment costs the browser nothing until playground.js unpacks it.
        packed = content if start < FIRST_TOKENS else f"<!--{content}-->"
        lines.append(element("div", "line", packed, f' style="--tokens:{end - start}"'))
    return element("p", "count", summary) + element("div", "lines", lines)


def _lines(ids: list[int], tokens: dict[int, bytes]) -> Iterator[tuple[int, int]]:
    line_ends = {token_id for token_id, token in tokens.items() if token.endswith(b"\n")}
    start = 0
    for end, token_id in enumerate(ids, 1):
        if token_id in line_ends or end - start == LINE_TOKENS or end == len(ids):
            yield start, end
            start = end


# The explainer's figures


def tree_view(form: Form) -> str:
    return as_figure(explain_token(form.tokenizer, form.integer("id", 0)))


def encoding_view(form: Form) -> str:
    """Every merge is a step, so a long text is shown only up to a cut that changes no token."""
    tokenizer, text = form.tokenizer, form.text
    end = tokenizer.safe_cut(text, STEPPED_CHARACTERS) if len(text) > STEPPED_CHARACTERS else None
    figure = as_figure(explain(tokenizer, text[:end], allowed_special="all"))
    if end is None:
        return figure
    note = f"These are the first {end:,} characters. The command explain takes a longer text."
    return figure + element("p", "note", note)


def training_view(form: Form) -> str:
    trace = explain_training(
        Documents([form.text]),  # text, even if a file has that name
        vocab_size=257 + form.integer("merges", 0, MAX_MERGES),  # with bytes and end-of-text
        min_frequency=form.integer("min_frequency", 1),
        pattern=form.choice("pattern", list(PATTERNS)),
        tie_break=form.choice("tie_break", list(TIE_RULES)),
    )
    return as_figure(trace)


# Windows


def windows_view(form: Form) -> str:
    """A column for each token, and for each window a row of inputs over a row of targets."""
    tokenizer = form.tokenizer
    ids = tokenizer.encode(form.text, allowed_special="all")
    context_size = form.integer("context_size", 1, MAX_WINDOW_SETTING)
    stride = form.integer("stride", 1, MAX_WINDOW_SETTING)
    # A loader over positions, rather than IDs, says where each window lies.
    loader = DataLoader(
        np.arange(len(ids)), context_size=context_size, stride=stride, batch_size=1, shuffle=False
    )
    windows = [(x[0], y[0]) for _, (x, y) in zip(range(WINDOWS_SHOWN), loader, strict=False)]

    width = len(ids) if len(windows) == len(loader) else windows[-1][1][-1] + 1
    header = "".join(
        f"<td>{chip(tokenizer.decode_single_token_bytes(token_id))}</td>"
        for token_id in ids[:width]
    )
    rows = [f"<tr><th></th>{header}</tr>"]
    for number, window in enumerate(windows):
        for name, places in zip("xy", window, strict=True):
            gap = _empty_cells(int(places[0]))
            cells = "".join(f'<td class="id">{ids[place]}</td>' for place in places)
            rows.append(element("tr", name, f"<th>{name}[{number}]</th>{gap}{cells}"))

    summary = f"<b>{counted(len(loader), 'window')}</b> from {counted(len(ids), 'token')}. "
    summary += "Each target in y is the token that follows its input in x."
    if len(windows) < len(loader):
        summary += f" These are the first {len(windows)}."
    table = element("div", "scroller", element("table", "windows", rows))
    return element("section", "column", element("p", "count", summary) + table)


def _empty_cells(count: int) -> str:
    widest = 1000  # HTML's limit for colspan
    spans = (min(widest, count - start) for start in range(0, count, widest))
    return "".join(f'<td colspan="{span}"></td>' for span in spans)


VIEWS: dict[str, Callable[[Form], str]] = {
    "/tokens": tokens_view,
    "/tree": tree_view,
    "/encoding": encoding_view,
    "/training": training_view,
    "/windows": windows_view,
}
