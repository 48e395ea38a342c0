"""Repeat nanoGPT's CPU run on Tiny Shakespeare, beside the same model in torch.

    python -m benchmarks.nanogpt [--steps 2000] [--seed 0] [--no-torch]

Both sides start from the same weights and read the same batches. They take turns, a few steps at
a time, so both meet the same machine. OMP_NUM_THREADS sets the cores of both.
"""

import argparse
from itertools import islice
from time import perf_counter

import numpy as np

from benchmarks.corpora import data_path
from minigpt_input import DataLoader, MiniGPT, NGramModel
from minigpt_input.nn.hyperparameters import Hyperparameters
from minigpt_input.nn.training_run import TrainingRun

TURN = 50  # steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-torch", action="store_true")
    arguments = parser.parse_args()
    steps, seed = arguments.steps, arguments.seed

    # With no merges, a byte is its own ID. The text is ASCII, so bytes are characters.
    ids = np.fromfile(data_path("tinyshakespeare.txt"), np.uint8)
    train, held_out = np.split(ids, [int(0.9 * len(ids))])

    def batches() -> DataLoader:  # like nanoGPT's, a window may start anywhere
        return DataLoader(train, context_size=64, stride=1, batch_size=12, seed=seed)

    model = MiniGPT(256, dim=128, context_size=64, n_layers=4, n_heads=4, seed=seed)
    run = TrainingRun(model, batches(), Hyperparameters())
    sides = {"NumPy": (model, (run.step(steps) for _ in range(steps)))}
    if not arguments.no_torch:
        from benchmarks.torch_gpt import TorchGPT

        peer = TorchGPT(model)
        sides["torch"] = peer, peer.train(batches(), Hyperparameters(), steps)

    # The first step also sets things up, so it only shows that both sides do the same work.
    first = [next(losses) for _, losses in sides.values()]
    np.testing.assert_allclose(first, first[0], rtol=1e-5)
    seconds = dict.fromkeys(sides, 0.0)
    for _ in range(1, steps, TURN):
        for name, (_, losses) in sides.items():
            start = perf_counter()
            list(islice(losses, TURN))
            seconds[name] += perf_counter() - start

    validation = DataLoader(held_out, context_size=64, batch_size=12, drop_last=False)
    for name, (trained, _) in sides.items():
        loss = trained.evaluate(validation)
        print(f"{name}: validation loss {loss:.4f} after {steps:,} steps in {seconds[name]:.1f} s")
    print(f"3-gram baseline: {NGramModel(256).fit(train).loss(held_out):.4f}; nanoGPT reports 1.88")
    if "torch" in seconds:
        print(f"NumPy takes {seconds['NumPy'] / seconds['torch']:.2f}x the time of torch")


if __name__ == "__main__":
    main()
