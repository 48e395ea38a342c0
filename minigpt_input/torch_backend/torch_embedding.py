"""`InputEmbedding` as a torch module, and copies in both directions."""

import torch
from numpy.typing import ArrayLike

from minigpt_input.errors import InputError, WrongTypeError
from minigpt_input.nn import InputEmbedding
from minigpt_input.nn.arrays import check_indices
from minigpt_input.nn.positions import check_positions
from minigpt_input.torch_backend.devices import device_errors, find_device, to_numpy


class TorchInputEmbedding(torch.nn.Module):
    """Its parameters have the names of the NumPy layer's, and it takes and refuses the same IDs."""

    def __init__(self, embedding: InputEmbedding, sparse: bool = False) -> None:
        super().__init__()
        check_input_embedding(embedding)
        self.context_size, self.positions = embedding.context_size, embedding.positions
        self.sinusoid_scale = embedding.sinusoid_scale
        self.tokenizer_fingerprint = embedding.tokenizer_fingerprint
        table = torch.nn.Embedding.from_pretrained
        self.token = table(  # type: ignore[no-untyped-call]
            torch.tensor(embedding.token.weight),
            freeze=False,
            padding_idx=embedding.token.padding_idx,
            sparse=sparse,
        )
        self.position = embedding.position and table(  # type: ignore[no-untyped-call]
            torch.tensor(embedding.position.weight),
            freeze=self.positions != "learned",
            sparse=sparse,
        )
        self.dropout = torch.nn.Dropout(embedding.dropout)

    def forward(
        self,
        ids: torch.Tensor | ArrayLike,
        *,
        offset: int = 0,
        position_ids: torch.Tensor | ArrayLike | None = None,
    ) -> torch.Tensor:
        """IDs (..., time) of any integer type -> vectors (..., time, dim)."""
        indices = self._as_indices("token ID", ids, self.token.num_embeddings)
        shape = tuple(indices.shape)
        if position_ids is None:
            check_positions(shape, None, offset, self.context_size)
            rows = torch.arange(offset, offset + shape[-1], device=indices.device)
        else:
            rows = self._as_indices("position ID", position_ids, self.context_size)
            check_positions(shape, tuple(rows.shape), offset, self.context_size)
        vectors = self.token(indices)
        if self.position is not None:
            # Positions of (1, time) must not give IDs of (time,) a batch axis.
            vectors = (vectors + self.position(rows)).reshape(vectors.shape)
        dropped: torch.Tensor = self.dropout(vectors)
        return dropped

    def _as_indices(self, name: str, values: torch.Tensor | ArrayLike, limit: int) -> torch.Tensor:
        """`values` as int64 in range(limit). On a GPU, a lookup outside a table is fatal."""
        device = self.token.weight.device
        if not isinstance(values, torch.Tensor):
            return torch.tensor(check_indices(name, values, limit), device=device)
        if values.is_floating_point() or values.is_complex() or values.dtype == torch.bool:
            raise WrongTypeError(f"{name}s must be integers, not {values.dtype}")
        indices = values.long()
        # A branch on the values would cut a compiled graph in two.
        if not torch.compiler.is_compiling() and ((indices < 0) | (indices >= limit)).any():
            check_indices(name, values.numpy(force=True), limit)  # raises, and names the place
        return indices.to(device)  # last, so that IDs from the CPU are checked with no wait


def check_input_embedding(embedding: object) -> None:
    if not isinstance(embedding, InputEmbedding):
        raise WrongTypeError(
            f"expected an InputEmbedding, not {type(embedding).__name__}; for one table, write "
            'InputEmbedding.from_tables({"token.weight": table.weight}, context_size, "none")'
        )


def to_torch(
    embedding: InputEmbedding, device: str | torch.device = "cpu", *, sparse: bool = False
) -> TorchInputEmbedding:
    """A copy of `embedding` on `device`. With `sparse`, its gradients are sparse tensors."""
    target = find_device(device)
    with device_errors(target):
        return TorchInputEmbedding(embedding, sparse).to(target)


def from_torch(module: TorchInputEmbedding) -> InputEmbedding:
    """A NumPy copy of a module that `to_torch` made, on whatever device it now is."""
    if not isinstance(module, TorchInputEmbedding):
        raise InputError(
            f"expected a module from to_torch, not {type(module).__name__}; "
            "for other tables, use InputEmbedding.from_tables"
        )
    tables = {
        name: to_numpy(weight).copy()
        for name, weight in module.named_parameters()
        if name == "token.weight" or module.positions == "learned"
    }
    embedding = InputEmbedding.from_tables(
        tables,
        module.context_size,
        module.positions,
        padding_idx=module.token.padding_idx,
        dropout=module.dropout.p,
        sinusoid_scale=module.sinusoid_scale,
    )
    embedding.tokenizer_fingerprint = module.tokenizer_fingerprint
    return embedding
