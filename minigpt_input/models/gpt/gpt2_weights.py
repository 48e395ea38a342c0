"""How a GPT-2 from Hugging Face maps onto MiniGPT."""

from pathlib import Path

from minigpt_input.formats.parsing import TextFile, brief
from minigpt_input.nn.weight_files import Settings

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
