"""A training run as text: for each merge, the contest and the pieces that it changed."""

from collections.abc import Iterator, Sequence

from minigpt_input.display import isolated
from minigpt_input.explainer.brackets import example_of
from minigpt_input.explainer.traces.trace import as_lines
from minigpt_input.explainer.traces.training_trace import Merge, PairCount, TrainingTrace
from minigpt_input.explainer.views import captions
from minigpt_input.explainer.views.terminal import BOLD, DIM, NEW, Pen

BAR_WIDTH = 20
PIECES_SHOWN = 12
BRIEF_MERGES = 30


@as_lines.register
def training_lines(trace: TrainingTrace, color: bool, is_brief: bool) -> Iterator[str]:
    pen = Pen(color)
    words, text = trace.corpus_after(0), b"".join(trace.pieces)
    yield pen.styled(f"Training on {captions.training_summary(trace)}", BOLD)
    yield pen.caption(captions.stop_note(trace))
    yield captions.ties_summary(trace)
    yield from pen.legend(token for word in words for token in word)

    def corpus(changed: Sequence[int], new: bytes | None) -> Iterator[str]:
        """A small corpus whole. Of a large one, the most frequent pieces that changed."""
        places = range(len(words)) if len(words) <= PIECES_SHOWN else trace.by_frequency(changed)
        for place in places[:PIECES_SHOWN]:
            new_places = [at for at, token in enumerate(words[place]) if token == new]
            yield f"  {trace.counts[place]:>9,} ×  {pen.tokens(words[place], new_places)}"
        if len(places) > PIECES_SHOWN:
            yield pen.styled(f"{'':15}and {len(places) - PIECES_SHOWN:,} more", DIM)

    yield from corpus(range(len(words)), None)
    for number, merge in enumerate(trace.merges, 1):
        yield ""
        if is_brief and number > BRIEF_MERGES:
            yield f"print(trace) lists all {len(trace.merges):,} merges."
            break
        headline = pen.caption(captions.training_winner(merge))
        yield f"{pen.styled(f'Merge {number}', BOLD)}  {headline}"
        yield from _bars(merge.top, text, pen)
        yield from _tie(merge, trace, pen)
        for place, word in merge.changed:
            words[place] = word
        yield pen.styled(f"  {captions.changed_note(merge)}:", DIM)
        yield from corpus([place for place, _ in merge.changed], merge.token)


def _bars(top: Sequence[PairCount], text: bytes, pen: Pen) -> Iterator[str]:
    for place, entry in enumerate(top):
        bar = "█" * max(1, round(BAR_WIDTH * entry.count / top[0].count))
        drawn = pen.styled(f"{bar:{BAR_WIDTH}}", DIM if place else NEW)
        pair = pen.caption(captions.pair(entry.pair))
        if example := example_of(entry.pair, text):
            pair += f"  as in {isolated(example)}"
        yield f"  {entry.count:>9,} {drawn} {pair}"


def _tie(merge: Merge, trace: TrainingTrace, pen: Pen) -> Iterator[str]:
    if merge.tied > 1:
        yield f"  {captions.tie_note(merge, trace.tie_break)}"
    for rule, choice in merge.choices.items():
        if choice != merge.winner:
            trainer = captions.TIE_RULES[rule][1]
            yield f"    {rule} ({trainer}) would pick {pen.caption(captions.pair(choice))}"
