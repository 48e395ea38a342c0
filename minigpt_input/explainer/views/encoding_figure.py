"""An encoding in HTML. Step 0 shows bytes, each merge is a step, and the last shows IDs."""

from collections.abc import Iterator
from itertools import accumulate

from minigpt_input.explainer.markup.elements import (
    caption_at,
    chip,
    during,
    element,
    name_of,
    sentence,
    shown,
    stepper,
)
from minigpt_input.explainer.traces.encoding_trace import EncodingTrace, PieceTrace
from minigpt_input.explainer.traces.trace import as_figure
from minigpt_input.explainer.views import captions, drawings

_LEGEND = "Under each seam is the rank of that pair. The lowest merges first."
_CLOSING = "No pair with a rank is left, so this piece is done."


@as_figure.register
def encoding_figure(trace: EncodingTrace) -> str:
    *offsets, merges = accumulate((len(piece.steps) for piece in trace.pieces), initial=0)
    last = merges + 1
    placed = list(zip(trace.pieces, offsets, strict=True))
    so_far = (
        element("span", "piece", drawings.strip(piece.nodes, offset), _jump(piece, offset))
        for piece, offset in placed
    )
    overview = [
        _row("Text", f'<bdi dir="ltr" class="text">{shown(trace.text)}</bdi>'),
        _row("Pieces", "".join(chip(piece.piece, "whole") for piece in trace.pieces)),
        _row("Tokens", "".join(so_far)),
    ]
    frames = [
        caption_at(0, _introduction(trace)),
        *(_piece_frames(piece, offset) for piece, offset in placed if piece.steps),
        element("div", "frame", _result(trace), during(last)),
    ]
    body = element("div", "overview", overview) + element("div", "stage", frames)
    title = f"How {name_of(trace.tokenizer)} encodes a text"
    return stepper(title, captions.encoding_summary(trace), last, body)


def _jump(piece: PieceTrace, offset: int) -> str:
    return f' data-go="{offset + 1}" title="Go to this piece"' if piece.steps else ""


def _introduction(trace: EncodingTrace) -> str:
    if any(piece.route == "word" for piece in trace.pieces):
        return "The text is split into words."
    return (
        "The text is split into pieces, and each piece into its UTF-8 bytes. "
        "Within a piece, the neighbours with the lowest rank merge first."
    )


def _piece_frames(piece: PieceTrace, offset: int) -> str:
    lines = [
        caption_at(
            offset + number,
            element("span", "rank lowest", f"rank {step.candidates[0][0]}")
            + sentence([" ", *captions.merge_contest(step), "."]),
        )
        for number, step in enumerate(piece.steps, 1)
    ]
    end = offset + len(piece.steps)
    legend = element("p", "note legend", _LEGEND, during(offset + 1, end))
    closing = element("p", "note legend", _CLOSING, during(end))
    content = [*lines, drawings.ladder(piece, offset), legend, closing]
    return element("div", "frame", content, during(offset + 1, end + 1))


def _result(trace: EncodingTrace) -> Iterator[str]:
    yield element("p", "caption", "Each token is replaced by its ID.")
    tokens = (token for piece in trace.pieces for token in piece.tokens)
    cards = (
        element("span", "card", chip(token, f"hue{number % 5}") + f"<b>{token_id}</b> ")
        for number, (token, token_id) in enumerate(zip(tokens, trace.ids, strict=True))
    )
    yield element("div", "cards", cards)
    notes = {captions.route_note(piece): piece for piece in reversed(trace.pieces)}
    for note, piece in notes.items():
        if note:
            yield element("p", "note", sentence([piece.piece, " ", note]))


def _row(label: str, content: str) -> str:
    return element("div", "row", element("div", "name", label) + element("div", "value", content))
