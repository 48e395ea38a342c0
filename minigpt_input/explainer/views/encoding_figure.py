"""The data for encoding_figure.js. Step 0 shows bytes, then each merge, and the last shows IDs."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import regex

from minigpt_input.explainer.markup.elements import (
    element,
    id_list,
    legend,
    name_of,
    sentence,
    shown,
)
from minigpt_input.explainer.markup.figures import Figure, Snippets
from minigpt_input.explainer.traces.encoding_trace import EncodingTrace, PieceTrace
from minigpt_input.explainer.traces.trace import as_figure
from minigpt_input.explainer.views import captions

_LEADING_MARKS = regex.compile(r"^(\p{M}*)")
_CLOSING = "No pair with a rank is left, so this piece is done."


@as_figure.register
def encoding_figure(trace: EncodingTrace) -> Figure:
    # A piece with no merge gets a step too, so that a click on any piece leads somewhere.
    *first_steps, last_step = accumulate(
        (len(piece.steps) or 1 for piece in trace.pieces), initial=1
    )
    snippets = Snippets()
    distinct = {(piece.piece, piece.route): piece for piece in trace.pieces}
    places = {key: place for place, key in enumerate(distinct)}
    data = {
        "introduction": _introduction(trace),
        "text": [shown(text) for text in _marks_kept_on_letters(trace.typed_pieces)],
        "firstSteps": first_steps,
        "order": [places[piece.piece, piece.route] for piece in trace.pieces],
        "pieces": [merged_piece(piece, snippets) for piece in distinct.values()],
        "ending": "".join(_route_notes(trace)),
        "idList": id_list(trace.ids),
        "snippets": snippets.html,
    }
    return Figure(
        kind="encoding",
        title=f"How {name_of(trace.tokenizer)} encodes a text",
        subtitle=captions.encoding_summary(trace),
        legend=legend(token for piece in distinct.values() for token in piece.first_tokens),
        last_step=last_step,
        data=data,
    )


def merged_piece(piece: PieceTrace, snippets: Snippets) -> dict[str, Any]:
    """A piece with its merges, their captions, and the rank of each pair that they come across."""
    positions = [step.candidates[0][1] for step in piece.steps]
    joins = (
        (number, position, step.after[position])
        for number, (step, position) in enumerate(zip(piece.steps, positions, strict=True), 1)
    )
    ranks = {
        captions.pair_at(step, position): rank
        for step in piece.steps
        for rank, position in step.candidates
    }
    return snippets.piece(piece.first_tokens, joins) | {
        "result": snippets.piece(piece.tokens, []),
        "ids": piece.ids,
        "whole": snippets.token(piece.piece),
        "captions": [snippets.caption(captions.merge_contest(step)) for step in piece.steps],
        "ranks": [[*map(snippets.token, pair), rank] for pair, rank in ranks.items()],
        "closing": snippets.add(captions.route_note(piece) or _CLOSING),
    }


def _introduction(trace: EncodingTrace) -> str:
    if any(piece.route == "word" for piece in trace.pieces):
        return "The text is split into words. Click one to go to it."
    unit = next((piece.alphabet for piece in trace.pieces if piece.alphabet), "bytes")
    return (
        f"The text is split into pieces, and each piece into its {unit}. Within a piece, the "
        "neighbours with the lowest rank merge first. Click a piece to go to it."
    )


def _marks_kept_on_letters(texts: list[str]) -> list[str]:
    """Some patterns start a piece at an accent or a vowel mark, which is unreadable by itself.

    >>> _marks_kept_on_letters(["क", "ि", "िx"])
    ['किि', '', 'x']
    """
    kept, carried = [], ""
    for text in reversed(texts[1:]):
        carried, rest = _LEADING_MARKS.split(text + carried, maxsplit=1)[1:]
        kept.append(rest)
    return [texts[0] + carried, *reversed(kept)]


def _route_notes(trace: EncodingTrace) -> Iterator[str]:
    first_pieces = {captions.route_note(piece): piece for piece in reversed(trace.pieces)}
    for note, piece in first_pieces.items():
        if note:
            yield element("p", "note", sentence([piece.piece, " ", note]))
