"""The data for vectors_figure.js: heat maps of the lookup, the sum and the gradient."""

from collections.abc import Sequence
from typing import Any

from minigpt_input.explainer.brackets import character_groups
from minigpt_input.explainer.markup.elements import (
    HUES,
    character_label,
    chip,
    element,
    legend,
    name_of,
    sentence,
)
from minigpt_input.explainer.markup.figures import Figure
from minigpt_input.explainer.traces.trace import as_figure
from minigpt_input.explainer.traces.vectors_trace import VectorsTrace
from minigpt_input.explainer.views import captions
from minigpt_input.nn.arrays import Floats

COLUMNS_SHOWN = 32
Label = dict[str, Any]  # of a heat map's row: its "html", and its token's "id" if it has one


@as_figure.register
def vectors_figure(trace: VectorsTrace) -> Figure:
    repeated = [one for one in dict.fromkeys(trace.ids) if len(trace.places_of(one)) > 1]
    hues = {one: f"hue{number % HUES}" for number, one in enumerate(repeated)}
    chips = {
        one: chip(token, hues.get(one, ""))
        for one, token in zip(trace.ids, trace.tokens, strict=True)
    }
    by_place = _labels_by_place(trace, chips)
    by_position = [{"html": _faint(place)} for place in range(len(trace.ids))]
    by_row: list[Label] = [
        {"html": _faint(f"row {row}") + chips[row], "id": row} for row in trace.rows
    ]
    by_sources = [
        label | {"after": f"from {captions.listed(trace.places_of(label['id']), ' + ')}"}
        for label in by_row
    ]
    table = trace.token_vectors[[trace.ids.index(row) for row in trace.rows]]
    maps = {
        "table": _heat_map("Token table: the rows in use", by_row, table),
        "tokens": _heat_map("Token rows", by_place, trace.token_vectors),
        "positions": _heat_map("+ Position rows", by_position, trace.position_vectors),
        "inputs": _heat_map("= The model's input", by_place, trace.inputs),
        "upstream": _heat_map("Gradient of the input", by_place, trace.upstream),
        "tokenGradient": _heat_map("Gradient of the token table", by_sources, trace.token_gradient),
        "positionGradient": _heat_map(
            "Gradient of the position table", by_position, trace.position_gradient
        ),
    }
    steps: list[tuple[captions.Caption, list[str]]] = [
        (captions.lookup_note(trace), ["table", "tokens"]),
        ([captions.POSITION_NOTES[trace.positions]], ["tokens", "positions"]),
        (captions.sum_note(trace), ["tokens", "positions", "inputs"]),
        (captions.gradient_note(trace), ["upstream", "tokenGradient", "positionGradient"]),
    ]
    data = {
        "maps": maps,
        "steps": [
            {"caption": sentence(caption), "maps": [name for name in names if maps[name]]}
            for caption, names in steps
        ],
    }
    return Figure(
        kind="vectors",
        title=f"How the tokens of {name_of(trace.tokenizer)} become vectors",
        subtitle=captions.vectors_summary(trace, COLUMNS_SHOWN),
        legend=legend(trace.tokens),
        last_step=len(steps) - 1,
        first_shown=2,  # the whole forward pass
        data=data,
    )


def _faint(label: int | str) -> str:
    return element("span", "label", str(label))


def _labels_by_place(trace: VectorsTrace, chips: dict[int, str]) -> list[Label]:
    labels: list[Label] = [
        {"html": _faint(place) + chips[one] + _faint(f"ID {one}"), "id": one}
        for place, one in enumerate(trace.ids)
    ]
    for group in character_groups(trace.tokens):
        if group.needs_bracket:
            labels[group.places.start] |= {
                "character": character_label(group.label),
                "rows": len(group.places),
            }
    return labels


def _heat_map(name: str, labels: Sequence[Label], vectors: Floats | None) -> dict[str, Any] | None:
    if vectors is None:
        return None
    # As text, since JSON has no way to write the NaN of a run that diverged.
    values = [[f"{value:.4g}" for value in row] for row in vectors[:, :COLUMNS_SHOWN].tolist()]
    return {"name": name, "labels": labels, "values": values}
