"""The first layer as text: a table of numbers for each step, shaded if there is colour."""

from collections.abc import Iterator, Sequence

import numpy as np

from minigpt_input.explainer.traces.trace import as_lines
from minigpt_input.explainer.traces.vectors_trace import VectorsTrace
from minigpt_input.explainer.views import captions
from minigpt_input.explainer.views.terminal import BOLD, DIM, Pen, spelled
from minigpt_input.nn.arrays import Floats

COLUMNS_SHOWN = 8
# Backgrounds among a terminal's 256 colours, from blue for the lowest value to red for the highest.
_SHADES = (69, 111, 153, 189, 231, 224, 217, 210, 203)


@as_lines.register
def vectors_lines(trace: VectorsTrace, color: bool, is_brief: bool) -> Iterator[str]:
    pen = Pen(color)
    yield pen.styled(f"How the tokens of {spelled(trace.tokenizer)} become vectors", BOLD)
    yield captions.vectors_summary(trace, COLUMNS_SHOWN)
    yield from pen.legend(trace.tokens)
    yield f"tokens  {pen.tokens(trace.tokens)}"

    places = range(len(trace.ids))
    tokens = [
        f"{pen.token(token)}  ID {one}" for token, one in zip(trace.tokens, trace.ids, strict=True)
    ]
    yield from ("", pen.caption(captions.lookup_note(trace)))
    yield from _table("position", places, trace.token_vectors, tokens, pen)
    yield from ("", captions.POSITION_NOTES[trace.positions])
    if trace.position_vectors is not None:
        yield from _table("position", places, trace.position_vectors, [""] * len(places), pen)
    yield from ("", pen.caption(captions.sum_note(trace)))
    yield from _table("position", places, trace.inputs, tokens, pen)

    sources = [
        f"{pen.token(trace.tokens[found[0]])}  from {captions.listed(found, ' + ')}"
        for found in map(trace.places_of, trace.rows)
    ]
    yield from ("", pen.caption(captions.gradient_note(trace)))
    if (trace.upstream == 1).all():
        yield "Here the gradient that comes back is all ones."
    else:
        yield from _table("position", places, trace.upstream, tokens, pen)
    yield from _table("row", trace.rows, trace.token_gradient, sources, pen)
    if trace.position_gradient is not None:
        yield "Each row of the position table gets the gradient of its own position."


def _table(
    heading: str, keys: Sequence[int], vectors: Floats, notes: Sequence[str], pen: Pen
) -> Iterator[str]:
    """The tokens come last in a line, where their widths cannot upset the columns."""
    shown = vectors[:, :COLUMNS_SHOWN]
    finite = np.nan_to_num(shown, posinf=0, neginf=0)
    from_0_to_1 = (finite / (np.abs(finite).max() or 1) + 1) / 2
    shades = np.take(_SHADES, np.rint(from_0_to_1 * (len(_SHADES) - 1)).astype(int))
    yield pen.styled(f"{heading:>8}", DIM)
    for key, values, row_shades, note in zip(keys, shown, shades, notes, strict=True):
        cells = (
            pen.styled(f" {value:7.4f}", f"30;48;5;{shade}")
            for value, shade in zip(values, row_shades, strict=True)
        )
        yield f"{key:>8} {''.join(cells)}  {note}".rstrip()
