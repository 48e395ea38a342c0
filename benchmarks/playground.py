"""Milliseconds from a request to the playground's whole answer, for 10 KB of new text each time.

python -m benchmarks.playground
"""

import http.client
import json
import statistics
import threading
import time

import minigpt_input as mi
from benchmarks.corpora import CORPORA, corpus_text
from minigpt_input.cli.output import print_table
from minigpt_input.cli.playground import DEFAULTS
from minigpt_input.explainer.playground import Playground

TEXT_BYTES = 10_000
RUNS = 15
VIEWS = ("tokens", "encoding", "training", "windows", "vectors")
SETTINGS = {
    "tokenizer": 0,
    "merges": 20,
    "min_frequency": 2,
    "pattern": "gpt2",
    "tie_break": "smallest_ids",
    "context_size": 4,
    "stride": 3,
    "first_window": 0,
    "line_width": 120,
    "dim": 8,
    "positions": "learned",
}


def milliseconds(playground, view, text):
    started = time.perf_counter()
    connection = http.client.HTTPConnection(*playground.server_address)
    connection.request("POST", f"/{view}", json.dumps({**SETTINGS, "text": text}))
    with connection.getresponse() as response:
        answer = response.read()
    elapsed = time.perf_counter() - started
    if response.status != 200 or b'class="error"' in answer:
        raise SystemExit(f"the view {view} refused the text: {answer[:200]}")
    return 1000 * elapsed


def samples(name):
    data = corpus_text(name).encode()
    starts = (run * len(data) // RUNS for run in range(RUNS))
    return [data[start : start + TEXT_BYTES].decode(errors="ignore") for start in starts]


def main():
    rows = []
    with Playground([mi.load_tokenizer(name) for name in DEFAULTS]) as playground:
        threading.Thread(target=playground.serve_forever, daemon=True).start()
        for name in CORPORA:
            texts = samples(name)
            times = [[milliseconds(playground, view, text) for text in texts] for view in VIEWS]
            rows.append([name, *(f"{statistics.median(t):.0f} ({max(t):.0f})" for t in times)])
        playground.shutdown()
    print_table(["median (slowest)", *VIEWS], rows)


if __name__ == "__main__":
    main()
