"""Traces as HTML figures with a step slider."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from minigpt_input.explainer import captions, drawings
from minigpt_input.explainer.encoding import EncodingTrace, PieceTrace
from minigpt_input.explainer.lineage import lineage
from minigpt_input.explainer.markup import (
    asset,
    chip,
    during,
    element,
    page,
    sentence,
    shown,
    stepper,
)
from minigpt_input.explainer.trace import Trace
from minigpt_input.explainer.training import Merge, PairCount, TrainingTrace
from minigpt_input.explainer.tree import MergeTree

PIECES_SHOWN = 200  # of a training corpus: the most frequent
SMALL_CORPUS = 40  # distinct pieces that fit on the screen at once

_LEGEND = "Under each seam is the rank of that pair. The lowest merges first."
_CLOSING = "No pair with a rank is left, so this piece is done."


def render_figure(trace: Trace) -> str:
    if isinstance(trace, EncodingTrace):
        return _encoding(trace)
    if isinstance(trace, TrainingTrace):
        return _training(trace)
    assert isinstance(trace, MergeTree)
    return _tree(trace)


def render_page(trace: Trace) -> str:
    return page("BPE, step by step", f"<main>{render_figure(trace)}</main>")


def render_cell(trace: Trace) -> str:
    """For a notebook, whose page is not ours: figure.css styles nothing outside the figure."""
    style, script = asset("figure.css"), asset("stepper.js")
    return f"<style>{style}</style>{render_figure(trace)}<script>{script}</script>"


def _row(label: str, content: str) -> str:
    return element("div", "row", element("div", "name", label) + element("div", "value", content))


def _caption(text: str, step: int) -> str:
    return element("p", "caption", text, during(step, step + 1))


def _name(tokenizer: str) -> str:
    return f"<bdi>{shown(tokenizer)}</bdi>"


# Encoding: step 0 shows bytes, each merge is a step, and the last step shows IDs


def _encoding(trace: EncodingTrace) -> str:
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
        _caption(_introduction(trace), 0),
        *(_piece_frames(piece, offset) for piece, offset in placed if piece.steps),
        element("div", "frame", _result(trace), during(last)),
    ]
    body = element("div", "overview", overview) + element("div", "stage", frames)
    title = f"How {_name(trace.tokenizer)} encodes a text"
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
        _caption(
            element("span", "rank lowest", f"rank {step.candidates[0][0]}")
            + sentence([" ", *captions.merge_contest(step), "."]),
            offset + number,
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


# Training: step 0 shows bytes, each merge is a step, and the last step says why it stopped


def _training(trace: TrainingTrace) -> str:
    last = len(trace.merges) + 1
    numbered = list(enumerate(trace.merges, 1))
    opening = "Each piece starts as its bytes. The most frequent pair of neighbours merges first."
    lines = [
        _caption(opening, 0),
        *(_caption(sentence(captions.training_winner(merge)), step) for step, merge in numbered),
        _caption(sentence(captions.stop_note(trace)), last),
    ]
    first_counts = trace.merges[0].top if trace.merges else trace.remaining
    charts = [
        element("div", "frame", _bars(first_counts), during(0, 1)),
        *(
            element("div", "frame", [_bars(merge.top, True), _tie(merge, trace)], during(n, n + 1))
            for n, merge in numbered
        ),
        element("div", "frame", _bars(trace.remaining), during(last)),
    ]
    learned = (
        element("span", "card", f"{chip(b''.join(m.winner), 'merged')}<b>{m.id}</b> ", _go(step))
        for step, m in numbered
    )
    left = _panel("Most frequent pairs", "".join(charts))
    right = _panel("The corpus, as merged so far", _corpus(trace))
    if trace.merges:
        cards = element("div", "cards learned scroller", learned)
        right += _panel("Tokens learned", cards, during(1))
    columns = element("div", "columns", f"<div>{left}</div><div>{right}</div>")
    body = element("div", "stage", [*lines, columns])
    return stepper("How BPE learns its merges", captions.training_summary(trace), last, body)


def _go(step: int) -> str:
    return f'{during(step)} data-go="{step}"'


def _panel(heading: str, content: str, timing: str = "") -> str:
    return element("div", "panel", element("div", "name", heading) + content, timing)


def _bars(top: Sequence[PairCount], has_winner: bool = False) -> str:
    if not top:
        return element("p", "note", "None is left.")
    rows = []
    for place, entry in enumerate(top):
        role = "tied" if entry.count == top[0].count else ""
        bar = element("span", "bar", "", f' style="width:{entry.count / top[0].count:.1%}"')
        cells = (
            f"<td>{sentence(captions.pair(entry.pair))}</td><td>{bar}</td><td>{entry.count:,}</td>"
        )
        rows.append(element("tr", (role if place else "winner") if has_winner else "", cells))
    return element("table", "bars", rows)


def _tie(merge: Merge, trace: TrainingTrace) -> str:
    if merge.tied == 1:
        return ""
    rows = (
        element(
            "tr",
            "chosen" if rule == trace.tie_break else "",
            f"<td>{rule}</td><td>{captions.TIE_RULES[rule][1]}</td>"
            f"<td>{sentence(captions.pair(choice))}</td>",
        )
        for rule, choice in merge.choices.items()
    )
    note = element("p", "note", sentence([captions.tie_note(merge, trace.tie_break)]))
    return element("div", "tie", note + element("table", "rules", rows))


def _corpus(trace: TrainingTrace) -> str:
    """The most frequent pieces, and for each merge at least one piece that it changes."""
    by_frequency = sorted(range(len(trace.counts)), key=lambda place: -trace.counts[place])
    places = set(by_frequency[:PIECES_SHOWN]) | {merge.changed[0][0] for merge in trace.merges}
    words = trace.corpus_after(0)
    states = {place: [(0, words[place])] for place in sorted(places)}
    for step, merge in enumerate(trace.merges, 1):
        for place, word in merge.changed:
            if place in states:
                states[place].append((step, word))
    pieces = [
        element("span", "piece", f"{drawings.strip(lineage(history))}<b>×{trace.counts[at]:,}</b>")
        for at, history in states.items()
    ]
    if hidden := len(words) - len(states):
        pieces.append(element("span", "note", f"and {captions.counted(hidden, 'rarer piece')}"))
    size = "large" if len(words) > SMALL_CORPUS else ""
    return element("div", f"corpus scroller {size}", pieces)


# A merge tree: it opens complete, and the slider takes it apart


def _tree(tree: MergeTree) -> str:
    steps = tree.piece.steps
    labels = [captions.node_label(tree, place) for place in range(len(tree.nodes))]
    drawing = element("div", "scroller", drawings.tree(tree.nodes, labels))
    title = f"Token {tree.id} of {_name(tree.tokenizer)}"
    verdict = sentence(captions.tree_verdict(tree))
    return stepper(title, verdict, len(steps), element("div", "stage", drawing), len(steps))
