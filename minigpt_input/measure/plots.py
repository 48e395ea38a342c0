"""Plots of tokenizers and position tables. Each returns a Matplotlib figure, and shows nothing.

`charts` is imported where it is used, since Matplotlib is optional and slow to import.
"""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from minigpt_input.checks import as_array
from minigpt_input.corpus import Texts
from minigpt_input.display import one_line
from minigpt_input.errors import InputError
from minigpt_input.measure.statistics import check_several
from minigpt_input.measure.sweeps import SweepPoint
from minigpt_input.measure.tallies import Tallier
from minigpt_input.tokenizers.base import check_is_tokenizer
from minigpt_input.tokenizers.bpe import BPETokenizer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_POSITIONS = 4096  # the map of similarities is this size squared
_LONGEST_CHARACTER = 4  # bytes


def plot_compression(
    tokenizers: Sequence[BPETokenizer],
    texts: Texts,
    *,
    special: str | None = None,
    progress: bool | None = None,
) -> "Figure":
    """Bytes per token on `texts`, had each tokenizer's training stopped at each power of two."""
    from minigpt_input import charts

    families = [_smaller_versions(tokenizer) for tokenizer in _with_merges(tokenizers)]
    versions = [version for family in families for version in family]
    tally = Tallier(versions, special).read(texts, progress)

    figure = charts.new_picture()
    axes = charts.add_chart(figure, "Compression against vocabulary size", "IDs", "bytes per token")
    ratios = (tally.bytes / max(1, uses.sum()) for uses in tally.counts)
    lines = []
    for family in families:
        sizes = [version.n_vocab for version in family]
        lines += axes.plot(sizes, [next(ratios) for _ in family], marker="o", markersize=4)
    charts.scale_counts(axes, axes.xaxis, base=2)
    charts.label_ends(axes, lines, ".2f")
    charts.add_legend(axes, lines, [tokenizer.name for tokenizer in tokenizers])
    return figure


def _with_merges(tokenizers: Sequence[BPETokenizer]) -> Sequence[BPETokenizer]:
    for tokenizer in check_several(tokenizers):
        check_is_tokenizer(tokenizer, BPETokenizer)
    return tokenizers


def _smaller_versions(tokenizer: BPETokenizer) -> list[BPETokenizer]:
    vocabulary = tokenizer.vocabulary
    # Every version keeps the bytes or characters, whatever comes before them, and added tokens.
    last_unmerged = max(
        token_id
        for token, token_id in vocabulary.token_ids.items()
        if len(token) <= _LONGEST_CHARACTER and len(vocabulary.first_tokens(token)) == 1
    )
    later = {token.id for token in vocabulary.rules.added_tokens if token.id > last_unmerged}
    smallest, full = last_unmerged + 1 + len(later), len(vocabulary.token_ids)
    powers = [1 << power for power in range(full.bit_length()) if smallest < 1 << power < full]
    return [*map(tokenizer.truncated, [smallest, *powers]), tokenizer]


def plot_merge_counts(tokenizers: Sequence[BPETokenizer]) -> "Figure":
    """How often each merge's pair occurred in training, and the `min_frequency` cutoff."""
    from minigpt_input import charts

    figure = charts.new_picture()
    axes = charts.add_chart(figure, "Merge counts", "merge", "occurrences of the pair")
    lines, labels = [], []
    for tokenizer in _with_merges(tokenizers):
        record, name = tokenizer.vocabulary.training, one_line(tokenizer.name)
        if record is None:
            raise InputError(f"{name} records no merge counts; only a tokenizer trained here does")
        if not record.merge_counts:
            raise InputError(f"{name} learned no merges; train with more text or a larger size")
        last = len(tokenizer.merges)
        places = np.arange(last - len(record.merge_counts), last) + 1
        lines += axes.plot(places, record.merge_counts, marker="o", markevery=[-1], markersize=4)
        axes.axhline(record.min_frequency, color=lines[-1].get_color(), linestyle="--", linewidth=1)
        labels += [tokenizer.name, f"its cutoff, {record.min_frequency:,}"]
    charts.scale_counts(axes, axes.xaxis)
    charts.scale_counts(axes, axes.yaxis)
    charts.label_ends(axes, lines, ",.0f")
    charts.add_legend(axes, axes.get_lines(), labels)
    return figure


def plot_sweep(points: Sequence[SweepPoint]) -> "Figure":
    """Both figures of a `sweep` against the size, with a line for each pattern.

    A cutoff only decides how far along its pattern's line training gets. A square marks the place.
    """
    from minigpt_input import charts

    if not points or not all(isinstance(point, SweepPoint) for point in points):
        raise InputError("there are no points to plot; pass what sweep returns")
    curves = {
        pattern: sorted(own, key=attrgetter("n_vocab"))
        for pattern, own in groupby(points, attrgetter("pattern"))
    }
    figure = charts.new_picture(width=12)
    titles = {"bytes_per_token": "Compression: higher is better"}
    titles["bits_per_byte"] = "An n-gram model's loss: lower is better"
    for place, (name, title) in enumerate(titles.items(), 1):
        axes = charts.add_chart(
            figure, title, "IDs", f"held-out {name.replace('_', ' ')}", place, 2
        )
        lines = []
        for curve in curves.values():
            xys = [(point.n_vocab, getattr(point, name)) for point in curve]
            lines += axes.plot(*zip(*xys, strict=True), marker="o", markersize=4)
            stops = {
                xy: point.min_frequency
                for xy, point in zip(xys, curve, strict=True)
                if point.n_vocab < point.vocab_size
            }
            for xy, cutoff in stops.items():
                axes.plot(*xy, marker="s", fillstyle="none", color=lines[-1].get_color())
                if len(lines) == 1:  # the other patterns stop nearby, in the same order
                    charts.label_point(axes, xy, f"cutoff {cutoff:,}")
        axes.margins(y=0.1)  # room for a label below the lowest point
        charts.scale_counts(axes, axes.xaxis, base=2)
        charts.label_ends(axes, lines, ".3f")
        charts.add_legend(axes, lines, list(curves))
    return figure


def plot_positions(table: ArrayLike) -> "Figure":
    """Heat maps of a position table (positions, dim), and of the cosine between its rows."""
    from minigpt_input import charts

    rows = as_array(table)
    if rows.ndim != 2 or not rows.size or rows.dtype.kind not in "fiu":
        raise InputError(f"a position table holds numbers, (positions, dim); this is {rows.shape}")
    if len(rows) > MAX_POSITIONS:
        raise InputError(f"a plot takes up to {MAX_POSITIONS:,} positions, not {len(rows):,}")
    if not np.isfinite(rows := rows.astype(np.float32)).all():
        raise InputError("the position table holds NaN or infinity")
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    directions = rows / np.where(lengths > 0, lengths, 1)
    # A few huge values, as in GPT-2's first row, would wash out all the others.
    limit = float(np.quantile(np.abs(rows), 0.99)) or float(np.abs(rows).max()) or 1.0

    figure = charts.new_picture(width=10.5)
    maps = [
        ("Position table", "dimension", rows, limit),
        ("Cosine between positions", "position", directions @ directions.T, 1.0),
    ]
    for number, (title, x_label, values, extreme) in enumerate(maps, 1):
        axes = figure.add_subplot(1, 2, number, xlabel=x_label, ylabel="position")
        axes.set_title(title, loc="left", fontweight="bold")
        axes.locator_params(integer=True, min_n_ticks=1)
        image = axes.imshow(values, cmap="RdBu_r", vmin=-extreme, vmax=extreme, aspect="auto")
        figure.colorbar(image)
    return figure
