"""Traces as text. A space inside a token shows as ␣, so a real space always parts two tokens."""

import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TextIO

from minigpt_input.bpe.textbook import Word
from minigpt_input.display import isolated, visible
from minigpt_input.explainer.traces.encoding_trace import EncodingTrace, PieceTrace
from minigpt_input.explainer.traces.merge_tree import MergeTree
from minigpt_input.explainer.traces.trace import as_lines
from minigpt_input.explainer.traces.training_trace import Merge, PairCount, TrainingTrace
from minigpt_input.explainer.views import captions
from minigpt_input.explainer.views.captions import Caption

BOLD, DIM, TOKEN, NEW = "1", "2", "36", "1;33"  # ANSI styles
BAR_WIDTH = 20
PIECES_SHOWN = 12
WIDEST_COLUMN = 40


def wants_color(stream: TextIO) -> bool:
    """Colour suits a terminal, unless NO_COLOR is set or the terminal cannot show it."""
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


@dataclass(frozen=True)
class Pen:
    color: bool

    def styled(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.color else text

    def token(self, token: bytes | str, style: str = TOKEN) -> str:
        return self.styled(isolated(visible(token)), style)

    def tokens(self, word: Iterable[bytes], new: bytes | None = None) -> str:
        return " ".join(self.token(token, NEW if token == new else TOKEN) for token in word)

    def caption(self, caption: Caption) -> str:
        return "".join(part if isinstance(part, str) else self.token(part) for part in caption)


def _width(word: Word) -> int:
    """The columns that a terminal gives these tokens, with a space between them."""
    return sum(
        2 if unicodedata.east_asian_width(character) in "WF" else 1
        for character in " ".join(map(visible, word))
        if unicodedata.category(character) not in ("Mn", "Me")
    )


# Encoding


@as_lines.register
def encoding_lines(trace: EncodingTrace, color: bool) -> Iterator[str]:
    pen = Pen(color)
    yield pen.styled(f"How {isolated(visible(trace.tokenizer))} encodes a text", BOLD)
    yield f"  text  {pen.token(trace.text)}"
    yield f"pieces  {pen.tokens(piece.piece for piece in trace.pieces)}"
    first_numbers: dict[tuple[bytes, str], int] = {}
    for number, piece in enumerate(trace.pieces, 1):
        first = first_numbers.setdefault((piece.piece, piece.route), number)
        yield ""
        yield f"{pen.styled(f'Piece {number}', BOLD)}  {pen.token(piece.piece)}"
        yield from _piece(piece, pen) if first == number else [f"  the same as piece {first}"]
        yield f"{'IDs':>13}  {' '.join(map(str, piece.ids))}"
    yield ""
    yield f"tokens  {pen.tokens(token for piece in trace.pieces for token in piece.tokens)}"
    yield f"   IDs  {' '.join(map(str, trace.ids))}"
    yield pen.styled(captions.encoding_summary(trace), DIM)


def _piece(piece: PieceTrace, pen: Pen) -> Iterator[str]:
    if piece.route in ("merges", "whole"):
        yield f"{'bytes':>13}  {pen.tokens(piece.states[0])}"
    column = max((_width(step.after) for step in piece.steps), default=0)
    for step in piece.steps:
        rank, position = step.candidates[0]
        after = " ".join(
            pen.token(token, NEW if place == position else TOKEN)
            for place, token in enumerate(step.after)
        )
        # The reason goes beside the tokens if there is room, and otherwise below them.
        gap = " " * (column - _width(step.after) + 3) if column <= WIDEST_COLUMN else f"\n{'':17}"
        yield f"  rank {rank:>6}  {after}{gap}{pen.caption(captions.merge_contest(step))}"
    if note := captions.route_note(piece):
        yield f"  {note}"


# Training


@as_lines.register
def training_lines(trace: TrainingTrace, color: bool) -> Iterator[str]:
    pen = Pen(color)
    yield pen.styled(f"Training on {captions.training_summary(trace)}", BOLD)
    words = trace.corpus_after(0)
    by_frequency = sorted(range(len(words)), key=lambda place: -trace.counts[place])

    def corpus(changed: Sequence[int], new: bytes | None) -> Iterator[str]:
        """A small corpus whole. Of a large one, the most frequent pieces that changed."""
        places = range(len(words)) if len(words) <= PIECES_SHOWN else changed
        for place in islice(places, PIECES_SHOWN):
            yield f"  {trace.counts[place]:>9,} ×  {pen.tokens(words[place], new)}"
        if (hidden := len(words) - min(len(places), PIECES_SHOWN)) > 0:
            yield pen.styled(f"{'':15}and {captions.counted(hidden, 'other piece')}", DIM)

    yield from corpus(by_frequency, None)
    for number, merge in enumerate(trace.merges, 1):
        yield ""
        headline = pen.caption(captions.training_winner(merge))
        yield f"{pen.styled(f'Merge {number}', BOLD)}  {headline}"
        yield from _bars(merge.top, pen)
        yield from _tie(merge, trace, pen)
        for place, word in merge.changed:
            words[place] = word
        changed = sorted((place for place, _ in merge.changed), key=lambda at: -trace.counts[at])
        yield pen.styled("  The corpus is now:", DIM)
        yield from corpus(changed, b"".join(merge.winner))
    yield ""
    yield pen.caption(captions.stop_note(trace))


def _bars(top: Sequence[PairCount], pen: Pen) -> Iterator[str]:
    for place, entry in enumerate(top):
        bar = "█" * max(1, round(BAR_WIDTH * entry.count / top[0].count))
        drawn = pen.styled(f"{bar:{BAR_WIDTH}}", DIM if place else NEW)
        yield f"  {entry.count:>9,} {drawn} {pen.caption(captions.pair(entry.pair))}"


def _tie(merge: Merge, trace: TrainingTrace, pen: Pen) -> Iterator[str]:
    if merge.tied > 1:
        yield f"  {captions.tie_note(merge, trace.tie_break)}"
    for rule, choice in merge.choices.items():
        if choice != merge.winner:
            trainer = captions.TIE_RULES[rule][1]
            yield f"    {rule} ({trainer}) would pick {pen.caption(captions.pair(choice))}"


# A merge tree


@as_lines.register
def tree_lines(tree: MergeTree, color: bool) -> Iterator[str]:
    pen = Pen(color)
    yield pen.styled(f"Token {tree.id} of {isolated(visible(tree.tokenizer))}", BOLD)
    roots = [place for place, node in enumerate(tree.nodes) if node.used is None]
    roots.sort(key=lambda place: tree.nodes[place].start, reverse=True)
    # Each entry: a node, the lines that lead to it, and the lines that pass its parts by.
    stack = [(place, "", "") for place in roots]
    while stack:
        place, branch, trunk = stack.pop()
        node = tree.nodes[place]
        if node.parts:
            left, right = node.parts
            stack += [(right, f"{trunk}└─ ", f"{trunk}   "), (left, f"{trunk}├─ ", f"{trunk}│  ")]
        label = pen.styled(captions.node_label(tree, place), DIM)
        yield f"{branch}{pen.token(node.token)}  {label}"
    yield pen.caption(captions.tree_verdict(tree))
