"""The same embeddings in torch, and a check that torch agrees with our hand-written gradients."""

from minigpt_input.errors import needs_extra

with needs_extra("torch"):
    from minigpt_input.torch_backend.cross_checking import CrossCheck, StageResult, cross_check
    from minigpt_input.torch_backend.devices import find_device
    from minigpt_input.torch_backend.torch_embedding import (
        TorchInputEmbedding,
        from_torch,
        to_torch,
    )

__all__ = [
    "CrossCheck",
    "StageResult",
    "TorchInputEmbedding",
    "cross_check",
    "find_device",
    "from_torch",
    "to_torch",
]
