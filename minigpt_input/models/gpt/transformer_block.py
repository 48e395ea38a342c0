"""The Transformer block of MiniGPT: its layers, their weights and their order."""

from minigpt_input.nn.chains import Layer, Step
from minigpt_input.nn.layers import gelu, layer_norm, linear


def branches(block: int, attention: Layer) -> list[list[Step]]:
    """The two halves of a block. Each reads the running vectors, and adds its result to them."""

    def branch(name: str, middle: Layer) -> list[Step]:
        return [
            (layer_norm, f"blocks.{block}.{name}.norm"),
            (linear, f"blocks.{block}.{name}.input"),
            (middle, None),
            (linear, f"blocks.{block}.{name}.output"),
        ]

    return [branch("attention", attention), branch("feed_forward", gelu)]


def weight_shapes(dim: int, n_layers: int) -> dict[str, tuple[int, ...]]:
    """Every array of a model but the embedding tables. Matrices are (inputs, outputs)."""
    block = {
        "attention.norm": (dim,),
        "attention.input": (dim, 3 * dim),
        "attention.output": (dim, dim),
        "feed_forward.norm": (dim,),
        "feed_forward.input": (dim, 4 * dim),
        "feed_forward.output": (4 * dim, dim),
    }
    layers = {f"blocks.{index}.{name}": block[name] for index in range(n_layers) for name in block}
    shapes: dict[str, tuple[int, ...]] = {}
    for name, shape in {**layers, "final.norm": (dim,)}.items():
        shapes[f"{name}.weight"], shapes[f"{name}.bias"] = shape, shape[-1:]
    return shapes
