"""What `minigpt-input bench` times: a tokenizer, ours or the user's, beside the peers."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from minigpt_input.checks import check_choice, check_integer
from minigpt_input.corpus import Texts, open_texts
from minigpt_input.errors import InputError, Option, needs_extra
from minigpt_input.formats.encodings import PUBLISHED_ENCODINGS
from minigpt_input.measure.bench.harness import STOPPED, Outcome, Workload, measure, time_allowed
from minigpt_input.measure.bench.peers import (
    documents_of,
    export_for_peers,
    installed,
    installed_trainers,
    training_workload,
)
from minigpt_input.measure.bench.timed_job import TIKTOKEN_BATCH, YOURS
from minigpt_input.tokenizers.adopting import as_tokenizer, load_any_tokenizer, names_code
from minigpt_input.tokenizers.bpe import BPETokenizer
from minigpt_input.tokenizers.loading import load_bpe_tokenizer

TASKS = ("encode", "decode", "train", "whole")
PATIENCE = 5.0  # how many times as long as tiktoken or rustbpe another peer may take
MEGABYTE = 1_000_000
LESS_TEXT = 10  # a peer that was stopped tries again on this many times less
SHORTEST_TEXT = 100  # characters


@dataclass(frozen=True)
class Timing:
    """One side's figures. With a `problem`, it has none."""

    side: str
    runs: list[float]  # seconds
    peak_bytes: int | None
    problem: str | None
    agrees: bool  # False for the user's tokenizer, if its output is not ours
    output_size: int  # IDs, or characters of decoded text
    bytes: int  # of the text; fewer for a slow side
    seconds: float | None = None  # the median
    megabytes_per_second: float | None = None
    our_speed_over_theirs: float | None = None  # on the same text


@dataclass(frozen=True)
class Timings:
    task: str
    title: str
    cores: int
    sides: list[Timing]  # ours first


def benchmark(
    tokenizer: Any,
    texts: Texts,
    *,
    reference: str | None = None,
    tasks: Sequence[str] | None = None,
    repeats: int = 3,
    cores: int = 1,
    vocab_size: int = 4096,
) -> list[Timings]:
    """Time anybody's tokenizer beside tiktoken and us, each in new processes.

    `tokenizer` is an object, a function, or a name such as "gpt2" or "mine.py:tok". We and the
    peers use the vocabulary `reference`, and then its output must be ours. With none given, they
    use its own vocabulary if we can load that, and else GPT-2's.
    """
    text = "\n".join(open_texts(texts)).encode(errors="replace").decode()
    if not text:
        raise InputError("there is no text to time; pass some")
    pending = time_tasks(
        tokenizer,
        text,
        reference=reference,
        tasks=tasks,
        repeats=repeats,
        cores=cores,
        vocab_size=vocab_size,
    )
    return list(pending)


def time_tasks(
    tokenizer: Any,
    text: str,
    *,
    reference: str | None,
    tasks: Sequence[str] | None,
    repeats: int,
    cores: int,
    vocab_size: int,
) -> Iterator[Timings]:
    """Like `benchmark`, with each task's figures as soon as they are known."""
    with needs_extra("bench"):
        import tiktoken  # noqa: F401 (the other peers are optional)
    check_integer("vocab_size", vocab_size, 256)
    check_integer("repeats", repeats, 1, 1000)
    check_integer("cores", cores, 1)
    with TemporaryDirectory() as folder:
        sides = _Sides(tokenizer, reference, cores, Path(folder))
        for task in dict.fromkeys(tasks or sides.usual_tasks()):
            if check_choice("tasks", task, TASKS) == "train":
                prepare = partial(
                    training_workload, vocab_size=vocab_size, peers=installed_trainers()
                )
            else:
                prepare = partial(sides.workload, task)
            workload = prepare(text)
            outcomes = measure(workload, repeats, PATIENCE)
            timings = [
                _on_less_text(one, prepare, text, repeats, time_allowed(outcomes, PATIENCE))
                if _was_stopped(one)
                else _timing(one, outcomes[0], text)
                for one in outcomes
            ]
            yield Timings(task, sides.title(task, workload), workload.cores, timings)


class _Sides:
    """Who takes part, and what each needs in order to load in a process of its own."""

    def __init__(self, tokenizer: Any, reference: str | None, cores: int, folder: Path) -> None:
        source = os.fspath(tokenizer) if isinstance(tokenizer, str | os.PathLike) else None
        loaded = as_tokenizer(tokenizer) if source is None else load_any_tokenizer(source)
        self.name, self.cores, self.must_agree = source or loaded.name, cores, bool(reference)
        self.can_decode = getattr(loaded, "can_decode", True)
        is_ours = source and not names_code(source) and isinstance(loaded, BPETokenizer)
        self.has_yours = self.must_agree or not is_ours
        own_name = getattr(getattr(loaded, "original", loaded), "name", None)
        published = next((name for name in PUBLISHED_ENCODINGS if name == own_name), "gpt2")
        self.reference = reference or (published if self.has_yours else self.name)

        self.settings, readers = export_for_peers(self.reference, folder)
        self.peers = list(installed(readers))
        if self.has_yours:
            self.peers.insert(1, YOURS)  # after tiktoken, which sets the pace
            copy = None if source else _copy_for_a_process(tokenizer, folder / "yours")
            self.settings |= {"your_source": source, "your_copy": copy}

    def usual_tasks(self) -> list[str]:
        return ["encode", *["decode"] * self.can_decode, *["train"] * (not self.has_yours)]

    def workload(self, task: str, text: str) -> Workload:
        workload = Workload(
            "whole" if task == "whole" else "array",
            [text],
            self.peers,
            self.settings,
            yours_must_agree=self.must_agree,
        )
        if task == "decode":
            ids = load_bpe_tokenizer(self.reference).encode_ordinary(text)
            peers = [peer for peer in self.peers if peer in ("tiktoken", YOURS)]
            return replace(workload, work="decode array", inputs=[ids], peers=peers)
        if self.cores == 1:
            return workload
        # The peers share out documents, and cannot share one text.
        peers = [TIKTOKEN_BATCH if peer == "tiktoken" else peer for peer in self.peers]
        return replace(workload, inputs=documents_of(text), peers=peers, max_cores=self.cores)

    def title(self, task: str, workload: Workload) -> str:
        if task == "train":
            return f"Train to {workload.settings['vocab_size']:,} tokens"
        title = {
            "encode": "Encode with {}, cold",
            "decode": "Decode with {}",
            "whole": "Start, load {} and encode",
        }[task].format(self.reference)
        return f"{title}; yours: {self.name}" if self.has_yours else title


def _copy_for_a_process(tokenizer: Any, path: Path) -> str:
    import cloudpickle

    try:
        path.write_bytes(cloudpickle.dumps(tokenizer))
    except Exception as error:
        raise InputError(
            f"the tokenizer cannot be copied to a new process ({error}); name it instead, as in ",
            Option("tokenizer", "mine.py:tok"),
        ) from error
    return str(path)


def _was_stopped(outcome: Outcome) -> bool:
    return (outcome.problem or "").startswith(STOPPED)


def _on_less_text(
    peer: Outcome,
    prepare: Callable[[str], Workload],
    text: str,
    repeats: int,
    time_limit: float | None,
) -> Timing:
    """We run on the shorter text too, since speed depends on the length."""
    ours = peer  # stands in while the peer has no figures to compare
    while _was_stopped(peer) and len(text) > SHORTEST_TEXT:
        text = text[: len(text) // LESS_TEXT]
        workload = replace(prepare(text), peers=[peer.side])
        ours, peer = measure(workload, repeats, PATIENCE, time_limit)
    return _timing(peer, ours, text)


def _timing(outcome: Outcome, ours: Outcome, text: str) -> Timing:
    timing = Timing(**asdict(outcome), bytes=len(text.encode()))
    if outcome.problem:
        return timing
    return replace(
        timing,
        seconds=outcome.seconds,
        megabytes_per_second=timing.bytes / MEGABYTE / outcome.seconds,
        our_speed_over_theirs=ours.lead_over(outcome)[0],
    )
