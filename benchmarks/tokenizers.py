"""Encoding, decoding and training beside tiktoken, gigatoken, rustbpe and tokenizers.

    python -m benchmarks.tokenizers --write
    python -m benchmarks.tokenizers --rows "gpt2, cold|train" --repeats 5
    python -m benchmarks.tokenizers news.txt tweets.txt --rows cold

docs/benchmarks.md gives the method. The exit status is 1 if a peer's output differs from ours.
"""

import argparse
import compileall
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import minigpt_input
from benchmarks.corpora import CORPORA, corpus_text, share_vocabularies
from benchmarks.tokenizer_cases import Cases, Race, Scaling
from benchmarks.tokenizer_report import (
    RACE_HEADER,
    SCALING_HEADER,
    RaceRow,
    Row,
    ScalingRow,
    machine,
    race_row,
    table_line,
    write_page,
)
from minigpt_input.corpus import text_chunks
from minigpt_input.errors import MiniGPTError
from minigpt_input.measure.bench.harness import DIFFERENT, measure

PAGE = Path(__file__).resolve().parents[1] / "docs" / "benchmarks.md"
PATIENCE = 1.5  # a row compares us with the quickest peer, and one this slow is not it


def rows_of(case: Race | Scaling, repeats: int) -> Iterator[Row]:
    if isinstance(case, Scaling):
        workloads = case.workload(1), case.workload(10)
        small, large = sides = [measure(workload, 1, PATIENCE)[0] for workload in workloads]
        for _ in range(repeats - 1):  # in turns, like the sides of a race
            for side, workload in zip(sides, workloads, strict=True):
                side.runs += measure(workload, 1, PATIENCE)[0].runs
        yield ScalingRow(case.name, small, large)
        return
    # Peak memory hardly varies, and those runs are the longest.
    outcomes = measure(case.workload(), 1 if case.of_memory else repeats, PATIENCE)
    for peers in case.rows:
        yield race_row(case, peers, outcomes)


def read_texts(files: list[str]) -> dict[str, str]:
    texts = {Path(name).name: "".join(text_chunks(name)) for name in files}
    if len(texts) < len(files) or not all(texts.values()):
        raise SystemExit("every file needs some text, and a name of its own")
    return texts or {name: corpus_text(name) for name in CORPORA}


def run(arguments: argparse.Namespace) -> list[Row]:
    """Print each row as soon as it is measured."""
    # As pip has done for the peers. With PYTHONDONTWRITEBYTECODE, every start would compile anew.
    compileall.compile_dir(minigpt_input.__path__[0], quiet=2)
    rows: list[Row] = []
    with TemporaryDirectory() as folder:
        cases = list(Cases(read_texts(arguments.files), Path(folder)))
        chosen = [case for case in cases if re.search(arguments.rows, case.name, re.IGNORECASE)]
        if not chosen:
            raise SystemExit("\n  ".join(["--rows matches none of:", *(one.name for one in cases)]))
        print(machine())
        for case in chosen:
            for row in rows_of(case, arguments.repeats):
                if not rows or type(row) is not type(rows[-1]):
                    print(table_line(RACE_HEADER if isinstance(row, RaceRow) else SCALING_HEADER))
                print(table_line(row.cells()), flush=True)
                rows.append(row)
    return rows


def main(command_line: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="*", metavar="FILE", help="default: four public corpora")
    parser.add_argument("--rows", default="", metavar="REGEX", help="only rows whose name matches")
    parser.add_argument("--repeats", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--write", action="store_true", help="update docs/benchmarks.md and .svg")
    arguments = parser.parse_args(command_line)
    if arguments.write and (arguments.files or arguments.rows):
        parser.error("--write replaces every figure on the page, so it takes no FILE or --rows")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    share_vocabularies()
    try:
        rows = run(arguments)
    except (MiniGPTError, OSError, re.error) as error:
        raise SystemExit(f"error: {error}") from None
    if arguments.write:
        write_page(PAGE, rows, arguments.repeats)
    if differing := [row.name for row in rows if DIFFERENT in row.cells()]:
        raise SystemExit(f"error: a peer's output differs from ours in: {'; '.join(differing)}")


if __name__ == "__main__":
    main()
