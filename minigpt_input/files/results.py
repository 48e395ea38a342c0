"""Folders whose files belong together: a model or token files, and the tokenizer of their IDs."""

import os
import re
from contextlib import suppress
from pathlib import Path

# A folder's tokenizer is the first of these that it holds.
MAIN_TOKENIZER_FILES = (
    "tokenizer.json",
    "vocab.json",
    "encoder.json",
    "tokenizer.tiktoken",
    "tekken.json",
    "tokenizer.model",
)
VOCABULARY_FILES = (*MAIN_TOKENIZER_FILES, "merges.txt", "vocab.bpe")
TOKENIZER_CONFIG, CHAT_TEMPLATE = "tokenizer_config.json", "chat_template.jinja"
CONFIG_FILES = (TOKENIZER_CONFIG, CHAT_TEMPLATE, "special_tokens_map.json", "added_tokens.json")
TOKENIZER_FILES = (*VOCABULARY_FILES, *CONFIG_FILES)

_MODEL_FILE = re.compile(
    r"model(-\d+-of-\d+)?\.safetensors|pytorch_model(-\d+-of-\d+)?\.bin|config\.json"
)
_TOKEN_FILE = re.compile(r"manifest\.json|unfinished\.jsonl|(train|val)-(\d{5,}|documents)\.npy")
_TOKENS_MARK = b'"minigpt_input.tokens"'
_MARK_WITHIN = 64  # bytes, since it is the first value in the file


def result_in(folder: Path) -> str | None:
    """What in `folder` depends on the folder's tokenizer, in words, if anything does."""
    for name in ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin"):
        if os.path.isfile(folder / name):
            return "a model"
    for name in ("manifest.json", "unfinished.jsonl"):  # other programs use these names too
        with suppress(OSError), open(folder / name, "rb") as file:
            if _TOKENS_MARK in file.read(_MARK_WITHIN):
                return "token files"
    return None


def is_result_name(name: str) -> bool:
    """Whether a file of this name would belong to the model or the tokens in its folder."""
    name = name.lower()
    return name in TOKENIZER_FILES or any(
        pattern.fullmatch(name) for pattern in (_MODEL_FILE, _TOKEN_FILE)
    )
