"""What all plots share. This file imports Matplotlib, so it is imported only when one is drawn."""

import io
from collections.abc import Sequence
from functools import cache

import numpy as np

from minigpt_input.display import printable
from minigpt_input.errors import needs_extra

with needs_extra("plot"):
    from matplotlib import font_manager, rcParams, ticker
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

_DOTS_PER_INCH, _SCREEN_DOTS_PER_INCH = 150, 100
_LEAST_LOG_RATIO = 8  # a narrower range would have too few ticks on a logarithmic axis
_WIDE_RATIO = 1000  # a wider range has ticks at powers of ten only
_LABEL_HEIGHT = 0.06  # as a share of the chart's height
_LONGEST_LABEL = 48  # characters
_REGULAR_WEIGHT = 400


class Picture(Figure):
    """A figure that a notebook shows as a picture, also where pyplot was never imported."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        self.savefig(file := io.BytesIO(), format="png")
        return file.getvalue(), {"width": round(self.get_figwidth() * _SCREEN_DOTS_PER_INCH)}


def new_picture(width: float = 7.5, height: float = 4.2) -> Picture:
    return Picture(figsize=(width, height), dpi=_DOTS_PER_INCH, layout="constrained")


def add_chart(
    figure: Figure, title: str, x_label: str, y_label: str, place: int = 1, of: int = 1
) -> Axes:
    axes = figure.add_subplot(1, of, place, xlabel=x_label, ylabel=y_label)
    axes.set_title(title, loc="left", fontweight="bold")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return axes


def scale_counts(axes: Axes, axis: Axis, base: int = 10) -> None:
    """Ticks at whole numbers: logarithmic if what has been drawn is wide enough, else even."""
    lowest, highest = axis.get_data_interval()
    if highest < _LEAST_LOG_RATIO * lowest:
        axis.set_major_locator(ticker.MaxNLocator(6, integer=True, min_n_ticks=1))
    else:
        (axes.set_xscale if axis is axes.xaxis else axes.set_yscale)("log", base=base)
        multiples = (1, 2, 5) if base == 10 and highest < _WIDE_RATIO * lowest else (1,)
        ticks = ticker.LogLocator(base, multiples, numticks=9).tick_values(lowest, highest)
        margin = 1.05  # so that a line which starts at 257 has the tick at 256
        axis.set_ticks([tick for tick in ticks if lowest / margin <= tick <= highest * margin])
        axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter("{x:,.0f}")


def label_ends(axes: Axes, lines: Sequence[Line2D], y_format: str) -> None:
    """Write each line's last point to the right of the chart, where no two labels overlap."""
    axes.autoscale_view()
    to_share = axes.transScale + axes.transLimits
    ends = [(np.asarray(line.get_xydata())[-1], line.get_color()) for line in lines]
    height = 1 + _LABEL_HEIGHT
    for (x, y), color in sorted(ends, key=lambda end: -end[0][1]):
        height = min(to_share.transform((x, y))[1], height - _LABEL_HEIGHT)
        axes.annotate(
            f"{y:{y_format}} at {x:,.0f}",
            (x, y),
            (1.02, height),
            textcoords="axes fraction",
            color=color,
            verticalalignment="center",
            arrowprops={"arrowstyle": "-", "color": color, "linestyle": ":", "relpos": (0, 0.5)},
        )


def label_point(axes: Axes, point: tuple[float, float], text: str) -> None:
    axes.annotate(text, point, (0, -13), textcoords="offset points", ha="center", fontsize="small")


def add_legend(axes: Axes, lines: Sequence[Line2D], labels: Sequence[str]) -> None:
    legend = axes.legend(lines, [""] * len(lines), frameon=False)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        if len(label) > _LONGEST_LABEL:  # a long path or pattern would crowd the chart out
            label = f"{label[: _LONGEST_LABEL // 2]}…{label[-_LONGEST_LABEL // 2 :]}"
        spelled, families = drawable(label)
        text.set(text=spelled, fontfamily=families, parse_math=False)  # a name may hold $ signs


def drawable(text: str) -> tuple[str, list[str]]:
    """`text`, and the fonts that it needs. A character that no font has is written as an escape."""
    families, characters = list(rcParams["font.family"]), []
    for character in printable(text):
        family = _family_with(character, tuple(families))
        if family and family not in families:
            families.append(family)
        characters.append(character if family else ascii(character)[1:-1])
    return "".join(characters), families


@cache
def _family_with(character: str, preferred: tuple[str, ...]) -> str | None:
    for family in (*preferred, *_installed_families()):
        path = font_manager.findfont(font_manager.FontProperties(family=[family]))
        if font_manager.get_font(path).get_char_index(ord(character)):
            return family
    return None


@cache
def _installed_families() -> list[str]:
    fonts = font_manager.fontManager.ttflist
    names = {
        font.name for font in fonts if (font.style, font.weight) == ("normal", _REGULAR_WEIGHT)
    }
    # "Last Resort" has a box for every character, and colour fonts cannot be drawn.
    usable = (name for name in names if "Last Resort" not in name and "Color" not in name)
    return sorted(usable, key=lambda name: ("Sans" not in name, name))
