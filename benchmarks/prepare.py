"""`prepare` beside a script that calls tiktoken in a process pool, and on large input.

python -m benchmarks.prepare          # each corpus once, against tiktoken
python -m benchmarks.prepare scale    # 100 MB and 1 GB of repeated prose, one and two workers

Every run is a new process, so all caches are cold.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import minigpt_input as mi
from benchmarks.corpora import CORPORA, corpus_text

DOCUMENT_SIZE = 65536
RUNS = 5

# Each script prints the seconds that it took after loading its tokenizer.
THEIRS = """
import multiprocessing, sys, time
import numpy as np, tiktoken

encoding = tiktoken.get_encoding("gpt2")

def encode(text):
    ids = encoding.encode_to_numpy(text, disallowed_special=())
    return np.append(ids, encoding.eot_token).astype(np.uint16)

started = time.perf_counter()
documents = open(sys.argv[1], "rb").read().decode().split("<|endoftext|>")
with multiprocessing.get_context("fork").Pool() as pool:
    np.save(sys.argv[2], np.concatenate(pool.map(encode, documents)))
print(time.perf_counter() - started)
"""
OURS = """
import sys, time
from minigpt_input import load_tokenizer, prepare

tokenizer = load_tokenizer("gpt2")
started = time.perf_counter()
prepare(sys.argv[1], tokenizer, sys.argv[2], workers=int(sys.argv[3]) or None)
print(time.perf_counter() - started)
"""
# A child's peak starts at its parent's size, so the parent that measures it must be a small one.
MEASURE = """
import resource, subprocess, sys, time

started = time.perf_counter()
subprocess.run([sys.executable, "-c", *sys.argv[1:]], check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run(script, *arguments):
    """Seconds for the job, seconds for the whole process, and the peak MB of any one process."""
    command = [sys.executable, "-c", MEASURE, script, *map(str, arguments)]
    job, process, peak = map(float, subprocess.check_output(command).split())
    return job, process, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def against_tiktoken(folder):
    print(f"{'':14}{'job: tiktoken':>14}{'ours':>8}{'':7}{'process: tiktoken':>19}{'ours':>8}")
    path, theirs, ours = folder / "corpus.txt", folder / "theirs.npy", folder / "ours"
    for name in CORPORA:
        text = corpus_text(name)
        starts = range(0, len(text), DOCUMENT_SIZE)
        documents = (text[start : start + DOCUMENT_SIZE] for start in starts)
        path.write_bytes("<|endoftext|>".join(documents).encode())
        runs = []
        for _ in range(RUNS):
            runs.append(run(THEIRS, path, theirs)[:2] + run(OURS, path, ours, 0)[:2])
            assert np.array_equal(np.load(theirs), mi.open_tokens(ours))
            shutil.rmtree(ours)
        their_job, their_all, job, all_of_it = map(statistics.median, zip(*runs, strict=True))
        print(
            f"{name:14}{their_job:12.2f} s{job:6.2f} s{their_job / job:6.1f}x"
            f"{their_all:17.2f} s{all_of_it:6.2f} s{their_all / all_of_it:6.1f}x"
        )


def scale(folder):
    text = corpus_text("prose").encode("ascii", "ignore").replace(b"\n", b" ")
    path, output = folder / "one-line.txt", folder / "tokens"
    for size in (10**8, 10**9):
        with open(path, "wb") as file:
            file.writelines(text[: size - start] for start in range(0, size, len(text)))
            file.flush()
            os.fsync(file.fileno())
        for workers in (1, 2):
            _, seconds, peak = run(OURS, path, output, workers)
            shutil.rmtree(output)
            print(
                f"{size // 10**6:5} MB, {workers} worker(s): {seconds:6.2f} s, peak {peak:.0f} MB"
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        (scale if sys.argv[1:] == ["scale"] else against_tiktoken)(Path(temporary))
