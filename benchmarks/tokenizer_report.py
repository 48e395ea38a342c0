"""The tokenizer benchmark's figures as Markdown tables and as a chart."""

import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks.tokenizer_cases import MEGABYTE, Peers, Race
from minigpt_input.files import atomic_writer, write_atomically
from minigpt_input.measure.bench.harness import Outcome
from minigpt_input.measure.bench.peers import ENCODERS, TRAINERS, installed
from minigpt_input.parallel import available_cores

if TYPE_CHECKING:
    from matplotlib.figure import Figure

START, END = "<!-- figures: start -->", "<!-- figures: end -->"
RACE_HEADER = ("Work", "Peer", "Ours", "Peer's", "Ratio", "Range")
SCALING_HEADER = ("Work", "Time", "On ten times as much", "Growth")
AHEAD, BEHIND, INK = "#2a78c2", "#d9541e", "#222222"


@dataclass(frozen=True)
class RaceRow:
    name: str
    peer: str
    ours: str
    theirs: str
    ratio: float | None = None  # above 1, we are quicker or smaller
    spread: str = ""

    @property
    def behind(self) -> bool:
        return self.ratio is not None and self.ratio < 1

    def cells(self) -> list[str]:
        ratio = "no figure" if self.ratio is None else f"{self.ratio:.2f}x"
        if self.behind:
            ratio = f"**{ratio}**"
        return [self.name, self.peer, self.ours, self.theirs, ratio, self.spread]


@dataclass(frozen=True)
class ScalingRow:
    name: str
    small: Outcome
    large: Outcome

    @property
    def growth(self) -> float:
        return self.large.seconds / self.small.seconds

    def cells(self) -> list[str]:
        times = [
            f"{_time(side)} ({min(side.runs) * 1000:,.0f} to {max(side.runs) * 1000:,.0f})"
            for side in (self.small, self.large)
        ]
        return [self.name, *times, f"{self.growth:.1f}x"]


Row = RaceRow | ScalingRow


def _time(outcome: Outcome) -> str:
    return f"{outcome.seconds * 1000:,.0f} ms"


def race_row(race: Race, names: Peers, outcomes: Sequence[Outcome]) -> RaceRow:
    """Compare us with the best of the peers named."""
    ours, *others = outcomes
    peers = [outcome for outcome in others if outcome.side in names]
    finished = [peer for peer in peers if not peer.problem]
    # A peer that was stopped is known to be slower. One that failed could have been the best.
    failed = [peer for peer in peers if peer.problem and not peer.problem.startswith("stopped")]
    if failed or not finished:
        peer = (failed or peers)[0]
        return RaceRow(race.name, peer.side, _time(ours), peer.problem)
    best = min(finished, key=lambda peer: peer.seconds)
    if race.of_memory:
        if not ours.peak_bytes:
            return RaceRow(race.name, best.side, "", "unknown on this system")
        sizes = [f"{side.peak_bytes / MEGABYTE:,.0f} MB" for side in (ours, best)]
        return RaceRow(race.name, best.side, *sizes, best.peak_bytes / ours.peak_bytes)
    ratio, worst_round, best_round = ours.lead_over(best)
    spread = f"{worst_round:.2f} to {best_round:.2f}"
    return RaceRow(race.name, best.side, _time(ours), _time(best), ratio, spread)


def table_line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def machine() -> str:
    processor = platform.processor() or platform.machine()
    if (details := Path("/proc/cpuinfo")).exists():
        found = re.search(r"model name\s*: (.+)", details.read_text())
        processor = found[1] if found else processor
    versions = installed(dict.fromkeys(("numpy", *ENCODERS, *TRAINERS)))
    return (
        f"{available_cores()} cores of {processor}, {platform.system()}, "
        f"Python {platform.python_version()}, "
        + ", ".join(f"{name} {number}" for name, number in versions.items())
    )


def markdown(rows: Sequence[Row], repeats: int) -> str:
    lines = [f"Measured on {machine()}. Rounds: {repeats}."]
    for kind, header, text_columns in ((RaceRow, RACE_HEADER, 2), (ScalingRow, SCALING_HEADER, 1)):
        alignments = ["---"] * text_columns + ["---:"] * (len(header) - text_columns)
        body = [row.cells() for row in rows if isinstance(row, kind)]
        lines += ["", *map(table_line, [header, alignments, *body])]
    return "\n".join(lines)


def chart(rows: Sequence[RaceRow]) -> "Figure":
    """Bars from 1x on a logarithmic axis, so that half the speed looks as large as twice."""
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    # On its own white ground, it reads the same on a light and on a dark page.
    figure = Figure(figsize=(9, 1.3 + 0.21 * len(rows)), layout="constrained", facecolor="white")
    axes = figure.add_subplot(xscale="log")
    for place, row in enumerate(rows):
        axes.barh(place, row.ratio - 1, left=1, height=0.7, color=BEHIND if row.behind else AHEAD)
        axes.annotate(
            f"{row.ratio:.2f}x",
            xy=(1, place),
            xycoords=axes.get_yaxis_transform(),
            xytext=(6, 0),
            textcoords="offset points",
            va="center",
            size=8,
            color=BEHIND if row.behind else INK,
        )
    axes.axvline(1, color=INK, linewidth=0.8)
    ratios = [row.ratio for row in rows]
    limits = min(0.4, min(ratios) / 1.2), max(12, max(ratios) * 1.2)
    ticks = [step * 10.0**power for power in range(-3, 4) for step in (1, 2, 5)]
    axes.set_xticks(ticks, [f"{tick:g}x" for tick in ticks], size=8)
    axes.set_yticks(range(len(rows)), [f"{row.name} · {row.peer}" for row in rows], size=8)
    axes.set(xlim=limits, ylim=(len(rows) - 0.4, -0.6), axisbelow=True)
    axes.minorticks_off()
    axes.tick_params(length=0, labeltop=True)
    axes.grid(alpha=0.25)
    axes.spines[:].set_visible(False)
    figure.suptitle("Our speed over the peer's (for memory, its peak over ours)", weight="bold")
    keys = [Patch(color=AHEAD), Patch(color=BEHIND)]
    labels = ["ahead", "behind"]
    figure.legend(keys, labels, loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    return figure


def write_page(page: Path, rows: Sequence[Row], repeats: int) -> None:
    """Replace what stands between the page's markers, and the chart beside the page."""
    from matplotlib import rc_context

    before, _, rest = page.read_text(encoding="utf-8").partition(START)
    _, end, after = rest.partition(END)
    if not end:
        raise SystemExit(f"{page} needs the lines {START} and {END}")
    picture = page.with_suffix(".svg")
    figures = f"![The ratios of the table below]({picture.name})\n\n{markdown(rows, repeats)}"
    figure = chart([row for row in rows if isinstance(row, RaceRow) and row.ratio])
    # The same figures give the same file.
    with rc_context({"svg.hashsalt": "chart"}), atomic_writer(picture) as file:
        figure.savefig(file, format="svg", metadata={"Date": None})
    write_atomically(page, f"{before}{START}\n\n{figures}\n\n{END}{after}".encode())
