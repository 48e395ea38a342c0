"""The data for training_figure.js. Step 0 shows bytes, then each merge, then what is left."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from minigpt_input.bpe.textbook import Word
from minigpt_input.explainer.brackets import example_of, is_fragment
from minigpt_input.explainer.markup.elements import bracket, chip, element, legend, sentence
from minigpt_input.explainer.markup.figures import Figure, Join, Snippets
from minigpt_input.explainer.traces.trace import as_figure
from minigpt_input.explainer.traces.training_trace import Merge, PairCount, TrainingTrace
from minigpt_input.explainer.views import captions

BYTES_SHOWN = 3000  # of pieces, in one step; more would make stepping slow
SMALL_CORPUS = 40  # distinct pieces that fit on the screen at once
_OPENING = "Each piece starts as its bytes. The most frequent pair of neighbours merges first."


@as_figure.register
def training_figure(trace: TrainingTrace) -> Figure:
    snippets, text = Snippets(), b"".join(trace.pieces)
    stop = sentence(captions.stop_note(trace))
    corpus = _corpus(trace, "The corpus", range(len(trace.pieces)))
    first_counts = trace.merges[0].top if trace.merges else trace.remaining
    steps = [
        {"caption": _OPENING, "bars": _bars(first_counts, text, snippets), **corpus},
        *(_merge_step(merge, trace, text, snippets) for merge in trace.merges),
        {"caption": stop, "bars": _bars(trace.remaining, text, snippets), **corpus},
    ]
    data = {
        "steps": steps,
        "ties": captions.ties_summary(trace),
        "pieces": _pieces(trace, {place for step in steps for place in step["places"]}, snippets),
        "snippets": snippets.html,
    }
    return Figure(
        kind="training",
        title="How BPE learns its merges",
        subtitle=f"{captions.training_summary(trace)}. {element('span', 'stop', stop)}",
        legend=legend(bytes([byte]) for byte in set(text)),
        last_step=len(steps) - 1,
        data=data,
    )


def _merge_step(
    merge: Merge, trace: TrainingTrace, text: bytes, snippets: Snippets
) -> dict[str, Any]:
    card = element("span", "card", f"{chip(merge.token, 'merged')}<b>{merge.id}</b>")
    example = example_of(merge.winner, text) if is_fragment(merge.token) else None
    return {
        "caption": sentence(captions.training_winner(merge)),
        "bars": _bars(merge.top, text, snippets),
        "learned": bracket(example, card) if example else card,
        "tie": _tie(merge, trace) if merge.tied > 1 else "",
        "rulesDisagree": merge.rules_disagree,
        **_corpus(trace, captions.changed_note(merge), [place for place, _ in merge.changed]),
    }


def _corpus(trace: TrainingTrace, heading: str, places: Sequence[int]) -> dict[str, Any]:
    """A small corpus is shown whole and in order. Of a large one, only the pieces at `places`."""
    if len(trace.pieces) <= SMALL_CORPUS and sum(map(len, trace.pieces)) <= BYTES_SHOWN:
        return {"heading": heading, "places": list(range(len(trace.pieces)))}
    ranked = trace.by_frequency(places)
    sizes = list(accumulate(len(trace.pieces[place]) for place in ranked))
    shown = ranked[: max(1, bisect_right(sizes, BYTES_SHOWN))]
    if len(shown) < len(ranked):
        heading += f": the {len(shown):,} most frequent of {len(ranked):,}"
    return {"heading": heading, "places": shown}


def _bars(top: Sequence[PairCount], text: bytes, snippets: Snippets) -> list[tuple[int, int]]:
    bars = []
    for entry in top:
        pair = sentence(captions.pair(entry.pair))
        if example := example_of(entry.pair, text):
            pair = bracket(example, pair)
        bars.append((snippets.add(pair), entry.count))
    return bars


def _tie(merge: Merge, trace: TrainingTrace) -> str:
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


def _pieces(trace: TrainingTrace, places: set[int], snippets: Snippets) -> dict[int, Any]:
    first_words = trace.corpus_after(0)
    words = list(first_words)
    joins: dict[int, list[Join]] = {place: [] for place in sorted(places)}
    for step, merge in enumerate(trace.merges, 1):
        for place, word in merge.changed:
            if place in joins:
                joins[place] += [(step, at, merge.token) for at in _joined(words[place], word)]
                words[place] = word
    return {
        place: snippets.piece(first_words[place], history) | {"count": trace.counts[place]}
        for place, history in joins.items()
    }


def _joined(before: Word, after: Word) -> Iterator[int]:
    """The positions in `after` of the tokens that are new.

    >>> list(_joined((b"a", b"a", b"b", b"a", b"a"), (b"aa", b"b", b"aa")))
    [0, 2]
    """
    old_tokens = iter(before)
    for position, token in enumerate(after):
        if next(old_tokens) != token:
            next(old_tokens)  # its right half
            yield position
