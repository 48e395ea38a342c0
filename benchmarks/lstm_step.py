"""Time a training step of our LSTM beside torch's: forward, backward, clipping and AdamW.

    OMP_NUM_THREADS=1 python -m benchmarks.lstm_step [--cell lstm]

Both sides start from the same weights, read the same batches and take turns. Times are CPU time.
"""

import argparse
from statistics import median
from time import process_time

import numpy as np
import torch

from benchmarks.torch_recurrent import LAYERS, TorchRecurrent
from minigpt_input import DataLoader
from minigpt_input.models.recurrent.recurrent_model import RecurrentModel
from minigpt_input.nn.hyperparameters import Hyperparameters
from minigpt_input.nn.training_run import TrainingRun

TURNS, STEPS_IN_A_TURN = 5, 4
# vocabulary, dim, hidden size, layers, batch size, context size
SIZES = [
    (1024, 128, 256, 1, 12, 64),
    (257, 64, 64, 1, 8, 32),
    (257, 128, 128, 2, 12, 64),
    (257, 128, 128, 2, 32, 64),
    (257, 128, 256, 2, 32, 64),
    (257, 128, 512, 1, 32, 64),
]


def torch_steps(model, batches):
    optimizer = torch.optim.AdamW(model.parameters(), Hyperparameters.learning_rate)
    for x, y in batches:
        optimizer.zero_grad()
        loss = model.loss(x, y)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), Hyperparameters.max_norm)
        optimizer.step()
        yield loss.item()


def step_times(cell, vocab_size, dim, hidden_size, n_layers, batch_size, context_size):
    """Our seconds for a step, and torch's."""
    n_steps = TURNS * STEPS_IN_A_TURN + 1
    ids = np.random.default_rng(0).integers(
        vocab_size, size=n_steps * batch_size * context_size + 1
    )
    batches = list(DataLoader(ids, context_size, batch_size=batch_size))
    model = RecurrentModel(
        vocab_size, dim, context_size, cell=cell, hidden_size=hidden_size, n_layers=n_layers
    )
    theirs = torch_steps(TorchRecurrent(model), batches)
    run = TrainingRun(model, batches, Hyperparameters())
    ours = (run.step(n_steps) for _ in batches)
    np.testing.assert_allclose(next(ours), next(theirs), rtol=1e-5)
    seconds = {ours: [], theirs: []}
    for _ in range(TURNS):
        for steps, turns in seconds.items():
            start = process_time()
            for _ in range(STEPS_IN_A_TURN):
                next(steps)
            turns.append((process_time() - start) / STEPS_IN_A_TURN)
    return map(median, seconds.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cell", choices=LAYERS, default="lstm")
    cell = parser.parse_args().cell
    print("| Vocabulary | Dim | Hidden | Layers | Batch | Context | Ours | torch | Ratio |")
    for sizes in SIZES:
        ours, theirs = step_times(cell, *sizes)
        times = f"{ours * 1e3:.1f} ms", f"{theirs * 1e3:.1f} ms", f"{ours / theirs:.2f}x"
        print("|", " | ".join(map(str, sizes + times)), "|", flush=True)


if __name__ == "__main__":
    main()
