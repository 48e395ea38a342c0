"""Training in HTML. Step 0 shows bytes, each merge is a step, and the last says why it stopped."""

from collections.abc import Sequence

from minigpt_input.explainer.markup.elements import (
    caption_at,
    chip,
    during,
    element,
    sentence,
    stepper,
)
from minigpt_input.explainer.traces.lineage import lineage
from minigpt_input.explainer.traces.trace import as_figure
from minigpt_input.explainer.traces.training_trace import Merge, PairCount, TrainingTrace
from minigpt_input.explainer.views import captions, drawings

PIECES_SHOWN = 200  # of a training corpus: the most frequent
SMALL_CORPUS = 40  # distinct pieces that fit on the screen at once


@as_figure.register
def training_figure(trace: TrainingTrace) -> str:
    last = len(trace.merges) + 1
    numbered = list(enumerate(trace.merges, 1))
    opening = "Each piece starts as its bytes. The most frequent pair of neighbours merges first."
    lines = [
        caption_at(0, opening),
        *(caption_at(step, sentence(captions.training_winner(merge))) for step, merge in numbered),
        caption_at(last, sentence(captions.stop_note(trace))),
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
