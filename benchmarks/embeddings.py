"""Time GPT-2's token table beside torch's, on a batch of real text.

    python -m benchmarks.embeddings [--batch-size 8] [--corpus prose]

Outputs are compared first. The sides then take turns, and the median of each is printed.
OMP_NUM_THREADS sets torch's cores; this part of NumPy uses one.
"""

import argparse
from collections.abc import Callable
from statistics import median
from time import perf_counter

import numpy as np
import torch

from benchmarks.corpora import CORPORA, corpus_text
from minigpt_input import InputEmbedding, load_tokenizer
from minigpt_input.cli.output import print_table
from minigpt_input.nn import LazyAdam

VOCAB_SIZE, DIM, CONTEXT_SIZE = 50257, 768, 1024
ROUNDS = 25


def race(sides: dict[str, Callable[[], object]]) -> list[tuple[str, ...]]:
    """A table row for each side: its median time, and that over the first side's."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(ROUNDS):
        for name, work in sides.items():
            start = perf_counter()
            work()
            times[name].append((perf_counter() - start) * 1e3)
    ours = median(next(iter(times.values())))
    return [
        (name, f"{median(taken):.1f}", f"{median(taken) / ours:.2f}x")
        for name, taken in times.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--corpus", choices=CORPORA, default="prose")
    arguments = parser.parse_args()

    size = arguments.batch_size * CONTEXT_SIZE
    tokens = load_tokenizer("gpt2").encode_ordinary(corpus_text(arguments.corpus)[: 8 * size])
    ids = np.reshape(tokens[:size], (-1, CONTEXT_SIZE))
    upstream = np.random.default_rng(0).standard_normal((*ids.shape, DIM), np.float32)
    table = InputEmbedding(VOCAB_SIZE, DIM, CONTEXT_SIZE, "none")
    dense, sparse = (
        torch.nn.Embedding.from_pretrained(torch.tensor(table.token.weight), False, sparse=flag)
        for flag in (False, True)
    )

    def our_pass():
        return table(ids), table.backward(ids, upstream)

    def torch_pass(module):
        module.zero_grad()
        output = module(torch.from_numpy(ids))
        output.backward(torch.from_numpy(upstream))
        return output

    def coalesced_pass():
        """torch's sparse backward pass only keeps a view of `upstream`. This sums repeated IDs."""
        return torch_pass(sparse), sparse.weight.grad.coalesce()

    output, gradients = our_pass()
    for module in (dense, sparse):
        np.testing.assert_array_equal(output, torch_pass(module).detach())
        expected = module.weight.grad.to_dense()
        np.testing.assert_allclose(gradients["token.weight"], expected, atol=1e-6 * size)
    rows = race(
        {
            "forward + backward, NumPy": our_pass,
            "nn.Embedding": lambda: torch_pass(dense),
            "nn.Embedding(sparse=True)": lambda: torch_pass(sparse),
        }
    )
    # A race of their own: whoever follows torch's dense pass finds nothing left in the cache.
    rows += race({"forward + backward, NumPy": our_pass, "sparse=True, coalesced": coalesced_pass})

    # torch's sparse gradient still has a row for each token. Summing them first leaves both
    # optimisers the same work.
    sparse.weight.grad = sparse.weight.grad.coalesce()
    ours, theirs = LazyAdam(table.parameters()), torch.optim.SparseAdam(sparse.parameters())
    ours.step(gradients)
    theirs.step()
    assert np.mean(np.abs(table.token.weight - sparse.weight.detach().numpy()) > 1e-6) < 1e-6
    rows += race({"LazyAdam step, NumPy": lambda: ours.step(gradients), "SparseAdam": theirs.step})

    rows += race(
        {
            "both and the step, NumPy": lambda: ours.step(our_pass()[1]),
            "sparse=True and SparseAdam": lambda: (torch_pass(sparse), theirs.step()),
        }
    )

    distinct, threads = len(np.unique(ids)), torch.get_num_threads()
    print(f"{size:,} tokens, {distinct:,} distinct; torch on {threads} thread(s)")
    print_table(("", "ms", "time over NumPy's"), rows)


if __name__ == "__main__":
    main()
