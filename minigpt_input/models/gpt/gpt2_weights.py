"""How a GPT-2 from Hugging Face maps onto MiniGPT."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from minigpt_input.errors import InputError
from minigpt_input.formats.parsing import TextFile, brief
from minigpt_input.nn.weight_files import Settings, WeightFile

# Our name for a layer, and GPT-2's. The arrays have the same layout.
GPT2_NAMES = {
    "blocks.": "h.",
    "attention.norm": "ln_1",
    "attention.input": "attn.c_attn",
    "attention.output": "attn.c_proj",
    "feed_forward.norm": "ln_2",
    "feed_forward.input": "mlp.c_fc",
    "feed_forward.output": "mlp.c_proj",
    "final.norm": "ln_f",
}
# Options that change what a GPT-2 computes, and the values that MiniGPT matches.
GPT2_OPTIONS: dict[str, list[object]] = {
    "model_type": ["gpt2"],
    "activation_function": ["gelu_new", "gelu_pytorch_tanh", "gelu_fast"],
    "layer_norm_epsilon": [1e-5],
    "scale_attn_weights": [True],
    "scale_attn_by_inverse_layer_idx": [False],
    "add_cross_attention": [False],
    "tie_word_embeddings": [True],
}
# Older files store the causal mask, which attention makes for itself.
GPT2_MASKS = (".attn.bias", ".attn.masked_bias")


def gpt2_name(name: str) -> str:
    """GPT-2's name for one of our arrays.

    >>> gpt2_name("blocks.3.feed_forward.input.bias")
    'h.3.mlp.c_fc.bias'
    """
    for ours, theirs in GPT2_NAMES.items():
        name = name.replace(ours, theirs)
    return name


def gpt2_settings(path: Path) -> Settings:
    """The numbers of layers and heads in a config.json that MiniGPT can follow exactly."""
    config = TextFile.read(path).json()
    for option, supported in GPT2_OPTIONS.items():
        if (value := config[option].value) not in (None, *supported):
            raise config[option].error(f"{brief(value)} is not supported, only {supported}")
    return {"n_layers": config["n_layer"].expect(int), "n_heads": config["n_head"].expect(int)}


def check_nothing_is_ignored(file: WeightFile, our_names: Iterable[str]) -> None:
    """Refuse a GPT-2 with arrays in its blocks or its head that would change the logits."""
    known = {"lm_head.weight", *map(gpt2_name, our_names)}
    for name in sorted(file.names.keys() - known):
        if name.startswith(("h.", "lm_head.")) and not name.endswith(GPT2_MASKS):
            raise InputError(
                f"it holds {name!r}, which a GPT-2 of its config.json does not have; check "
                "n_layer, and merge any adapter into the weights"
            )
    if {"wte.weight", "lm_head.weight"} <= file.names.keys() and not np.array_equal(
        file.read("wte.weight"), file.read("lm_head.weight")
    ):
        raise InputError(
            "its lm_head.weight differs from its wte.weight, and MiniGPT has one table for both; "
            "use a GPT-2 with a tied head"
        )
