"""Comparing the embedding's outputs, gradients and optimiser steps with torch's."""

import copy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from time import perf_counter

import numpy as np
import torch
from numpy.typing import ArrayLike

from minigpt_input.arrays.ragged import Indices
from minigpt_input.checks import check_integer
from minigpt_input.errors import InputError
from minigpt_input.nn import SGD, AdamW, InputEmbedding, LazyAdam, RowSparse
from minigpt_input.nn.arrays import Floats, check_indices, check_size
from minigpt_input.torch_backend.devices import device_errors, find_device, to_numpy
from minigpt_input.torch_backend.torch_embedding import check_input_embedding, to_torch

# The largest gap allowed, as a share of the largest value compared. Rounding stays far below.
TOLERANCES = {"float32": 1e-4, "float64": 1e-11}
LEARNING_RATE = 0.1  # large, so that a step stands out from the rounding of the weights
OPTIMIZERS = {SGD: torch.optim.SGD, AdamW: torch.optim.AdamW, LazyAdam: torch.optim.SparseAdam}


@dataclass(frozen=True)
class StageResult:
    """One stage on both sides. `error` is the largest gap over the largest of torch's values."""

    stage: str
    error: float
    tolerance: float
    numpy_seconds: float
    torch_seconds: float

    @property
    def passed(self) -> bool:
        return self.error <= self.tolerance  # NaN fails


@dataclass(frozen=True)
class CrossCheck:
    """What `cross_check` found. It is true only if every comparison passed."""

    device: str
    comparisons: list[StageResult]

    @property
    def passed(self) -> bool:
        return all(comparison.passed for comparison in self.comparisons)

    def __bool__(self) -> bool:
        return self.passed


def cross_check(
    embedding: InputEmbedding,
    ids: ArrayLike | None = None,
    device: str | torch.device = "cpu",
    *,
    batch_size: int = 8,
    seed: int = 0,
) -> CrossCheck:
    """Compare the forward pass, the gradients and three optimisers with torch's on `device`.

    Without `ids`, it draws `batch_size` sequences full of repeats. `embedding` is not changed.
    """
    check_input_embedding(embedding)
    target = find_device(device)
    generator = np.random.default_rng(check_integer("seed", seed, 0))
    if ids is None:
        ids = _repetitive_ids(embedding, check_integer("batch_size", batch_size, 1), generator)
    indices = check_indices("token ID", ids, embedding.vocab_size)
    if not indices.size:
        raise InputError("there are no IDs to check with")
    dtype = embedding.token.weight.dtype
    upstream = generator.standard_normal((*indices.shape, embedding.dim)).astype(dtype)
    # The check needs autograd, even where the caller has turned it off.
    with device_errors(target), torch.inference_mode(False), torch.enable_grad():
        comparisons = list(_stages(embedding, indices, upstream, target, seed))
        name = torch.cuda.get_device_name(target) if target.type == "cuda" else ""
    return CrossCheck(f"{target} {name}".strip(), comparisons)


def _stages(
    embedding: InputEmbedding, ids: Indices, upstream: Floats, device: torch.device, seed: int
) -> Iterator[StageResult]:
    def timed[Result](work: Callable[[], Result]) -> tuple[Result, float]:
        """The result and the time of a second call. The first pays for setting things up."""
        for _ in range(2):
            start = perf_counter()
            result = work()
            if device.type == "cuda":
                torch.cuda.synchronize(device)
        return result, perf_counter() - start

    tolerance = TOLERANCES[upstream.dtype.name]
    module = to_torch(embedding, device).eval()
    torch_ids = torch.tensor(ids, device=device)
    # The two sides cannot draw the same dropout, so torch multiplies by our mask.
    mask = torch.tensor(embedding.dropout_mask(upstream.shape, seed), device=device)
    vectors, our_seconds = timed(lambda: embedding(ids, dropout_seed=seed))
    output, their_seconds = timed(
        lambda: module(torch_ids) * mask if embedding.dropout else module(torch_ids)
    )
    yield StageResult("forward", _error(vectors, output), tolerance, our_seconds, their_seconds)

    learned = {name: weight for name, weight in module.named_parameters() if weight.requires_grad}
    torch_upstream = torch.tensor(upstream, device=device)
    gradients, our_seconds = timed(lambda: embedding.backward(ids, upstream, dropout_seed=seed))
    expected, their_seconds = timed(
        lambda: torch.autograd.grad(output, [*learned.values()], torch_upstream, retain_graph=True)
    )
    error = _worst_error(gradients, dict(zip(learned, expected, strict=True)))
    yield StageResult("gradients", error, tolerance, our_seconds, their_seconds)

    # Both sides step with the same gradients: Adam would blow up the rounding of tiny ones.
    for ours, theirs in OPTIMIZERS.items():
        weights, tensors = copy.deepcopy(embedding.parameters()), copy.deepcopy(learned)
        for name, gradient in gradients.items():
            tensors[name].grad = _to_tensor(gradient, device, sparse=ours is LazyAdam)
        _, our_seconds = timed(partial(ours(weights, LEARNING_RATE).step, gradients))
        _, their_seconds = timed(theirs(list(tensors.values()), LEARNING_RATE).step)
        error = _worst_error(weights, tensors)
        yield StageResult(f"{ours.__name__} step", error, tolerance, our_seconds, their_seconds)


def _repetitive_ids(
    embedding: InputEmbedding, batch_size: int, generator: np.random.Generator
) -> ArrayLike:
    """IDs that repeat as a text's do, with the last row and the padding row among them."""
    size = embedding.vocab_size
    ids = (generator.zipf(1.2, check_size((batch_size, embedding.context_size))) - 1) % size
    ids[:, 0] = size - 1
    if embedding.token.padding_idx is not None:
        ids[-1, -1] = embedding.token.padding_idx
    return ids


def _worst_error(ours: Mapping[str, ArrayLike], theirs: Mapping[str, torch.Tensor]) -> float:
    # Unlike Python's `max`, NumPy's never passes over a NaN.
    return float(np.max([_error(ours.get(name), tensor) for name, tensor in theirs.items()]))


def _error(ours: ArrayLike | None, tensor: torch.Tensor) -> float:
    theirs = to_numpy(tensor)
    if ours is None or np.shape(ours) != theirs.shape:
        return np.inf
    gap = float(np.abs(np.asarray(ours) - theirs).max())
    return gap / (float(np.abs(theirs).max()) or 1)


def _to_tensor(gradient: RowSparse, device: torch.device, sparse: bool) -> torch.Tensor:
    rows, values = torch.tensor(gradient.rows[None]), torch.tensor(gradient.values)
    tensor = torch.sparse_coo_tensor(rows, values, gradient.shape, check_invariants=True)
    return (tensor if sparse else tensor.to_dense()).to(device)
