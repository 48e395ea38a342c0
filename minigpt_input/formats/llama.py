"""What the tokenizer.model of Llama 3 and of Llama 4 leaves out. Each is a .tiktoken file.

The special tokens have the names that Meta's llama-models package gives them.
"""

from typing import NamedTuple

from minigpt_input.text.patterns import PATTERNS

_LLAMA3_HASH = "82e9d31979e92ab929cd544440f129d9ecd797b69e327f80f17e1c50d5551b55"
_LLAMA4_HASH = "d0bdbaf59b0762c8c807617e2d8ea51420eb1b1de266df2495be755c8e0ed6ed"
_LLAMA3_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


class Llama(NamedTuple):
    name: str
    pattern: str
    special_tokens: dict[str, int]
    roles: dict[str, str]


def llama_with_hash(digest: str) -> Llama | None:
    """The model whose ranks have this SHA-256, if either's have."""
    if digest == _LLAMA3_HASH:
        special = _numbered(128_000, _llama3_names())
        return Llama("llama3", _LLAMA3_PATTERN, special, _roles("<|finetune_right_pad_id|>"))
    if digest == _LLAMA4_HASH:
        special = _numbered(200_000, _llama4_names())
        return Llama("llama4", PATTERNS["o200k"], special, _roles("<|finetune_right_pad|>"))
    return None


def _roles(pad: str) -> dict[str, str]:
    return {"bos_token": "<|begin_of_text|>", "eos_token": "<|end_of_text|>", "pad_token": pad}


def _numbered(first_id: int, names: list[str]) -> dict[str, int]:
    return {f"<|{name}|>": token_id for token_id, name in enumerate(names, first_id)}


def _reserved(purpose: str, start: int, stop: int) -> list[str]:
    return [f"{purpose}reserved_special_token_{index}" for index in range(start, stop)]


def _llama3_names() -> list[str]:
    return [
        *("begin_of_text", "end_of_text"),
        *_reserved("", 0, 2),
        *("finetune_right_pad_id", "step_id", "start_header_id", "end_header_id"),
        *("eom_id", "eot_id", "python_tag", "image"),
        *_reserved("", 2, 246),
    ]


def _llama4_names() -> list[str]:
    return [
        *("begin_of_text", "end_of_text", "fim_prefix", "fim_middle", "fim_suffix"),
        *("header_start", "header_end", "eom", "eot", "step"),
        *_reserved("text_post_train_", 0, 6),
        *("python_start", "python_end", "finetune_right_pad"),
        *_reserved("text_post_train_", 8, 69),
        *("image_start", "image_end"),
        *_reserved("vision_", 0, 2),
        *("tile_x_separator", "tile_y_separator"),
        *_reserved("vision_", 2, 6),
        "image",
        *_reserved("vision_", 6, 7),
        "patch",
        *_reserved("vision_", 7, 1048),
        *_reserved("reasoning_", 0, 8),
        *("reasoning_thinking_start", "reasoning_thinking_end"),
        *_reserved("", 0, 904),
    ]
