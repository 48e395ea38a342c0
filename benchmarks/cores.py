"""What more cores gain: this package's encoding beside itself on one core.

    python -m benchmarks.cores
    python -m benchmarks.cores news.txt tweets.txt -t o200k_base

Every run is a new process, and the numbers of cores take turns. docs/benchmarks.md has the method.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpora import share_vocabularies
from benchmarks.tokenizer_cases import Cases
from benchmarks.tokenizer_report import machine, table_line
from benchmarks.tokenizers import PATIENCE, read_texts
from minigpt_input import load_tokenizer
from minigpt_input.checks import usable_threads
from minigpt_input.errors import MiniGPTError
from minigpt_input.measure.bench.harness import Outcome, Workload, measure
from minigpt_input.measure.bench.peers import documents_of
from minigpt_input.measure.bench.timed_job import OURS, digest

HEADER = ("Work", "Cores", "On one", "On those", "Gain", "Range")


def workloads(cases: Cases, source: str) -> Iterator[tuple[str, Workload]]:
    text, tokenizer = cases.mixed_text(20), load_tokenizer(source)
    for name, texts in (("One text", [text]), ("Texts of 20 KB", documents_of(text, 20_000))):
        ids = tokenizer.encode_ragged(texts, disallowed_special=(), num_threads=1)
        owed = {OURS: digest(ids[row] for row in range(len(ids)))}  # by every run
        cold = Workload("array", texts, settings=cases.settings(source), expected=owed)
        yield f"{name}, cold", cold
        yield f"{name}, warm", replace(cold, earlier=texts)


def print_rows(name: str, workload: Workload, repeats: int) -> None:
    by_cores = {cores: Outcome(OURS) for cores in range(1, usable_threads(None) + 1)}
    for cores in [*by_cores] * repeats:
        by_cores[cores].runs += measure(replace(workload, max_cores=cores), 1, PATIENCE)[0].runs
    alone = by_cores.pop(1)
    for cores, outcome in by_cores.items():
        gain, worst, best = outcome.lead_over(alone)
        times = [f"{side.seconds * 1000:,.0f} ms" for side in (alone, outcome)]
        cells = [name, str(cores), *times, f"{gain:.2f}x", f"{worst:.2f} to {best:.2f}"]
        print(table_line(cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("files", nargs="*", metavar="FILE", help="default: four public corpora")
    parser.add_argument("-t", "--tokenizer", default="gpt2", help="default: %(default)s")
    parser.add_argument("--repeats", type=int, default=15, help="default: %(default)s")
    options = parser.parse_args()
    if usable_threads(None) == 1:
        parser.error("this process may use only one core")
    share_vocabularies()
    print(machine(), table_line(HEADER), sep="\n")
    try:
        with TemporaryDirectory() as folder:
            cases = Cases(read_texts(options.files), Path(folder))
            for name, workload in workloads(cases, options.tokenizer):
                print_rows(name, workload, options.repeats)
    except (MiniGPTError, OSError) as error:
        raise SystemExit(f"error: {error}") from None


if __name__ == "__main__":
    main()
