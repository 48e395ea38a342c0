"""The Transformer block of MiniGPT: its layers, their weights and their order."""

from collections.abc import Callable, Mapping, Sequence

from minigpt_input.nn.arrays import Floats
from minigpt_input.nn.layers import Backward, gelu, layer_norm, linear
from minigpt_input.nn.sparse import Gradients

Layer = Callable[..., tuple[Floats, Backward]]
# A layer, and the name under which its weight and bias are kept if it has them.
Step = tuple[Layer, str | None]
# Takes the output's gradient, records those of the weights by name, and returns the input's.
ChainBackward = Callable[[Floats, Gradients], Floats]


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


def chain(
    x: Floats, steps: Sequence[Step], weights: Mapping[str, Floats]
) -> tuple[Floats, ChainBackward]:
    """Run layers one after another. The backward pass runs theirs in reverse."""
    trail = []
    for layer, name in steps:
        keys = [f"{name}.weight", f"{name}.bias"] if name else []
        x, layer_backward = layer(x, *(weights[key] for key in keys))
        trail.append((keys, layer_backward))

    def backward(upstream: Floats, gradients: Gradients) -> Floats:
        for keys, layer_backward in reversed(trail):
            upstream, *d_weights = layer_backward(upstream)
            gradients.update(zip(keys, d_weights, strict=True))
        return upstream

    return x, backward
