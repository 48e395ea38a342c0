"""What the tokenizer benchmark times, and beside which peers."""

import base64
import random
import string
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path

from minigpt_input import load_tokenizer
from minigpt_input.measure.bench.harness import Work, Workload
from minigpt_input.measure.bench.peers import (
    TRAINERS,
    documents_of,
    export_for_peers,
    training_workload,
)
from minigpt_input.measure.bench.timed_job import TIKTOKEN_BATCH

MEGABYTE = 1_000_000
ENCODINGS = ("gpt2", "cl100k_base", "o200k_base")
ALL_ENCODINGS = ("gpt2", "r50k_base", "p50k_base", "p50k_edit", *ENCODINGS[1:], "o200k_harmony")

Peers = Sequence[str]  # one row of the table, which compares us with the best of them
TIKTOKEN, GIGATOKEN = ("tiktoken",), ("gigatoken",)


@dataclass(frozen=True)
class Race:
    name: str
    workload: Callable[[], Workload]  # made on demand, since a filter skips most
    rows: Sequence[Peers]
    of_memory: bool = False


@dataclass(frozen=True)
class Scaling:
    """Our time alone, on an input and on one ten times as large."""

    name: str
    workload: Callable[[int], Workload]  # from the factor, 1 or 10


def random_letters(size: int) -> str:
    return "".join(random.Random(0).choices(string.ascii_lowercase, k=size))


def random_base64(size: int) -> str:
    return base64.b64encode(random.Random(0).randbytes(size * 3 // 4)).decode()


def repeated(character: str, size: int) -> str:
    return character * (size // len(character.encode()))


class Cases:
    """The cases for some named texts. Rows that need only one text take the first."""

    def __init__(self, texts: Mapping[str, str], folder: Path) -> None:
        self.texts, self.folder = texts, folder
        self.first_name, self.first = next(iter(texts.items()))
        self.settings = cache(self._export)

    def __iter__(self) -> Iterator[Race | Scaling]:
        yield from self.whole_texts()
        yield from self.two_cores()
        yield from self.whole_jobs()
        yield from self.other_calls()
        yield from self.start_up()
        yield from self.hard_texts()
        yield from self.training()
        yield from self.memory()
        yield from self.scaling()

    def _export(self, encoding: str) -> Mapping[str, object]:
        return export_for_peers(encoding, self.folder / encoding).settings

    def race(
        self,
        name: str,
        work: Work,
        inputs: Callable[[], Sequence[object]],
        *rows: Peers,
        encoding: str = "gpt2",
        **options: object,
    ) -> Race:
        peers = [peer for row in rows for peer in row]
        return Race(
            name,
            lambda: Workload(work, inputs(), peers, self.settings(encoding), **options),
            rows,
        )

    def whole_texts(self) -> Iterator[Race]:
        for encoding in ENCODINGS:
            for name, text in self.texts.items():
                rows = [TIKTOKEN, GIGATOKEN] if encoding == "gpt2" else [TIKTOKEN]
                title = f"Encode {name}, {encoding}, cold"
                yield self.race(title, "array", [text].copy, *rows, encoding=encoding)
        for name, text in self.texts.items():
            title = f"Encode {name}, gpt2, warm"
            yield self.race(title, "array", [text].copy, TIKTOKEN, GIGATOKEN, earlier=[text])

    def mixed_text(self, megabytes: int) -> str:
        """The texts one after the other, so that a large size needs no repeats."""
        return "".join(self.texts.values())[: megabytes * MEGABYTE]

    def two_cores(self) -> Iterator[Race]:
        """tiktoken has no way to share one text among threads, but it can share a batch."""
        shapes = {
            "one text of 20 MB": (lambda: [self.mixed_text(20)], TIKTOKEN),
            "1,000 texts of 20 KB": (
                lambda: documents_of(self.mixed_text(20), 20_000),
                ("tiktoken", TIKTOKEN_BATCH),
            ),
        }
        for name, (inputs, peers) in shapes.items():
            for cores, title in ((1, "one core"), (2, "two cores")):
                yield self.race(f"Encode {name}, {title}", "array", inputs, peers, max_cores=cores)

    def whole_jobs(self) -> Iterator[Race]:
        for encoding in ("gpt2", "o200k_base"):
            for size in (1, 20):
                title = f"Start, load and encode {size} MB, {encoding}"
                text = partial(self.mixed_text, size)
                yield self.race(
                    title, "whole", lambda text=text: [text()], TIKTOKEN, encoding=encoding
                )

    def other_calls(self) -> Iterator[Race]:
        name, text = self.first_name, self.first
        yield self.race(f"Encode {name} to a list", "list", lambda: [text], TIKTOKEN)
        lines = [line for line in text.splitlines() if line][:100_000]
        either_way = ("tiktoken", TIKTOKEN_BATCH)
        yield self.race(f"Encode a batch of {len(lines):,} lines", "batch", lines.copy, either_way)
        for unit, texts in (("line", lines), ("20 KB document", documents_of(text, 20_000)[:400])):
            seen, new = texts[: len(texts) // 2], texts[len(texts) // 2 :]
            title = f"One call per new {unit}"
            yield self.race(title, "list", new.copy, TIKTOKEN, earlier=seen)
        for other_name, other_text in islice(self.texts.items(), 1, None):
            other_lines = [line for line in other_text.splitlines() if line][:100_000]
            title = f"One call per line of {other_name}, cold"
            yield self.race(title, "list", other_lines.copy, TIKTOKEN)

        def few_ids() -> list[list[int]]:
            row = load_tokenizer("gpt2").encode_ordinary(text[:MEGABYTE])
            return [row[start : start + 3] for start in range(0, len(row), 3)]

        yield self.race("Decode three IDs a call", "decode list", few_ids, TIKTOKEN)

        def ids() -> list[list[int]]:
            return [load_tokenizer("gpt2").encode_ordinary(text)]

        yield self.race(f"Decode {name} from an array", "decode array", ids, TIKTOKEN)
        yield self.race(f"Decode {name} from a list", "decode list", ids, TIKTOKEN)

    def start_up(self) -> Iterator[Race]:
        for encoding in ALL_ENCODINGS:
            load = partial(Workload, "start", ["Hello, world"], ["tiktoken"], {"source": encoding})
            yield Race(f"Start to first token, {encoding}", load, [TIKTOKEN])

    def hard_texts(self) -> Iterator[Race]:
        for name, make in (
            ("one letter", partial(repeated, "a")),
            ("random letters", random_letters),
            ("base64", random_base64),
        ):
            title = f"Encode 1 MB of {name}"
            yield self.race(title, "array", lambda make=make: [make(MEGABYTE)], TIKTOKEN)

    def training(self) -> Iterator[Race]:
        for size in (32_768, 4_096):
            for name, text in self.texts.items():
                workload = partial(training_workload, text, size, TRAINERS)
                yield Race(f"Train on {name} to {size:,}", workload, [TRAINERS])

    def memory(self) -> Iterator[Race]:
        text = self.first
        copies = -(-100 * MEGABYTE // len(text.encode()))
        size = f"{copies * len(text.encode()) / MEGABYTE:.0f} MB"
        title = f"Peak memory, encoding {size}"
        race = self.race(title, "array", lambda: [text], TIKTOKEN, copies=copies)
        yield replace(race, of_memory=True)
        last_name, last = list(self.texts.items())[-1]
        for encoding in ("gpt2", "o200k_base"):
            title = f"Peak memory, encoding {last_name}, {encoding}"
            race = self.race(title, "array", [last].copy, TIKTOKEN, encoding=encoding)
            yield replace(race, of_memory=True)
        on_last = partial(training_workload, last, 32_768, ["rustbpe"])
        yield Race(f"Peak memory, training on {last_name}", on_last, [("rustbpe",)], of_memory=True)

        def training(all_cores: bool) -> Workload:
            workload = training_workload(text, 32_768, ["rustbpe"])
            return replace(workload, copies=copies, all_cores=all_cores)

        for cores, all_cores in (("one core", False), ("all cores", True)):
            title = f"Peak memory, training on {size}, {cores}"
            yield Race(title, partial(training, all_cores), [("rustbpe",)], of_memory=True)

    def scaling(self) -> Iterator[Scaling]:
        def encoding_of(make: Callable[[int], str], encoding: str, factor: int) -> Workload:
            # After a first call, so that building tables does not pad the smaller time.
            earlier = [random_base64(100_000)]
            return Workload("array", [make(factor * MEGABYTE)], (), {"source": encoding}, earlier)

        for name, make, encoding in (
            ("one letter", partial(repeated, "a"), "gpt2"),
            ("spaces", partial(repeated, " "), "cl100k_base"),
            ("one Chinese character", partial(repeated, "中"), "o200k_base"),
            ("random letters", random_letters, "gpt2"),
        ):
            title = f"Scaling of {name}, {encoding}, from 1 MB"
            yield Scaling(title, partial(encoding_of, make, encoding))
        for command in ("encode", "decode", "count", "train"):
            title = f"Scaling of the {command} command, from 1 MB of {self.first_name}"
            yield Scaling(title, partial(self.command, command))

    def command(self, name: str, factor: int) -> Workload:
        """A whole command on a file, from the start of its process."""
        data = bytes(islice(cycle(self.first.encode()), factor * MEGABYTE))
        text = data.decode(errors="ignore")
        if name == "decode":
            text = " ".join(map(str, load_tokenizer("gpt2").encode_ordinary(text)))
        path = self.folder / f"{name}-{factor}.txt"
        path.write_bytes(text.encode())
        output = ["-o", str(self.folder / "output")]
        options = {
            "encode": [*output, "--special", "text"],
            "decode": output,
            "count": [],
            "train": [*output, "--vocab-size", "4096"],
        }
        return Workload("command", [name, str(path), *options[name]], all_cores=True)
