"""Batches per second: DataLoader beside torch's, which gets its windows precomputed.

python -m benchmarks.loader
"""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

import minigpt_input as mi
from benchmarks.corpora import corpus_text

SHAPES = ((8, 256), (64, 1024))
RUNS = 9


class Precomputed(torch.utils.data.Dataset):
    """The usual dataset: a list of input tensors and a list of target tensors."""

    def __init__(self, ids, context_size):
        starts = range(0, len(ids) - context_size, context_size)
        self.inputs = [torch.tensor(ids[start : start + context_size]) for start in starts]
        self.targets = [torch.tensor(ids[start + 1 : start + context_size + 1]) for start in starts]

    def __len__(self):
        return len(self.inputs)

    def __getitem__(self, index):
        return self.inputs[index], self.targets[index]


def batches_per_second(loader):
    started = time.perf_counter()
    return sum(1 for _ in loader) / (time.perf_counter() - started)


def compare(sources, batch_size, context_size):
    dataset = Precomputed(sources["int64"], context_size)

    def loaders(shuffle):
        options = {"batch_size": batch_size, "shuffle": shuffle, "drop_last": True}
        ours = {name: mi.DataLoader(ids, context_size, **options) for name, ids in sources.items()}
        ours["copy=False"] = mi.DataLoader(sources["1 shard"], context_size, copy=False, **options)
        return {"torch": torch.utils.data.DataLoader(dataset, **options), **ours}

    for theirs, *ours in zip(*loaders(shuffle=False).values(), strict=True):
        assert all(np.array_equal(batch, [part.numpy() for part in theirs]) for batch in ours)
    shuffled = loaders(shuffle=True)
    runs = [list(map(batches_per_second, shuffled.values())) for _ in range(RUNS)]
    speeds = [statistics.median(column) for column in zip(*runs, strict=True)]
    for name, speed in zip(shuffled, speeds, strict=True):
        shape = f"{batch_size} x {context_size}"
        print(f"{shape:10} {name:10} {speed:9,.0f} batches/s {speed / speeds[0]:5.1f}x")


def main():
    torch.set_num_threads(1)
    tokenizer = mi.load_tokenizer("gpt2")
    with tempfile.TemporaryDirectory() as folder:
        text = Path(folder, "prose.txt")
        text.write_bytes(corpus_text("prose").encode())
        one = mi.prepare(text, tokenizer, Path(folder, "one"))
        eight = mi.prepare(text, tokenizer, Path(folder, "eight"), shard_size=len(one) // 8 + 1)
        sources = {"1 shard": one, "8 shards": eight, "int64": np.array(one, np.int64)}
        for batch_size, context_size in SHAPES:
            compare(sources, batch_size, context_size)


if __name__ == "__main__":
    main()
