"""An encoding as text: each piece, with a line for each of its merges."""

from collections.abc import Iterator

from minigpt_input.explainer.traces.encoding_trace import EncodingTrace, PieceTrace
from minigpt_input.explainer.traces.trace import as_lines
from minigpt_input.explainer.views import captions
from minigpt_input.explainer.views.terminal import BOLD, DIM, Pen, spelled, width

WIDEST_COLUMN = 40
BRIEF_TOKENS = 5000  # a brief trace ends before its steps have listed this many


@as_lines.register
def encoding_lines(trace: EncodingTrace, color: bool, is_brief: bool) -> Iterator[str]:
    pen = Pen(color)
    yield pen.styled(f"How {spelled(trace.tokenizer)} encodes a text", BOLD)
    yield from pen.legend(token for piece in trace.pieces for token in piece.first_tokens)
    yield f"  text  {pen.token(trace.text)}"
    yield f"pieces  {pen.tokens([piece.piece for piece in trace.pieces])}"
    first_numbers: dict[tuple[bytes, str], int] = {}
    listed = 0
    for number, piece in enumerate(trace.pieces, 1):
        yield ""
        listed += sum(map(len, piece.states))
        if is_brief and listed > BRIEF_TOKENS:
            yield f"print(trace) lists the steps of all {len(trace.pieces):,} pieces."
            break
        first = first_numbers.setdefault((piece.piece, piece.route), number)
        yield f"{pen.styled(f'Piece {number}', BOLD)}  {pen.token(piece.piece)}"
        yield from _piece(piece, pen) if first == number else [f"  the same as piece {first}"]
        yield f"{'IDs':>13}  {' '.join(map(str, piece.ids))}"
    yield ""
    yield f"tokens  {pen.tokens([token for piece in trace.pieces for token in piece.tokens])}"
    yield f"   IDs  {' '.join(map(str, trace.ids))}"
    yield pen.styled(captions.encoding_summary(trace), DIM)


def _piece(piece: PieceTrace, pen: Pen) -> Iterator[str]:
    if piece.alphabet:
        yield f"{piece.alphabet:>13}  {pen.tokens(piece.first_tokens)}"
    plain = Pen(color=False)
    column = width(plain.tokens(piece.steps[0].after)) if piece.steps else 0
    for step in piece.steps:
        rank, position = step.candidates[0]
        # The reason goes beside the tokens if there is room, and otherwise below them.
        gap = f"\n{'':17}"
        if column <= WIDEST_COLUMN:
            gap = " " * max(1, column - width(plain.tokens(step.after)) + 3)
        after = pen.tokens(step.after, new=[position])
        yield f"  rank {rank:>6}  {after}{gap}{pen.caption(captions.merge_contest(step))}"
    if note := captions.route_note(piece):
        yield f"  {note}"
