"""Timing this package beside its peers: a new process for every figure, and equal outputs."""

import json
import marshal
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, Literal

from minigpt_input.checks import check_integer
from minigpt_input.errors import MiniGPTError
from minigpt_input.measure.bench import timed_job
from minigpt_input.measure.bench.timed_job import OURS, YOURS
from minigpt_input.parallel import available_cores

DIFFERENT = "different output"
STOPPED = "stopped"
SHORTEST_TIME_LIMIT = 1.0  # seconds

# The last three are timed from the launch of the process. "whole" loads, and then does "array".
Work = Literal[
    "array", "list", "batch", "decode array", "decode list", "train", "start", "whole", "command"
]


@dataclass(frozen=True)
class Workload:
    """The same work for us and for each peer."""

    work: Work
    inputs: Sequence[Any]  # texts; for decoding, lists of IDs; for a command, its words
    peers: Sequence[str] = ()  # the first sets the pace for the others; see `measure`
    settings: Mapping[str, Any] = field(default_factory=dict)  # the vocabulary, or its size
    earlier: Sequence[str] = ()  # encoded before the clock starts; none for a cold figure
    copies: int = 1  # of the inputs; only for figures of memory, since repeats flatter our speed
    all_cores: bool = False
    max_cores: int = 1  # for each side alike, unless it has all
    # For a peer that rightly differs from us, such as by its tie rule: the digest that it owes.
    expected: Mapping[str, str] = field(default_factory=dict)
    # Whether the user's tokenizer owes our output. One with another vocabulary cannot.
    yours_must_agree: bool = False

    @property
    def cores(self) -> int:
        return available_cores() if self.all_cores else min(self.max_cores, available_cores())


@dataclass
class Outcome:
    """One side's runs. With a `problem`, it has no figures."""

    side: str
    runs: list[float] = field(default_factory=list)  # seconds
    peak_bytes: int | None = None  # the highest of the runs; unknown on Windows
    problem: str | None = None
    agrees: bool = True  # False for the user's tokenizer, if its output is not ours
    output_size: int = 0  # IDs, or characters of decoded text

    @property
    def seconds(self) -> float:
        return median(self.runs)

    def lead_over(self, peer: Outcome) -> tuple[float, float, float]:
        """Our speed over the peer's: by the medians, in the worst round, and in the best.

        >>> Outcome(OURS, [1.0, 2.0, 1.0]).lead_over(Outcome("peer", [4.0, 4.0, 5.0]))
        (4.0, 2.0, 5.0)
        """
        rounds = [theirs / ours for ours, theirs in zip(self.runs, peer.runs, strict=True)]
        return peer.seconds / self.seconds, min(rounds), max(rounds)


class _NoFigureError(MiniGPTError):
    """A side failed, ran out of time or gave another output."""


def measure(
    workload: Workload, repeats: int, patience: float, time_limit: float | None = None
) -> list[Outcome]:
    """Our outcome, then each peer's. The sides take turns, so that a busy spell slows all alike.

    A peer that needs over `patience` times as long as the first peer is stopped and drops out:
    it is not the one to beat, and some would take many minutes. With a `time_limit` in
    seconds, that holds for every peer instead.
    """
    repeats = check_integer("repeats", repeats, 1, 1000)
    outcomes = [Outcome(side) for side in (OURS, *workload.peers)]
    digests = dict(workload.expected)
    with TemporaryDirectory() as folder:
        input_file = Path(folder, "input")
        input_file.write_bytes(marshal.dumps((list(workload.earlier), list(workload.inputs))))
        for outcome in outcomes * repeats:
            if outcome.problem:
                continue
            limit = None
            if outcome.side != OURS and not outcome.runs:
                limit = time_limit or time_allowed(outcomes, patience)
            try:
                result = _run(workload, outcome.side, input_file, limit)
                our_digest = digests.setdefault(OURS, result["digest"])
                outcome.agrees = result["digest"] == digests.get(outcome.side, our_digest)
                if not outcome.agrees and (outcome.side != YOURS or workload.yours_must_agree):
                    raise _NoFigureError(DIFFERENT)
            except _NoFigureError as error:
                if outcome.side == OURS:
                    raise MiniGPTError(f"our side of the benchmark: {error}") from None
                outcome.runs, outcome.peak_bytes, outcome.problem = [], None, str(error)
                continue
            outcome.runs.append(result["seconds"])
            outcome.output_size = result["output_size"]
            if result["peak_bytes"]:
                outcome.peak_bytes = max(outcome.peak_bytes or 0, result["peak_bytes"])
    return outcomes


def time_allowed(outcomes: Sequence[Outcome], patience: float) -> float | None:
    """Seconds for a further peer, once the first has set the pace."""
    pace = outcomes[1]
    return max(SHORTEST_TIME_LIMIT, patience * pace.seconds) if pace.runs else None


def _run(workload: Workload, side: str, input_file: Path, time_limit: float | None) -> Any:
    """One run in a new interpreter: its seconds, its peak memory and the digest of its output."""
    result_file = input_file.with_name("result")
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "RAYON_NUM_THREADS": str(workload.cores),  # for systems that cannot pin a process
    }
    job = {
        **workload.settings,
        "side": side,
        "work": workload.work,
        "copies": workload.copies,
        "cores": workload.cores,
        "time_limit": time_limit,
        "input_file": str(input_file),
        "result_file": str(result_file),
        "launched": time.time(),
    }
    process = subprocess.run(
        [sys.executable, "-P", timed_job.__file__, json.dumps(job)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=environment,
    )
    if process.returncode == 0:
        return json.loads(result_file.read_bytes())
    complaint = process.stderr.decode(errors="replace").strip()
    if time_limit and "Timeout (" in complaint:
        raise _NoFigureError(f"{STOPPED} after {time_limit:.1f} s")
    last_line = complaint.rpartition("\n")[2][:200]
    raise _NoFigureError(f"failed: {last_line or f'exit status {process.returncode}'}")
