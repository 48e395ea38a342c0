"""The same embeddings in torch, and a check that torch agrees with our hand-written gradients."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from minigpt_input.checks import check_integer
from minigpt_input.errors import InputError, needs_extra
from minigpt_input.nn import SGD, AdamW, InputEmbedding, LazyAdam, RowSparse
from minigpt_input.nn.arrays import Floats, check_indices, check_size

with needs_extra("torch"):
    import torch

# The largest gap allowed, as a share of the largest value compared. Rounding stays far below.
TOLERANCES = {"float32": 1e-4, "float64": 1e-11}
LEARNING_RATE = 0.1  # large, so that a step stands out from the rounding of the weights

Result = TypeVar("Result")


class TorchInputEmbedding(torch.nn.Module):
    """`InputEmbedding` as a module. Its parameters have the same names."""

    def __init__(self, embedding: InputEmbedding, sparse: bool = False) -> None:
        super().__init__()
        self.context_size, self.positions = embedding.context_size, embedding.positions
        self.sinusoid_scale = embedding.sinusoid_scale
        table = torch.nn.Embedding.from_pretrained
        self.token = table(  # type: ignore[no-untyped-call]
            torch.tensor(embedding.token.weight), False, embedding.token.padding_idx, sparse=sparse
        )
        self.position = embedding.position and table(  # type: ignore[no-untyped-call]
            torch.tensor(embedding.position.weight), self.positions != "learned", sparse=sparse
        )
        self.dropout = torch.nn.Dropout(embedding.dropout)

    def forward(
        self, ids: torch.Tensor, *, offset: int = 0, position_ids: torch.Tensor | None = None
    ) -> torch.Tensor:
        stop = check_integer("offset", offset, 0) + ids.shape[-1]
        if position_ids is None:
            check_integer("offset plus the number of tokens", stop, 0, self.context_size)
            position_ids = torch.arange(offset, stop, device=ids.device)
        elif offset:
            raise InputError("pass offset or position_ids, not both")
        vectors = self.token(ids)
        if self.position is not None:
            vectors = vectors + self.position(position_ids)
        dropped: torch.Tensor = self.dropout(vectors)
        return dropped


def to_torch(
    embedding: InputEmbedding, device: str | torch.device = "cpu", *, sparse: bool = False
) -> TorchInputEmbedding:
    """A copy of `embedding` on `device`. With `sparse`, its gradients are sparse tensors."""
    target = find_device(device)
    return TorchInputEmbedding(embedding, sparse).to(target)


def from_torch(module: TorchInputEmbedding) -> InputEmbedding:
    """A NumPy copy of a module that `to_torch` made, on whatever device it now is."""
    if not isinstance(module, TorchInputEmbedding):
        raise InputError(
            f"expected a module from to_torch, not {type(module).__name__}; "
            "for other tables, use InputEmbedding.from_tables"
        )
    tables = {
        name: _to_numpy(weight).copy()
        for name, weight in module.named_parameters()
        if name == "token.weight" or module.positions == "learned"
    }
    return InputEmbedding.from_tables(
        tables,
        module.context_size,
        module.positions,
        padding_idx=module.token.padding_idx,
        dropout=module.dropout.p,
        sinusoid_scale=module.sinusoid_scale,
    )


def find_device(name: str | torch.device) -> torch.device:
    """The device of that name, or an error. It is never another device."""
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise InputError(f"{name!r} is not a device; try cpu, cuda or cuda:1") from error
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"cannot use {device}: torch {torch.__version__} sees {torch.cuda.device_count()} CUDA "
            "devices; install a CUDA build of torch on a machine with a GPU, or choose cpu"
        )
    return device


@dataclass(frozen=True)
class Comparison:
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
    comparisons: list[Comparison]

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
    target = find_device(device)
    generator = np.random.default_rng(check_integer("seed", seed, 0))
    if ids is None:
        ids = _repetitive_ids(embedding, check_integer("batch_size", batch_size, 1), generator)
    indices = check_indices("token ID", ids, embedding.vocab_size)
    if not indices.size:
        raise InputError("there are no IDs to check with")
    dtype = embedding.token.weight.dtype
    comparisons = []

    def compare(
        stage: str,
        ours: tuple[Mapping[str, ArrayLike], float],
        theirs: tuple[Mapping[str, torch.Tensor], float],
    ) -> None:
        errors = [_error(ours[0].get(name), _to_numpy(value)) for name, value in theirs[0].items()]
        worst = float(np.max(errors))
        comparisons.append(Comparison(stage, worst, TOLERANCES[dtype.name], ours[1], theirs[1]))

    def twice(work: Callable[[], Result]) -> tuple[Result, float]:
        """The result and the time of a second call. The first pays for setting things up."""
        for _ in range(2):
            start = perf_counter()
            result = work()
            if target.type == "cuda":
                torch.cuda.synchronize(target)
        return result, perf_counter() - start

    # The two sides cannot draw the same dropout, so torch multiplies by our mask.
    module = to_torch(embedding, target).eval()
    torch_ids = torch.tensor(indices, device=target)
    upstream = generator.standard_normal((*indices.shape, embedding.dim)).astype(dtype)
    torch_upstream = torch.tensor(upstream, device=target)
    mask = torch.tensor(embedding.dropout_mask(upstream.shape, seed), device=target)
    forward = twice(
        lambda: {"": module(torch_ids) * mask if embedding.dropout else module(torch_ids)}
    )
    compare("forward", twice(lambda: {"": embedding(indices, dropout_seed=seed)}), forward)

    learned = {name: weight for name, weight in module.named_parameters() if weight.requires_grad}

    def autograd() -> dict[str, torch.Tensor]:
        weights = list(learned.values())
        found = torch.autograd.grad(forward[0][""], weights, torch_upstream, retain_graph=True)
        return dict(zip(learned, found, strict=True))

    backward = twice(lambda: embedding.backward(indices, upstream, dropout_seed=seed))
    compare("gradients", backward, twice(autograd))

    # Both sides step with the same gradients: Adam would blow up the rounding of tiny ones.
    for our_rule, their_rule in (
        (SGD, torch.optim.SGD),
        (AdamW, torch.optim.AdamW),
        (LazyAdam, torch.optim.SparseAdam),
    ):
        weights, tensors = copy.deepcopy(embedding.parameters()), copy.deepcopy(learned)
        for name, gradient in backward[0].items():
            tensors[name].grad = _to_tensor(gradient, target, sparse=our_rule is LazyAdam)
        _, our_seconds = twice(partial(our_rule(weights, LEARNING_RATE).step, backward[0]))
        _, their_seconds = twice(their_rule(list(tensors.values()), LEARNING_RATE).step)
        compare(f"{our_rule.__name__} step", (weights, our_seconds), (tensors, their_seconds))
    name = torch.cuda.get_device_name(target) if target.type == "cuda" else ""
    return CrossCheck(f"{target} {name}".strip(), comparisons)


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


def _error(ours: ArrayLike | None, theirs: Floats) -> float:
    if ours is None or np.shape(ours) != theirs.shape:
        return np.inf
    gap = float(np.abs(np.asarray(ours) - theirs).max())
    return gap / (float(np.abs(theirs).max()) or 1)


def _to_numpy(tensor: torch.Tensor) -> Floats:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32)).numpy(force=True)


def _to_tensor(gradient: RowSparse, device: torch.device, sparse: bool) -> torch.Tensor:
    rows, values = torch.tensor(gradient.rows[None]), torch.tensor(gradient.values)
    tensor = torch.sparse_coo_tensor(rows, values, gradient.shape, check_invariants=True)
    return (tensor if sparse else tensor.to_dense()).to(device)
