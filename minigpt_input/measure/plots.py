"""Plots of tokenizers and position tables. Each returns a Matplotlib figure, and shows nothing."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from minigpt_input.bpe.textbook import BYTE_IDS
from minigpt_input.corpus import Texts
from minigpt_input.display import visible
from minigpt_input.errors import InputError, needs_extra
from minigpt_input.measure.statistics import check_tokenizers, count_ids
from minigpt_input.tokenizers.bpe import BPETokenizer

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_POSITIONS = 4096  # the map of similarities is this size squared


def _new_figure(width: float = 7.0) -> "Figure":
    with needs_extra("plot"):
        from matplotlib.figure import Figure

    return Figure(figsize=(width, 4.2), dpi=150, layout="constrained")


def _chart(figure: "Figure", title: str, x_label: str, y_label: str) -> "Axes":
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label, xscale="log")
    axes.set_title(title, loc="left", fontweight="bold")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    return axes


def _add_legend(axes: "Axes", labels: Sequence[str]) -> None:
    legend = axes.legend(axes.get_lines(), labels, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)  # a name may hold dollar signs


def plot_compression(
    tokenizers: Sequence[BPETokenizer],
    texts: Texts,
    *,
    special: str | None = None,
    progress: bool | None = None,
) -> "Figure":
    """Bytes per token on `texts`, had each tokenizer's training stopped at each power of two."""
    check_tokenizers(tokenizers, BPETokenizer)
    figure = _new_figure()
    families = [_smaller_versions(tokenizer) for tokenizer in tokenizers]
    versions = [version for family in families for version in family]
    size, _, counts = count_ids(versions, texts, special, progress)

    axes = _chart(figure, "Compression against vocabulary size", "IDs", "bytes per token")
    ratios = (size / uses.sum() for uses in counts)
    for family in families:
        sizes = [version.n_vocab for version in family]
        axes.plot(sizes, [next(ratios) for _ in family], marker="o", markersize=4)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    _add_legend(axes, [visible(tokenizer.name) for tokenizer in tokenizers])
    return figure


def _smaller_versions(tokenizer: BPETokenizer) -> list[BPETokenizer]:
    vocabulary = tokenizer.vocabulary
    # Every version keeps the bytes, whatever comes before them, and the added tokens.
    last_byte = max(vocabulary.token_ids.get(byte, 0) for byte in BYTE_IDS)
    later = {token.id for token in vocabulary.rules.added_tokens if token.id > last_byte}
    smallest, full = last_byte + 1 + len(later), len(vocabulary.token_ids)
    powers = [1 << power for power in range(full.bit_length()) if smallest < 1 << power < full]
    return [*map(tokenizer.truncated, [smallest, *powers]), tokenizer]


def plot_merge_counts(tokenizers: Sequence[BPETokenizer]) -> "Figure":
    """How often each merge's pair occurred in training, and the `min_frequency` cutoff."""
    check_tokenizers(tokenizers, BPETokenizer)
    axes = _chart(figure := _new_figure(), "Merge counts", "merge", "occurrences of the pair")
    labels = []
    for tokenizer in tokenizers:
        record, name = tokenizer.vocabulary.training, visible(tokenizer.name)
        if record is None:
            raise InputError(f"{name} records no merge counts; only a tokenizer trained here does")
        if not record.merge_counts:
            raise InputError(f"{name} learned no merges; train with more text or a larger size")
        last = len(tokenizer.merges)
        numbers = np.arange(last - len(record.merge_counts), last) + 1
        (line,) = axes.plot(numbers, record.merge_counts, marker="o", markevery=[-1], markersize=4)
        axes.axhline(record.min_frequency, color=line.get_color(), linestyle="--", linewidth=1)
        labels += [name, f"its cutoff, {record.min_frequency:,}"]
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    _add_legend(axes, labels)
    return figure


def plot_positions(table: ArrayLike) -> "Figure":
    """Heat maps of a position table (positions, dim), and of the cosine between its rows."""
    rows = np.asarray(table)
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

    figure = _new_figure(width=10.5)
    maps = [
        ("Position table", "dimension", rows, limit),
        ("Cosine between positions", "position", directions @ directions.T, 1.0),
    ]
    for number, (title, x_label, values, extreme) in enumerate(maps, 1):
        axes = figure.add_subplot(1, 2, number, xlabel=x_label, ylabel="position")
        axes.set_title(title, loc="left", fontweight="bold")
        axes.locator_params(integer=True)
        image = axes.imshow(values, cmap="RdBu_r", vmin=-extreme, vmax=extreme, aspect="auto")
        figure.colorbar(image)
    return figure
