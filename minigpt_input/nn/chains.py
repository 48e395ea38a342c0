"""Layers in a row, with their weights kept by name."""

from collections.abc import Callable, Mapping, Sequence

from minigpt_input.nn.arrays import Floats
from minigpt_input.nn.layers import Backward
from minigpt_input.nn.sparse import Gradients

Layer = Callable[..., tuple[Floats, Backward]]
# A layer, and the name under which its weight and bias are kept if it has them.
Step = tuple[Layer, str | None]
# Takes the output's gradient, records those of the weights by name, and returns the input's.
ChainBackward = Callable[[Floats, Gradients], Floats]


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


def linear_shapes(name: str, input_size: int, output_size: int) -> dict[str, tuple[int, ...]]:
    """The arrays that `chain` gives to a linear layer of this name."""
    return {f"{name}.weight": (input_size, output_size), f"{name}.bias": (output_size,)}
