"""The Windows tab: a column for each token, and for each window its inputs over its targets.

A page holds a few windows. Like a line of music, its table breaks into bands that fit the screen.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from minigpt_input.data import Windows
from minigpt_input.display import visible
from minigpt_input.explainer.brackets import Group, character_groups, in_lines, places_of
from minigpt_input.explainer.markup.elements import character_label, chip, element, legend
from minigpt_input.explainer.playground.form import Form
from minigpt_input.explainer.views.captions import counted
from minigpt_input.explainer.views.terminal import width

MAX_WINDOW_SETTING = 1024
ID_WIDTH, CELL_PADDING = 5, 2  # in characters
PAGE_WINDOWS = 8
PAGE_INPUTS = 256  # a page holds fewer windows if they have more inputs than this between them


def windows_view(form: Form) -> str:
    tokenizer = form.tokenizer
    ids = tokenizer.encode(form.text, allowed_special="all")
    context_size = form.integer("context_size", 1, MAX_WINDOW_SETTING)
    stride = form.integer("stride", 1, MAX_WINDOW_SETTING)
    # Windows over positions, rather than IDs, say where each one lies.
    windows = Windows(np.arange(len(ids)), context_size, stride)
    page_size = max(1, min(PAGE_WINDOWS, PAGE_INPUTS // context_size))
    first = min(form.integer("first_window", 0), len(windows) - 1)
    page = range(len(windows))[first : first + page_size]
    rows = {
        (name, number): range(places[0], places[-1] + 1)
        for number in page
        for name, places in zip("xy", windows[number], strict=True)
    }
    is_used = np.zeros(len(ids), bool)
    for start in range(0, len(windows) * stride, stride):
        is_used[start : start + context_size + 1] = True

    by_id = {one: tokenizer.decode_single_token_bytes(one) for one in set(ids)}
    tables = []
    for band in _bands(ids, by_id, form.integer("line_width", 1)):
        columns = places_of(band)
        if lines := "".join(_row(*key, places, columns, ids) for key, places in rows.items()):
            chips = (chip(by_id[ids[at]], "" if is_used[at] else "dropped") for at in columns)
            header = "<tr><th></th>" + "".join(f"<td>{drawn}</td>" for drawn in chips) + "</tr>"
            tables.append(element("table", "windows", _characters(band) + header + lines))

    content = _summary(len(windows), page, is_used) + legend(by_id.values())
    earlier, later = max(0, first - page_size), page.stop if page.stop < len(windows) else first
    neighbours = f' data-earlier="{earlier}" data-later="{later}"'
    return element("section", "column", content + element("div", "bands", tables), neighbours)


def _bands(ids: list[int], by_id: dict[int, bytes], line_width: int) -> Iterator[list[Group]]:
    """`line_width` is in characters of the font that tokens are set in."""
    widths = {
        one: max(width(visible(token)), ID_WIDTH) + CELL_PADDING for one, token in by_id.items()
    }
    groups = character_groups([by_id[one] for one in ids])
    return in_lines(groups, line_width, lambda group: sum(widths[ids[at]] for at in group.places))


def _summary(windows: int, page: range, is_used: NDArray[np.bool_]) -> str:
    summary = f"<b>{counted(windows, 'window')}</b> from {counted(len(is_used), 'token')}."
    if len(page) < windows:
        summary += f" Shown: {page[0]:,}" + (f" to {page[-1]:,}." if len(page) > 1 else ".")
    at_the_end = int(is_used[::-1].argmax())
    between = int((~is_used).sum()) - at_the_end
    if at_the_end:
        summary += (
            f" Dropped at the end, as too few for another window: {counted(at_the_end, 'token')}."
        )
    if between:
        summary += (
            f" Dropped between windows, as the stride jumps over them: {counted(between, 'token')}."
        )
    return element("p", "count", summary)


def _characters(band: Sequence[Group]) -> str:
    """A row of brackets over the band's fragments, if it has any."""
    if not any(group.needs_bracket for group in band):
        return ""
    brackets = (
        element("span", "bracket", character_label(group.label)) if group.needs_bracket else ""
        for group in band
    )
    cells = (
        f'<td colspan="{len(group.places)}">{drawn}</td>'
        for group, drawn in zip(band, brackets, strict=True)
    )
    return f"<tr><th></th>{''.join(cells)}</tr>"


def _row(name: str, number: int, places: range, columns: range, ids: list[int]) -> str:
    """What the band `columns` holds of one window's inputs or targets."""
    shown = range(max(places.start, columns.start), min(places.stop, columns.stop))
    if not shown:
        return ""
    gap = "<td></td>" * (shown.start - columns.start)
    cells = "".join(f'<td class="id">{ids[place]}</td>' for place in shown)
    return element("tr", name, f"<th>{name}[{number}]</th>{gap}{cells}")
